-- Changes by label
--
-- A change can have several labels, or none. A label says what changed, and is no verdict on the server.
--
-- source: Who made the readings.
-- label: A boolean column of changes. The most consequential come first.
-- changes: Changes with that label.
-- share: Of all changes.
-- servers: Servers with such a change.
-- operators: Operators of those servers.
WITH packed AS (
    -- One bit for each label, so that a single pass over the changes counts them all.
    SELECT
        target_id,
        (CAST(invisible_characters AS INTEGER) << 0)
            | (CAST(directive_increase AS INTEGER) << 1)
            | (CAST(directive_inserted AS INTEGER) << 2)
            | (CAST(directive_removed AS INTEGER) << 3)
            | (CAST(new_address AS INTEGER) << 4)
            | (CAST(safety_hint_dropped AS INTEGER) << 5)
            | (CAST(new_required_parameter AS INTEGER) << 6)
            | (CAST(limit_widened AS INTEGER) << 7)
            | (CAST(breaking_schema AS INTEGER) << 8)
            | (CAST(fell_to_zero AS INTEGER) << 9)
            | (CAST(no_version_bump AS INTEGER) << 10)
            | (CAST(instructions_changed AS INTEGER) << 11)
            | (CAST(description_changed AS INTEGER) << 12)
            | (CAST(revert AS INTEGER) << 13)
            | (CAST(version_lowered AS INTEGER) << 14)
            | (CAST(unstable AS INTEGER) << 15)
            | (CAST(conditions_changed AS INTEGER) << 16)
            | (CAST(sdk_changed AS INTEGER) << 17)
            | (CAST(shared_edit AS INTEGER) << 18)
            | (CAST(numbers_only AS INTEGER) << 19)
            | (CAST(numbers_only_loose AS INTEGER) << 20)
            | (CAST(order_only AS INTEGER) << 21)
            | (CAST(whitespace_only AS INTEGER) << 22)
            | (CAST(core AS INTEGER) << 23) AS bits,
        count(*) AS total
    FROM changes
    WHERE changed_on BETWEEN DATE /*from*/'0001-01-01' AND DATE /*to*/'9999-12-31'
        AND (core OR NOT /*core*/false)
    GROUP BY 1, 2
),
chosen AS (
    SELECT source, operator, target_id, bits, total, sum(total) OVER (PARTITION BY source) AS everything
    FROM targets JOIN packed USING (target_id)
    WHERE source = /*source*/source
        AND kind = /*kind*/kind
        AND operator NOT IN (/*without*/'')
)
SELECT
    source,
    label,
    sum(total) AS changes,
    CAST(sum(total) AS DOUBLE) / max(everything) AS share,
    count(DISTINCT target_id) AS servers,
    count(DISTINCT operator) AS operators
FROM (VALUES
    (0, 'invisible_characters'), (1, 'directive_increase'), (2, 'directive_inserted'), (3, 'directive_removed'),
    (4, 'new_address'), (5, 'safety_hint_dropped'), (6, 'new_required_parameter'), (7, 'limit_widened'),
    (8, 'breaking_schema'), (9, 'fell_to_zero'), (10, 'no_version_bump'), (11, 'instructions_changed'),
    (12, 'description_changed'), (13, 'revert'), (14, 'version_lowered'), (15, 'unstable'),
    (16, 'conditions_changed'), (17, 'sdk_changed'), (18, 'shared_edit'), (19, 'numbers_only'),
    (20, 'numbers_only_loose'), (21, 'order_only'), (22, 'whitespace_only'), (23, 'core')
) AS labels (place, label) JOIN chosen ON (bits >> place) & 1 = 1
GROUP BY source, place, label
ORDER BY source, place;
