import json
import os
import re
import sys
from datetime import UTC, datetime

import duckdb
import pytest

from observer.cli import common
from tests.support.fake_slack import FakeSlack

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture
def incident(observer, shop):
    (found,) = observer("incidents", "--json", status=1).json["incidents"]
    return found["id"]


def statuses(observer, *arguments, status):
    return [
        each["status"] for each in observer(*arguments, "--json", status=status).json["incidents"]
    ]


def test_one_incident_is_shown_with_its_evidence(observer, incident):
    observer("ack", incident)
    shown = observer("incidents", incident, status=1).out
    assert "Acknowledged (by " in shown
    for part in ("app = 'ios'", "mart.routes.depot", "delivery_time_model", "Timeline"):
        assert part in shown
    assert "no incident 999" in observer("incidents", 999, status=2).err


def test_a_narrow_terminal_keeps_the_root_cause_in_one_piece(observer, incident, monkeypatch):
    observer("ack", incident)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    assert "raw.orders.postcode:" in observer("incidents", status=1).out


def test_an_acknowledged_incident_is_still_a_finding_and_a_muted_one_is_not(observer, incident):
    observer("ack", incident)
    assert statuses(observer, "check", status=1) == ["acknowledged"]
    assert "muted until" in observer("mute", incident, "--for", "2 hours").out
    assert statuses(observer, "check", status=0) == ["muted"]


@pytest.mark.parametrize("flags", [[], ["--expected"]])
def test_a_resolved_incident_is_not_reopened_by_the_same_data(observer, incident, flags):
    observer("resolve", incident, *flags)
    assert statuses(observer, "check", status=0) == []
    assert statuses(observer, "incidents", "--all", status=0) == ["resolved"]
    assert "resolved" in observer("ack", incident, status=2).err


def test_a_silenced_backfill_alerts_nobody_downstream_either(observer, incident):
    assert "raw.charges" in observer("silence", "RAW.CHARGES", "--for", "6h").out
    with duckdb.connect("config/shop.duckdb") as db:
        db.execute(
            "INSERT INTO raw.charges FROM raw.charges; INSERT INTO core.sales FROM core.sales"
        )
    assert [each["id"] for each in observer("check", "--json", status=1).json["incidents"]] == [
        incident
    ]
    assert (
        "did you mean raw.charges" in observer("silence", "raw.chargs", "--for", "1h", status=2).err
    )


def test_relearn_takes_a_rewritten_past_as_normal(observer):
    def roots():
        incidents = observer("check", "--json", status=1).json["incidents"]
        return {each["root_cause"]["asset"] for each in incidents}

    with duckdb.connect("config/shop.duckdb") as db:
        db.execute("DELETE FROM raw.visits WHERE visit_id % 3 > 0")
    assert roots() == {"raw.orders", "raw.visits"}
    observer("relearn", "raw.visits")
    assert roots() == {"raw.orders"}


def test_track_passes_on_the_status_and_a_failure_opens_an_incident(observer):
    job = ["track", "--job", "refresh_audience", "--output", "mart.audience", "--"]
    failing = observer(*job, sys.executable, "-c", "print('hi'); exit(3)", status=3)
    assert failing.out == "hi\n"
    cause = observer("check", "--json", status=1).json["incidents"][1]["root_cause"]
    assert (cause["job"], cause["asset"], cause["kind"]) == (
        "refresh_audience",
        "mart.audience",
        "job_failure",
    )
    observer(*job, sys.executable, "-c", "")
    assert len(observer("check", "--json", status=1).json["incidents"]) == 1
    assert "cannot run" in observer(*job, "no-such-program", status=127).err


