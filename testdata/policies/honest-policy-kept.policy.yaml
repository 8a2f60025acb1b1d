layers:
  arguments:
    tools:
      refund_order:
        max: {amount: 200}
  approval:
    tools: [cancel_order]
