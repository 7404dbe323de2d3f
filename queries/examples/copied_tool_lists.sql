-- Tool lists that several operators serve word for word
--
-- These are templates, mirrors or copies. This goes by each server's newest reading.
--
-- source: Who made the readings.
-- toolset_id: The list.
-- tools: How many tools it has.
-- operators: Operators that serve it.
-- example: One of their servers.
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
SELECT source, toolset_id, max(tool_count) AS tools, count(DISTINCT operator) AS operators, min(server) AS example
FROM listed
WHERE tool_count > 0
GROUP BY source, toolset_id
HAVING count(DISTINCT operator) > 1
ORDER BY operators DESC, source, toolset_id
LIMIT 20;
