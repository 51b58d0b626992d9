CREATE OR REPLACE TABLE mart.revenue AS
SELECT placed_at::DATE AS day, country, app, sum(total) AS revenue, count(*) AS orders
FROM core.sales
WHERE NOT refunded
GROUP BY ALL;

CREATE OR REPLACE TABLE mart.refunds AS
SELECT placed_at::DATE AS day, sum(total) AS refunded_total
FROM core.sales
WHERE refunded
GROUP BY ALL;

CREATE OR REPLACE TABLE mart.routes AS
SELECT order_id, carrier, left(postcode, 2) AS depot, placed_at
FROM core.parcels;

CREATE OR REPLACE TABLE mart.funnel AS
WITH visits AS (SELECT started_at::DATE AS day, app, count(*) AS visits FROM raw.visits GROUP BY ALL),
     sold AS (SELECT day, app, sum(orders) AS orders FROM mart.revenue GROUP BY ALL)
SELECT visits.day, visits.app, visits.visits, sold.orders
FROM visits
JOIN sold ON sold.day = visits.day AND sold.app = visits.app;

CREATE OR REPLACE TABLE mart.audience AS
SELECT customer_id, email, country
FROM staging.customers;
