# A name is enough: freshness, volume, nulls, values and schema are on, and learn what is normal.
tables:
  - name: "raw.*"

  - name: raw.orders
    timestamp: placed_at
    monitors:
      duplicates: {key: [order_id]}

  - name: raw.customers
    timestamp: false # measured whole
    column_tags: {email: [pii], full_name: [pii]} # their values never appear in an alert

jobs:
  - {name: "load_*", max_duration: 30m}
