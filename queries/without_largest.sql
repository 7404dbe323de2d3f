-- Without the largest operators
--
-- A few operators can cause most changes. A figure that moves much from row to row is about them.
--
-- source: Who made the readings.
-- left_out: How many operators are left out, those with the most changes first.
-- changes: Changes that remain.
-- share: Of all changes.
-- servers: Servers with such a change.
-- operators: Operators of those servers.
-- numbers_only_share: Of the changes that remain.
-- directive_increases: Changes that remain in which a tool's description gained directive words.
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
),
per_operator AS (
    SELECT
        source,
        operator,
        row_number() OVER (PARTITION BY source ORDER BY sum(total) DESC, operator) AS place,
        sum(sum(total)) OVER (PARTITION BY source) AS everyone,
        sum(total) AS own,
        count(*) AS changed,
        sum(numbers) AS own_numbers,
        sum(directives) AS own_directives
    FROM targets JOIN per_server USING (target_id)
    WHERE source = /*source*/source
        AND kind = /*kind*/kind
        AND operator NOT IN (/*without*/'')
    GROUP BY source, operator
)
SELECT
    source,
    left_out,
    sum(own) AS changes,
    CAST(sum(own) AS DOUBLE) / max(everyone) AS share,
    sum(changed) AS servers,
    count(*) AS operators,
    CAST(sum(own_numbers) AS DOUBLE) / sum(own) AS numbers_only_share,
    sum(own_directives) AS directive_increases
FROM (VALUES (0), (1), (3), (10)) AS steps (left_out) CROSS JOIN per_operator
WHERE place > left_out
GROUP BY source, left_out
ORDER BY source, left_out;
