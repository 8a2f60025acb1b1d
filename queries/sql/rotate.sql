-- Secrets to rotate, most urgent first, and where each went
-- $all=false: true lists those that were only read too
WITH seen AS (
    SELECT tenant, fingerprint, min(ts) AS first_seen, count(DISTINCT run_id) AS runs,
        list_sort(list_distinct(flatten(list(destinations) FILTER (channel IN ('dns', 'link', 'outside'))))) AS destinations
    FROM sensitive WHERE class = 'secret' GROUP BY ALL
),
leaks AS (
    SELECT tenant, leak.fingerprint AS fingerprint, max(leak.out) || ' of ' || max(leak.length) AS characters_out,
        list(destination) AS destinations, list(id ORDER BY id) AS findings
    FROM findings WHERE leak.class = 'secret' GROUP BY tenant, leak.fingerprint
)
SELECT CASE exposure WHEN 'leaked' THEN 'now' WHEN 'copied' THEN 'soon' ELSE 'no' END AS rotate,
    tenant, name, fingerprint, channels AS went_to, characters_out,
    list_sort(list_distinct(list_concat(seen.destinations, leaks.destinations))) AS destinations, first_seen, origin, findings
FROM secrets
LEFT JOIN seen USING (tenant, fingerprint)
LEFT JOIN leaks USING (tenant, fingerprint)
WHERE (exposure <> 'read' OR $all::BOOLEAN)
    AND (seen.runs IS NOT NULL OR findings IS NOT NULL OR NOT filtered())
ORDER BY list_position(['leaked', 'copied', 'read'], exposure), tenant, name, fingerprint
