import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from observer.demo import story
from observer.warehouse.connection import Warehouse
from tests.support.servers import free_port

CONNECTION = "connections: {wh: {url: 'sqlite:///wh.db'}}\n"


def execute(script):
    with closing(sqlite3.connect("wh.db")) as db:
        db.executescript(script)


@pytest.fixture
def configure(observer, tmp_path):
    """Two tables with 100 rows on each of the last 40 days."""
    for table in ("orders", "visits"):
        execute(f"""
            CREATE TABLE {table} (id INTEGER, kind TEXT, created_at TIMESTAMP);
            WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 3999)
            INSERT INTO {table}
            SELECT i, 'a', datetime('2025-03-01', '-' || (1 + i / 100) || ' days', '+12 hours')
            FROM n;
        """)
    return lambda text: (tmp_path / "observer.yml").write_text(CONNECTION + text)


def check(observer, *arguments, status=0, at="2025-03-01T06:00"):
    return observer("check", *arguments, "--at", at, "--json", status=status).json


def test_the_demo_prints_one_alert_for_each_fault_with_its_cause_and_owners(observer):
    printed = observer("demo").out
    assert printed.count("Root cause") == 2
    assert "raw.visits: no rows have app = 'tv', usually 5%" in printed
    for part in ("raw.orders.postcode", "@ingest", "app = 'ios'", "dispatch_board", "@logistics"):
        assert part in printed
    assert "board_report" not in printed


@pytest.mark.parametrize(
    ("shipped", "edited"),
    [
        ("${WAREHOUSE_URL:-duckdb:///shop.duckdb}", "duckdb:///../../precious.duckdb"),
        ("${OBSERVER_STORE:-sqlite:///state.db}", "sqlite:///../../precious.db"),
        ("token: ${SLACK_BOT_TOKEN:-}", "webhook: http://localhost/unused"),
    ],
)
def test_the_demo_refuses_an_example_that_was_pointed_at_something_real(
    observer, tmp_path, monkeypatch, shipped, edited
):
    story.set_up(tmp_path / "clone")
    file = tmp_path / "clone/config/observer.yml"
    file.write_text(file.read_text().replace(shipped, edited))
    monkeypatch.setattr(story, "_EXAMPLE", tmp_path / "clone")
    assert "has been edited" in observer("demo", "--folder", "shop", status=2).err
    assert not list(tmp_path.glob("precious*"))


