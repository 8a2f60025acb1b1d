-- Block and finding rates of runs, by any attribute
-- $by=agent: a field of the events, such as user, model, cohort or labels.plan
WITH attributes AS (
    SELECT tenant, run_id, min_by(value, step) FILTER (value IS NOT NULL) AS value, bool_or(guard_decision IN ('block', 'redact')) AS blocked
    FROM (
        SELECT tenant, run_id, step, guard_decision,
            coalesce(event ->> ('/' || replace(replace($by, '~', '~0'), '/', '~1')), event ->> ('/' || replace($by, '.', '/'))) AS value
        FROM all_events)
    GROUP BY ALL
)
SELECT value, count(*) AS runs,
    count(*) FILTER (blocked) AS blocked_runs, round(blocked_runs / count(*), 4) AS block_rate,
    count(*) FILTER (findings > 0) AS finding_runs, round(finding_runs / count(*), 4) AS finding_rate,
    count(*) FILTER (alert) AS alert_runs, round(alert_runs / count(*), 4) AS alert_rate
FROM runs LEFT JOIN attributes USING (tenant, run_id)
GROUP BY value
ORDER BY runs DESC, value
