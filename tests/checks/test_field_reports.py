"""Behaviour that users of data monitors most often ask for, and do not get."""

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from observer.checks.charts import chart
from observer.model.tables import Column, Family
from tests.checks.simulation import COLUMNS, DAY, HOUR, Sim, at


def office_week(day):
    return 300 if day % 7 >= 5 else 1000


def test_a_weekend_count_is_a_fault_only_on_a_working_day():
    sim = Sim().days(-56, 7, office_week, lag=HOUR)
    assert sim.watch_over(at(1, 2), at(8, 2), DAY) == {}
    sim.days(8, 8, 300, lag=HOUR)
    assert sim.check(at(9, 2)) == ["volume low"]


def test_a_night_count_is_a_fault_only_at_the_evening_peak():
    sim = Sim(bucket="1h")
    for hour in range(-28 * 24, 21):
        count = 40 if hour % 24 < 6 or hour == 19 else 500 if hour % 24 >= 18 else 200
        sim.add(at(0, hour), sim.random.poisson(count), HOUR)
    assert sim.watch_over(at(0, 1, 30), at(0, 19, 30)) == {}
    assert sim.check(at(0, 20, 30)) == ["volume low"]


def test_month_end_peaks_are_quiet_in_february_too():
    last = (datetime(2025, 3, 2, tzinfo=UTC) - at(0)).days
    sim = Sim(history="130d")
    sim.days(last - 130, last, lambda day: 900 if at(day + 1).day == 1 else 300, lag=HOUR)
    assert sim.watch_over(at(last - 5, 2), at(last + 1, 2), DAY) == {}


def test_a_weekday_load_is_stale_only_after_mondays_usual_time():
    sim = Sim(timestamp="sold_at")
    for day in range(-42, 14):
        if day % 7 < 5:
            sim.add(at(day, 6, 20), 500, HOUR / 4)
    assert sim.watch_over(at(9), at(14, 12)) == {"freshness stale": at(14, 8)}


def test_buckets_follow_the_time_zone_and_an_open_one_is_not_judged_as_whole():
    sim = Sim(zone="Asia/Tokyo").days(-30, 2)
    assert sim.watch_over(at(0), at(2)) == {}
    tokyo = [edge.astimezone(ZoneInfo("Asia/Tokyo")) for edge in sim.scan.window.edges]
    assert {edge.hour for edge in tokyo[:-1]} == {0}
    assert tokyo[-1] == at(2)


def test_a_batch_at_its_usual_late_hour_is_quiet_and_late_rows_revise_their_bucket():
    sim = Sim().days(-30, 6, lag=5.5 * HOUR)
    sim.add(at(4), 30, lands=at(6, 12))
    assert sim.watch_over(at(0, 12), at(6, 11)) == {}
    counted = {point.start: point.value for point in chart(sim.subject()).points}
    assert sim.watch_over(at(6, 12), at(7, 12)) == {}
    revised = {point.start: point.value for point in chart(sim.subject()).points}
    assert revised[at(4)] == counted[at(4)] + 30


def test_a_constant_is_quiet_until_it_jumps():
    sim = Sim()
    for day in range(-20, 6):
        sim.add(at(day), 400 if day == 5 else 200)
    assert sim.watch_over(at(0, 2), at(5, 2), DAY) == {}
    assert sim.check(at(6, 2)) == ["volume high"]


def test_the_newest_value_has_no_say_in_its_own_range():
    ranges = set()
    for newest in (10, 1000, 5000):
        sim = Sim().days(-30, -2).days(-1, -1, newest)
        sim.check(at(0))
        ranges.add((sim.state.health.rows_low, sim.state.health.rows_high))
    ((low, high),) = ranges
    assert low < 1000 < high


@pytest.mark.parametrize(
    ("outage", "finding"),
    [({"count": 100}, "volume low"), ({"nulls": 0.2}, "nulls high note")],
)
def test_the_same_outage_five_days_later_fires_again(outage, finding):
    sim = Sim().days(-40, 0, lag=HOUR)
    sim.check(at(1, 2))
    found = []
    for day in range(1, 8):
        sim.days(day, day, lag=HOUR, **(outage if day in (1, 6) else {}))
        found.append(sim.check(at(day + 1, 2)))
    assert found == [[finding], [], [], [], [], [finding], []]


def test_an_empty_bucket_counts_as_zero_and_no_range_is_negative():
    sim = Sim(timestamp="sold_at").days(-40, -1, lambda day: (0, 2, 1, 0, 3)[day % 5])
    assert sim.check(at(0, 2)) == []
    points = chart(sim.subject()).points
    assert sum(point.value == 0 for point in points) == 15
    assert min(point.low for point in points if point.low is not None) >= 0


def test_a_young_table_is_learning_and_has_no_past_of_zeros():
    sim = Sim().days(-2, -1)
    assert sim.check(at(0, 2)) == []
    assert {"volume", "nulls", "values"} <= set(sim.state.health.learning)
    assert sim.state.health.rows_low is None
    assert [point.start for point in chart(sim.subject()).points] == [at(-2), at(-1)]


@pytest.mark.parametrize(("later_rows", "finding"), [(0, "freshness stale"), (80, "volume low")])
def test_one_missing_bucket_is_one_finding(later_rows, finding):
    sim = Sim().days(-30, -2)
    sim.add(at(0), later_rows, HOUR)
    assert sim.check(at(-1, 2)) == []
    assert sim.check(at(0, 2)) == [finding]


def test_a_date_column_serves_for_freshness():
    sim = Sim(columns=(*COLUMNS[:3], Column("day", "DATE", Family.DATE)))
    for day in range(-30, 3):
        sim.add(at(day), 12, 0 * HOUR, lands=at(day + 1, 1, 10), price=5)
    assert sim.watch_over(at(0, 12), at(4, 1)) == {}
    assert sim.check(at(4, 4)) == ["freshness stale"]
    assert sim.anomaly.summary.startswith("no rows dated after 5 Jun")


def test_the_hosts_time_zone_changes_nothing(monkeypatch):
    states = []
    for zone in ("Pacific/Kiritimati", "America/Los_Angeles"):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            sim = Sim(zone="Europe/Berlin").days(-30, -5)
            assert sim.check(at(0, 2).astimezone()) == ["freshness stale"]
            states.append(sim.state)
    time.tzset()
    assert states[0] == states[1]


def test_a_month_that_ends_on_a_day_off_does_not_erase_the_month_end_peak():
    def rows(day):
        return 0 if day % 7 >= 5 else 900 if at(day + 1).day == 1 else 300

    sim = Sim(timestamp="sold_at").days(-32, 58, rows, lag=HOUR)  # 30 June is a Sunday
    assert sim.check(at(59, 2)) == []
    assert sim.state.health.rows > 800