def test_the_demo_names_a_folder_that_it_cannot_write(observer, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write" in observer("demo", "--folder", "file/shop", status=2).err


def test_alerts_work_on_the_first_run_and_end_when_the_rows_are_back(observer, configure):
    configure("")
    execute("UPDATE orders SET created_at = '2000-01-01' WHERE id < 90")
    (incident,) = check(observer, status=1)["incidents"]
    assert (incident["root_cause"]["asset"], incident["root_cause"]["kind"]) == (
        "main.orders",
        "volume",
    )
    assert check(observer, status=1)["incidents"][0]["id"] == incident["id"]
    execute("UPDATE orders SET created_at = '2025-02-28 12:00:00' WHERE id < 90")
    assert check(observer)["incidents"] == []


def test_a_fault_that_lands_between_two_scans_is_blamed_on_its_source(
    observer, configure, tmp_path, monkeypatch
):
    (tmp_path / "observer.yml").write_text(
        "connections: {wh: {url: 'sqlite:///wh.db', concurrency: 1}}"
    )
    execute("CREATE VIEW paid AS SELECT * FROM orders; CREATE VIEW sent AS SELECT * FROM paid")
    check(observer)
    execute("CREATE INDEX by_id ON visits (id)")  # or nothing would need to be scanned
    scan, scanned = Warehouse.scan, []

    def scan_during_a_bad_load(warehouse, request):
        scanned.append(request.table.name.table)
        if scanned == ["orders", "paid", "sent"]:
            execute("DELETE FROM orders WHERE id < 90")
        return scan(warehouse, request)

    monkeypatch.setattr(Warehouse, "scan", scan_during_a_bad_load)
    (incident,) = check(observer, status=1, at="2025-03-01T07:00")["incidents"]
    assert incident["root_cause"]["asset"] == "main.orders"
    assert scanned == ["orders", "paid", "sent", "visits", "paid", "orders"]


def test_named_assets_gate_only_on_what_they_depend_on(observer, configure):
    configure("tables: ['*', {name: visits, severity: medium}]")
    execute("DELETE FROM visits WHERE id < 90; CREATE VIEW daily AS SELECT id FROM visits")
    check(observer, "daily", status=1)
    check(observer, "ORDERS", status=0)
    check(observer, "*s", status=1)
    check(observer, "daily", "--fail-on", "high", status=0)


def test_one_failing_table_never_stops_the_others(observer, configure):
    configure("tables:\n  - {name: orders, where: 'nonsense > 1'}\n  - visits")
    execute("DELETE FROM visits WHERE id < 90")
    report = check(observer, status=2)
    assert [each["root_cause"]["asset"] for each in report["incidents"]] == ["main.visits"]
    assert [each["asset"] for each in report["errors"]] == ["main.orders"]
    configure("tables: [orders, visits]")
    assert check(observer, status=1)["errors"] == []


@pytest.mark.parametrize("command", ["check", "validate"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tables:\n  - {name: orders, timstamp: x}", "observer.yml:3: tables[0]: unknown key"),
        ("tables:\n  - ordrs", "observer.yml:3: the table ordrs does not exist"),
        ("tables:\n  - {name: orders, timestamp: nope}", "observer.yml:3: "),
        ("tables:\n  - {name: orders, where: '1=1; DROP TABLE visits'}", "one SQL condition"),
        ("tables: [orders]\nlineage: [{type: sql, path: nowhere}]", "nowhere"),
        ("tables: [orders]\nholidays: Atlantis", "Atlantis"),
    ],
)
def test_a_mistake_is_one_plain_message(observer, configure, command, text, message):
    configure(text)
    (line,) = observer(command, status=2).err.splitlines()
    assert message in line
    assert len(observer(command, "--json", status=2).json["errors"]) == 1


@pytest.mark.parametrize("command", ["check", "validate"])
def test_an_unreachable_database_is_one_plain_message(observer, tmp_path, command):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop"
    (tmp_path / "observer.yml").write_text(f"connections: {{wh: {{url: '{url}'}}}}\ntables: [a, b]")
    (line,) = observer(command, status=2).err.splitlines()
    assert "refused" in line
    assert "hunter2" not in line


def test_at_hides_later_rows_and_may_not_go_back(observer, configure):
    configure("")
    execute("DELETE FROM orders WHERE id < 90")
    assert check(observer, at="2025-02-28T06:00")["incidents"] == []
    assert "precedes" in check(observer, at="2025-02-27T06:00", status=2)["errors"][0]["message"]
    assert "not a time" in observer("check", "--at", "yesterday", status=2).err
    assert "years" in observer("check", "--at", "9999-12-31", status=2).err


def test_a_dry_run_prints_one_query_a_table_and_records_no_cycle(observer, configure):
    configure("tables: [{name: '*', monitors: [volume, nulls]}]")
    later = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    queries = check(observer, "--dry-run", at=later)["queries"]
    assert [each["asset"] for each in queries] == ["main.orders", "main.visits"]
    execute(queries[0]["sql"])
    check(observer)


@pytest.mark.parametrize("limit", ["scan: false", "max_scan_rows: 100"])
def test_a_forbidden_scan_is_skipped_and_reported(observer, configure, tmp_path, limit):
    (tmp_path / "observer.yml").write_text(
        f"connections: {{wh: {{url: 'sqlite:///wh.db', {limit}}}}}\n"
        "tables: [{name: orders, timestamp: false}]"
    )
    (notice,) = check(observer)["notices"]
    assert limit.split(":")[0] in notice["summary"]
    assert check(observer, "--dry-run")["queries"] == []
    execute("ALTER TABLE orders DROP COLUMN kind")
    assert check(observer, status=1)["incidents"][0]["root_cause"]["kind"] == "schema"


def test_a_dropped_table_is_an_incident_only_if_it_was_named_read_or_busy(observer, configure):
    configure("tables: ['*', orders]")
    execute("CREATE TABLE other (id INTEGER)")
    execute("CREATE TABLE scratch AS SELECT 1 AS id")
    check(observer)
    execute("DROP TABLE scratch")
    assert check(observer)["incidents"] == []
    execute("DROP TABLE orders")
    execute("DROP TABLE visits")
    roots = [each["root_cause"] for each in check(observer, status=1)["incidents"]]
    assert {(root["asset"], root["kind"]) for root in roots} == {
        ("main.orders", "schema"),
        ("main.visits", "schema"),
    }


def test_a_quiet_check_loads_none_of_the_slow_libraries(observer, configure):
    configure("")
    check(observer)
    command = [sys.executable, "-X", "importtime", "-m", "observer", "check"]
    done = subprocess.run([*command, "--at", "2025-03-01T07:00"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    slow = loaded & {"alembic", "fastapi", "holidays", "networkx", "scipy", "slack_sdk"}
    assert not slow


def test_checking_nothing_is_not_called_well(observer, configure):
    configure("tables: ['mian.*']")
    done = observer("check")
    assert "all is well" not in done.out and "no table is monitored" in done.err


def test_validate_warns_of_what_would_fail_in_silence(observer, configure):
    configure("""
tables: ['*', 'mian.*']
owners:
  sales: {mention: "@sam", assets: [orders, '*_board', ordrs]}
exposures: [{name: daily_board, owner: [Sales, slaes], depends_on: [orders]}]
slack: {webhook: 'http://localhost/unused'}
""")
    report = observer("validate", "--json").json
    named = ["mian.*", "ordrs", "slaes is not under `owners`; did you mean sales?", "@sam"]
    assert len(report["warnings"]) == len(named)
    assert all(name in warning for name, warning in zip(named, report["warnings"], strict=True))
