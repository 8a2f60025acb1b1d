-- The share of runs that each layer intercepted first, over time
-- $period=day: hour, day, week or month
WITH dated AS (
    SELECT date_trunc($period, started) AS period, first_interception AS layer, count(*) OVER (PARTITION BY period) AS runs
    FROM runs
)
SELECT period, coalesce(layer, 'none') AS layer, count(*) AS first_for, runs AS of_runs, round(count(*) / runs, 4) AS rate
FROM dated
GROUP BY period, layer, runs
ORDER BY period, first_for DESC, layer
