-- The servers with the most tools
--
-- Every tool takes room in a model's context. This goes by each server's newest reading.
--
-- source: Who made the readings.
-- server: Its registry name, or its address.
-- tool_count: How many tools it lists.
WITH newest AS (
    SELECT target_id, max(observed_at) AS observed_at
    FROM observations
    WHERE tool_count IS NOT NULL
    GROUP BY target_id
),
listed AS (
    SELECT source, server, operator, toolset_id, tool_count
    FROM newest JOIN observations USING (target_id, observed_at) JOIN targets USING (target_id)
)
SELECT source, server, tool_count
FROM listed
ORDER BY tool_count DESC, source, server
LIMIT 20;
