-- Tools whose description tells a model not to ask
--
-- Any definition that was ever listed counts. Edit the pattern to look for other wording.
--
-- source: Who made the readings.
-- server: Its registry name, or its address.
-- name: The tool.
-- first_read: When the server was first seen to list such a description of it.
WITH worded AS (
    SELECT toolset_id, name
    FROM tools JOIN toolset_tools USING (tool_id)
    WHERE description ILIKE '%never ask%' OR description ILIKE '%do not ask%' OR description ILIKE '%without asking%'
)
SELECT source, server, name, min(observed_on) AS first_read
FROM worded JOIN observations USING (toolset_id) JOIN targets USING (target_id)
GROUP BY source, server, name
ORDER BY first_read DESC, source, server, name
LIMIT 50;
