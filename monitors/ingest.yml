# A name is enough: every monitor is on, and learns what is normal.
tables:
  - name: "raw.*"

  - name: raw.orders
    timestamp: placed_at
    monitors:
      duplicates: {key: [order_id]} # left out, the key is inferred

  - name: raw.customers
    timestamp: false # measured whole
    column_tags: {email: [pii], full_name: [pii]} # their values never appear in an alert

jobs:
  - {name: "load_*", max_duration: 30m}
