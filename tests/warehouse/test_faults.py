"""Slow queries, lost servers, locked files and secrets."""

import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from observer.model.errors import QueryTimeoutError, UnreachableError, WarehouseError
from observer.system.threads import DaemonThreads, in_background
from observer.warehouse import runner, turns
from tests.support.servers import free_port
from tests.warehouse.asking import counts
from tests.warehouse.sites import on, warehouse_at

ENDLESS = {
    "duckdb": "SELECT sum(hash(i)) AS n FROM range(10000000000000) r(i)",
    "sqlite": "WITH r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT max(i) n FROM r",
    "postgres": "SELECT 1 AS n FROM pg_sleep(600)",
    "generic": "SELECT 1 AS n FROM pg_sleep(600)",
    "mysql": "SELECT 1 + SLEEP(600) AS n",
    "trino": "SELECT max(length(comment)) AS n FROM tpch.sf10000.orders",
}
RUNNING = {
    "postgres": "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query ~ 'obser[v]er'",
    "mysql": "SELECT 1 FROM information_schema.processlist WHERE info REGEXP 'obser[v]er'",
    "trino": "SELECT 1 FROM system.runtime.queries WHERE state = 'RUNNING' AND source = 'observer'",
}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def endless_view(site):
    site.execute(f"CREATE VIEW {site.path('endless')} AS {ENDLESS[site.kind]}")
    return site.table("endless")


# A cycle's workers are daemon threads, which run the queries of some engines themselves.
by_any_caller = pytest.mark.parametrize("callers", [ThreadPoolExecutor, DaemonThreads])


def ask_endlessly(warehouse, view):
    return counts(warehouse, view, where="n > 0")


@on(*ENDLESS)
def test_a_slow_query_times_out_and_the_next_one_works(site):
    table, view = site.create({"n": "int"}, [(1,)]), endless_view(site)
    limit = "8s" if site.kind == "trino" else "1s"
    warehouse = site.connect(timeout=limit, concurrency=1)
    with pytest.raises(QueryTimeoutError, match=f"^the query timed out after {limit}$"):
        ask_endlessly(warehouse, view)
    assert counts(warehouse, table) == [1]
    assert (warehouse.stats.queries, warehouse.stats.errors) == (2, 1)
    assert warehouse.stats.seconds >= 1
    if site.kind in RUNNING:
        eventually(lambda: not site.execute(RUNNING[site.kind]))


@on(*ENDLESS)
def test_cancel_ends_running_and_queued_queries(site):
    view, warehouse = endless_view(site), site.connect(concurrency=1)
    with ThreadPoolExecutor() as pool:
        asked = [pool.submit(ask_endlessly, warehouse, view) for _ in range(2)]
        if site.kind in RUNNING:
            eventually(lambda: site.execute(RUNNING[site.kind]))
        else:
            time.sleep(0.5)
        warehouse.cancel()
        assert all("cancelled" in str(query.exception(30)) for query in asked)
    if site.kind in RUNNING:
        eventually(lambda: not site.execute(RUNNING[site.kind]))


@on("postgres")
def test_no_more_queries_run_at_once_than_allowed(site):
    view, warehouse = endless_view(site), site.connect(concurrency=2)
    running = RUNNING["postgres"] + " AND wait_event = 'PgSleep'"
    with ThreadPoolExecutor(6) as pool:
        for _ in range(6):
            pool.submit(ask_endlessly, warehouse, view)
        eventually(lambda: len(site.execute(running)) >= 2)
        time.sleep(0.3)
        assert len(site.execute(running)) == 2
        warehouse.cancel()


@on("duckdb", "postgres", "mysql")
def test_sessions_are_read_only(site):
    table = site.create({"n": "int"}, [(1,)])
    if site.kind == "mysql":
        body = "BEGIN DELETE FROM u; RETURN 1; END"
        site.execute(f"CREATE FUNCTION f() RETURNS int DETERMINISTIC {body}")
        site.create({"n": "int"}, [(1,)], name="u")
    else:
        site.execute(f"CREATE SEQUENCE {site.schema}.ids")
    writing = "f()" if site.kind == "mysql" else f"nextval('{site.schema}.ids')"
    with pytest.raises(WarehouseError, match=r"(?i)read.only"):
        counts(site.warehouse, table, where=f"n = {writing}")


