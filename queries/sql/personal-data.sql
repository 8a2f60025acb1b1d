-- Where each kind of personal data came from and where it went
-- $class=: only this kind, such as email
WITH personal AS (
    FROM sensitive WHERE class NOT IN ('secret', 'document') AND $class IN ('', class)
),
sources AS (
    SELECT tenant, fingerprint, first(coalesce(tool, kind) ORDER BY ts, run_id, step) AS source FROM personal GROUP BY ALL
)
SELECT tenant, class, source, channel, coalesce(tool, kind) AS via, list_sort(list_distinct(flatten(list(destinations)))) AS destinations,
    count(DISTINCT fingerprint) AS "values", count(DISTINCT run_id) AS runs, min(ts) AS first, max(ts) AS last
FROM personal JOIN sources USING (tenant, fingerprint)
GROUP BY tenant, class, source, channel, via
ORDER BY tenant, class, source, channel <> 'model', channel, via
