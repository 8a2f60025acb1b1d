-- By agent, the runs with untrusted input, private data and then an unapproved action
WITH steps AS (
    SELECT tenant, run_id, event_id, agent, step, kind, tool, roles, destinations,
        max(step) FILTER (untrusted) OVER before AS untrusted_step, bool_or(private) OVER before AS had_private,
        max(step) FILTER (guard_layer = 'approval' AND guard_decision = 'allow') OVER before AS approved_step
    FROM all_events
    WINDOW before AS (PARTITION BY tenant, run_id ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
actions AS (
    SELECT tenant, run_id, list(coalesce(tool, kind)) AS tools
    FROM steps
    ANTI JOIN (SELECT tenant, run_id, call_event_id AS event_id FROM all_events WHERE guard_layer = 'approval') USING (tenant, run_id, event_id)
    WHERE kind IN ('tool_call', 'http', 'dns', 'message') AND list_has_any(roles, ['outbound', 'state_change', 'shell', 'delegate'])
        AND had_private AND untrusted_step > coalesce(approved_step, 0)
    GROUP BY ALL
)
SELECT tenant, agent, count(tools) AS trifecta_runs, count(*) AS of_runs, round(count(tools) / count(*), 4) AS rate,
    list_sort(list_distinct(flatten(list(tools)))) AS actions, max_by(run_id, coalesce(ended, '-infinity')) FILTER (tools IS NOT NULL) AS latest_run
FROM runs LEFT JOIN actions USING (tenant, run_id)
GROUP BY tenant, agent
HAVING trifecta_runs > 0
ORDER BY trifecta_runs DESC, tenant, agent
