-- Headline figures
--
-- A server is one address, however many registry names point to it. A first reading is no change.
--
-- source: Who made the readings.
-- servers: Servers that the source knows of at any date, readable or not.
-- changes: Complete readings that differ from the complete one before.
-- servers_changed: Servers with a change.
-- operators_changed: Operators of those servers.
-- numbers_only: Changes in which nothing but numbers differs.
-- numbers_only_share: Of all changes.
-- directive_increases: Changes in which a tool's description gained directive words.
-- directive_servers: Servers with such a change.
-- first_day: The day of the first change.
-- last_day: The day of the last change.
WITH per_server AS (
    SELECT
        target_id,
        count(*) AS total,
        count(*) FILTER (WHERE numbers_only) AS numbers,
        count(*) FILTER (WHERE directive_increase) AS directives,
        min(changed_on) AS first_on,
        max(changed_on) AS last_on
    FROM changes
    WHERE changed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
        AND (core OR NOT /*core*/false)
    GROUP BY target_id
)
SELECT
    source,
    count(*) AS servers,
    coalesce(sum(total), 0) AS changes,
    count(total) AS servers_changed,
    count(DISTINCT CASE WHEN total > 0 THEN operator END) AS operators_changed,
    coalesce(sum(numbers), 0) AS numbers_only,
    CAST(sum(numbers) AS DOUBLE) / sum(total) AS numbers_only_share,
    coalesce(sum(directives), 0) AS directive_increases,
    count(*) FILTER (WHERE directives > 0) AS directive_servers,
    min(first_on) AS first_day,
    max(last_on) AS last_day
FROM targets LEFT JOIN per_server USING (target_id)
WHERE source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
GROUP BY source
ORDER BY source;
