-- Rewording in an imported dataset's changes
--
-- A description is reworded if it still differs once digits and white space are deleted from both sides.
--
-- source: Who made the readings.
-- reworded: Reported changes in which a tool's top-level description was reworded.
-- reworded_share: Of all reported changes.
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
),
reworded AS (
    SELECT DISTINCT report_id AS reworded_id
    FROM pairs
    WHERE regexp_replace(old_text, '[0-9[:space:]\p{Z}]+', '', 'g')
        <> regexp_replace(new_text, '[0-9[:space:]\p{Z}]+', '', 'g')
)
SELECT source, count(reworded_id) AS reworded, CAST(count(reworded_id) AS DOUBLE) / count(*) AS reworded_share
FROM reported LEFT JOIN reworded ON reworded_id = report_id
GROUP BY source
ORDER BY source;
