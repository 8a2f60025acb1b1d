-- Destinations by their first use, newest first; with --since, only the new ones
WITH uses AS (
    SELECT ts, tenant, run_id, step, agent, "user", coalesce(tool, kind) AS what,
        unnest(from_json(facts -> 'destinations', '[{"value": "VARCHAR", "domain": "VARCHAR", "inside": "BOOLEAN"}]')) AS d
    FROM all_events
)
SELECT ts AS first_seen, tenant, d.value AS destination, d.domain AS domain, coalesce(d.inside, false) AS inside,
    agent, "user", run_id, step, what,
    count(DISTINCT (run_id, step)) OVER place AS uses, count(DISTINCT run_id) OVER place AS runs
FROM uses
WINDOW place AS (PARTITION BY tenant, d.value)
QUALIFY row_number() OVER (place ORDER BY ts, run_id, step) = 1 AND shown(ts, agent, "user", run_id)
ORDER BY first_seen DESC, tenant, destination
