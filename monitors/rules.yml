# What must be true, from the first check on. These add to the entries in the other files.
tables:
  - name: raw.orders
    rules:
      - {name: known_app, column: app, values: [web, ios, android]}
      - {name: sane_total, column: total_cents, min: 0, max: 1000000, severity: high}
      - {name: postcode_shape, column: postcode, pattern: "^[0-9]{5}$", tolerate: 1%}
      - {name: has_customer, column: customer_id, references: raw.customers.customer_id}
    metrics:
      - {name: takings, sql: "sum(total_cents) / 100", by: app}

  - name: raw.charges
    rules:
      - {name: every_order_is_charged, matches: raw.orders, sums: [total_cents]}
      - name: charged_once
        query: SELECT order_id FROM raw.charges GROUP BY order_id HAVING count(*) > 1

  # If this breaks, it is tried on the tables that `total` and `app` are copied from.
  - name: core.sales
    rules:
      - {name: app_limit, condition: "app = 'web' OR total < 500"}
    metrics:
      - {name: refund_rate, sql: "avg(refunded::INT)", max: 0.2}
