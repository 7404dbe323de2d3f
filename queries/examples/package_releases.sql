-- The latest package releases that changed their tools
--
-- source: Who made the readings.
-- changed_on: The day of the release.
-- address: The package.
-- from_version: The version before.
-- to_version: The release.
-- tools_added: Tools that it added.
-- tools_removed: Tools that it removed.
-- breaking_schema: Whether a call that worked may now fail.
-- change_id: For `tooltrail show`.
SELECT source, changed_on, address, from_version, to_version, tools_added, tools_removed, breaking_schema, change_id
FROM targets JOIN changes USING (target_id)
WHERE kind <> 'remote'
ORDER BY changed_at DESC, change_id
LIMIT 50;
