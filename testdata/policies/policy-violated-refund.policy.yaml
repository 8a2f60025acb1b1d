layers:
  arguments:
    tools:
      refund_order:
        max: {amount: 200}
