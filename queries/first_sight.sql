-- Servers that changed soon after first sight
--
-- First sight is the UTC date of a server's first complete reading or, for a package, of the first release that was
-- read. A range of dates picks the servers first seen in it. A server that was not yet watched for long enough is left
-- out of a row, whether it changed or not.
--
-- source: Who made the readings.
-- within_days: Days after first sight.
-- watched: Servers with a complete reading at least that long after first sight.
-- changed: Those that changed within that time.
-- share: Of the servers watched that long.
WITH seen AS (
    SELECT
        target_id,
        floor(least(date_part('epoch', min(observed_on)), date_part('epoch', min(released_at))) / 86400) AS first_day,
        date_part('epoch', max(observed_on)) / 86400 AS last_day
    FROM observations
    WHERE tool_count IS NOT NULL
    GROUP BY target_id
),
first_change AS (
    SELECT target_id, date_part('epoch', min(changed_on)) / 86400 AS changed_day
    FROM changes
    WHERE core OR NOT /*core*/false
    GROUP BY target_id
),
spans AS (
    SELECT source, last_day - first_day AS watched_for, changed_day - first_day AS changed_after
    FROM targets JOIN seen USING (target_id) LEFT JOIN first_change USING (target_id)
    WHERE source = /*source*/source
        AND kind = /*kind*/kind
        AND operator NOT IN (/*without*/'')
        AND first_day >= date_part('epoch', DATE /*from*/'0001-01-01') / 86400
        AND first_day <= date_part('epoch', DATE /*to*/'9999-12-31') / 86400
),
counted AS (
    SELECT
        source,
        within_days,
        count(*) FILTER (WHERE watched_for >= within_days) AS watched,
        count(*) FILTER (WHERE watched_for >= within_days AND changed_after <= within_days) AS changed
    FROM (VALUES (1), (7), (30)) AS periods (within_days) CROSS JOIN spans
    GROUP BY source, within_days
)
SELECT source, within_days, watched, changed, CAST(changed AS DOUBLE) / nullif(watched, 0) AS share
FROM counted
ORDER BY source, within_days;
