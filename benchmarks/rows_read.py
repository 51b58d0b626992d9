"""How much of a large table a check reads, by PostgreSQL's own statistics, beside Soda Core.

python -m benchmarks.rows_read
"""

from datetime import UTC, datetime, timedelta

import psycopg

from benchmarks import orders
from benchmarks.live import conclude, site_for
from benchmarks.soda import Soda
from tests.support.servers import postgres
from tests.support.site import eventually

TABLE, ROWS, WIDTH, DAYS = "public.orders", 2_000_000, 20, 90
# Hours before now, which is about noon. A check reads most at the end of a day.
CHECKS = {
    "observer, first run": 38,
    "observer, an hour later": 37,
    "observer, a day later, before midnight": 13,
    "observer, the next morning": 3,
    "observer, now": 0,
}

_OTHERS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
"""
# Index entries, rather than the rows fetched through them, so that index-only scans count too.
_READ = """
    SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
         + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)
"""


def rows_read_so_far(url):
    """A session has reported its statistics by the time that it ends."""
    with psycopg.connect(url, autocommit=True) as connection:
        eventually(lambda: connection.execute(_OTHERS).fetchone() == (0,))
        return int(connection.execute(_READ).fetchone()[0])


def percent_read(url, name, work, *arguments):
    before = rows_read_so_far(url)
    work(*arguments)
    read = rows_read_so_far(url) - before
    assert read, f"{name} read nothing"
    print(f"{name:40}{read:11,} rows {read / ROWS:7.1%}")
    return 100 * read / ROWS


def main():
    with (
        postgres(autovacuum="off") as server,
        server.database() as url,
        site_for(url, [{"name": TABLE}]) as site,
    ):
        orders.create(url, [TABLE], ROWS, DAYS, WIDTH)
        orders.execute(url, [f"CREATE INDEX ON {TABLE} (created_at)", f"ANALYZE {TABLE}"])
        now = datetime.now(UTC)
        _, *later = (
            percent_read(url, name, site.run, "check", "--at", str(now - timedelta(hours=hours)))
            for name, hours in CHECKS.items()
        )
        soda = Soda(site.folder, url, [TABLE], orders.columns(WIDTH))
        percent_read(url, "Soda Core, any run", soda.verify)
    conclude([("most read after the first run, in percent", max(later), "<=", 5)])


if __name__ == "__main__":
    main()
