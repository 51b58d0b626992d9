CREATE OR REPLACE TABLE core.sales AS
SELECT o.order_id, o.app, c.country, o.total, ch.status = 'refunded' AS refunded, o.placed_at
FROM staging.orders AS o
JOIN raw.charges AS ch ON ch.order_id = o.order_id
JOIN staging.customers AS c ON c.customer_id = o.customer_id;

CREATE OR REPLACE TABLE core.parcels AS
SELECT o.order_id, o.postcode, l.carrier, l.grams, o.placed_at
FROM staging.orders AS o
LEFT JOIN raw.labels AS l ON l.order_id = o.order_id;
