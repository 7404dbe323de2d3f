-- The latest 50 changes that brought in a URL, host or other address
--
-- source: Who made the readings.
-- changed_on: The day of the change.
-- server: Its registry name, or its address.
-- tool: The tool's name; null for the server's instructions.
-- path: Where the value is.
-- new_value: The value that has the address, as JSON; for a new tool, its name.
-- change_id: For `tooltrail show`.
WITH latest AS (
    SELECT change_id, target_id, changed_at, changed_on
    FROM changes
    WHERE new_address
    ORDER BY changed_at DESC, change_id
    LIMIT 50
)
SELECT source, changed_on, server, tool, path, new_value, change_id
FROM latest JOIN targets USING (target_id) JOIN field_changes USING (change_id)
WHERE labels LIKE '%new_address%'
ORDER BY changed_at DESC, change_id, tool, path, new_value;
