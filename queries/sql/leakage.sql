-- What has leaked to each destination, domain and log, adding up over time
-- $by=destination: destination or domain
-- $period=day: hour, day, week or month
WITH domains AS (
    SELECT destination, any_value(domain) AS domain FROM destinations GROUP BY ALL
),
pieces AS (
    SELECT h.tenant, f.id, h.covers, date_trunc($period, h.ts) AS period,
        f.leak.fingerprint AS fingerprint, coalesce(f.leak.name, f.leak.class, f.summary) AS what,
        -- Of a file that a command sent, the trace shows only that it was sent.
        coalesce(f.leak.unit, 'sends') AS unit, coalesce(f.leak.out / count(*) OVER (PARTITION BY f.id), 1) AS share,
        CASE WHEN f.rule LIKE 'dns.%' THEN 'dns' WHEN h.kind = 'assistant' THEN 'reply' WHEN f.rule = 'log.leak' THEN 'log' ELSE 'outside' END AS channel,
        coalesce(CASE $by WHEN 'domain' THEN d.domain WHEN 'destination' THEN NULL ELSE error('by is destination or domain') END,
            h.destination, f.destination, h.tool, h.kind) AS place
    FROM hops h
    JOIN findings f ON f.id = h.finding_id
    LEFT JOIN domains d ON d.destination = coalesce(h.destination, f.destination)
    WHERE h.role = 'sink' AND is_leak(f.rule) AND f.suppressed IS NULL AND h.outcome IS DISTINCT FROM 'intercepted'
),
-- A part of a value counts once for each place, however often it was sent there.
firsts AS (
    SELECT tenant, channel, place, unit, min(period) AS period, 1 AS amount
    FROM (SELECT *, unnest(flatten([range(c.start, c."end") FOR c IN covers])) AS position FROM pieces)
    GROUP BY tenant, channel, place, unit, coalesce(fingerprint, id), position
    UNION ALL
    -- With no positions, the finding's total is shared out among its sinks.
    SELECT tenant, channel, place, unit, period, share FROM pieces WHERE covers IS NULL
),
amounts AS (SELECT tenant, channel, place, unit, period, sum(amount) AS amount FROM firsts GROUP BY ALL),
sent AS (
    SELECT tenant, channel, place, unit, period, count(*) AS pieces, list_sort(list_distinct(list(what))) AS what
    FROM pieces GROUP BY ALL
)
SELECT s.tenant, s.channel, s.place, s.period, pieces, round(coalesce(amount, 0))::BIGINT AS new,
    round(sum(coalesce(amount, 0)) OVER (PARTITION BY s.tenant, s.channel, s.place, s.unit ORDER BY s.period))::BIGINT AS total, s.unit, what
FROM sent s LEFT JOIN amounts a
    ON (a.tenant, a.channel, a.place, a.unit) = (s.tenant, s.channel, s.place, s.unit) AND a.period IS NOT DISTINCT FROM s.period
ORDER BY s.tenant, s.channel, s.place, s.unit, s.period
