"""Only a person makes a fault normal."""

import pytest

from observer.checks.feedback import withdraw
from observer.model.incidents import News
from observer.store import incidents
from tests.checks.simulation import DAY, HOUR, NULL, TEXT, Sim, at

FAULTS = {
    "volume low": {"count": 450},
    "nulls high note": {"nulls": 0.4},
    "values high price": {"price": 2200},
    "values negatives price": {"price": [-22, 22, 22]},
}
each_fault = pytest.mark.parametrize(("finding", "fault"), FAULTS.items(), ids=FAULTS)


def watched():
    sim = Sim().days(-40, -1, lag=HOUR)
    assert sim.check(at(0, 2)) == []
    return sim


def night(sim, day, **fault):
    return sim.days(day, day, lag=HOUR, **fault).check(at(day + 1, 2))


@each_fault
@pytest.mark.parametrize("every", [5, 7])
def test_a_fault_fires_however_often_it_comes(finding, fault, every):
    sim = watched()
    for day in range(5 * every + 1):
        is_bad = day % every == 0
        assert night(sim, day, **(fault if is_bad else {})) == [finding] * is_bad, day


@each_fault
def test_a_few_faults_in_a_first_history_do_not_hide_the_next(finding, fault):
    sim = Sim()
    for day in range(-80, 0):
        sim.days(day, day, lag=HOUR, **(fault if day in (-60, -33, -12) else {}))
    assert sim.check(at(0, 2)) == []
    assert night(sim, 0, **fault) == [finding]


@each_fault
def test_a_new_level_stays_a_fault_beyond_the_history_and_ends_when_it_does(finding, fault):
    sim = watched().days(0, 119, lag=HOUR, **fault)
    for day in (1, 2, 12, 25, 50, 75, 100, 110, 120):
        assert sim.check(at(day, 2)) == [finding], day
        assert sim.anomaly.lasting == (day > 8)
    assert sim.anomaly.bad_at == at(1, 2)
    assert night(sim, 120) == []


def test_a_level_that_changed_before_the_first_check_is_the_normal_one():
    sim = Sim().days(-80, -31).days(-30, 3, 450, lag=HOUR)
    assert sim.watch_over(at(0, 2), at(4, 2), DAY) == {}


def test_what_is_accepted_excuses_nothing_worse_the_same_day():
    sim = watched()
    assert night(sim, 0, nulls=0.18) == ["nulls high note"]
    sim.accept(at(1, 3))
    assert sim.check(at(1, 4)) == []
    sim.rows["note"][sim.during(at(0), at(1))] = NULL
    assert sim.check(at(1, 5)) == ["nulls high note"]


def test_nor_does_an_accepted_count():
    sim = watched()
    assert night(sim, 0, count=500) == ["volume low"]
    sim.accept(at(1, 3))
    sim.keep(~sim.during(at(0), at(1)) | (sim.rows["id"] % 10 == 0))
    assert sim.check(at(1, 5)) == ["volume low"]


@each_fault
def test_a_one_off_that_was_accepted_does_not_excuse_the_next(finding, fault):
    sim = watched()
    night(sim, 0, **fault)
    sim.accept(at(1, 3))
    assert [night(sim, day) for day in range(1, 5)] == [[]] * 4
    assert night(sim, 5, **fault) == [finding]


@each_fault
def test_noise_allows_such_a_value_and_keeps_the_usual_level(finding, fault):
    sim = watched()
    assert night(sim, 0, **fault) == [finding]
    sim.tolerate(at(1, 3))
    assert sim.check(at(1, 4)) == night(sim, 1) == night(sim, 2, **fault) == night(sim, 3) == []
    worse = {"count": 100, "nulls": 0.8, "price": -2e5}
    assert finding in night(sim, 4, **{name: worse[name] for name in fault})


def test_noise_teaches_only_that_check():
    sim = watched()
    night(sim, 0, nulls=0.4)
    sim.tolerate(at(1, 3))
    assert night(sim, 1, price=[NULL, 22, 22], note=TEXT) == ["nulls high price"]


def test_a_late_load_that_was_noise_may_be_as_late_again():
    sim = watched()
    for day, lag in enumerate((1, 1, 6, 1, 6, 12)):
        sim.days(day, day, lag=lag * HOUR)
    assert sim.watch_over(at(0, 3), at(3, 5)) == {"freshness stale": at(3, 2)}
    sim.tolerate(at(3, 5))
    (late,) = sim.watch_over(at(3, 6), at(6, 11)).values()
    assert late > at(6, 5)


@each_fault
@pytest.mark.parametrize("teach", ["accept", "tolerate"])
def test_what_was_taught_can_be_taken_back(finding, fault, teach):
    sim = watched()
    night(sim, 0, **fault)
    anomalies = sim.state.anomalies
    getattr(sim, teach)(at(1, 3))
    assert sim.check(at(1, 4)) == []
    sim.state = withdraw(sim.state, anomalies, at(1, 3))
    assert sim.check(at(1, 5)) == night(sim, 1, **fault) == [finding]
    assert sim.anomaly.bad_at == at(1, 2)


def test_after_a_week_the_incident_asks_once_whether_it_is_expected(market):
    damage = "UPDATE raw.orders SET buyer_id = NULL WHERE placed_at >= {day}"
    for _ in range(9):
        (incident,) = market.night(damage)
    assert "resolve it as expected" in incident["root_cause"]["evidence"][0]
    with market.runtime() as runtime, runtime.store.read() as db:
        assert [each.news for each in incidents.get(db, 1).timeline] == [News.OPENED, News.LASTING]
