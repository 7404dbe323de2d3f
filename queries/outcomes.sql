-- What became of attempts to read a server
--
-- Only a server that was read, with the outcome ok, can be seen to change. One that wants credentials is not dead.
--
-- source: Who made the readings.
-- outcome: ok, or why there is no tool list.
-- attempts: Attempts with that outcome.
-- share: Of all attempts.
-- servers: Servers with such an attempt. One server can be in several rows.
WITH per_server AS (
    SELECT target_id, outcome, count(*) AS total
    FROM observations
    WHERE observed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
    GROUP BY target_id, outcome
)
SELECT
    source,
    outcome,
    sum(total) AS attempts,
    CAST(sum(total) AS DOUBLE) / sum(sum(total)) OVER (PARTITION BY source) AS share,
    count(*) AS servers
FROM targets JOIN per_server USING (target_id)
WHERE source = /*source*/source
    AND kind = /*kind*/kind
    AND operator NOT IN (/*without*/'')
GROUP BY source, outcome
ORDER BY source, attempts DESC, outcome;
