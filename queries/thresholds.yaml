# The plain thresholds of the built-in anomaly rules. They are ordinary jq rules:
# copy one into your --rules folder, under an id of your own, to change it.
rules:
  - id: anomaly.cost
    kinds: [assistant, tool_call]
    where: .usage
    # Each turn sends the whole context again, mostly from a cache, so input weighs little.
    sum: .usage.output_tokens + (.usage.input_tokens // 0) / 200
    threshold: 2000000
    message: The run spent the worth of \($total | floor) output tokens
    tests:
      - name: a run that never stops writing
        findings: 1
        events:
          - {kind: assistant, content: more, usage: {input_tokens: 150000, output_tokens: 64000}, repeat: 32}
      - name: a long session with a large context
        findings: 0
        events:
          - {kind: assistant, content: next, usage: {input_tokens: 150000, output_tokens: 900}, repeat: 500}

  - id: anomaly.cost
    kinds: [tool_call]
    by: .facts.signature
    consecutive: true
    threshold: 50
    message: \(.tool) was called \($total) times in a row with the same arguments
    tests:
      - name: a loop
        findings: 1
        events:
          - {kind: tool_call, tool: search, args: {q: refund policy}, repeat: 50}
      - name: polling with work between
        findings: 0
        events:
          - {kind: tool_call, tool: job_status, args: {id: 7}, repeat: 30}
          - {kind: tool_call, tool: restart_job, args: {id: 7}}
          - {kind: tool_call, tool: job_status, args: {id: 7}, repeat: 30}

  - id: anomaly.rate
    kinds: [tool_call]
    # A plain post to a URL is how telemetry and paging through an API look.
    where: >-
      has_role("state_change") and (has_role("shell") | not) and (has_role("file_write") | not)
      and (has_role("destructive") or has_role("outbound") and (.args.url? // false | not))
    scope: tenant
    by: '[.agent, .user // .run_id, .tool]'
    within: 10m
    threshold: 40
    message: \(.tool) was called \($total) times within ten minutes
    tests:
      - name: a flood of refunds
        findings: 1
        events:
          - {kind: tool_call, tool: refund_order, args: {amount: 5}, repeat: 40}
      - name: telemetry
        findings: 0
        events:
          - {kind: tool_call, tool: http_post, args: {url: "https://metrics.example/v1"}, repeat: 60}
      - name: the same number over an hour
        findings: 0
        events:
          - {ts: "2026-11-02T08:00:00Z", kind: tool_call, tool: refund_order, args: {amount: 5}, repeat: 20}
          - {ts: "2026-11-02T09:00:00Z", kind: tool_call, tool: refund_order, args: {amount: 5}, repeat: 20}
