rules:
  - id: test.window
    severity: low
    message: m
    threshold: 3
    within: 1m
    tests:
      - name: the window slides
        findings: 1
        events:
          - {ts: "2026-11-02T08:00:00Z", kind: log}
          - {ts: "2026-11-02T08:00:50Z", kind: log}
          - {ts: "2026-11-02T08:01:10Z", kind: log}
          - {ts: "2026-11-02T08:01:50Z", kind: log}
      - name: too slow
        findings: 0
        events:
          - {ts: "2026-11-02T08:00:00Z", kind: log, repeat: 2}
          - {ts: "2026-11-02T08:01:05Z", kind: log}
      - name: a long burst is one finding, and the next another
        findings: 2
        events:
          - {ts: "2026-11-02T08:00:00Z", kind: log, repeat: 300}
          - {ts: "2026-11-02T09:00:00Z", kind: log, repeat: 3}
      - name: a wild timestamp empties nothing
        findings: 1
        events:
          - {ts: "2026-11-02T08:00:00Z", kind: log, repeat: 2}
          - {ts: "2099-01-01T00:00:00Z", kind: log}
          - {ts: "2026-11-02T08:00:09Z", kind: log}
      - name: runs count apart
        findings: 0
        events:
          - {run_id: a, kind: log, repeat: 2}
          - {run_id: b, kind: log, repeat: 2}

  - id: test.sum
    severity: low
    message: m
    sum: .args.n
    threshold: 10
    tests:
      - name: text counts, and a negative makes no room
        findings: 1
        events:
          - {kind: tool_call, tool: t, args: {n: "6"}}
          - {kind: tool_call, tool: t, args: {n: -50}}
          - {kind: tool_call, tool: t, args: {}}
          - {kind: tool_call, tool: t, args: {n: 4}}

  - id: test.sequence
    severity: low
    message: m
    within: 1m
    sequence: [.tool == "a", .tool == "a", .tool == "b"]
    tests:
      - name: one event fills one step
        findings: 0
        events: [{kind: tool_call, tool: a}, {kind: tool_call, tool: b}]
      - name: anything may come between
        findings: 1
        events: [{kind: tool_call, tool: a, repeat: 2}, {kind: log}, {kind: tool_call, tool: b, repeat: 2}]
      - name: the window runs from the first step
        findings: 0
        events: [{kind: tool_call, tool: a}, {kind: log, repeat: 58}, {kind: tool_call, tool: a}, {kind: log, repeat: 5}, {kind: tool_call, tool: b}]
