-- Changes by day
--
-- Days are UTC, and one with no change has no row. A remote's change is dated when it was read, so after an outage
-- it may be older than its day.
--
-- source: Who made the readings.
-- day: When the changes were read, or their packages' versions released.
-- changes: Changes on that day.
-- servers: Servers with such a change.
-- operators: Operators of those servers.
-- numbers_only: Changes in which nothing but numbers differs.
-- directive_increases: Changes in which a tool's description gained directive words.
SELECT
    source,
    changed_on AS day,
    count(*) AS changes,
    count(DISTINCT target_id) AS servers,
    count(DISTINCT operator) AS operators,
    count(*) FILTER (WHERE numbers_only) AS numbers_only,
    count(*) FILTER (WHERE directive_increase) AS directive_increases
FROM targets JOIN changes USING (target_id)
WHERE source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
    AND changed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
    AND (core OR NOT /*core*/false)
GROUP BY source, changed_on
ORDER BY source, changed_on;
