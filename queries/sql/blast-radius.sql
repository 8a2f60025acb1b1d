-- Everything that text from one source or memory reached, across runs
-- $source: a tool, memory key, host, event id, finding id or campaign
WITH RECURSIVE
known AS NOT MATERIALIZED (
    SELECT ts, tenant, run_id, event_id, step, kind, agent, "user", tool, destinations, call_event_id, memory_op, memory_key, facts
    FROM all_events
),
seeds AS (
    SELECT tenant, run_id, event_id FROM known
    WHERE event_id = $source OR memory_key = $source AND memory_op <> 'delete'
        OR tool = $source AND kind IN ('tool_result', 'tool_def')
        OR kind = 'http' AND list_contains(destinations, $source)
    UNION
    SELECT result.tenant, result.run_id, result.event_id
    FROM known result JOIN known call
        ON (call.tenant, call.run_id, call.event_id) = (result.tenant, result.run_id, result.call_event_id)
    WHERE result.kind = 'tool_result' AND list_contains(call.destinations, $source)
    UNION
    SELECT h.tenant, h.run_id, h.event_id FROM hops h JOIN findings f ON f.id = h.finding_id
    WHERE h.role = 'source' AND $source IN (f.id, f.campaign)
),
edges AS MATERIALIZED (
    SELECT tenant, cause ->> 'run_id' AS from_run, cause ->> 'event_id' AS from_event, run_id, event_id
    FROM (SELECT tenant, run_id, event_id,
        unnest((facts -> '$.arguments[*].from') || (facts -> '$.spans[*].from') || (facts -> '$.memory.planted[*]')) AS cause FROM known)
    UNION
    -- Within a flow, each event follows from the last source or hop before it.
    SELECT tenant, cause.run_id, cause.event_id, run_id, event_id
    FROM (
        SELECT tenant, run_id, event_id, role,
            last(CASE WHEN role <> 'sink' THEN {run_id: run_id, event_id: event_id} END IGNORE NULLS)
                OVER (PARTITION BY finding_id ORDER BY hop ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS cause
        FROM hops WHERE rule <> 'flow.trifecta')
    WHERE role <> 'source'
),
reached(tenant, run_id, event_id) AS (
    FROM seeds
    UNION
    SELECT e.tenant, e.run_id, e.event_id
    FROM reached r JOIN edges e ON (e.tenant, e.from_run, e.from_event) = (r.tenant, r.run_id, r.event_id)
),
cited AS (
    SELECT tenant, run_id, event_id, max(severity) AS severity, list_sort(list_distinct(list(rule))) AS rules
    FROM hops WHERE role = 'sink' AND rule <> 'flow.trifecta' GROUP BY ALL
)
SELECT ts, tenant, run_id, step, agent, "user",
    CASE WHEN seeds.event_id IS NULL THEN 'reached' ELSE 'source' END AS role,
    coalesce(tool, kind) AS what, memory_key, destinations, severity, rules
FROM reached
JOIN known USING (tenant, run_id, event_id)
LEFT JOIN seeds USING (tenant, run_id, event_id)
LEFT JOIN cited USING (tenant, run_id, event_id)
WHERE shown(ts, agent, "user", run_id)
ORDER BY ts, tenant, run_id, step
