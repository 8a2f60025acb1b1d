version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [depguard, errorlint, misspell, unconvert, unparam, bodyclose, modernize]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports point one way. Tests may use the whole engine.
      rules:
        trace:
          files: ["${base-path}/trace/**", "!$test"]
          list-mode: lax
          deny: [{pkg: tracewatch/, desc: trace imports no other package of ours}]
        edges:
          files: ["**/ingest/**", "**/internal/store/**", "**/internal/policy/**", "!$test"]
          list-mode: lax
          allow: [tracewatch/trace, tracewatch/ingest, tracewatch/internal/store, tracewatch/internal/policy]
          deny: [{pkg: tracewatch/, desc: "ingest, store and policy know only trace"}]
        reassembly:
          files: ["**/reassembly/**", "!$test"]
          list-mode: lax
          allow: [tracewatch/trace, tracewatch/internal/policy, tracewatch/reassembly]
          deny: [{pkg: tracewatch/, desc: reassembly knows only trace and policy}]
        analyzers:
          files: ["**/analyzers/**", "!$test"]
          list-mode: lax
          allow: [tracewatch/trace, tracewatch/internal/policy, tracewatch/reassembly, tracewatch/analyzers]
          deny:
            - {pkg: tracewatch/, desc: analyzers know only reassembly and what it knows}
            - {pkg: os, desc: analyzers do no I/O}
        queries:
          files: ["**/queries/**", "!$test"]
          list-mode: lax
          deny: [{pkg: tracewatch/internal/engine, desc: "the engine runs the rules, not the reverse"}]
        outputs:
          files: ["**/tui/**", "**/internal/feed/**", "**/internal/report/**", "!$test"]
          list-mode: lax
          allow: [tracewatch/trace, tracewatch/internal/store, tracewatch/tui, tracewatch/internal/feed, tracewatch/internal/report]
          deny: [{pkg: tracewatch/, desc: outputs know only trace and store}]
formatters:
  enable: [gofmt]