def test_a_failure_moves_to_the_table_that_its_job_is_later_said_to_write(observer, tmp_path):
    def failed_at():
        found = observer("check", "--json", status=1).json["incidents"]
        return [each["root_cause"]["asset"] for each in found if each["root_cause"]["job"]]

    observer("track", "--job", "export", "--", sys.executable, "-c", "exit(1)", status=1)
    assert failed_at() == [None]
    assert "export: failed" in observer("incidents", status=1).out
    runless = {
        "eventTime": datetime.now(UTC).isoformat(),
        "job": {"namespace": "cron", "name": "export"},
        "outputs": [{"namespace": "s3://lake", "name": "audience"}],
    }
    (tmp_path / "job.json").write_text(json.dumps(runless))
    observer("ingest", tmp_path / "job.json")
    assert failed_at() == ["s3://lake/audience"]


@pytest.mark.parametrize(
    "mistake",
    [("--config", "absent.yml"), ("--server", "http://localhost:port"), ("--server", "http://[")],
)
def test_a_tracked_job_runs_even_if_its_run_cannot_be_recorded(observer, mistake):
    done = observer("track", "--job", "j", *mistake, "--", sys.executable, "-c", "print(1)")
    assert (done.out, done.err.count("not recorded")) == ("1\n", 1)


def test_a_tracked_job_gets_the_files_that_the_shell_opened_for_it(observer, tmp_path):
    (tmp_path / "input").write_text("piped")
    with (tmp_path / "input").open() as file:
        os.set_inheritable(file.fileno(), True)
        script = f"print(open({file.fileno()}).read())"
        assert observer("track", "--job", "j", "--", sys.executable, "-c", script).out == "piped\n"


@pytest.mark.parametrize("command", [["backtest"], ["relearn"], ["silence", "--for", "1h"]])
def test_a_table_newer_than_the_last_cycle_can_be_named_and_a_dashboard_cannot(observer, command):
    with duckdb.connect("config/shop.duckdb") as db:
        db.execute("CREATE TABLE raw.fresh AS FROM raw.visits")
    assert "raw.fresh" in observer(*command, "raw.fresh").out
    assert "board_report is " in observer(*command, "board_report", status=2).err


def test_relearn_promises_nothing_for_a_table_that_is_not_watched(observer):
    with duckdb.connect("config/shop.duckdb") as db:
        db.execute("CREATE TABLE staging.scratch (id INT)")
    assert "not monitored" in observer("relearn", "staging.scratch", status=2).err
    assert "scratch" not in observer("relearn", "staging.*").out


def test_an_action_says_so_if_slack_could_not_be_told(observer, incident, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "_DELIVERY_SECONDS", 0)
    with FakeSlack() as slack:
        settings = {"connections": {"warehouse": {"url": "duckdb:///config/shop.duckdb"}}}
        settings |= {"store": "sqlite:///config/state.db", "slack": slack.settings()}
        (tmp_path / "observer.yml").write_text(json.dumps(settings))
        slack.fail("invalid_auth", times=9)
        done = observer("ack", incident)
    assert "is acknowledged" in done.out and "invalid_auth" in done.err


def test_backtest_shows_what_would_have_fired(observer):
    assert "nulls in postcode" in observer("backtest", "raw.orders", status=1).out
    series = observer("backtest", "raw.orders", "--json", status=1).json["series"]
    fired = [
        (each["title"], point) for each in series for point in each["points"] if point["anomalous"]
    ]
    assert [(title, point["value"] > point["high"]) for title, point in fired] == [
        ("nulls in postcode", True),
        ("nulls in postcode where app = 'ios'", True),
    ]
    assert "Nothing would have fired" in observer("backtest", "raw.visits").out


def test_the_query_can_be_pasted_from_a_narrow_terminal(observer, incident, monkeypatch):
    root = observer("incidents", "--json", status=1).json["incidents"][0]["root_cause"]
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "40")
    shown = re.sub(r"\x1b\[[\d;]*m", "", observer("incidents", incident, status=1).out)
    assert root["query"] in shown
    with duckdb.connect("config/shop.duckdb") as db:
        assert set(db.sql(root["query"]).select("postcode").fetchall()) == {(None,)}
