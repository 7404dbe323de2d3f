-- One edit, made on many of an operator's servers in a day
--
-- source: Who made the readings.
-- changed_on: The day.
-- operator: Who runs the servers.
-- servers: How many got the edit.
-- example: One of the changes, for `tooltrail show`.
SELECT source, changed_on, operator, count(DISTINCT target_id) AS servers, min(change_id) AS example
FROM targets JOIN changes USING (target_id)
WHERE shared_edit
GROUP BY source, changed_on, operator, edit_id
ORDER BY servers DESC, changed_on DESC, example
LIMIT 20;
