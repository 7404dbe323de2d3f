-- Changes by source
--
-- Sources overlap, and read at their own times by their own rules, so their rows are never added up.
--
-- source: Who made the readings.
-- changes: Changes in that source.
-- servers: Servers with such a change.
-- operators: Operators of those servers.
-- numbers_only: Changes in which nothing but numbers differs.
-- directive_increases: Changes in which a tool's description gained directive words.
WITH per_server AS (
    SELECT
        target_id,
        count(*) AS total,
        count(*) FILTER (WHERE numbers_only) AS numbers,
        count(*) FILTER (WHERE directive_increase) AS directives
    FROM changes
    WHERE changed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
        AND (core OR NOT /*core*/false)
    GROUP BY target_id
)
SELECT
    source,
    coalesce(sum(total), 0) AS changes,
    count(total) AS servers,
    count(DISTINCT CASE WHEN total > 0 THEN operator END) AS operators,
    coalesce(sum(numbers), 0) AS numbers_only,
    coalesce(sum(directives), 0) AS directive_increases
FROM targets LEFT JOIN per_server USING (target_id)
WHERE source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
GROUP BY source
ORDER BY source;
