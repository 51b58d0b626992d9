"""A fault or its repair lands between the scans of a table and of a view of it."""

from datetime import timedelta

import pytest

from observer.cycle import run
from observer.cycle.measuring import Measurer
from observer.cycle.unchanged import ChangeMarks
from observer.store import leases, tables
from observer.system.threads import in_background
from tests.faults.plant import DUE, NOON, after_scans, checked_at, cycle, in_process, statuses
from tests.support.site import eventually

FIRST = NOON + timedelta(hours=1)
SECOND = FIRST + timedelta(seconds=1)


@pytest.fixture
def runtime(tmp_path, plant):
    plant.execute("CREATE VIEW paid AS SELECT * FROM orders")
    with in_process(tmp_path, plant.settings(schedule="1h", names=["orders", "paid"])) as runtime:
        cycle(runtime, NOON)
        yield runtime


@pytest.fixture
def blamed():
    return set()


@pytest.fixture
def cycle_of(runtime, blamed, monkeypatch):
    """Runs a cycle that wins the lease of one table alone, and notes what it blames."""
    claim = leases.claim

    def note(changes):
        blamed.update(change.after.diagnosis.root.asset.split(".")[-1] for change in changes)

    def cycle_of(table, now):
        def claim_one(db, wanted, holder):
            return claim(db, {a: at for a, at in wanted.items() if a.endswith(table)}, holder)

        monkeypatch.setattr(leases, "claim", claim_one)
        run.run_cycle(runtime, now, DUE, on_concluded=note)

    return cycle_of


def test_the_cycle_that_finds_it_does_not_trust_one_that_began_later(plant, cycle_of, blamed):
    cycle_of("orders", SECOND)
    plant.spoil("orders")
    cycle_of("paid", FIRST)
    assert blamed == {"orders"}


@pytest.mark.parametrize(("ours", "theirs"), [(FIRST, SECOND), (SECOND, FIRST)])
def test_a_cycle_that_concludes_first_does_not_trust_its_own_earlier_scan(
    plant, runtime, cycle_of, blamed, monkeypatch, ours, theirs
):
    review, other = run.review_jobs, []

    def let_the_other_scan(*arguments):
        if not other:
            plant.spoil("orders")
            other.append(in_background(lambda: cycle_of("paid", theirs)))
            eventually(lambda: checked_at(runtime.store)["paid"] == theirs)
        review(*arguments)

    monkeypatch.setattr(run, "review_jobs", let_the_other_scan)
    cycle_of("orders", ours)
    other[0].result(60)
    assert blamed == {"orders"}


def test_a_second_look_that_is_overtaken_is_taken_again(
    plant, runtime, cycle_of, blamed, monkeypatch
):
    measure, overtaken = Measurer.measure, []

    def overtake_once(self, asset, on_demand):
        revision, thorough = measure(self, asset, on_demand)
        if on_demand and not overtaken:
            with runtime.store.write() as db:
                old = revision.stored
                overtaken.extend(
                    tables.save(db, [tables.Revision(old, old.state, old.history)], FIRST)
                )
        return revision, thorough

    cycle_of("orders", SECOND)
    plant.spoil("orders")
    monkeypatch.setattr(Measurer, "measure", overtake_once)
    cycle_of("paid", FIRST)
    assert (len(overtaken), blamed) == (1, {"orders"})


def test_an_alarm_that_has_been_diagnosed_costs_no_further_look(tmp_path, plant, monkeypatch):
    plant.execute("CREATE VIEW paid AS SELECT id, side, nullif(side, 'a') AS label FROM orders")
    with in_process(tmp_path, plant.settings(schedule="1h", names=["orders", "paid"])) as runtime:
        assert cycle(runtime, NOON)["incidents"]
        measure, demanded = Measurer.measure, []
        monkeypatch.setattr(Measurer, "measure", lambda *a: (demanded.append(a[2]), measure(*a))[1])
        cycle(runtime, FIRST)
    assert demanded == [False, False]


@pytest.mark.parametrize("scans_before", [1, 2])
def test_a_view_that_was_scanned_just_before_a_repair_is_no_fault_of_its_own(
    tmp_path, plant, monkeypatch, scans_before
):
    def mend(scanned):
        if len(scanned) == scans_before:
            plant.mend("orders")

    plant.execute("CREATE VIEW booked AS SELECT * FROM orders")
    plant.execute("CREATE VIEW charged AS SELECT * FROM booked")
    plant.spoil("orders")
    settings = plant.settings(schedule="1h", concurrency=1, names=["orders", "booked", "charged"])
    with in_process(tmp_path, settings) as runtime:
        assert statuses(cycle(runtime, NOON)["incidents"]) == [("orders", "open")]
        plant.execute("UPDATE orders SET id = id + 1")  # or nothing would need to be scanned
        scanned = after_scans(monkeypatch, mend)
        assert statuses(cycle(runtime, FIRST)["incidents"]) == [("orders", "resolved")]
    assert scanned[:3] == ["booked", "charged", "orders"]


def test_an_input_that_the_catalog_shows_unchanged_is_read_before_its_reader_is_blamed(
    tmp_path, plant, monkeypatch
):
    """Its mark is as of the listing, even if its turn comes after the reader's."""
    monkeypatch.setattr(ChangeMarks, "of", lambda _, a: "same" if a.endswith("orders") else None)
    plant.execute("CREATE VIEW booked AS SELECT * FROM orders")
    settings = plant.settings(schedule="1h", concurrency=1, names=["orders", "booked"])
    with in_process(tmp_path, settings) as runtime:
        cycle(runtime, NOON)
        plant.spoil("orders")
        assert statuses(cycle(runtime, FIRST)["incidents"]) == [("orders", "open")]
