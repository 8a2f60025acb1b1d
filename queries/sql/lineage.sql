-- Every event of a flow, and of the flows that led to it, in order
-- $finding: a finding's id, or its first characters
WITH RECURSIVE flows(id) AS (
    SELECT id FROM findings WHERE starts_with(id, $finding)
    UNION
    -- Another flow led here if it ends at one of this flow's events.
    SELECT earlier.finding_id
    FROM flows
    JOIN hops here ON here.finding_id = flows.id
    JOIN hops earlier USING (tenant, run_id, event_id)
    WHERE earlier.role = 'sink' AND earlier.rule <> 'flow.trifecta'
)
SELECT any_value(ts) AS ts, run_id, step,
    coalesce(min(role) FILTER (starts_with(finding_id, $finding)), 'earlier') AS role,
    any_value(coalesce(tool, kind)) AS what, max(destination) AS destination, list_sort(list_distinct(list(rule))) AS rules,
    any_value(origin) AS origin, first(excerpt ORDER BY starts_with(finding_id, $finding) DESC, finding_id, hop) AS excerpt
FROM hops
WHERE finding_id IN (FROM flows)
GROUP BY tenant, run_id, step, event_id
ORDER BY ts, run_id, step
