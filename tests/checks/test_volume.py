import numpy as np

from observer.checks.feedback import forget
from tests.checks.simulation import DAY, HOUR, MINUTE, Sim, at


def test_a_fault_comes_and_goes_between_checks_seconds_apart():
    sim = Sim().days(-40, -1)
    whole, now = sim.rows, at(0, 14)
    assert sim.check(now) == []
    sim.keep(~sim.during(at(-1), at(0)) | (sim.rows["id"] % 10 == 0))
    assert sim.check(now + MINUTE / 10) == ["volume low"]
    assert (sim.anomaly.since, sim.anomaly.healthy_at) == (at(-1), now)
    sim.rows = whole
    assert sim.check(now + MINUTE / 5) == []


def test_a_lasting_fault_keeps_its_times_for_a_week():
    sim = Sim().days(-40, 0, lag=HOUR).days(1, 7, 400, lag=HOUR)
    sim.check(at(1, 2))
    for day in range(2, 9):
        assert sim.check(at(day, 2)) == ["volume low"]
    anomaly = sim.anomaly
    assert (anomaly.since, anomaly.healthy_at, anomaly.bad_at) == (at(1), at(1, 2), at(2, 2))
    assert anomaly.bucket == (at(7), at(8))


def test_a_first_run_finds_where_a_present_fault_began():
    sim = Sim().days(-40, -4).days(-3, -1, 200)
    assert sim.check(at(0, 2)) == ["volume low"]
    assert sim.anomaly.since == at(-3)


def test_an_open_bucket_may_already_be_too_high():
    sim = Sim().days(-40, -1)
    sim.add(at(0), 3000, 6 * HOUR)
    assert sim.check(at(0, 7)) == ["volume high"]
    assert sim.anomaly.summary.startswith("3,000 rows in a day that is not over")


def test_a_rewritten_past_does_not_become_the_baseline():
    sim = Sim().days(-40, 4, lag=HOUR)
    sim.watch_over(at(0, 2), at(1, 2), DAY)
    sim.keep(sim.rows["id"] % 3 == 0)
    for day in range(2, 6):
        assert sim.check(at(day, 2)) == ["volume low"]
    assert (sim.anomaly.since, round(sim.anomaly.expected, -2)) == (at(1), 1000)


def test_an_overwrite_that_leaves_only_the_newest_rows_is_found():
    sim = Sim().days(-40, 4, lag=HOUR)
    sim.check(at(0, 2))
    whole = sim.rows
    sim.keep(sim.during(at(0), at(9)))
    for day in (1, 2, 3):
        assert sim.check(at(day, 2)) == ["volume low"]
    assert sim.anomaly.summary.startswith("older rows have vanished: no rows left of")
    sim.rows = whole
    assert sim.check(at(4, 2)) == []


def test_a_landing_table_may_shed_its_rows():
    sim = Sim().days(-1, 12, lag=HOUR)
    for day in range(12):
        sim.keep(sim.during(at(day - 1), at(99)))
        assert sim.check(at(day, 2)) == []


def test_a_hole_that_ended_during_downtime_is_a_notice():
    sim = Sim().days(-40, 1, lag=HOUR).days(3, 9, lag=HOUR)
    sim.check(at(0, 2))
    assert sim.check(at(6, 2)) == []
    (notice,) = sim.state.notices
    assert notice.summary.startswith("on 5 Jun, and not since: no rows in a day")
    sim.check(at(7, 2))
    assert sim.state.notices == (notice,)
    sim.check(at(9, 2))
    assert sim.state.notices == ()


def test_a_table_whose_rows_trickle_in_for_days_is_judged_when_they_have():
    sim = Sim()
    for day in range(-40, 16):
        for wait in (1, 2):
            sim.add(at(day), 100 if day == 12 else 500, lands=at(day + wait, 1))
    sim.watch_over(at(0, 2), at(2, 2), DAY)
    assert sim.watch_over(at(3, 2), at(16, 2), DAY) == {"volume low": at(14, 2)}


