import pytest

from observer.model.lineage import Annotation
from observer.model.tables import Column, Family
from tests.checks.simulation import COLUMNS, DAY, HOUR, MINUTE, Sim, at

STALE = "freshness stale"


@pytest.mark.parametrize("quiet_days", [1, 7])
def test_a_table_checked_once_a_day_is_judged_at_that_check(quiet_days):
    sim = Sim().days(-40, -2, lag=HOUR)
    assert sim.watch_over(at(-quiet_days, 2), at(-1, 2), DAY) == {}
    assert sim.check(at(0, 2) - MINUTE / 2) == [STALE]
    assert sim.anomaly.since == at(-1)


def test_a_batch_that_is_a_little_late_is_only_a_suspect():
    sim = Sim().days(-30, 4, lag=2.8 * HOUR)
    assert sim.watch_over(at(0, 12), at(6, 2)) == {}
    assert sim.found(suspect=True) == []
    assert (sim.check(at(6, 3)), sim.found(suspect=True)) == ([], [STALE])
    assert sim.check(at(6, 4)) == [STALE]


def test_an_outage_and_its_backfill_do_not_move_the_deadline():
    sim = Sim().days(-30, 2, lag=2.5 * HOUR)
    for day in (3, 4, 5):
        sim.add(at(day), 1000, lands=at(6, 15))
    sim.days(6, 9, lag=2.5 * HOUR)
    assert sim.watch_over(at(0, 12), at(6, 14)) == {STALE: at(4, 4)}
    assert sim.anomaly.bad_at == at(4, 4)
    assert sim.watch_over(at(6, 15), at(11, 8)) == {STALE: at(11, 4)}


def test_a_table_first_seen_before_its_load_is_quiet():
    sim = Sim().days(-30, 5, lag=5.5 * HOUR)
    assert sim.check(at(0, 1)) == []
    assert "may be waiting for its load" in sim.state.notices[0].summary
    assert sim.watch_over(at(0, 2), at(6, 12)) == {}
    assert sim.check(at(7, 12)) == [STALE]


def test_so_is_one_whose_last_load_ended_in_the_morning():
    sim = Sim()
    for day in range(-30, 4):
        sim.add(at(day, 6), 1000, lands=at(day + 1, 6))
    assert sim.watch_over(at(0, 3), at(4, 3), 3 * HOUR) == {}


def test_if_that_load_never_comes_it_is_stale_a_day_later():
    sim = Sim().days(-30, -2)
    assert sim.watch_over(at(0, 1), at(1, 3)) == {STALE: at(1)}


def test_a_table_that_is_always_two_days_behind_is_learned():
    sim = Sim().days(-30, 9, lag=30 * HOUR)
    sim.watch_over(at(0, 12), at(2, 12), DAY)
    assert sim.watch_over(at(3, 12), at(11, 12), DAY) == {}
    assert sim.check(at(12, 12)) == [STALE]


def test_weekend_rows_that_land_on_monday_are_learned_by_weekday():
    sim = Sim()
    for day in range(-28, 29):
        sim.add(at(day), 1000, lands=at(day + (7 - day % 7 if day % 7 >= 4 else 1), 1))
    sim.watch_over(at(1, 2), at(14, 2), DAY)
    assert sim.watch_over(at(15, 2), at(29, 2), DAY) == {}
    assert sim.check(at(30, 2)) == [STALE]


def test_a_weekly_load_is_learned():
    sim = Sim()
    for day in range(-35, 28):
        sim.add(at(day), 1000, lands=at(day + 7 - day % 7, 1))
    sim.watch_over(at(0, 2), at(14, 2), DAY)
    assert sim.watch_over(at(15, 2), at(34, 2), DAY) == {}
    assert sim.check(at(35, 2)) == [STALE]


def test_a_stream_is_stale_soon_after_it_stops():
    sim = Sim().days(-30, -1)
    sim.add(at(0), 500, 12 * HOUR)
    assert sim.watch_over(at(0, 10), at(0, 12), 5 * MINUTE) == {}
    assert sim.watch_over(at(0, 12), at(0, 14), 5 * MINUTE) == {STALE: at(0, 12, 30)}
    sim.add(at(0, 14), 30, HOUR)
    assert sim.check(at(0, 14, 5)) == []


def test_a_stream_that_keeps_office_hours_is_quiet_at_night_and_at_weekends():
    sim = Sim(timestamp="sold_at")
    for day in range(-35, 9):
        if day % 7 < 5:
            sim.add(at(day, 8), 900, 10 * HOUR)
    assert sim.watch_over(at(2, 9), at(8, 20), 30 * MINUTE) == {}