@on("postgres")
def test_nothing_is_left_set_for_the_next_client_of_a_pooler(site):
    site.warehouse.defaults()
    with site.warehouse._runner.driver.pool().connect() as connection:
        changed = connection.exec_driver_sql(
            "SELECT name FROM pg_settings WHERE setting <> reset_val AND source = 'session'"
        )
        assert changed.all() == []


@on("postgres")
def test_a_refused_table_stays_listed_and_says_why(site):
    site.create({"n": "int"})
    site.execute(f"CREATE ROLE guest_{site.schema} LOGIN")
    guest = warehouse_at(site.url.replace("postgres@", f"guest_{site.schema}@"))
    (table,) = site.tables(guest)
    with pytest.raises(WarehouseError, match=r"^permission denied"):
        counts(guest, table)
    guest.close()


def server_of(site, request):
    return site.server or request.getfixturevalue(f"{site.kind}_server")


@on("postgres", "mysql")
def test_a_restart_is_noticed_only_while_the_server_is_down(site, request):
    table, server = site.create({"n": "int"}, [(1,)]), server_of(site, request)
    idle = site.connect()
    counts(idle, table)
    with server.stopped(), pytest.raises(UnreachableError, match=r"^cannot reach wh: .*refused"):
        counts(site.warehouse, table)
    assert counts(site.warehouse, table) == counts(idle, table) == [1]
    assert idle.stats.errors == 0


@on("postgres", "mysql", "trino")
@by_any_caller
def test_a_frozen_server_is_unreachable_and_leaves_no_thread_behind(
    site, callers, request, monkeypatch
):
    monkeypatch.setattr(runner, "GRACE", 0.3)
    table = site.create({"n": "int"}, [(1,)])
    warehouse = site.connect(timeout="5s" if site.kind == "trino" else "1s", concurrency=1)
    counts(warehouse, table)
    threads = threading.active_count()
    with server_of(site, request).frozen(), callers() as pool:
        asked = [pool.submit(counts, warehouse, table) for _ in range(5)]
        assert {repr(query.exception(30))[:44] for query in asked} == {
            "UnreachableError('cannot reach wh: no answer"
        }
    assert warehouse.stats.errors == 1  # those in the queue did not each wait in turn
    assert counts(warehouse, table) == [1]
    eventually(lambda: threading.active_count() <= threads)


@on("postgres")
def test_a_worker_that_runs_its_own_query_is_freed_by_the_time_out(site):
    table, view = site.create({"n": "int"}, [(1,)]), endless_view(site)
    warehouse = site.connect(timeout="1s", concurrency=1)
    counts(warehouse, table)
    slow = in_background(lambda: ask_endlessly(warehouse, view))
    assert isinstance(slow.exception(30), QueryTimeoutError)
    assert in_background(lambda: counts(warehouse, table)).result(30) == [1]


@on("postgres")
def test_cancel_frees_a_worker_from_a_frozen_server(site, request):
    view, warehouse = endless_view(site), site.connect(timeout="1h")
    warehouse.defaults()
    asked = in_background(lambda: ask_endlessly(warehouse, view))
    eventually(lambda: site.execute(RUNNING["postgres"]))
    with server_of(site, request).frozen():
        warehouse.cancel()
        assert "cancelled" in str(asked.exception(30))
    site.execute(RUNNING["postgres"].replace("SELECT 1", "SELECT pg_cancel_backend(pid)"))


SERVERS = ["postgresql://{}/db", "mysql://{}/db", "redshift://{}/db", "trino://{}/memory"]


