"""What a first run makes of tables and command lines as people really have them."""

from contextlib import closing
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from sqlalchemy import make_url

from observer.lineage.intake import ingest_events
from observer.store.database import Store
from observer.warehouse.connection import Warehouse
from tests.cli.test_check import CONNECTION, check, execute

EPOCH = "CAST(strftime('%s', moment) AS INTEGER)"


@pytest.fixture
def configure(observer, tmp_path):
    return lambda text: (tmp_path / "observer.yml").write_text(CONNECTION + text)


def create_sales(kind="TIMESTAMP", value="moment", last_day="i % 10 = 0"):
    """100 rows on each of 40 days. Of the last day's, only those that `last_day` picks."""
    execute(f"""
        CREATE TABLE sales (created_at {kind}, amount REAL);
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 3999)
        INSERT INTO sales SELECT {value}, 731 FROM (
            SELECT i, datetime('2025-03-01', '-' || (1 + i / 100) || ' days', '+12 hours') AS moment
            FROM n
        ) WHERE i >= 100 OR {last_day};
    """)


def cause(observer):
    (incident,) = check(observer, status=1)["incidents"]
    return incident["root_cause"]["summary"]


@pytest.mark.parametrize(
    ("kind", "value", "keys"),
    [
        ("TEXT", "moment", "timestamp: created_at"),
        ("INTEGER", EPOCH, "timestamp: created_at, timestamp_format: epoch_s"),
        ("DATETIME", EPOCH, "timestamp_format: epoch_s"),
    ],
)
def test_time_kept_as_text_or_numbers_dates_the_rows(observer, configure, kind, value, keys):
    create_sales(kind, value)
    configure(f"tables: [{{name: sales, {keys}}}]")
    assert cause(observer).startswith("10 rows in a day")


def test_text_that_only_sorts_among_iso_dates_is_refused(observer, configure):
    create_sales("TEXT", "strftime('%Y%m%d', moment, '-40 days')")
    configure("tables: [{name: sales, timestamp: created_at}]")
    (error,) = check(observer, status=2)["errors"]
    assert "set timestamp_format: yyyymmdd" in error["message"]


def test_a_timestamp_that_cannot_be_inferred_for_its_type_is_suggested(observer, configure):
    create_sales("INTEGER", EPOCH)
    configure("tables: [sales]")
    (notice,) = check(observer)["notices"]
    assert "`timestamp: created_at` and `timestamp_format`" in notice["summary"]
    configure("tables: [{name: sales, timestamp: false}]")
    assert check(observer)["notices"] == []


def test_a_stated_floor_holds_for_a_table_without_rows(observer, configure):
    execute("CREATE TABLE sales (created_at TIMESTAMP)")
    configure("tables: [{name: sales, timestamp: created_at, monitors: {volume: {min: 5}}}]")
    assert cause(observer) == "no rows in a day, under the limit of 5"


def test_a_gate_shows_only_the_notices_of_what_it_checks(observer, configure):
    create_sales("TEXT")
    execute("CREATE TABLE shops AS SELECT 1 AS id")
    configure("tables: [sales, shops]")
    assert "notice" in observer("check").out
    assert "notice" not in observer("check", "shops").out


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("tables: [sales]", 731),
        ("tables: [sales]\nevidence: {values: false}", 1),
        ("tables: [{name: sales, column_tags: {amount: [pii]}}]", 1),
    ],
)
def test_backtest_shows_means_only_where_values_may_be_shown(observer, configure, text, usual):
    create_sales(last_day="true")
    configure(text)
    check(observer)
    series = observer("backtest", "sales", "--json").json["series"]
    (points,) = (each["points"] for each in series if each["unit"] == "mean")
    assert {point["value"] for point in points} == {usual}
    assert usual / 20 < points[-1]["low"] < usual < points[-1]["high"] < usual * 20


def test_an_alert_names_the_connection_if_another_has_a_table_of_that_name(observer, tmp_path):
    create_sales()
    (tmp_path / "observer.yml").write_text(
        "connections: {app: {url: 'sqlite:///wh.db'}, copy: {url: 'sqlite:///wh.db'}}\n"
        "tables: ['copy:sales']"
    )
    assert "main.sales in copy" in observer("check", "--at", "2025-03-01T06:00", status=1).out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["check", "--fail-on", "grave"], "grave"),
        (["check", "--wrong"], "--wrong"),
        (["ack"], "ID"),
    ],
)
def test_a_mistake_in_the_arguments_is_json_too(observer, arguments, named):
    (error,) = observer(*arguments, "--json", status=2).json["errors"]
    assert named in error["message"]


def test_a_new_job_that_fails_during_a_cycle_is_reported_on_its_table(
    observer, configure, monkeypatch
):
    create_sales(last_day="true")
    configure("tables: [sales]\nowners: {shop: {assets: [sales]}}")
    scan = Warehouse.scan
    failure = {
        "eventType": "FAIL",
        "eventTime": "2025-03-01T05:00:00Z",
        "run": {"runId": str(uuid4())},
        "job": {"namespace": "cron", "name": "load"},
        "outputs": [{"namespace": "observer", "name": "sales"}],
    }

    def scan_as_the_event_arrives(*arguments):
        with closing(Store(make_url("sqlite:///state.db"))) as store:
            ingest_events(
                store, [failure], keep_values=True, now=datetime(2025, 3, 1, 6, tzinfo=UTC)
            )
        return scan(*arguments)

    monkeypatch.setattr(Warehouse, "scan", scan_as_the_event_arrives)
    (incident,) = check(observer, status=1)["incidents"]
    root = incident["root_cause"]
    assert (root["job"], root["asset"], root["owners"]) == ("load", "main.sales", ["shop"])
