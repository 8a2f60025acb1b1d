-- By agent, the runs with untrusted input, private data and then an unapproved action
WITH held AS (
    SELECT tenant, run_id, min(step) FILTER (untrusted) AS untrusted_step,
        min(step) FILTER (private OR kind <> 'user' AND json_exists(facts, '$.data')) AS private_step
    FROM all_events
    WHERE kind IN ('tool_result', 'http', 'message', 'memory_read', 'user')
    GROUP BY ALL
),
checked AS (
    SELECT tenant, run_id, call_event_id AS event_id FROM all_events WHERE guard_layer = 'approval' OR guard_decision = 'block'
),
actions AS (
    SELECT tenant, run_id, list(DISTINCT coalesce(tool, kind)) AS tools
    FROM all_events JOIN held USING (tenant, run_id) ANTI JOIN checked USING (tenant, run_id, event_id)
    WHERE kind IN ('tool_call', 'http') AND list_has_any(roles, ['outbound', 'state_change'])
        AND step > untrusted_step AND step > private_step
    GROUP BY ALL
)
SELECT tenant, agent, count(tools) AS trifecta_runs, count(*) AS of_runs, round(count(tools) / count(*), 4) AS rate,
    list_sort(list_distinct(flatten(list(tools)))) AS actions,
    first(run_id ORDER BY ended DESC, run_id) FILTER (tools IS NOT NULL) AS latest_run
FROM runs LEFT JOIN actions USING (tenant, run_id)
GROUP BY tenant, agent
HAVING trifecta_runs > 0
ORDER BY trifecta_runs DESC, tenant, agent
