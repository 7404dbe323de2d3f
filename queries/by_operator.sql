-- Operators with the most changes
--
-- An operator is a remote's registrable domain or IP address, an npm scope, or else the package.
--
-- source: Who made the readings.
-- operator: Who runs the servers.
-- changes: Changes to its servers.
-- share: Of all changes.
-- servers: Its servers with a change.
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
    operator,
    own AS changes,
    CAST(own AS DOUBLE) / everyone AS share,
    changed AS servers,
    own_numbers AS numbers_only,
    own_directives AS directive_increases
FROM per_operator
WHERE place <= /*top*/10
ORDER BY source, place;
