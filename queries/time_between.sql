-- Time between a server's changes
--
-- Only a server that changed twice has an interval, and none is shorter than the time between its readings. "Within"
-- goes by UTC dates, so the minute at which a night's reading falls does not matter.
--
-- source: Who made the readings.
-- intervals: Changes that follow another of the same server.
-- servers: Servers with such a change.
-- lower_quartile_days: A quarter of intervals are this short or shorter.
-- median_days: Half are.
-- upper_quartile_days: Three quarters are.
-- within_1_day_share: Of all intervals.
-- within_7_days_share: Of all intervals.
-- within_30_days_share: Of all intervals.
WITH timed AS (
    SELECT target_id, date_part('epoch', changed_at) / 86400 AS day
    FROM changes
    WHERE changed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
        AND (core OR NOT /*core*/false)
),
paired AS (
    SELECT target_id, day, lag(day) OVER (PARTITION BY target_id ORDER BY day) AS before
    FROM timed
)
SELECT
    source,
    count(*) AS intervals,
    count(DISTINCT target_id) AS servers,
    round(percentile_cont(0.25) WITHIN GROUP (ORDER BY day - before), 4) AS lower_quartile_days,
    round(median(day - before), 4) AS median_days,
    round(percentile_cont(0.75) WITHIN GROUP (ORDER BY day - before), 4) AS upper_quartile_days,
    CAST(count(*) FILTER (WHERE floor(day) - floor(before) <= 1) AS DOUBLE) / count(*) AS within_1_day_share,
    CAST(count(*) FILTER (WHERE floor(day) - floor(before) <= 7) AS DOUBLE) / count(*) AS within_7_days_share,
    CAST(count(*) FILTER (WHERE floor(day) - floor(before) <= 30) AS DOUBLE) / count(*) AS within_30_days_share
FROM targets JOIN paired USING (target_id)
WHERE before IS NOT NULL
    AND source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
GROUP BY source
ORDER BY source;
