"""What checks read of a warehouse, and that reading less changes no verdict."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import numpy as np
import pytest

from observer.cycle import bounded
from observer.cycle.forecast import cost_lines
from observer.cycle.preview import forecast, preview
from observer.cycle.run import Scope
from observer.cycle.unchanged import ChangeMarks
from observer.model.errors import LimitError, QueryTimeoutError
from observer.series.context import Context
from observer.store.tables import load_record
from observer.warehouse.connection import Warehouse
from tests.faults.plant import Plant, cycle, in_process
from tests.support.site import Site

START = datetime(2025, 6, 2, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def scans(monkeypatch):
    """Those that reach a warehouse, samples aside."""
    asked, scan = [], Warehouse.scan

    def record(warehouse, each):
        asked.extend([] if each.sample else [each])
        return scan(warehouse, each)

    monkeypatch.setattr(Warehouse, "scan", record)
    return asked


def names(scans):
    found = sorted(scan.table.name.table for scan in scans)
    scans.clear()
    return found


class Shop:
    def __init__(self, folder):
        self.path = folder / "shop.db"
        self.settings = {"connections": {"shop": {"url": f"sqlite:///{self.path}"}}}
        self.execute(
            "CREATE TABLE orders (created_at TIMESTAMP, side TEXT, amount REAL);"
            "CREATE VIEW plain AS SELECT * FROM orders;"
            "CREATE TABLE sides AS SELECT 'a' AS side UNION SELECT 'b'"
        )
        for days in range(1, 30):
            self.load(START - days * DAY)

    def execute(self, script):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(script)

    def load(self, day, amount="10"):
        moments = (day + n * timedelta(minutes=12) for n in range(120))
        rows = (f"('{at:%F %T}', '{'ab'[n % 2]}', {amount})" for n, at in enumerate(moments))
        self.execute(f"INSERT INTO orders VALUES {', '.join(rows)}")


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def test_an_unchanged_table_is_read_once_a_day_and_when_it_is_named(tmp_path, shop, scans):
    shop.execute("CREATE VIEW recent AS SELECT * FROM orders WHERE created_at < datetime('now')")
    with in_process(tmp_path, shop.settings) as runtime:
        cycle(runtime, START + 3 * HOUR)
        assert set(names(scans)) == {"orders", "plain", "recent", "sides"}
        cycle(runtime, START + 4 * HOUR)
        assert names(scans) == ["recent"]
        cycle(runtime, START + 5 * HOUR, Scope(names=["orders"]))
        assert names(scans) == ["orders"]
        shop.load(START)
        cycle(runtime, START + DAY + HOUR)
        assert "plain" in names(scans)
        cycle(runtime, START + 2 * DAY + HOUR)
        assert set(names(scans)) == {"orders", "plain", "recent", "sides"}


def test_rows_dated_after_a_check_are_seen_when_their_time_comes(tmp_path, shop):
    shop.load(START)
    with in_process(tmp_path, shop.settings) as runtime:
        for hours in (3, 9):
            cycle(runtime, START + hours * HOUR)
        with runtime.store.read() as db:
            newest = load_record(db, "shop:main.main.orders").state.health.newest_at
    assert newest == START + 9 * HOUR - timedelta(minutes=12)


def test_a_changed_setting_is_measured_at_once(tmp_path, shop, scans):
    for hours, where in ((3, "amount > 0"), (4, "amount > 1")):
        with in_process(
            tmp_path, shop.settings | {"tables": [{"name": "orders", "where": where}]}
        ) as runtime:
            cycle(runtime, START + hours * HOUR)
        assert names(scans) == ["orders"]


def test_skipping_changes_no_verdict(tmp_path, scans, monkeypatch):
    """Five nights: two good loads, one with nulls, none, and a good one."""

    def watch(folder):
        folder.mkdir()
        shop, seen = Shop(folder), []
        with in_process(folder, shop.settings) as runtime:
            for hours in range(6, 5 * 24 + 12, 4):
                day, hour = divmod(hours, 24)
                if hour == 2 and day != 4:
                    shop.load(START + (day - 1) * DAY, "NULL" if day == 3 else "10")
                incidents = cycle(runtime, START + hours * HOUR)["incidents"]
                seen.append([(i["status"], i["root_cause"]["summary"]) for i in incidents])
            with runtime.store.read() as db:
                return seen, load_record(db, "shop:main.main.orders").history, len(names(scans))

    seen, history, few = watch(tmp_path / "skipping")
    monkeypatch.setattr(ChangeMarks, "of", lambda *_: None)
    expected, whole, many = watch(tmp_path / "reading")
    assert seen == expected
    assert any("null" in summary for _, summary in seen[-1])
    assert any("no new rows" in summary for _, summary in seen[-1])
    assert history.series == whole.series
    np.testing.assert_allclose(history.values, whole.values)
    assert few < many / 3


def test_passing_over_closed_buckets_that_are_as_they_were_changes_no_verdict(
    tmp_path, monkeypatch
):
    """Rows come all day. At noon, older ones are changed: first yesterday's, then last week's."""
    changes = {
        36: "UPDATE orders SET side = 'c' WHERE side = 'b' AND created_at LIKE '2025-06-02%'",
        44: "UPDATE orders SET side = 'b' WHERE side = 'c'",
        60: "DELETE FROM orders WHERE created_at LIKE '2025-05-2%'",
    }

    def watch(folder):
        folder.mkdir()
        shop, seen = Shop(folder), []
        for days in range(4):
            shop.load(START + days * DAY)
        with in_process(folder, shop.settings | {"tables": ["orders"]}) as runtime:
            for hours in range(4, 4 * 24, 4):
                shop.execute(changes.get(hours, ""))
                incidents = cycle(runtime, START + hours * HOUR)["incidents"]
                seen.append(
                    [i["root_cause"]["summary"] for i in incidents if i["status"] == "open"]
                )
            with runtime.store.read() as db:
                return seen, load_record(db, "shop:main.main.orders")

    answers, ask = [], Context.past_is_as_before.func
    spy = property(lambda context: answers.append(ask(context)) or answers[-1])
    monkeypatch.setattr(Context, "past_is_as_before", spy)
    seen, record = watch(tmp_path / "passing")
    monkeypatch.setattr(Context, "past_is_as_before", False)
    expected, thorough = watch(tmp_path / "judging")
    assert set(answers) == {True, False}
    assert seen == expected
    assert (seen[7], "'c'" in seen[8][0], seen[10]) == ([], True, [])
    assert "vanished" in seen[-1][0]
    assert record.state.health == thorough.state.health
    for figures in ("faulty", "low", "high"):
        np.testing.assert_equal(
            getattr(record.history, figures), getattr(thorough.history, figures)
        )


def test_a_quiet_check_of_postgresql_tables_loads_no_parser(tmp_path, postgres_plant):
    site = Site(tmp_path, connections={"w": {"url": postgres_plant.url}})
    site.run("check")
    postgres_plant.execute("INSERT INTO orders VALUES (200, 'a', 'x')")
    command = [sys.executable, "-X", "importtime", "-m", "observer", "check"]
    done = subprocess.run(
        command, cwd=tmp_path, env=site.environment, capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert loaded & {"psycopg", "sqlglot", "rich"} == {"psycopg"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its core")
@pytest.mark.parametrize("kind", ["postgres_plant", "plant"])
def test_workers_share_a_core_unless_they_run_the_database(tmp_path, request, monkeypatch, kind):
    every, used, scan = os.sched_getaffinity(0), set(), Warehouse.scan

    def record(warehouse, each):
        used.update(os.sched_getaffinity(0))
        return scan(warehouse, each)

    monkeypatch.setattr(Warehouse, "scan", record)
    plant = request.getfixturevalue(kind)
    with in_process(tmp_path, {"connections": {"w": {"url": plant.url}}}) as runtime:
        cycle(runtime, START)
    assert len(used) == (1 if plant.is_postgres else len(every))
    assert os.sched_getaffinity(0) == every


def test_a_history_that_times_out_is_read_in_steps(tmp_path, shop, monkeypatch):
    scan, refused = Warehouse.scan, []

    def impatient(warehouse, each):
        if each.window and len(each.window.edges) > 20:
            refused.append(each)
            raise QueryTimeoutError("the query timed out after 5m")
        return scan(warehouse, each)

    monkeypatch.setattr(Warehouse, "scan", impatient)
    with in_process(tmp_path, shop.settings | {"tables": ["orders"]}) as runtime:
        assert cycle(runtime, START + 3 * HOUR)["errors"] == []
        with runtime.store.read() as db:
            history = load_record(db, "shop:main.main.orders").history
    assert history.values[history.series.index("rows")].tolist() == [120] * 29 + [0]
    assert len(refused) == 1


def test_a_history_over_the_memory_limit_is_read_in_few_steps(tmp_path, shop, monkeypatch):
    scan, answered = Warehouse.scan, []

    def cramped(warehouse, each):
        if each.sample is None:
            if len(each.window.edges) - 1 > 7:
                raise LimitError("Query exceeded per-node memory limit")
            answered.append(len(each.window.edges) - 1)
        return scan(warehouse, each)

    monkeypatch.setattr(Warehouse, "scan", cramped)
    with in_process(tmp_path, shop.settings | {"tables": ["orders"]}) as runtime:
        assert cycle(runtime, START + 3 * HOUR)["errors"] == []
    assert sum(answered) >= 90
    assert min(answered[:-1]) > 7 / 2


def test_steps_grow_over_the_time_before_a_table_was_born(tmp_path, shop, monkeypatch, scans):
    scan = Warehouse.scan

    def cramped(warehouse, each):
        readings = scan(warehouse, each)
        if each.sample is None and sum(reading.rows for reading in readings) > 250:
            raise LimitError("Query exceeded per-node memory limit")
        return readings

    monkeypatch.setattr(Warehouse, "scan", cramped)
    with in_process(tmp_path, shop.settings | {"tables": ["orders"]}) as runtime:
        assert cycle(runtime, START + 3 * HOUR)["errors"] == []
        with runtime.store.read() as db:
            history = load_record(db, "shop:main.main.orders").history
    assert history.values[history.series.index("rows")].tolist() == [120] * 29 + [0]
    unborn = [each for each in scans if each.window.edges[-1] < START - 29 * DAY]
    assert 0 < len(unborn) <= 5  # for 60 days


def test_small_steps_are_kept_for_a_day_only(tmp_path, shop, monkeypatch, scans):
    scan, setbacks = Warehouse.scan, [QueryTimeoutError("the query timed out after 5m")] * 2

    def busy_at_first(warehouse, each):
        if each.sample is None and setbacks:
            raise setbacks.pop()
        return scan(warehouse, each)

    def scans_at(moment):
        scans.clear()
        assert cycle(runtime, moment, Scope(names=["orders"]))["errors"] == []
        return len(scans)

    monkeypatch.setattr(Warehouse, "scan", busy_at_first)
    with in_process(tmp_path, shop.settings | {"tables": ["orders"]}) as runtime:
        scans_at(START + 3 * HOUR)
        assert scans_at(START + 4 * HOUR) >= 3
        shop.load(START)
        assert scans_at(START + DAY + 4 * HOUR) == 1


FORTNIGHTS = ";".join(
    f"CREATE TABLE big{n} PARTITION OF big FOR VALUES"
    f" FROM ('{START - 14 * (n + 1) * DAY}') TO ('{START - 14 * n * DAY}')"
    for n in range(5)
)


@pytest.mark.parametrize(
    ("layout", "is_indexed"),
    [
        ("; CREATE INDEX ON big (created_at)", True),
        ("", False),
        (f"PARTITION BY RANGE (created_at); {FORTNIGHTS}", False),  # steps would share partitions
    ],
    ids=["index", "heap", "partitions"],
)
def test_a_large_history_is_grouped_in_steps_if_that_reads_no_more(
    tmp_path, postgres_url, monkeypatch, scans, layout, is_indexed
):
    monkeypatch.setattr(bounded, "MOST_GROUPED", 10_000)
    plant = Plant(postgres_url, "other")
    plant.execute(
        f"CREATE TABLE big (id int, created_at timestamptz) {layout};"
        f" INSERT INTO big SELECT n, TIMESTAMPTZ '{START}' - n * INTERVAL '2 min'"
        " FROM generate_series(1, 50000) n; ANALYZE big"
    )
    settings = {"connections": {"w": {"url": plant.url}}, "tables": ["big"]}
    with in_process(tmp_path, settings) as runtime:
        assert cycle(runtime, START + HOUR)["errors"] == []
        read = [sum(r.rows for r in runtime.warehouse("w").scan(each)) for each in scans[:]]
    assert sum(read) == 50_000
    assert (max(read) < 11_000, len(read) > 1) == (is_indexed, is_indexed)


def test_a_sample_or_a_recount_over_the_cap_costs_no_scan(tmp_path, shop, monkeypatch):
    scan = Warehouse.scan

    def capped(warehouse, each):
        if each.window.edges[-1] - each.window.edges[0] > 5 * DAY:
            raise LimitError("one query would exceed `max_scan_bytes`")
        return scan(warehouse, each)

    monkeypatch.setattr(Warehouse, "scan", capped)
    monkeypatch.setattr(Warehouse, "recount", Mock(side_effect=LimitError("over the cap")))
    with in_process(tmp_path, shop.settings | {"tables": ["orders"]}) as runtime:
        assert cycle(runtime, START + 3 * HOUR)["errors"] == []
        shop.load(START, "NULL")
        (incident,) = cycle(runtime, START + DAY + 3 * HOUR)["incidents"]
        with runtime.store.read() as db:
            assert load_record(db, "shop:main.main.orders").state.profile.roles
    assert incident["root_cause"]["column"] == "amount"


def test_max_scan_rows_bounds_each_query_of_a_dated_table(tmp_path, postgres_url, scans):
    plant = Plant(postgres_url, "other")
    plant.execute(
        f"CREATE TABLE big AS SELECT TIMESTAMPTZ '{START}' - n * INTERVAL '2 min' AS created_at"
        " FROM generate_series(1, 20000) n; CREATE VIEW v AS TABLE big; ANALYZE big"
    )
    settings = {"connections": {"w": {"url": plant.url, "max_scan_rows": 5_000}}}
    with in_process(tmp_path, settings | {"tables": ["big", "v"]}) as runtime:
        notices = cycle(runtime, START + HOUR)["notices"]
        assert ["index or partition it by created_at" in n["summary"] for n in notices] == [
            True
        ] * 2
        assert scans == []
        plant.execute("CREATE INDEX ON big (created_at)")
        assert cycle(runtime, START + 2 * HOUR)["notices"] == []
        assert len(scans) > 8
        assert max(runtime.warehouse("w").estimate(scan).rows for scan in scans) <= 5_000


def test_a_column_that_cannot_be_measured_gets_a_notice(tmp_path, postgres_plant):
    postgres_plant.execute("CREATE VIEW v AS SELECT id, CAST(label AS int) AS n FROM orders")
    settings = {"connections": {"w": {"url": postgres_plant.url}}, "tables": ["v"]}
    with in_process(tmp_path, settings) as runtime:
        reports = [cycle(runtime, START + hours * HOUR) for hours in (1, 2)]
    for report in reports:
        assert report["errors"] == []
        assert ["column n cannot be measured" in n["summary"] for n in report["notices"]] == [True]


def test_a_day_is_costed_without_a_scan(tmp_path, postgres_plant, scans):
    postgres_plant.execute("INSERT INTO orders TABLE orders; ANALYZE")
    with in_process(tmp_path, {"connections": {"w": {"url": postgres_plant.url}}}) as runtime:
        preview(runtime, START)
        assert cost_lines(forecast(runtime, START), runtime.catalog()) == [
            "A day of checks will take 2 to 48 scans, which read about 600 to 14,400 rows,"
            " depending on how often the tables change.",
            "Dearest to scan: public.orders (400 rows), public.refunds (200 rows).",
        ]
    assert scans == []


def test_date_shards_go_stale_when_they_stop_and_are_never_dropped_into_their_table(tmp_path):
    plant = Plant(tmp_path / "plant.db", "events_20250530", "events_20250531")
    with in_process(tmp_path, {"connections": {"w": {"url": plant.url}}}) as runtime:
        cycle(runtime, START - DAY + 6 * HOUR)
        plant.add(*(f"events_{START - n * DAY:%Y%m%d}" for n in (1, *range(4, 30))))
        assert cycle(runtime, START + 6 * HOUR)["incidents"] == []
        assert set(runtime.metadata().tables) == {"w:main.main.events_*"}
        (incident,) = cycle(runtime, START + 3 * DAY)["incidents"]
    assert incident["root_cause"]["summary"].startswith("no rows dated after 1 Jun")
