"""Nulls, values and duplicates."""

import numpy as np
import pytest

from observer.model.errors import InputError
from observer.model.scans import Stat
from observer.model.tables import Column, Family
from tests.checks.simulation import COLUMNS, DAY, EMPTY, GARBLED, HOUR, NULL, TEXT, Sim, at

NULLS = "nulls high note"


def watched(**settings):
    sim = Sim(**settings).days(-40, -1, lag=HOUR)
    assert sim.check(at(0, 2)) == []
    return sim


@pytest.mark.parametrize(
    ("fault", "finding", "summary"),
    [
        ({"note": [NULL] * 3 + [TEXT] * 17}, NULLS, "15% null, usually 1%"),
        ({"note": [EMPTY] + [TEXT] * 4}, "values empties note", "20% empty strings, usually none"),
        ({"note": [GARBLED] + [TEXT] * 49}, "values corrupted note", "2% corrupted text, usually"),
        ({"price": [-22, 22, 22, 22]}, "values negatives price", "25% negative, usually none"),
        ({"price": [0, 22]}, "values zeros price", "50% zero, usually none"),
        ({"price": 2270}, "values high price", "values are 100 times their usual size"),
        ({"price": 0.227}, "values low price", "values are 100 times smaller than usual"),
    ],
)
def test_a_fault_stays_open_until_it_ends(fault, finding, summary):
    sim = watched()
    for day in range(9):
        sim.add(at(day), 1000, lands=at(day + 1, 1), **fault)
        assert sim.check(at(day + 1, 2)) == [finding]
    assert sim.anomaly.summary.startswith(summary)
    assert (sim.anomaly.since, sim.anomaly.bad_at) == (at(0), at(1, 2))
    sim.days(9, 9, lag=HOUR)
    assert sim.check(at(10, 2)) == []


def test_a_first_run_finds_where_a_present_fault_began():
    sim = Sim().days(-40, -5).days(-4, -1, nulls=0.3)
    assert sim.check(at(0, 2)) == [NULLS]
    assert sim.anomaly.since == at(-4)


def test_a_column_that_swings_with_the_weather_is_quiet():
    sim = Sim()
    for day in range(-60, 40):
        rainy = sim.random.random() < 0.3
        sim.days(day, day, 300, lag=HOUR, nulls=sim.random.uniform(0.05, 1) if rainy else 0.05)
    assert sim.watch_over(at(0, 2), at(40, 2), DAY) == {}


def test_a_column_with_more_nulls_at_weekends_is_judged_by_the_weekday():
    sim = Sim()
    for day in range(-56, 9):
        sim.days(day, day, lag=HOUR, nulls=0.3 if day % 7 >= 5 else 0.15 if day == 8 else 0.01)
    assert sim.watch_over(at(0, 2), at(9, 2), DAY) == {NULLS: at(9, 2)}


def test_a_few_nulls_in_a_few_rows_are_chance():
    sim = Sim().days(-40, 60, 12, lag=HOUR, nulls=0.08)
    assert sim.watch_over(at(0, 2), at(61, 2), DAY) == {}


def test_a_fall_in_nulls_and_a_small_rise_are_only_suspects():
    sim = Sim().days(-40, -1, 5000, nulls=0.3).days(0, 0, 5000, nulls=0)
    assert (sim.check(at(1)), sim.found(suspect=True)) == ([], ["nulls low note"])
    sim.days(1, 1, 5000, nulls=0.37)
    assert (sim.check(at(2)), sim.found(suspect=True)) == ([], [NULLS])


def test_an_open_bucket_is_judged_once_it_has_rows_enough():
    sim = Sim().days(-40, -1).days(0, 0, nulls=0.4)
    assert sim.watch_over(at(0, 1), at(0, 9)) == {NULLS: at(0, 5)}


def test_a_fault_in_a_column_outlasts_days_without_rows():
    sim = watched().days(0, 0, lag=HOUR, nulls=0.5)
    sim.check(at(1, 2))
    assert sim.check(at(2, 2)) == ["freshness stale", NULLS]


