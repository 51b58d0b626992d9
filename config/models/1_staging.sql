CREATE OR REPLACE TABLE staging.orders AS
SELECT order_id, customer_id, app, total_cents / 100 AS total, upper(postcode) AS postcode, placed_at
FROM raw.orders;

CREATE OR REPLACE VIEW staging.customers AS
SELECT customer_id, country, full_name, nullif(email, '') AS email
FROM raw.customers;
