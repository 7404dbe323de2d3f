-- Descriptions that differ in an imported dataset's changes
--
-- One row for each tool name on both sides of a reported change whose top-level description differs.
--
-- source: Who made the readings.
-- report_id: The reported change.
-- name: The tool.
-- old_text: Its description before.
-- new_text: Its description after.
WITH reported AS (
    SELECT source, report_id, from_toolset, to_toolset, description_changed
    FROM targets JOIN reported_changes USING (target_id)
    WHERE source = /*source*/source
),
-- Each definition that is on only one side of a change: -1 before, 1 after.
moved AS (
    SELECT report_id, tool_id, sum(side) AS side
    FROM (
        SELECT report_id, tool_id, -1 AS side
        FROM reported JOIN toolset_tools ON toolset_id = from_toolset WHERE description_changed
        UNION ALL
        SELECT report_id, tool_id, 1 AS side
        FROM reported JOIN toolset_tools ON toolset_id = to_toolset WHERE description_changed
    ) AS sides
    GROUP BY report_id, tool_id
),
pairs AS (
    SELECT
        report_id,
        name,
        min(CASE WHEN side < 0 THEN description END) AS old_text,
        min(CASE WHEN side > 0 THEN description END) AS new_text
    FROM moved JOIN tools USING (tool_id)
    WHERE side <> 0
    GROUP BY report_id, name
)
SELECT source, report_id, name, old_text, new_text
FROM reported JOIN pairs USING (report_id)
WHERE old_text <> new_text
ORDER BY report_id, name;
