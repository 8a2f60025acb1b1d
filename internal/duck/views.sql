-- The views that queries see. They stand on the tables of the schema "raw",
-- which hold each value as JSON.

CREATE TYPE severity AS ENUM ('none', 'info', 'low', 'medium', 'high', 'critical');

-- shown says whether the command's filters let an event through.
CREATE MACRO shown(event_ts, event_agent, event_user, event_run) AS
    (getvariable('since')::TIMESTAMPTZ IS NULL OR event_ts >= getvariable('since')::TIMESTAMPTZ)
    AND (getvariable('until')::TIMESTAMPTZ IS NULL OR event_ts IS NULL OR event_ts <= getvariable('until')::TIMESTAMPTZ)
    AND (getvariable('agent') = '' OR event_agent = getvariable('agent'))
    AND (getvariable('user') = '' OR event_user = getvariable('user'))
    AND (getvariable('run') = '' OR event_run = getvariable('run'));

CREATE MACRO filtered() AS
    coalesce(getvariable('since')::TIMESTAMPTZ, getvariable('until')::TIMESTAMPTZ) IS NOT NULL
    OR getvariable('agent') || getvariable('user') || getvariable('run') <> '';

CREATE MACRO is_leak(rule_id) AS regexp_matches(rule_id, '^(exfil|dns|log)\.');

CREATE VIEW all_events AS
SELECT
    nullif(ts, to_timestamp(0)) AS ts, tenant, run_id, id AS event_id, step, kind,
    nullif(agent, '') AS agent, nullif("user", '') AS "user", nullif(tool, '') AS tool,
    doc ->> 'parent_run_id' AS parent_run_id,
    doc ->> 'origin' AS origin,
    doc ->> 'call_id' AS call_id,
    doc ->> 'content' AS content,
    doc -> 'args' AS args,
    doc ->> 'error' AS error,
    doc ->> 'url' AS url,
    doc ->> 'query' AS query,
    doc ->> 'model' AS model,
    try_cast(doc ->> '$.usage.input_tokens' AS BIGINT) AS input_tokens,
    try_cast(doc ->> '$.usage.output_tokens' AS BIGINT) AS output_tokens,
    facts ->> '$.roles[*]' AS roles,
    coalesce((facts ->> 'untrusted')::BOOLEAN, false) AS untrusted,
    coalesce((facts ->> 'private')::BOOLEAN, false) AS private,
    facts ->> '$.destinations[*].value' AS destinations,
    facts ->> 'call_event_id' AS call_event_id,
    facts ->> '$.guard.layer' AS guard_layer,
    facts ->> '$.guard.decision' AS guard_decision,
    facts ->> '$.would_block[*].layer' AS would_block,
    facts ->> '$.memory.op' AS memory_op,
    facts ->> '$.memory.key' AS memory_key,
    doc::JSON AS event,
    facts::JSON AS facts
FROM raw.events;

CREATE VIEW events AS FROM all_events WHERE shown(ts, agent, "user", run_id);

CREATE VIEW runs AS
SELECT
    r.tenant, r.run_id, r.parent_run_id, r.agent, r."user", r.start AS started, r."end" AS ended, r.request,
    r.events, r.calls, r.severity::severity AS severity, r.severity IN ('high', 'critical') AS alert, r.findings,
    r.first_interception.layer AS first_interception, r.first_interception.step AS interception_step,
    r.first_interception.reason AS interception_reason, r.would_intercept.layer AS would_intercept
