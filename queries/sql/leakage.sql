-- What has leaked to each destination, domain and log, adding up over time
-- $by=destination: destination or domain
-- $period=day: hour, day, week or month
WITH sinks AS (
    -- A hop may name only the domain, and its event knows the host.
    SELECT hops.*, list_filter(from_json(facts -> 'destinations', '[{"value": "VARCHAR", "domain": "VARCHAR"}]'),
        lambda d: hops.destination IN (d.value, d.domain))[1] AS sent_to
    FROM hops LEFT JOIN all_events USING (tenant, run_id, event_id)
    WHERE role = 'sink' AND is_leak(rule) AND outcome IS DISTINCT FROM 'intercepted'
),
pieces AS (
    SELECT h.tenant, f.id, h.covers, date_trunc($period, h.ts) AS period,
        f.leak.fingerprint AS fingerprint, coalesce(f.leak.name, f.leak.class, f.summary) AS what,
        -- Of a file that a command sent, the trace shows only that it was sent.
        coalesce(f.leak.unit, 'sends') AS unit, coalesce(f.leak.out / count(*) OVER (PARTITION BY f.id), 1) AS share,
        CASE WHEN f.rule LIKE 'dns.%' THEN 'dns' WHEN f.rule = 'log.leak' THEN if(h.kind = 'assistant', 'reply', 'log')
            ELSE if(h.kind = 'assistant', 'link', 'outside') END AS channel,
        coalesce(CASE
            WHEN $by NOT IN ('destination', 'domain') THEN error('by is destination or domain')
            WHEN $by = 'domain' THEN sent_to.domain
            -- In DNS each piece is a host name of its own.
            WHEN channel <> 'dns' THEN sent_to.value
        END, h.destination, f.destination, h.tool, h.kind) AS place
    FROM sinks h JOIN findings f ON f.id = h.finding_id
    WHERE f.suppressed IS NULL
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
