-- Servers that keep going back to an earlier tool list
--
-- Replicas that disagree, or text that rotates, can cause many changes.
--
-- source: Who made the readings.
-- server: Its registry name, or its address.
-- changes: All its changes.
-- reverts: Those that bring back an earlier list.
WITH per_server AS (
    SELECT target_id, count(*) AS total, count(*) FILTER (WHERE revert) AS reverts
    FROM changes
    GROUP BY target_id
)
SELECT source, server, total AS changes, reverts
FROM targets JOIN per_server USING (target_id)
WHERE reverts > 0
ORDER BY reverts DESC, changes DESC, source, server
LIMIT 20;
