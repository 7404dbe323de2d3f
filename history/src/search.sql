-- Each target's tools, and instructions, that have held some text: since when, and whether they still do.
WITH held AS (
    SELECT toolset_id, tool_id, name, false AS in_instructions
    FROM toolset_tools JOIN (SELECT tool_id, name FROM tools WHERE regexp_like(definition, $in_json)) USING (tool_id)
    UNION ALL
    SELECT toolset_id, NULL, NULL, true FROM toolsets WHERE regexp_like(instructions, $in_text)
),
spans AS (
    SELECT target_id, toolset_id,
        min(coalesce(released_at, observed_at)) AS first_at,
        max(coalesce(released_at, observed_at)) AS last_at
    FROM observations WHERE toolset_id IS NOT NULL GROUP BY target_id, toolset_id
),
dated AS (SELECT *, max(last_at) OVER (PARTITION BY target_id) AS newest_at FROM spans),
places AS (
    SELECT target_id, name AS tool, in_instructions,
        min(first_at) AS first_at,
        max(last_at) AS last_at,
        max(last_at) = max(newest_at) AS is_current,
        last_value(toolset_id ORDER BY last_at, toolset_id, tool_id) AS toolset_id,
        last_value(tool_id ORDER BY last_at, toolset_id, tool_id) AS tool_id
    FROM dated JOIN held USING (toolset_id) GROUP BY target_id, name, in_instructions
)
SELECT places.*, server, address, source, count(*) OVER () AS total
FROM places JOIN targets USING (target_id)
WHERE ($source IS NULL OR source = $source) AND (is_current OR NOT $only_current)
ORDER BY first_at DESC, server, address, tool
