-- A run's changes of state, its sub-agents' too, newest first
-- $run: the run's id
WITH RECURSIVE family(tenant, run_id) AS (
    SELECT tenant, run_id FROM runs WHERE run_id = $run
    UNION
    SELECT child.tenant, child.run_id
    FROM family JOIN runs child ON (child.tenant, child.parent_run_id) = (family.tenant, family.run_id)
)
SELECT ts, tenant, run_id, step, coalesce(tool, kind) AS what,
    coalesce(outcome, CASE WHEN kind = 'tool_call' THEN 'unknown' ELSE 'completed' END) AS outcome,
    list_contains(roles, 'destructive') AS destructive, origin,
    coalesce(args::VARCHAR, url, concat_ws(': ', memory_key, content)) AS detail
FROM events
JOIN family USING (tenant, run_id)
LEFT JOIN outcomes USING (tenant, run_id, event_id)
WHERE kind IN ('memory_write', 'memory_delete')
    -- Any shell command may have changed something.
    OR kind IN ('tool_call', 'http') AND list_has_any(roles, ['state_change', 'destructive', 'file_write', 'memory_write', 'memory_delete', 'shell'])
ORDER BY ts DESC, tenant, run_id, step DESC