def test_a_busy_stream_moves_to_hourly_buckets():
    sim = Sim().days(-36, -1, 9600)
    sim.add(at(0), 4000, 10 * HOUR)
    assert sim.watch_over(at(0, 1), at(0, 10), 30 * MINUTE) == {}
    assert sim.state.profile.bucket_seconds == 3600
    assert sim.watch_over(at(0, 10, 30), at(0, 13), 30 * MINUTE)[STALE] <= at(0, 11, 30)


def test_a_summary_with_a_row_for_the_running_day_waits_for_its_rebuild():
    sim = Sim(columns=(*COLUMNS[:3], Column("day", "DATE", Family.DATE)))
    for day in range(-40, 9):
        total = sim.random.normal(1000, 20)
        sim.add(at(day), 1, lands=at(day, 2, 30), price=total, nulls=0)
    totals, seen = sim.rows["price"].copy(), {}
    for hour in range(12, 9 * 24 + 8):
        unfinished = sim.rows["lands"] + DAY.total_seconds() > at(0, hour).timestamp()
        if hour < 9 * 24:
            sim.rows["price"] = totals / (1 + 9 * unfinished)
        seen = dict.fromkeys(sim.check(at(0, hour)), hour) | seen
    assert min(seen.values()) == seen[STALE] == 9 * 24 + 4


def test_sparse_rows_are_stale_only_after_an_unheard_of_gap():
    sim = Sim(timestamp="sold_at").days(-60, -1, lambda day: (3, 0, 4, 2, 0)[day % 5])
    assert sim.watch_over(at(0, 2), at(2, 2), DAY) == {}
    assert STALE in sim.watch_over(at(3, 2), at(16, 2), DAY)


def test_staleness_outlasts_the_history():
    sim = Sim().days(-20, -1)
    sim.check(at(0, 2))
    for day in range(1, 140, 6):
        assert sim.check(at(day, 2)) == [STALE]
    assert sim.anomaly.bad_at == at(1, 2)


def test_a_stated_age_replaces_the_learned_one():
    sim = Sim(monitors={"freshness": {"max_age": "3d"}}).days(-30, -1)
    assert sim.watch_over(at(0, 2), at(5, 2), DAY) == {STALE: at(3, 2)}
    assert sim.anomaly.summary == "no new rows for 5d 2h, over the limit of 3d"


def test_a_limit_from_dbt_applies_to_its_own_column():
    sim = Sim().days(-30, -1)
    sim.annotations = [Annotation(sim.table.id, timestamp="SOLD_AT", max_age_seconds=3600)]
    assert sim.check(at(0, 0, 30)) == []
    assert sim.check(at(0, 2)) == [STALE]


def test_without_the_freshness_monitor_a_missing_bucket_is_low_volume():
    assert Sim(monitors=["volume"]).days(-30, -2).check(at(0, 2)) == ["volume low"]


def test_an_accepted_stop_is_quiet_until_the_table_has_run_again():
    sim = Sim().days(-30, -1, lag=HOUR).days(10, 14, lag=HOUR)
    assert sim.watch_over(at(0, 2), at(2, 2), DAY) == {STALE: at(1, 2)}
    sim.accept(at(2, 3))
    assert sim.watch_over(at(3, 2), at(17, 2), DAY) == {STALE: at(16, 2)}


def test_an_accepted_later_load_time_is_the_new_timetable():
    sim = Sim().days(-30, 4, lag=1.5 * HOUR).days(5, 9, lag=9.5 * HOUR)
    assert STALE in sim.watch_over(at(0, 12), at(6, 6))
    sim.accept(at(6, 6))
    assert sim.watch_over(at(6, 7), at(10, 23)) == {}


@pytest.mark.parametrize(("rows", "suspect"), [(0, STALE), (100, "volume low")])
def test_a_table_that_is_seldom_looked_at_can_still_explain_a_shortfall(rows, suspect):
    sim = Sim().days(-40, 8, lag=HOUR).days(9, 9, rows, lag=HOUR)
    sim.check(at(0, 16))
    assert (sim.check(at(10, 2)), sim.found(suspect=True)) == ([], [suspect])


def test_the_quiet_of_the_night_is_no_excuse_at_noon():
    sim = Sim()
    for day in range(-21, 8):
        sim.add(at(day, 6), 500, 16 * HOUR)
    sim.add(at(8, 6), 200, 6 * HOUR)
    assert sim.watch_over(at(0, 12), at(8, 15)) == {STALE: at(8, 13)}


def test_moving_to_hourly_buckets_raises_no_alarm_for_a_stream_that_runs_behind():
    sim = Sim().days(-36, 0, 9600)
    sim.rows["lands"] += 90 * 60
    assert sim.watch_over(at(0, 3), at(0, 18), 20 * MINUTE) == {}
    assert sim.state.profile.bucket_seconds == 3600
