-- Changes by kind of server
--
-- A remote can change on any night. A package changes only with a release.
--
-- source: Who made the readings.
-- kind: remote, npm or pypi.
-- changes: Changes to servers of that kind.
-- share: Of all changes.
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
    kind,
    sum(total) AS changes,
    CAST(sum(total) AS DOUBLE) / sum(sum(total)) OVER (PARTITION BY source) AS share,
    count(*) AS servers,
    count(DISTINCT operator) AS operators,
    sum(numbers) AS numbers_only,
    sum(directives) AS directive_increases
FROM targets JOIN per_server USING (target_id)
WHERE source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
GROUP BY source, kind
ORDER BY source, changes DESC, kind;
