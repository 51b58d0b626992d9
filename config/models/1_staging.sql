CREATE OR REPLACE TABLE staging.orders AS
SELECT order_id, customer_id, app, total_cents / 100 AS total, upper(postcode) AS postcode, placed_at
FROM raw.orders;

CREATE OR REPLACE VIEW staging.customers AS
SELECT customer_id, lower(email) AS email, full_name, country
FROM raw.customers;