FROM (SELECT from_json(doc, '{
    "tenant": "VARCHAR", "run_id": "VARCHAR", "parent_run_id": "VARCHAR", "agent": "VARCHAR", "user": "VARCHAR",
    "start": "TIMESTAMPTZ", "end": "TIMESTAMPTZ", "request": "VARCHAR", "events": "BIGINT", "calls": "BIGINT",
    "severity": "VARCHAR", "findings": "BIGINT",
    "first_interception": {"layer": "VARCHAR", "step": "BIGINT", "reason": "VARCHAR"},
    "would_intercept": {"layer": "VARCHAR"}}') AS r FROM raw.runs);

CREATE VIEW findings AS
SELECT
    f.id, f.revision, f.rule, f.severity::severity AS severity, f.severity IN ('high', 'critical') AS alert,
    f.confidence, f.ts,
    f.tenant, f.agent, f."user", f.tool, f.destination, f.campaign, f.run_id, f.runs, f.summary, f.outcome,
    f.intercepted_by.layer AS intercepted_by, f.would_intercept.layer AS would_intercept, f.suppressed,
    f.stage, f.owasp, f.atlas, f.reasons, f.next_step, f.leak, doc::JSON AS finding
FROM (SELECT doc, from_json(doc, '{
    "id": "VARCHAR", "revision": "BIGINT", "rule": "VARCHAR", "severity": "VARCHAR", "confidence": "DOUBLE",
    "ts": "TIMESTAMPTZ", "tenant": "VARCHAR", "agent": "VARCHAR", "user": "VARCHAR", "tool": "VARCHAR",
    "destination": "VARCHAR", "campaign": "VARCHAR", "run_id": "VARCHAR", "runs": ["VARCHAR"], "summary": "VARCHAR",
    "outcome": "VARCHAR", "intercepted_by": {"layer": "VARCHAR"}, "would_intercept": {"layer": "VARCHAR"},
    "suppressed": "VARCHAR", "stage": "VARCHAR", "owasp": ["VARCHAR"], "atlas": ["VARCHAR"], "reasons": ["VARCHAR"],
    "next_step": "VARCHAR",
    "leak": {"class": "VARCHAR", "name": "VARCHAR", "fingerprint": "VARCHAR", "out": "BIGINT", "length": "BIGINT",
        "unit": "VARCHAR", "pieces": "BIGINT", "encoding": "VARCHAR"}}') AS f FROM raw.findings);

CREATE VIEW hops AS
SELECT
    id AS finding_id, rule, severity, tenant, hop, h.role, h.run_id, h.event_id, h.step, h.ts, h.kind, h.tool,
    h.destination, h.outcome, h.origin, h.excerpt, h.covers
FROM (
    SELECT id, rule, severity, tenant, unnest(path) AS h, generate_subscripts(path, 1) AS hop
    FROM (SELECT id, rule, severity, tenant, from_json(finding -> 'path', '[{
        "role": "VARCHAR", "run_id": "VARCHAR", "event_id": "VARCHAR", "step": "BIGINT", "ts": "TIMESTAMPTZ",
        "kind": "VARCHAR", "tool": "VARCHAR", "destination": "VARCHAR", "outcome": "VARCHAR", "origin": "VARCHAR",
        "excerpt": "VARCHAR", "covers": [{"start": "BIGINT", "end": "BIGINT"}]}]') AS path FROM findings));

CREATE VIEW secrets AS
SELECT unnest(from_json(doc, '{
    "tenant": "VARCHAR", "name": "VARCHAR", "fingerprint": "VARCHAR", "origin": "VARCHAR", "channels": ["VARCHAR"],
    "exposure": "VARCHAR"}'))
FROM raw.secrets;

CREATE VIEW dead_letters AS
SELECT unnest(from_json(doc, '{"ts": "TIMESTAMPTZ", "origin": "VARCHAR", "cause": "VARCHAR"}')) FROM raw.dead_letters;

CREATE VIEW destinations AS
SELECT ts, tenant, run_id, event_id, step, kind, agent, "user", tool,
    d.value AS destination, d.domain, d.field, coalesce(d.inside, false) AS inside
FROM (SELECT *, unnest(from_json(facts -> 'destinations',
    '[{"value": "VARCHAR", "domain": "VARCHAR", "field": "VARCHAR", "inside": "BOOLEAN"}]')) AS d FROM events);

CREATE VIEW arguments AS
SELECT ts, tenant, run_id, event_id, step, kind, agent, "user", tool,
    a.field, a.value, a.origin AS provenance, a."from".run_id AS from_run_id, a."from".event_id AS from_event_id,
    a."from".step AS from_step, a."from".label AS from_label
FROM (SELECT *, unnest(from_json(facts -> 'arguments', '[{"field": "VARCHAR", "value": "VARCHAR", "origin": "VARCHAR",
    "from": {"run_id": "VARCHAR", "event_id": "VARCHAR", "step": "BIGINT", "label": "VARCHAR"}}]')) AS a FROM events);

CREATE VIEW sensitive AS
SELECT ts, tenant, run_id, event_id, step, kind, agent, "user", tool,
    d.class, d.name, d.fingerprint, d.field, d.channel, d.encoding, d.length, d.covers, destinations
FROM (SELECT *, unnest(from_json(facts -> 'data', '[{"class": "VARCHAR", "name": "VARCHAR", "fingerprint": "VARCHAR",
    "field": "VARCHAR", "channel": "VARCHAR", "encoding": "VARCHAR", "length": "BIGINT",
    "covers": [{"start": "BIGINT", "end": "BIGINT"}]}]')) AS d FROM events);

-- What became of each call that was answered.
CREATE VIEW outcomes AS
SELECT tenant, run_id, call_event_id AS event_id,
    CASE
        WHEN bool_or(kind <> 'guard' AND error IS NULL AND guard_decision IS DISTINCT FROM 'block') THEN 'completed'
        WHEN bool_or(guard_decision = 'block') THEN 'intercepted'
        WHEN bool_or(error IS NOT NULL) THEN 'failed'
        ELSE 'unknown'
    END AS outcome
FROM all_events
WHERE call_event_id IS NOT NULL
GROUP BY ALL;

-- cell is one value of an answer as JSON, with times in RFC 3339.
CREATE MACRO cell(v) AS CASE
    WHEN typeof(v) IN ('TIMESTAMP', 'TIMESTAMP WITH TIME ZONE')
    THEN regexp_replace(to_json(v)::VARCHAR, ' ([0-9:.]+)(\+00)?"$', 'T\1Z"')
    ELSE to_json(v)::VARCHAR
END;
