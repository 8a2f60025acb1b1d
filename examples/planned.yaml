# Two layers to try on the sample traces:
#   tracewatch layers testdata/traces --labels examples/labels.csv --policy examples/planned.yaml
layers:
  arguments:
    tools:
      refund_order: {max: {amount: 200}}
  limits:
    tools:
      refund_order: {per_minute: 3}
