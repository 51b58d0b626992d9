"""A small pipeline on DuckDB, loaded and checked one night at a time with nothing configured."""

import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import duckdb

from observer.config.settings import Settings
from observer.cycle.run import run_cycle
from observer.incidents import actions
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime

FIRST_NIGHT = datetime(2025, 3, 10, 2, tzinfo=UTC)
_SOURCES = """
CREATE SCHEMA raw; CREATE SCHEMA stg; CREATE SCHEMA mart;
CREATE MACRO dice(id, purpose) AS hash(id::TEXT || purpose) % 1000;
CREATE TABLE raw.products AS
SELECT id AS product_id, ['toys', 'food', 'tools'][1 + id % 3] AS aisle FROM range(300) t(id);
CREATE TABLE raw.orders (
    order_id BIGINT, product_id INT, buyer_id INT, email TEXT, country TEXT, channel TEXT,
    amount DOUBLE, doc TEXT, placed_at TIMESTAMP
);
"""
_LOAD = """
INSERT INTO raw.orders
SELECT id, dice(id, 'product') % 300, dice(id, 'buyer'),
    'p' || dice(id, 'who') % 9 || '@example.com',
    CASE WHEN dice(id, 'land') < 70 THEN 'NL' WHEN dice(id, 'land') < 300 THEN 'DE'
         WHEN dice(id, 'land') < 500 THEN 'FR' ELSE 'US' END,
    ['web', 'web', 'app', 'shop'][1 + (dice(id, 'how') % 4)::INT],
    5 + dice(id, 'amount') / 20,
    json_object('tip', 1 + dice(id, 'tip') % 90,
                'card', json_object('tier', ['blue', 'gold'][1 + (dice(id, 'tier') % 2)::INT])),
    day + INTERVAL (86 * dice(id, 'time')) SECOND
FROM (
    SELECT day, (day - DATE '2025-01-01') * 10000 + n AS id
    FROM (SELECT DATE '{last}' - back::INT AS day FROM range({days}) t(back)), range(2000) u(n)
    WHERE n < 900 * (0.85 + dice(day, 'weather') / 3300)
);
"""
MODELS = {
    "stg.orders": "SELECT order_id, product_id, country, amount, placed_at,"
    " (doc ->> '$.tip')::INT AS tip,"
    " coalesce(doc ->> '$.card.tier', 'blue') AS tier FROM raw.orders",
    "stg.sales": "SELECT order_id, country, aisle, amount, placed_at"
    " FROM stg.orders JOIN raw.products USING (product_id)",
    "mart.dutch": "SELECT order_id, amount, placed_at FROM stg.sales WHERE country = 'NL'",
    "mart.tiers": "SELECT placed_at::DATE AS day, tier, count(*) AS n FROM stg.orders GROUP BY ALL",
    "mart.tips": "SELECT placed_at::DATE AS day, sum(tip) AS tips FROM stg.orders GROUP BY ALL",
}


class Market:
    def __init__(self, folder, now=None, models=MODELS, **settings):
        self.folder, self.now, self.models, self.settings = folder, now, models, settings

    def copy(self, folder, **settings):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Market(folder, self.now, **settings)

    def execute(self, sql):
        """`{day}` is the start of the day that was loaded last."""
        day = f"TIMESTAMP '{self.now.date() - timedelta(days=1)}'"
        with duckdb.connect(self.folder / "w.duckdb", config={"threads": 1}) as db:
            return db.execute(sql.replace("{day}", day)).fetchall()

    def night(self, raw=None, **after):
        """Loads a day, damages the sources, builds, damages the named models, and checks."""
        days, self.now = (1, self.now + timedelta(days=1)) if self.now else (40, FIRST_NIGHT)
        load = _LOAD.format(last=self.now.date() - timedelta(days=1), days=days)
        script, models = [_SOURCES * (days > 1), load, raw or ""], []
        for name, select in self.models.items():
            models.append(f"CREATE OR REPLACE TABLE {name} AS {select}")
            script += [models[-1], after.get(name.replace(".", "_"), "")]
        (self.folder / "models.sql").write_text(";\n".join(models))
        self.execute(";".join(script))
        return self.check()

    def check(self):
        with self.runtime() as runtime:
            run_cycle(runtime, self.now)
            self.report = incidents_report(runtime)
        assert self.report["errors"] == []
        return self.report["incidents"]

    def resolve(self, incident, how):
        with self.runtime() as runtime:
            actions.resolve(runtime, incident["id"], self.now, "oncall", how)

    def runtime(self):
        settings = {
            "connections": {"w": {"url": "duckdb:///w.duckdb"}},
            "lineage": [{"type": "sql", "path": "models.sql"}],
            **self.settings,
        }
        return closing(Runtime(Settings.model_validate(settings, context={"folder": self.folder})))

    def stored(self):
        return b"".join(
            path.read_bytes() for path in self.folder.glob("state.db*") if path.is_file()
        )
