"""The shop's warehouse: generated sources, the example's models on top, and two faults."""

from datetime import date
from pathlib import Path

import duckdb

_DAYS = 70
_SOURCES = f"""
CREATE SCHEMA IF NOT EXISTS raw;
CREATE SCHEMA IF NOT EXISTS staging;
CREATE SCHEMA IF NOT EXISTS core;
CREATE SCHEMA IF NOT EXISTS mart;

-- Dice that fall the same way at every load, so that the past never changes.
CREATE TEMP MACRO dice(id, purpose) AS hash(id::TEXT || purpose) % 1000;

CREATE TEMP MACRO events(each_day, purpose) AS TABLE
WITH days AS (
    SELECT getvariable('today') - back::INT AS day FROM range(1, {_DAYS} + 1) AS t(back)
), numbered AS (
    SELECT day, (day - DATE '2020-01-01') * 10000 + n AS id
    FROM days, range(2 * each_day) AS t(n)
    WHERE n < each_day * [1.1, 1.05, 1, 1, 0.95, 0.6, 0.7][isodow(day)]
              * (0.96 + dice(day, purpose) / 12500)
)
SELECT id, day + INTERVAL (86 * dice(id, 'time')) SECOND AS happened,
       ['web', 'web', 'ios', 'android'][1 + (dice(id, 'app') % 4)::INT] AS app
FROM numbered;

CREATE OR REPLACE TABLE raw.customers AS
SELECT id AS customer_id, 'customer' || id || '@example.com' AS email,
       'Customer ' || id AS full_name, ['DE', 'FR', 'NL', 'SE'][1 + id % 4] AS country
FROM range(1000) AS t(id);

CREATE OR REPLACE TABLE raw.orders AS
SELECT id AS order_id, dice(id, 'buyer')::INT AS customer_id, app,
       (900 + 9 * dice(id, 'total'))::INT AS total_cents,
       CASE WHEN dice(id, 'gift') >= 10 THEN (10000 + 89 * dice(id, 'place'))::TEXT END AS postcode,
       happened AS placed_at
FROM events(800, 'orders');

CREATE OR REPLACE TABLE raw.charges AS
SELECT order_id, total_cents, if(dice(order_id, 'refund') < 80, 'refunded', 'paid') AS status,
       placed_at AS charged_at
FROM raw.orders;

CREATE OR REPLACE TABLE raw.labels AS
SELECT order_id, if(dice(order_id, 'carrier') < 600, 'van', 'bike') AS carrier,
       (100 + 4 * dice(order_id, 'weight'))::INT AS grams, placed_at AS created_at
FROM raw.orders;

CREATE OR REPLACE TABLE raw.visits AS
SELECT id AS visit_id, if(dice(id, 'screen') < 50, 'tv', app) AS app, happened AS started_at
FROM events(2000, 'visits');
"""
_FAULT = """
UPDATE raw.orders SET postcode = NULL
WHERE app = 'ios' AND placed_at >= getvariable('today') - 1 AND dice(order_id, 'updated') < 600
"""
# One row in twenty: the day's total stays within its usual range.
HIDDEN_FAULT = "DELETE FROM raw.visits WHERE app = 'tv' AND started_at >= getvariable('today') - 1"


def load(database: Path, models: Path, today: date, *, broken: bool = False) -> None:
    """One night's work: the sources up to midnight, then every model."""
    with duckdb.connect(database) as db:
        db.execute("SET VARIABLE today = ?", [today])
        db.execute(_SOURCES)
        if broken:
            db.execute(_FAULT)
            db.execute(HIDDEN_FAULT)
        for model in sorted(models.glob("*.sql")):
            db.execute(model.read_text())
