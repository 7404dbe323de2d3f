-- Tool names that many operators use
--
-- Two servers with a tool of one name can be mistaken for each other. This goes by each server's newest reading.
--
-- source: Who made the readings.
-- name: The tool's name.
-- operators: Operators that list it.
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
SELECT source, name, count(DISTINCT operator) AS operators
FROM listed JOIN toolset_tools USING (toolset_id) JOIN tools USING (tool_id)
GROUP BY source, name
ORDER BY operators DESC, source, name
LIMIT 20;
