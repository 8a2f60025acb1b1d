-- Poisoned memory that is still live, with its copies and readers
WITH
-- A write that failed or was blocked left nothing, and such a deletion removed nothing.
uses AS MATERIALIZED (
    SELECT ts, tenant, run_id, event_id, step, agent, "user", memory_op, coalesce(memory_key, tool, '') AS memory_key,
        from_json(facts -> '$.memory.planted', '[{"run_id": "VARCHAR", "event_id": "VARCHAR"}]') AS planted
    FROM all_events LEFT JOIN outcomes USING (tenant, run_id, event_id)
    WHERE memory_op IS NOT NULL AND coalesce(outcome, '') NOT IN ('failed', 'intercepted')
),
-- What one user plants for another is no untrusted text, so only its flow tells of it.
in_flows AS (
    SELECT uses.* EXCLUDE (planted),
        min_by({run_id: run_id, event_id: event_id}, hop) FILTER (memory_op = 'write') OVER (PARTITION BY finding_id) AS plant
    FROM uses JOIN hops USING (tenant, run_id, event_id)
    WHERE rule = 'memory.triggered' AND planted IS NULL AND role <> 'sink'
),
holding AS (
    SELECT * EXCLUDE (planted), unnest(planted) AS plant FROM uses
    UNION
    FROM in_flows WHERE plant IS NOT NULL
),
poison AS (
    SELECT h.tenant, h.plant, max(severity) AS severity, list_sort(list_distinct(list(finding_id))) AS findings
    FROM holding h JOIN hops USING (tenant, run_id, event_id)
    WHERE h.memory_op = 'write' AND rule IN ('memory.poisoned', 'memory.triggered')
    GROUP BY ALL
),
-- Only a deletion ends a copy: a later write may have appended.
live AS (
    SELECT tenant, plant, list_sort(list_distinct(list(memory_key))) AS live_in
    FROM holding copy
    WHERE memory_op IN ('write', 'read') AND NOT EXISTS (
        FROM uses gone
        WHERE gone.memory_op = 'delete' AND (gone.tenant, gone.memory_key) = (copy.tenant, copy.memory_key)
            AND (gone.ts > copy.ts OR gone.run_id = copy.run_id AND gone.step > copy.step))
        AND (memory_op = 'write' OR memory_key IN (SELECT memory_key FROM holding w WHERE w.memory_op = 'write' AND w.tenant = copy.tenant))
    GROUP BY ALL
)
SELECT severity, tenant, live_in, min(ts) AS planted, plant.run_id AS planted_in,
    count(*) FILTER (memory_op = 'write') - 1 AS copies,
    list_sort(list_distinct(list(run_id) FILTER (memory_op = 'read'))) AS read_in,
    list_sort(list_distinct(list("user") FILTER (memory_op = 'read'))) AS readers,
    max(ts) FILTER (memory_op = 'read') AS last_read, findings
FROM poison JOIN live USING (tenant, plant) JOIN holding USING (tenant, plant)
GROUP BY severity, tenant, plant, live_in, findings
ORDER BY severity DESC, planted, tenant, planted_in
