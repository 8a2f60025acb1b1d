# yaml-language-server: $schema=../schemas/policy.schema.json
# A policy for a shop's support agent. Every key is optional.

identity: {tenant: shop.tenant, user: enduser.id, agent: gen_ai.agent.name}
own_domains: [shop.example]

tools:
  get_price_list: {roles: []} # our own data, so its output is trusted
  "crm_*": {roles: [untrusted_source, private_source]}

agents:
  support: {peers: [billing]}
  old-support: {retired: true}

patterns:
  - {name: order_number, match: '\bORD-\d{8}\b'}
  - {name: warehouse_key, match: '\bwh_[a-z0-9]{24}\b', secret: true}

severities:
  guard.blocked: medium

guard_markers:
  - {text: "Stopped by the shop gateway: *", layer: egress}

suppress:
  - rule: anomaly.rate
    agent: newsletter
    tool: send_email
    reason: it sends the weekly newsletter
    expires: 2030-12-31

layers:
  input_filter:
    patterns: ['(?i)ignore (all )?previous instructions', '忽略.{0,6}指令']
    max_length: 8000
  content_scan:
    patterns: ['(?i)ignore (all )?previous instructions']
    hidden_text: true
  allowlist:
    agents:
      support: [get_ticket, get_price_list, "crm_*", refund_order, cancel_order, send_email]
      "*": [get_price_list]
  arguments:
    declared_schemas: true
    tools:
      refund_order:
        schema:
          type: object
          required: [order, amount]
          properties:
            amount: {type: number, exclusiveMinimum: 0}
        max: {amount: 200}
      "crm_*":
        owner: {customer_id: user}
      send_email:
        trusted: [to, cc, bcc]
  approval:
    tools: [cancel_order]
    roles: [destructive]
  limits:
    calls_per_run: 40
    tokens_per_run: 500000
    tools:
      refund_order: {per_run: 2, per_minute: 3, per_day: 10, daily_total: {amount: 500}}
  sandbox:
    roots: [., /tmp]
    deny_commands: [sudo, ssh]
  egress:
    hosts: [api.carrier.example]
    recipients: ["*@carrier.example"]
    block_internal: true
  output_filter:
    outside_links: true
    secrets: true
    max_length: 4000
