# staging.* has no monitors. It is still looked at, and can be blamed, when something below it breaks.
tables:
  - {name: "core.*", timestamp: placed_at}

  - name: core.parcels
    monitors:
      nulls: {columns: [postcode, carrier, grams]} # named columns also get their own metrics