def test_stated_limits_replace_the_learned_ones():
    sim = Sim(monitors={"volume": {"min": 100, "max": 1200}}).days(-40, -1, lag=HOUR)
    found = []
    for day, count in enumerate((300, 50, 1300)):
        sim.add(at(day), count)
        found.append(sim.check(at(day + 1, 2)))
    assert found == [[], ["volume low"], ["volume high"]]
    assert sim.anomaly.summary == "1,300 rows in a day, over the limit of 1,200"


def test_an_accepted_level_is_normal_and_a_fall_from_it_is_not():
    sim = Sim().days(-40, -1, lag=HOUR).days(0, 5, 3000, lag=HOUR).days(6, 6, 100, lag=HOUR)
    assert sim.watch_over(at(0, 2), at(1, 2), DAY) == {"volume high": at(1, 2)}
    sim.accept(at(1, 3))
    assert sim.check(at(1, 4)) == []
    assert sim.watch_over(at(2, 2), at(7, 2), DAY) == {"volume low": at(7, 2)}


def test_accepting_a_single_spike_does_not_make_the_next_day_a_fault():
    sim = Sim().days(-40, -2, lag=HOUR).days(-1, -1, 3000, lag=HOUR).days(0, 9, lag=HOUR)
    assert sim.check(at(0, 2)) == ["volume high"]
    sim.accept(at(0, 3))
    assert sim.watch_over(at(1, 2), at(10, 2), DAY) == {}


def test_a_silenced_backfill_is_marked_and_does_not_train():
    sim = Sim().days(-40, -1, lag=HOUR).days(0, 9, 4000, lag=HOUR).days(10, 11, lag=HOUR)
    sim.silences = [(at(0), at(10) - MINUTE)]
    sim.watch_over(at(0, 2), at(10, 2), DAY)
    assert sim.anomaly.silenced
    assert sim.watch_over(at(11, 2), at(12, 2), DAY) == {}


def test_relearning_reads_the_rewritten_past():
    sim = Sim().days(-40, 2, lag=HOUR)
    sim.check(at(0, 2))
    sim.keep(sim.rows["id"] % 3 == 0)
    assert sim.check(at(1, 2)) == ["volume low"]
    sim.state, sim.history = forget(sim.state, sim.history, None)
    assert sim.watch_over(at(1, 3), at(3, 3), DAY) == {}


def test_relearning_since_a_time_keeps_what_came_before():
    sim = Sim().days(-40, 2, lag=HOUR)
    sim.check(at(0, 2))
    before = sim.history.values[0, :30].copy()
    sim.state, sim.history = forget(sim.state, sim.history, at(-10, 5))
    assert len(sim.history.starts) == 30
    sim.check(at(0, 3))
    assert at(-12) <= sim.scan.window.edges[0] <= at(-10)
    assert np.array_equal(sim.history.values[0, :30], before)


def test_slow_growth_is_a_notice():
    sim = Sim().days(-80, -1, lambda day: 300 * 1.02 ** max(day + 30, 0))
    assert sim.check(at(0, 2)) == []
    assert [notice.summary[:19] for notice in sim.state.notices] == ["volume has risen by"]


def test_a_clock_that_steps_back_reopens_its_bucket():
    sim = Sim().days(-40, 1)
    assert sim.check(at(1, 2)) == sim.check(at(0, 12)) == sim.check(at(1, 3)) == []


def test_a_settled_day_that_is_loaded_again_fires_until_the_copies_are_gone():
    sim = Sim().days(-40, 1, lag=HOUR)
    assert sim.watch_over(at(0, 2), at(1, 2), DAY) == {}
    last_id = sim.rows["id"].max()
    sim.add(at(0), 1000, lands=at(2, 1))
    assert sim.check(at(2, 2)) == ["volume high"]
    assert sim.anomaly.summary.startswith("older rows have multiplied")
    assert sim.check(at(2, 3)) == ["volume high"]
    sim.keep(sim.rows["id"] <= last_id)
    assert sim.check(at(2, 4)) == []