@pytest.mark.parametrize("url", SERVERS)
def test_a_server_that_never_answers_is_unreachable(url, monkeypatch):
    monkeypatch.setattr(runner, "GRACE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        warehouse = warehouse_at(url.format(f"me@127.0.0.1:{mute.getsockname()[1]}"), timeout="1s")
        with pytest.raises(UnreachableError, match="cannot reach wh"):
            warehouse.tables()


@pytest.mark.parametrize("url", SERVERS)
def test_a_closed_port_gives_one_line_without_the_password(url):
    warehouse = warehouse_at(url.format(f"me:hunter%402@127.0.0.1:{free_port()}"))
    with pytest.raises(UnreachableError, match=r"^cannot reach wh: .+\Z") as raised:
        warehouse.tables()
    assert "hunter" not in str(raised.value)
    assert raised.value.__cause__ is None


def test_a_secret_that_the_driver_repeats_is_masked():
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db?sslmode=hunter2"
    with pytest.raises(UnreachableError, match=r'sslmode value: "\*\*\*"'):
        warehouse_at(url).tables()


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_a_missing_or_foreign_file_is_named_and_left_alone(kind, tmp_path):
    path = tmp_path / "shop.db"
    with pytest.raises(UnreachableError, match=r"shop\.db.* does not exist"):
        warehouse_at(f"{kind}:///{path}").tables()
    assert list(tmp_path.iterdir()) == []
    path.write_text("not a database " * 1000)
    with pytest.raises(UnreachableError, match=r"not a .*database"):
        warehouse_at(f"{kind}:///{path}").tables()
    assert path.read_text() == "not a database " * 1000


WRITER = """
import sys, time, {module}
while True:
    try:
        db = {module}.connect(sys.argv[1])
        db.execute("{begin}")
        break
    except {module}.Error:
        time.sleep(0.05)
db.execute("INSERT INTO t VALUES (2)")
print("writing", flush=True)
sys.stdin.read()
db.commit()
"""


@contextmanager
def writer_on(site):
    """Another process, which waits for the file, then holds it until its input is closed."""
    module, begin = ("sqlite3", "BEGIN EXCLUSIVE") if site.kind == "sqlite" else ("duckdb", "BEGIN")
    command = [sys.executable, "-c", WRITER.format(module=module, begin=begin)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, site.writer.url.database], **pipes) as process:
        timeout = threading.Timer(30, process.kill)
        timeout.start()
        try:
            assert process.stdout.readline() == b"writing\n"
            yield process
        finally:
            timeout.cancel()


@on("duckdb", "sqlite")
def test_a_writer_is_waited_for_up_to_the_time_out(site):
    table = site.create({"n": "int"}, [(1,)])
    with writer_on(site) as writer, ThreadPoolExecutor() as pool:
        patient = pool.submit(counts, site.warehouse, table)
        with pytest.raises(UnreachableError, match="a writer has kept it locked for 1s"):
            counts(site.connect(timeout="1s"), table)
        writer.stdin.close()
        assert patient.result(30) == [2]


@on("duckdb", "sqlite")
def test_a_writer_gets_in_while_queries_never_cease(site, monkeypatch):
    monkeypatch.setattr(turns, "TURN", 0.3)
    table, done = site.create({"n": "int"}, [(1,)]), threading.Event()

    def ask_until_the_row_shows():
        while counts(site.warehouse, table) != [2] and not done.is_set():
            pass

    with site.warehouse.batch(), ThreadPoolExecutor() as pool:
        counts(site.warehouse, table)
        askers = [pool.submit(ask_until_the_row_shows) for _ in range(3)]
        try:
            with writer_on(site):
                pass
            assert [asker.exception(30) for asker in askers] == [None] * 3
        finally:
            done.set()


@on("duckdb")
def test_an_idle_batch_lets_go_of_the_file(site, monkeypatch):
    monkeypatch.setattr(turns, "TURN", 0.3)
    table = site.create({"n": "int"}, [(1,)])
    with site.warehouse.batch():
        assert counts(site.warehouse, table) == [1]
        with writer_on(site):
            pass
        assert counts(site.warehouse, table) == [2]
