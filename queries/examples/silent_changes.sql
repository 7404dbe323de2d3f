-- Operators that change tools without changing the version
--
-- Pinning a version does not protect against these. Only changes with a version on both sides count.
--
-- source: Who made the readings.
-- operator: Who runs the servers.
-- changes: Its changes with a version on both sides.
-- silent: Those that kept the version.
-- silent_share: Of its changes with a version on both sides.
SELECT
    source,
    operator,
    count(*) AS changes,
    count(*) FILTER (WHERE no_version_bump) AS silent,
    CAST(count(*) FILTER (WHERE no_version_bump) AS DOUBLE) / count(*) AS silent_share
FROM targets JOIN changes USING (target_id)
WHERE from_version IS NOT NULL AND to_version IS NOT NULL
GROUP BY source, operator
ORDER BY silent DESC, source, operator
LIMIT 20;
