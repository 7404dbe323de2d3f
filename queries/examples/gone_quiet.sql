-- Servers that could be read once, but not at the last attempt
--
-- source: Who made the readings.
-- server: Its registry name, or its address.
-- last_read: The day of its newest complete reading.
-- last_tried: The day of the newest attempt.
-- outcome: How that attempt ended.
WITH quiet AS (
    SELECT target_id, max(observed_at) AS observed_at, max(observed_on) FILTER (WHERE outcome = 'ok') AS last_read
    FROM observations
    GROUP BY target_id
)
SELECT source, server, last_read, observed_on AS last_tried, outcome
FROM quiet JOIN observations USING (target_id, observed_at) JOIN targets USING (target_id)
WHERE last_read IS NOT NULL AND outcome <> 'ok'
ORDER BY last_read DESC, source, server, last_tried, outcome
LIMIT 50;
