"""Adds a store of the current format to `stores/`: python -m tests.compatibility.freeze"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from observer.config.loading import load_settings
from observer.cycle.run import run_cycle
from observer.incidents import actions, silences
from observer.incidents.standing import incidents_report
from observer.lineage.intake import ingest_events
from observer.notify.dispatch.sender import Sender
from observer.runtime import Runtime
from tests.support.fake_slack import FakeSlack

HERE = Path(__file__).absolute().parent
NOW = datetime(2025, 3, 1, 6, tzinfo=UTC)
HOUR = timedelta(hours=1)


def execute(database, script):
    with closing(sqlite3.connect(database)) as db:
        db.executescript(script)


def open_site(folder, slack):
    shutil.copytree(HERE / "site", folder, dirs_exist_ok=True)
    execute(folder / "warehouse.db", (folder / "warehouse.sql").read_text())
    variables = {"TOKEN": slack.settings()["token"], "SLACK_URL": slack.base_url}
    return closing(Runtime(load_settings(folder / "observer.yml", variables)))


def report_run(runtime, outcome, at):
    job = {"run": {"runId": at.isoformat()}, "job": {"namespace": "cron", "name": "export"}}
    events = [
        job | {"eventType": "START", "eventTime": (at - HOUR / 10).isoformat()},
        job | {"eventType": outcome, "eventTime": at.isoformat()},
    ]
    ingest_events(runtime.store, events, keep_values=True, now=at)


def freeze(folder):
    """A resolved incident, an acknowledged one with its thread, a silence, and an unsent alert."""
    with FakeSlack(rate=None) as slack, open_site(folder, slack) as runtime:
        for days_ago, outcome in ((2, "FAIL"), (1, "COMPLETE")):
            report_run(runtime, outcome, NOW - 24 * days_ago * HOUR)
            run_cycle(runtime, NOW - 24 * days_ago * HOUR, notify=False)
        run_cycle(runtime, NOW)
        actions.acknowledge(runtime, 2, NOW, "oncall")
        silences.silence(runtime, ["docks"], NOW, 6 * HOUR, "reload")
        Sender(runtime.store, runtime.settings).drain(lambda: datetime.now(UTC), timeout=20)
        report_run(runtime, "FAIL", NOW + HOUR)
        run_cycle(runtime, NOW + HOUR)
        report = incidents_report(runtime, include_resolved=True)
    with closing(sqlite3.connect(folder / "state.db")) as db:
        (version,) = db.execute("SELECT version_num FROM observer_version").fetchone()
        dump = "\n".join(db.iterdump())
    with (HERE / "stores" / f"{version}.sql").open("x") as file:  # a released one never changes
        file.write(dump + "\n")
    (HERE / "stores" / f"{version}.json").write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        freeze(Path())
