"""Rows that a day of hourly checks reads on PostgreSQL, for each row that was loaded that night.

python -m benchmarks.day_of_checks [--rows N]
"""

import argparse
from contextlib import closing
from datetime import UTC, datetime, timedelta

from benchmarks import orders
from benchmarks.live import conclude, site_for
from benchmarks.rows_read import rows_read_so_far
from observer.config.loading import load_settings
from observer.cycle.run import Scope, run_cycle
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime
from tests.support.servers import postgres

HISTORY, WARM_UP, MEASURED, LOAD_HOUR = 60, 2, 7, 2  # a week includes one discovery of roles
FIRST = datetime(2025, 6, 2, tzinfo=UTC)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def nights(first, count, rows):
    """A query for the rows of those days, which are counted from the start of the history."""
    start, values = FIRST - HISTORY * DAY, orders.columns(10)
    return f"""
        SELECT {", ".join(f"{value} AS {name}" for name, value in values.items())}
        FROM generate_series(CAST({first * rows} AS bigint), {(first + count) * rows - 1}) n,
          LATERAL (SELECT TIMESTAMPTZ '{start}' + n * interval '{86_400 / rows} s' AS moment) t
    """


def watch_for_a_day(site, url, day, rows):
    with closing(Runtime(load_settings(site.folder / "observer.yml", {}))) as runtime:
        for hour in range(24) if day else range(LOAD_HOUR + 1, 24):
            if hour == LOAD_HOUR:
                orders.execute(url, [f"INSERT INTO orders {nights(HISTORY + day - 1, 1, rows)}"])
            run_cycle(runtime, FIRST + day * DAY + hour * HOUR, Scope(due_only=True))
        report = incidents_report(runtime, include_resolved=True)
        assert not report["incidents"] and not report["errors"], report


def main():
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--rows", type=int, default=20_000, help="loaded each night")
    rows = options.parse_args().rows
    with (
        postgres(autovacuum="off") as server,
        server.database() as url,
        site_for(url, [{"name": "*"}]) as site,
    ):
        site.configure(timezone="UTC", connections={"warehouse": {"url": url}})
        statements = [
            f"CREATE TABLE orders AS {nights(0, HISTORY, rows)}",
            "CREATE INDEX ON orders (created_at)",
            "CREATE VIEW staged AS SELECT * FROM orders",
            "CREATE TABLE customers AS SELECT n AS id, n % 7 AS r FROM generate_series(1, 1000) n",
            "ANALYZE",
        ]
        orders.execute(url, statements)
        read = []
        for day in range(WARM_UP + MEASURED):
            before = rows_read_so_far(url)
            watch_for_a_day(site, url, day, rows)
            read.append((rows_read_so_far(url) - before) / rows)
    print("rows read for each row loaded, day by day:", *(f"{each:.1f}" for each in read))
    conclude([("on average, once it has settled", sum(read[WARM_UP:]) / MEASURED, "<=", 10)])


if __name__ == "__main__":
    main()
