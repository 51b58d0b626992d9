"""Which failures stand, from the events that an orchestrator sends."""

from datetime import timedelta

import pytest

from observer.cycle.run import run_cycle
from observer.incidents.standing import incidents_report
from observer.lineage.intake import ingest_events
from tests.faults.plant import Plant, in_process
from tests.lineage.readers.events import dataset, event
from tests.lineage.readers.site import START


class Day:
    def __init__(self, runtime, plant):
        self.runtime, self.plant, self.runs = runtime, plant, 0

    def run(self, outcome, minute, parent="monday", namespace="prod", **said):
        self.runs += 1
        said["parent"] = {"run": {"runId": parent}}
        events = [
            event(kind, minute + n, str(self.runs), **said)
            for n, kind in enumerate(["START", outcome])
        ]
        for each in events:
            each["job"]["namespace"] = namespace
        receipt = ingest_events(
            self.runtime.store, events, keep_values=True, now=START + timedelta(days=9)
        )
        assert receipt.refusals == ()

    def incidents(self, minute):
        run_cycle(self.runtime, START + timedelta(minutes=minute))
        return incidents_report(self.runtime)["incidents"]

    def said(self, minute):
        return [each["root_cause"]["summary"] for each in self.incidents(minute)]


@pytest.fixture
def day(tmp_path):
    plant = Plant(tmp_path / "plant.db", "orders")
    settings = plant.settings() | {"owners": {"etl": {"jobs": ["load"]}}}
    with in_process(tmp_path, settings) as runtime:
        yield Day(runtime, plant)


def tried(number, **task):
    return {"task": {"retries": 1, **task}, "taskInstance": {"try_number": number}}


def mapped(index):
    return {"taskInstance": {"try_number": 1, "map_index": index}}


def test_only_the_last_try_alerts(day):
    day.run("FAIL", 0, airflow=tried(1))
    assert day.said(5) == []
    day.run("FAIL", 10, airflow=tried(2))
    assert day.said(15) == ["load failed"]


@pytest.mark.parametrize("delay", [7200, "7200.0 seconds", "2:00:00"])
def test_a_retry_that_never_comes(day, delay):
    day.run("FAIL", 0, airflow=tried(1, retry_delay=delay))
    assert day.said(125) == []
    assert day.said(140) == ["load failed, and its retry has not come"]


def test_retries_that_have_been_slow_before_are_waited_for(day):
    day.run("FAIL", 0, airflow=tried(1))
    day.run("COMPLETE", 180, airflow=tried(2))
    day.run("FAIL", 1440, "tuesday", airflow=tried(1))
    assert day.said(1440 + 190) == []


@pytest.mark.parametrize(("parent", "index"), [("monday", 3), ("tuesday", 0)])
def test_a_mapped_task_is_made_up_for_by_itself_or_by_the_next_dag_run(day, parent, index):
    day.run("FAIL", 0, airflow=mapped(3))
    day.run("COMPLETE", 5, airflow=mapped(4))
    assert day.said(10) == ["load failed for map index 3"]
    day.run("COMPLETE", 20, parent, airflow=mapped(index))
    assert day.said(30) == []


def test_a_sibling_that_writes_another_table_hides_nothing(day):
    day.run("FAIL", 0, outputs=["shop.a.fees"])
    day.run("COMPLETE", 5, outputs=["shop.a.fleet"])
    assert day.said(10) == ["load failed"]
    day.run("COMPLETE", 20, "tuesday", outputs=["shop.a.fees"])
    assert day.said(30) == []


def test_one_name_in_two_namespaces_is_two_jobs_with_the_same_settings(day):
    day.run("COMPLETE", 0, namespace="staging")
    day.run("FAIL", 5)
    day.run("COMPLETE", 10, namespace="staging")
    (incident,) = day.incidents(20)
    assert (incident["root_cause"]["job"], incident["root_cause"]["owners"]) == (
        "load (prod)",
        ["etl"],
    )


def test_a_task_that_our_gate_stopped_joins_the_incident(day):
    day.plant.spoil("orders")
    gate = {"sourceCode": {"sourceCode": "observer check --config a.yml 'main.orders' && make"}}
    day.run("FAIL", 0, facets=gate)
    (incident,) = day.incidents(5)
    assert (incident["root_cause"]["kind"], incident["symptoms"][0]["job"]) == ("nulls", "load")
    day.plant.mend("orders")
    assert {each["id"] for each in day.incidents(10)} <= {incident["id"]}


def test_an_assertion_is_a_test_of_its_table(day):
    def checked(success):
        assertion = {"assertion": "not_null", "column": "side", "success": success}
        facets = {"dataQualityAssertions": {"assertions": [assertion]}}
        return [dataset("main.orders", "sqlite://plant.db") | {"inputFacets": facets}]

    day.run("FAIL", 0, inputs=checked(False))
    (incident,) = day.incidents(5)
    root = incident["root_cause"]
    assert [root[key] for key in ("asset", "column", "kind", "check")] == [
        "main.orders",
        "side",
        "test",
        "not_null",
    ]
    day.run("COMPLETE", 10, inputs=checked(True))
    assert day.incidents(15) == []
