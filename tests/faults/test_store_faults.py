import resource
import signal
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from urllib.error import HTTPError

import pytest

from observer.config.urls import parse_url
from observer.cycle.agenda import agenda
from observer.cycle.measuring import Measurer
from observer.incidents import actions
from observer.model.errors import StoreError
from observer.store import database
from observer.store.database import Store
from observer.store.state import get_value, set_value
from tests.faults.plant import (
    NOON,
    alerts,
    besides_queries,
    checked_at,
    cycle,
    in_process,
    metric,
    statuses,
)
from tests.support.forking import QuickSite
from tests.support.site import eventually

HOUR = timedelta(hours=1)


def is_ready(site):
    try:
        return bool(site.get("/readyz"))
    except HTTPError as refusal:
        refusal.close()
        return False


@contextmanager
def locked(folder):
    with closing(sqlite3.connect(folder / "state.db", timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def test_a_locked_store_is_a_clear_error_and_loses_nothing(tmp_path, plant, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.1)
    plant.spoil("orders")
    with in_process(tmp_path, plant.settings()) as runtime:
        with locked(tmp_path), pytest.raises(StoreError, match=r"state\.db: database is locked"):
            cycle(runtime, NOON)
        assert statuses(cycle(runtime, NOON)["incidents"]) == [("orders", "open")]


def test_a_full_disk_is_a_clear_error_and_repeats_no_message(site, plant, slack):
    """A limit on the size of files stands in for the disk. It leaves room for the log alone."""
    site.configure(**plant.settings(slack, concurrency=1))  # or an older cycle may yet end well
    slack.slow(1, times=1)
    plant.spoil("orders")
    with site.daemon() as daemon:
        slack.wait_for(lambda: slack.messages, 60)
        limits = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (8_000, limits[1]))
        plant.spoil("refunds")
        eventually(lambda: not is_ready(site) and metric(site, "last_cycle_success") == 0)
        eventually(lambda: metric(site, 'cycles_total{result="failed"}') >= 3)
        assert site.log.count("checking plant failed") == 1
        assert f"cannot use the store at {site.folder / 'state.db'}: disk" in site.log
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, limits)
        eventually(lambda: alerts(slack, "refunds") and is_ready(site))
    assert len(besides_queries(slack)) == 2
    with closing(sqlite3.connect(site.folder / "state.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_daemon_outlives_a_restart_of_its_store(
    site, plant, slack, fragile_server, fragile_url
):
    site.configure(store=fragile_url)
    plant.spoil("orders")
    with site.daemon() as daemon:
        eventually(lambda: slack.messages and metric(site, "undelivered_messages") == 0)
        with fragile_server.stopped():
            plant.spoil("refunds")
            eventually(lambda: not is_ready(site))
            eventually(lambda: "cannot use the store at 127.0.0.1/" in site.log)
            assert site.get("/healthz") and site.get("/metrics")
        eventually(lambda: alerts(slack, "refunds") and is_ready(site))
        with fragile_server.frozen():
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(10) == 0
    assert len(besides_queries(slack)) == 2


def test_a_restart_of_the_store_frees_a_lock_and_fails_nothing(
    tmp_path, fragile_server, fragile_url
):
    with closing(Store(parse_url(fragile_url, tmp_path))) as store:
        with store.exclusive("a"):
            with fragile_server.stopped(), pytest.raises(StoreError), store.read():
                pass
            with store.write() as db:
                set_value(db, "key", "value")
        with store.exclusive("a") as held, store.read() as db:
            assert (held, get_value(db, "key")) == (True, "value")


def test_a_reader_sees_one_moment(any_store):
    with any_store.read() as reader:
        assert get_value(reader, "one") is None
        with any_store.write() as db:
            set_value(db, "two", "new")
        assert get_value(reader, "two") is None


def test_a_table_that_someone_changes_during_its_scan_stays_due(tmp_path, plant, monkeypatch):
    measure = Measurer.measure

    def overtaken(self, asset, on_demand):
        measured = measure(self, asset, on_demand)
        if asset.endswith("orders"):
            actions.relearn(runtime, "orders", None, NOON + HOUR)
        return measured

    with in_process(tmp_path, plant.settings(schedule="1h")) as runtime:
        cycle(runtime, NOON)
        with monkeypatch.context() as patch:
            patch.setattr(Measurer, "measure", overtaken)
            cycle(runtime, NOON + HOUR)
        assert checked_at(runtime.store)["orders"] != NOON + HOUR
        assert agenda(runtime, NOON + HOUR).connections == {"plant"}
        cycle(runtime, NOON + HOUR)
        assert checked_at(runtime.store)["orders"] == NOON + HOUR


def test_a_second_daemon_on_one_sqlite_store_is_refused(site, plant):
    second = QuickSite(site.folder / "second", **plant.settings(), store="sqlite:///../state.db")
    with site.daemon():
        assert second.launch().wait(60) == 2
        assert "another daemon is already using" in second.log
        site.wait_for_cycles()


def test_sigterm_ends_a_daemon_that_is_stuck_while_starting(site):
    Store(parse_url("sqlite:///state.db", site.folder)).close()
    with locked(site.folder):
        daemon = site.launch()
        try:
            eventually((site.folder / "state.db-locks" / "daemon").exists)
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(10) == 0
        finally:
            daemon.kill()