@pytest.mark.parametrize("fault", [{"nulls": 0.3}, {"price": 2000}])
@pytest.mark.parametrize("lasts", [True, False])
def test_an_accepted_level_is_quiet_whether_it_lasts_or_not(fault, lasts):
    sim = watched().days(0, 0, lag=HOUR, **fault).days(1, 8, lag=HOUR, **(fault if lasts else {}))
    assert sim.check(at(1, 2))
    sim.accept(at(1, 3))
    assert sim.watch_over(at(1, 4), at(9, 4), DAY) == {}


def test_a_rise_beyond_an_accepted_level_fires_at_once():
    sim = watched().days(0, 0, lag=HOUR, nulls=0.3).days(1, 1, lag=HOUR, nulls=0.9)
    sim.check(at(1, 2))
    sim.accept(at(1, 3))
    assert sim.check(at(2, 2)) == [NULLS]


def test_a_stated_rate_needs_no_history():
    sim = Sim(monitors={"nulls": {"columns": ["NOTE"], "max_rate": "5%"}})
    sim.add(at(-1), 100, note=[NULL] + [TEXT] * 9)
    assert sim.check(at(0, 2)) == [NULLS]
    assert sim.anomaly.summary == "10% null, over the limit of 5%"
    assert [m.columns for m in sim.scan.metrics if m.stat is Stat.NULLS] == [("note",)]


@pytest.mark.parametrize(("wait", "wrong_days"), [(1, 1), (4, 0)])
def test_a_column_that_is_filled_in_later_is_compared_with_equally_young_rows(wait, wrong_days):
    sim = Sim().days(-40, 24, 400, lag=HOUR)
    filled_at = sim.rows["time"] + sim.random.uniform(0, wait, len(sim.rows["time"])) * 86_400
    found = []
    for day in range(26):
        sim.rows["note"] = np.where(filled_at < at(min(day, 24), 2).timestamp(), TEXT, NULL)
        found.append(sim.check(at(day, 2)))
    assert found == [[NULLS]] * wrong_days + [[]] * (25 - wrong_days) + [[NULLS]]


def test_a_fault_that_is_repaired_behind_itself_is_still_a_fault():
    sim = watched().days(0, 3, lag=HOUR, nulls=0.4)
    for day in range(1, 5):
        sim.rows["note"][sim.during(at(-9), at(day - 1))] = TEXT
        assert sim.check(at(day, 2)) == [NULLS]


def test_creeping_nulls_are_a_notice():
    sim = Sim()
    for day in range(-70, 0):
        sim.days(day, day, 3000, nulls=0.1 + 0.003 * max(day + 30, 0))
    assert sim.check(at(0, 2)) == []
    assert [each.summary[:20] for each in sim.state.notices] == ["note has crept up to"]


def test_a_total_is_judged_by_its_weekly_rhythm():
    sim = Sim()
    for day in range(-56, 10):
        weekend = day % 7 >= 5 or day == 9
        sim.add(at(day), 4, price=(450 if weekend else 1000) * sim.random.uniform(0.96, 1.04))
    assert sim.watch_over(at(0, 2), at(10, 2), DAY) == {"values low price": at(10, 2)}


@pytest.mark.parametrize(
    "value",
    [lambda day: 1000 * (day + 61) ** 2 + 1e7 * (day > 20), lambda day: at(day).day],
    ids=["a counter", "the day of the month"],
)
def test_numbers_that_count_have_no_scale(value):
    sim = Sim()
    for day in range(-60, 35):
        sim.add(at(day), 20, price=value(day))
    assert sim.watch_over(at(0, 2), at(35, 2), DAY) == {}


