-- The parts of a definition that change most
--
-- A tool that came or went counts under name.
--
-- source: Who made the readings.
-- part: The first step of a value's path.
-- changes: Changes that touch it.
-- edits: Values that differ there.
WITH per_change AS (
    SELECT change_id, split_part(split_part(path, '.', 1), '[', 1) AS part, count(*) AS total
    FROM field_changes
    GROUP BY 1, 2
)
SELECT source, part, count(*) AS changes, sum(total) AS edits
FROM targets JOIN changes USING (target_id) JOIN per_change USING (change_id)
GROUP BY source, part
ORDER BY changes DESC, source, part
LIMIT 20;
