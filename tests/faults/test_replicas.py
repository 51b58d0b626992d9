from datetime import timedelta

import pytest

from benchmarks.replicas import kill_one_of_two
from observer.cycle import run
from observer.cycle.agenda import agenda
from observer.cycle.run import Scope
from observer.store.outbox import undelivered
from observer.system.threads import in_background
from tests.faults.plant import NOON, Plant, checked_at, cycle, in_process, own_channels, statuses


@pytest.mark.slow
def test_a_replica_takes_over_from_one_that_is_killed_mid_cycle(postgres_server, tmp_path):
    result = kill_one_of_two(postgres_server, tmp_path, 200)
    assert result.holders_at_the_kill == 2
    assert result.checked_at_the_kill <= 100
    assert (result.checked, result.incidents) == (200, result.faults)
    for table, messages in result.messages.items():
        assert 1 <= messages <= 1 + (table in result.unrecorded)


def test_replicas_scan_each_table_once_and_double_no_incident(tmp_path, postgres_url, slack):
    tables = [f"t{number:03}" for number in range(100)]
    plant, spoilt = Plant(tmp_path / "plant.db", *tables), tables[::20]
    plant.spoil(*spoilt)
    settings = plant.settings(slack) | {"store": postgres_url} | own_channels(spoilt)
    with in_process(tmp_path, settings) as one, in_process(tmp_path, settings) as other:
        for each in [in_background(lambda r=r: cycle(r, NOON)) for r in (one, other)]:
            each.result(120)
        assert checked_at(one.store) == dict.fromkeys(tables, NOON)
        assert sorted(statuses(cycle(one, NOON)["incidents"])) == [(t, "open") for t in spoilt]
        with one.store.read() as db:
            assert undelivered(db).count == 2 * len(spoilt)  # an alert and its query
            assert (
                db.exec_driver_sql("SELECT max(revision) FROM observer_table_states").scalar() == 1
            )


def test_what_a_replica_found_just_before_it_died_is_still_announced(tmp_path, plant, monkeypatch):
    plant.spoil("orders")
    settings, later = plant.settings(schedule="1d"), NOON + timedelta(minutes=1)
    with in_process(tmp_path, settings) as dying, monkeypatch.context() as patch:
        patch.setattr(run, "conclude", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cycle(dying, NOON)
    with in_process(tmp_path, settings) as other:
        owed = agenda(other, later)
        assert (owed.connections, owed.conclusion) == (set(), True)
        report = cycle(other, later, Scope(connections=[], due_only=True))
        assert statuses(report["incidents"]) == [("orders", "open")]
        assert not agenda(other, later).conclusion
