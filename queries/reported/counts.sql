-- Changes as an imported dataset counts them
--
-- Every row that the dataset reports counts, under each registry name of an address. Where it kept only the tools'
-- names, no label is known: such a row is in the base of every share, and can count only as adding or removing a tool.
--
-- source: Who made the readings.
-- changes: Changes that the dataset reports.
-- first_day: The day of the first.
-- last_day: The day of the last.
-- names_only: Those that lack a tool list on either side.
-- description_share: Of all reported changes, those in which a tool's description differs.
-- added_or_removed_share: Of all reported changes, those that add or remove a tool.
-- numbers_only_share: Of all reported changes, those in which nothing but numbers differs.
-- numbers_only_loose_share: Of all reported changes, those in which only digits, white space and separators differ.
-- directive_increases: Those in which a tool's description gained directive words.
-- directive_servers: Pairs of registry name and address with such a change.
SELECT
    source,
    count(*) AS changes,
    min(changed_on) AS first_day,
    max(changed_on) AS last_day,
    count(*) FILTER (WHERE from_toolset IS NULL OR to_toolset IS NULL) AS names_only,
    CAST(count(*) FILTER (WHERE description_changed) AS DOUBLE) / count(*) AS description_share,
    CAST(count(*) FILTER (WHERE tools_added + tools_removed > 0) AS DOUBLE) / count(*) AS added_or_removed_share,
    CAST(count(*) FILTER (WHERE numbers_only) AS DOUBLE) / count(*) AS numbers_only_share,
    CAST(count(*) FILTER (WHERE numbers_only_loose) AS DOUBLE) / count(*) AS numbers_only_loose_share,
    count(*) FILTER (WHERE directive_increase) AS directive_increases,
    count(DISTINCT CASE WHEN directive_increase THEN target_id || reported_changes.server END) AS directive_servers
FROM targets JOIN reported_changes USING (target_id)
WHERE source = /*source*/source
GROUP BY source
ORDER BY source;
