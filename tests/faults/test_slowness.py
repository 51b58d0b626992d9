"""Nothing waits for a slow table or connection. A lock holds it for as long as the test likes."""

import signal
import threading
from datetime import timedelta

import pytest

from observer.cycle import executor as executor
from observer.cycle.investigation import LiveInspector
from observer.cycle.run import Scope
from observer.incidents.standing import incidents_report
from observer.store import leases
from observer.system.threads import in_background
from observer.warehouse.connection import Warehouse
from tests.faults.plant import NOON, Plant, alerts, checked_at, cycle, in_process, statuses
from tests.support.site import eventually

MINUTE = timedelta(minutes=1)


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(executor, "STRAGGLER_SECONDS", 0.2)
    monkeypatch.setattr(executor, "INQUIRY_SECONDS", 0.5)


def test_a_slow_table_delays_no_other(site, postgres_plant, slack):
    plant = postgres_plant
    site.configure(**plant.settings(slack))
    plant.spoil("orders")
    with site.daemon() as daemon:
        eventually(lambda: alerts(slack, "orders"))
        with plant.slowed("orders"):
            eventually(plant.waiting)
            site.wait_for_cycles(2)
            plant.spoil("refunds")
            eventually(lambda: alerts(slack, "refunds"))
            assert plant.waiting() == 1
            assert statuses(site.incidents()) == [("orders", "open"), ("refunds", "open")]
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(10) == 0
            eventually(lambda: not plant.waiting())  # its query was cancelled
    assert "cancelled" not in site.log


def test_a_hung_connection_delays_no_other(site, plant, slack, fragile_server, fragile_url):
    hung = Plant(fragile_url, "parcels")
    settings = plant.settings(slack)
    settings["connections"]["hung"] = {"url": hung.url, "schedule": "1s"}
    site.configure(**settings, lineage=[{"type": "query_log", "connection": "hung"}])
    hung.execute("CREATE EXTENSION pg_stat_statements")
    with site.daemon() as daemon:
        eventually(lambda: "cycle of hung" in site.log)
        with fragile_server.frozen():
            site.wait_for_cycles(2)
            plant.spoil("orders")
            eventually(lambda: alerts(slack, "orders"))
            daemon.send_signal(signal.SIGTERM)
            assert daemon.wait(10) == 0


def test_a_slow_query_log_delays_no_other_connection(tmp_path, plant, postgres_plant, monkeypatch):
    asked, answer = threading.Event(), threading.Event()
    monkeypatch.setattr(Warehouse, "query_log", lambda *_: (asked.set(), answer.wait(), [])[-1])
    settings = plant.settings() | {"lineage": [{"type": "query_log", "connection": "slow"}]}
    settings["connections"]["slow"] = {"url": postgres_plant.url}
    with in_process(tmp_path, settings) as runtime:
        slow = in_background(lambda: cycle(runtime, NOON, Scope(["slow"], due_only=True)))
        try:
            assert asked.wait(60)
            in_background(lambda: cycle(runtime, NOON, Scope(["plant"], due_only=True))).result(30)
        finally:
            answer.set()
        slow.result(60)


def test_a_slow_input_is_asked_once_and_takes_the_blame_when_it_answers(tmp_path, postgres_plant):
    plant = postgres_plant
    (tmp_path / "copy.sql").write_text("INSERT INTO refunds SELECT id, side, label FROM orders")
    settings = plant.settings() | {"lineage": [{"type": "sql", "path": "copy.sql"}]}
    with in_process(tmp_path, settings) as runtime:
        cycle(runtime, NOON)
        plant.spoil("orders", "refunds")
        with plant.slowed("orders"):
            slow = in_background(lambda: cycle(runtime, NOON + MINUTE))
            eventually(lambda: incidents_report(runtime)["incidents"])
            for minutes in (2, 3, 4):
                report = cycle(runtime, NOON + minutes * MINUTE)
            assert statuses(report["incidents"]) == [("refunds", "open")]
            assert checked_at(runtime.store)["refunds"] == NOON + 4 * MINUTE
            assert plant.waiting() == 1
        assert statuses(slow.result(60)["incidents"]) == [("orders", "open")]


def test_an_alert_does_not_wait_for_its_evidence(tmp_path, plant, monkeypatch):
    answer, probe, calls = threading.Event(), LiveInspector._try, []

    def slow_probe(*arguments):
        calls.append(arguments)
        answer.wait()
        return probe(*arguments)

    def evidence(report):
        return " ".join(report["incidents"][0]["root_cause"]["evidence"])

    monkeypatch.setattr(LiveInspector, "_try", slow_probe)
    with in_process(tmp_path, plant.settings()) as runtime:
        cycle(runtime, NOON)
        plant.spoil("orders")
        slow = in_background(lambda: cycle(runtime, NOON + MINUTE))
        try:
            eventually(lambda: incidents_report(runtime)["incidents"] and calls)
            assert "side" not in evidence(cycle(runtime, NOON + 2 * MINUTE))
        finally:
            answer.set()
        assert "side = 'a'" in evidence(slow.result(60))
        assert len(calls) == 1


def test_a_lease_is_renewed_while_its_cycle_waits_to_conclude(
    tmp_path, postgres_plant, monkeypatch
):
    def expiry():
        with runtime.store.read() as db:
            held = leases.leases.select().where(leases.leases.c.holder.is_not(None))
            return max((row.expires for row in db.execute(held)), default=0)

    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)
    postgres_plant.spoil("refunds")
    with in_process(tmp_path, postgres_plant.settings()) as runtime:
        with runtime.store.exclusive("diagnosis"), postgres_plant.slowed("orders"):
            waiting = in_background(lambda: cycle(runtime, NOON))
            eventually(lambda: "refunds" in checked_at(runtime.store))
            first = expiry()
            eventually(lambda: expiry() > first + 1)
        assert statuses(waiting.result(60)["incidents"]) == [("refunds", "open")]
        assert not expiry()


def test_a_worker_that_dies_ends_the_cycle_and_leaves_its_tables_due(tmp_path, plant, monkeypatch):
    with in_process(tmp_path, plant.settings()) as runtime:
        with monkeypatch.context() as patch:
            patch.setattr(leases, "claim", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                in_background(lambda: cycle(runtime, NOON)).result(60)
        cycle(runtime, NOON)
        assert checked_at(runtime.store) == {"orders": NOON, "refunds": NOON}
