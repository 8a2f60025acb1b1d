-- Secrets to rotate, most urgent first, and where each went
-- $all=false: true lists those that were only read too
WITH seen AS (
    SELECT tenant, fingerprint, min(ts) AS first_seen, count(DISTINCT run_id) AS runs,
        list_sort(list_distinct(flatten(list(destinations) FILTER (channel IN ('link', 'outside'))))) AS destinations
    FROM sensitive WHERE class = 'secret' GROUP BY ALL
),
leaks AS (
    SELECT tenant, leak.fingerprint AS fingerprint, max(leak.out) || ' of ' || max(leak.length) AS characters_out,
        list(destination) AS destinations, list(id ORDER BY id) AS findings
    FROM findings WHERE leak.class = 'secret' GROUP BY tenant, leak.fingerprint
),
listed AS (
    SELECT CASE exposure WHEN 'leaked' THEN 'now' WHEN 'copied' THEN 'soon' ELSE 'no' END AS rotate,
        tenant, name, fingerprint, channels AS went_to, characters_out,
        list_sort(list_distinct(list_concat(seen.destinations, leaks.destinations))) AS destinations, first_seen, origin, findings
    FROM secrets
    LEFT JOIN seen USING (tenant, fingerprint)
    LEFT JOIN leaks USING (tenant, fingerprint)
    WHERE (exposure <> 'read' OR $all::BOOLEAN)
        AND (seen.runs IS NOT NULL OR findings IS NOT NULL OR NOT filtered())
    UNION ALL BY NAME
    -- A command can send a file or the environment without its secrets showing in the trace.
    SELECT 'now' AS rotate, tenant, '(unseen) ' || summary AS name, [CASE WHEN rule LIKE 'dns.%' THEN 'dns' ELSE 'outside' END] AS went_to,
        list_distinct([destination]) AS destinations, ts AS first_seen, finding ->> '$.path[0].origin' AS origin, [id] AS findings
    FROM findings
    WHERE is_leak(rule) AND leak IS NULL AND outcome <> 'intercepted' AND suppressed IS NULL
)
FROM listed ORDER BY list_position(['now', 'soon', 'no'], rotate), tenant, name, fingerprint
