-- The latest 50 changes that put more directive words in a description
--
-- Directive words are always, never, must, do not and don't.
--
-- source: Who made the readings.
-- changed_on: The day of the change.
-- server: Its registry name, or its address.
-- tool: The tool's name; null for the server's instructions.
-- old_value: Before, as JSON.
-- new_value: After, as JSON.
-- change_id: For `tooltrail show`.
WITH latest AS (
    SELECT change_id, target_id, changed_at, changed_on
    FROM changes
    WHERE directive_increase
    ORDER BY changed_at DESC, change_id
    LIMIT 50
)
SELECT source, changed_on, server, tool, old_value, new_value, change_id
FROM latest JOIN targets USING (target_id) JOIN field_changes USING (change_id)
WHERE labels LIKE '%directive_increase%'
ORDER BY changed_at DESC, change_id, tool, old_value, new_value;
