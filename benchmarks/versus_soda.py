"""200 tables in PostgreSQL, checked by observer, by Soda Core, and by hand-written queries.

python -m benchmarks.versus_soda
"""

import subprocess
import sys
from contextlib import ExitStack
from statistics import median

import psycopg

from benchmarks import orders
from benchmarks.live import conclude, daemon_of, site_for, timed
from benchmarks.soda import Soda
from tests.support.servers import postgres

TABLES = [f"public.orders{n}" for n in range(200)]
ROWS, DAYS, ROUNDS = 2_000, 60, 9
COLUMNS = list(orders.columns(10))
LIKE_SODA = [{"name": "public.*", "monitors": ["freshness", "volume", "nulls"]}]
DEFAULTS = [{"name": "public.*"}]

BY_HAND, SODA = "one hand-written query a table, whole process", "Soda Core, whole process"
WARM = "the same queries alone, on a warm connection"
CHECK, CYCLE = "observer check, whole process", "a cycle of the daemon"
ALL = ", all default monitors"

_COUNTS = ", ".join(f"count({name})" for name in COLUMNS)
QUERIES = [f"SELECT count(*), max(created_at), {_COUNTS} FROM {table}" for table in TABLES]
_SCRIPT = """
import sys, psycopg
with psycopg.connect(sys.argv[1], autocommit=True) as connection:
    for query in sys.stdin:
        connection.execute(query).fetchone()
"""


def by_hand(url):
    command = [sys.executable, "-c", _SCRIPT, url]
    subprocess.run(command, input="\n".join(QUERIES), text=True, check=True)


def ask(connection):
    for query in QUERIES:
        assert connection.execute(query).fetchone()[0] >= ROWS


def check(site):
    assert "Checked 200 tables: all is well" in site.run("check").stdout


def contenders(stack, url):
    """For each, a function that runs it once and gives the seconds taken."""
    connection = stack.enter_context(psycopg.connect(url, autocommit=True))
    ask(connection)
    found = {BY_HAND: lambda: timed(by_hand, url), WARM: lambda: timed(ask, connection)}
    for suffix, tables in (("", LIKE_SODA), (ALL, DEFAULTS)):
        site, served = (stack.enter_context(site_for(url, tables)) for _ in range(2))
        check(site)
        daemon = stack.enter_context(daemon_of(served))
        daemon.await_cycle()
        found[CHECK + suffix] = lambda site=site: timed(check, site)
        found[CYCLE + suffix] = daemon.cycle
    soda = Soda(site.folder, url, TABLES, COLUMNS)
    return found | {SODA: lambda: timed(soda.verify)}


def main():
    with postgres() as server, server.database() as url, ExitStack() as stack:
        orders.create(url, TABLES, ROWS, DAYS)
        orders.execute(url, ["VACUUM ANALYZE"])
        runs = contenders(stack, url)
        taken = {name: [] for name in runs}
        for _ in range(ROUNDS):
            orders.add_a_row(url, TABLES)
            for name, run in runs.items():
                taken[name].append(run())
    seconds = {name: median(times) for name, times in taken.items()}
    for name, times in taken.items():
        print(f"{name:52}{seconds[name]:7.2f} s  ({', '.join(f'{t:.2f}' for t in times)})")
    print(f"a cycle over the queries alone: {seconds[CYCLE] / seconds[WARM]:.2f}")
    conclude(
        [
            ("Soda over observer check", seconds[SODA] / seconds[CHECK], ">=", 5),
            ("Soda over a cycle of the daemon", seconds[SODA] / seconds[CYCLE], ">=", 12),
            ("Soda over check with all defaults", seconds[SODA] / seconds[CHECK + ALL], ">=", 3),
            ("a cycle over the hand-written queries", seconds[CYCLE] / seconds[BY_HAND], "<=", 4),
        ]
    )


if __name__ == "__main__":
    main()