def test_each_column_gets_the_measures_that_fit_it():
    more = (Column("doc", "JSON", Family.OTHER), Column("hourOfDay", "INT", Family.INTEGER))
    sim = Sim(columns=(*COLUMNS, *more))
    sim.check(at(0))
    stats = {
        c.name: [m.stat for m in sim.scan.metrics if c.name in m.columns] for c in sim.table.columns
    }
    assert stats["doc"] == stats["sold_at"] == [Stat.NULLS]
    assert stats["hourOfDay"] == [Stat.NULLS, Stat.NEGATIVES]
    assert Stat.MAGNITUDE in stats["price"]
    assert Stat.MAGNITUDE not in stats["id"]


def test_a_repeated_key_fires_without_history():
    sim = Sim(monitors={"duplicates": {"key": ["id"]}})
    sim.add(at(0), 10, HOUR, id=[1, 2, 3, 4, 5, 6, 7, 8])
    assert sim.check(at(0, 2)) == ["duplicates high"]
    assert sim.anomaly.summary == "2 rows (20%) repeat the key id"
    sim.keep(np.arange(10) < 8)
    assert sim.check(at(0, 3)) == []


@pytest.mark.parametrize(
    ("monitors", "message"),
    [
        ({"nulls": {"columns": ["nite"]}}, "'nite' is not a column.*did you mean note"),
        ({"duplicates": {"key": ["nope"]}}, "key 'nope' is not a column"),
    ],
)
def test_wrong_settings_are_named(monitors, message):
    with pytest.raises(InputError, match=message):
        Sim(monitors=monitors).check(at(0))


class TestASummaryOfOneRowADay:
    def watched(self, figure):
        sim = Sim()
        for day in range(-40, 0):
            sim.add(at(day), 1, price=figure(day), note=TEXT)
        assert sim.check(at(0, 2)) == []
        return sim

    @pytest.mark.parametrize(
        ("price", "finding", "summary"),
        [(0, "values low price", "has fallen to zero"), (NULL, "nulls high price", "100% null")],
    )
    def test_fires_when_a_steady_figure_is_gone(self, price, finding, summary):
        sim = self.watched(lambda day: 100 + day % 5)
        for day in range(3):
            sim.add(at(day), 1, price=price, note=TEXT)
            assert sim.check(at(day + 1, 2)) == [finding]
            assert sim.anomaly.summary.startswith(summary)
        sim.add(at(3), 1, price=101, note=TEXT)
        assert sim.check(at(4, 2)) == []

    @pytest.mark.parametrize(
        ("figure", "price"),
        [
            (lambda day: 1 + day * day % 11, 0),
            (lambda day: 100 + day % 5 if day % 7 else 0, 0),
            (lambda day: NULL if day == -20 else 100, NULL),
        ],
    )
    def test_is_quiet_if_the_figure_is_erratic_or_has_been_gone_before(self, figure, price):
        sim = self.watched(figure)
        sim.add(at(0), 1, price=price, note=TEXT)
        assert sim.check(at(1, 2)) == []


@pytest.mark.parametrize(
    "begins", [lambda day: day.weekday() == 0, lambda day: day.day == 1], ids=["week", "month"]
)
def test_a_summary_by_week_or_month_is_not_judged_until_its_period_is_over(begins):
    sim, start = Sim(timestamp="sold_at"), -94

    def rebuild(days, worth=1000):
        sim.keep(~sim.during(at(start), at(start + 1)))
        sim.add(at(start), min(100 + 60 * days, 500), 0 * DAY, nulls=0, price=worth * days)

    for day in range(start, 70):
        start = day if begins(at(day)) else start
        rebuild(day - start + 1)
        assert day < 0 or sim.check(at(day + 1, 2)) == [], day
    assert sim.state.health.newest_at == at(start)


def test_a_new_limit_applies_at_once_to_a_bucket_that_had_passed():
    sim = Sim().days(-30, -1, nulls=0.05)
    assert sim.watch_over(at(0, 2), at(0, 4)) == {}
    sim.configure(monitors={"nulls": {"max_rate": 0.02}})
    assert sim.check(at(0, 5)) == ["nulls high note"]
