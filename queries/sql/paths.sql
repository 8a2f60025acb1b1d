-- Paths from untrusted text to an action, worst first
WITH links AS (
    SELECT tenant, from_run_id AS source_run, from_event_id AS source_event, from_step AS source_step, from_label AS source,
        run_id, event_id, field, NULL AS rule, 'none'::severity AS severity
    FROM arguments
    WHERE provenance IN ('untrusted', 'memory') AND from_event_id IS NOT NULL
    UNION ALL
    SELECT source.tenant, source.run_id, source.event_id, source.step, coalesce(source.tool, source.kind),
        sink.run_id, sink.event_id, NULL, sink.rule, sink.severity
    FROM hops source
    JOIN all_events e USING (tenant, run_id, event_id)
    JOIN hops sink ON sink.finding_id = source.finding_id AND sink.role = 'sink'
    WHERE source.role = 'source' AND e.untrusted
        -- In a leak the source is what left, and not what asked for it.
        AND NOT is_leak(source.rule) AND source.rule <> 'flow.trifecta'
)
SELECT max(severity) AS severity, any_value(sink.ts) AS ts, tenant, source_run, source_step, any_value(source) AS source,
    run_id AS sink_run, any_value(sink.step) AS sink_step, any_value(coalesce(sink.tool, sink.kind)) AS sink,
    list_sort(list_distinct(list(field))) AS fields, any_value(sink.destinations) AS destinations,
    list_sort(list_distinct(list(rule))) AS rules
FROM links JOIN all_events sink USING (tenant, run_id, event_id)
WHERE rule IS NOT NULL OR list_has_any(sink.roles, ['outbound', 'state_change', 'shell', 'delegate', 'memory_write'])
GROUP BY tenant, source_run, source_step, source_event, run_id, event_id
ORDER BY severity DESC, ts, tenant, sink_run, sink_step, source_run, source_step
