"""Tables without a timestamp."""

import pytest

from tests.checks.simulation import DAY, GARBLED, HOUR, MINUTE, NULL, TEXT, Sim, at


def static(rows, **settings):
    sim = Sim(timestamp=False, **settings)
    sim.add(at(-9), rows, nulls=0)
    return sim


def growing(last, per_day=lambda day: 500):
    sim = static(50_000, monitors=["freshness", "volume"])
    return sim.days(0, last, per_day, lag=HOUR)


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize("every", [MINUTE, DAY])
def test_a_static_table_that_doubles_fires_from_the_fourth_check(rows, every):
    sim = static(rows)
    assert sim.watch_over(at(0), at(0) + 2 * every, every) == {}
    whole = sim.rows
    sim.add(at(-9), rows, nulls=0, price=whole["price"])
    for check in range(3, 12):
        assert sim.check(at(0) + check * every) == ["volume high"]
    assert sim.anomaly.summary == f"{2 * rows:,} rows in all, usually {rows:,}"
    sim.rows = whole
    assert sim.check(at(0) + 12 * every) == []


def test_before_that_it_is_a_suspect():
    sim = static(3)
    sim.check(at(0))
    sim.add(at(-9), 3, nulls=0)
    for hour in (1, 2):
        assert sim.check(at(0, hour)) == []
        assert "volume high" in sim.found(suspect=True)


@pytest.mark.parametrize(
    ("column", "values", "finding"),
    [
        ("note", [GARBLED, TEXT, TEXT], "values corrupted note"),
        ("note", [NULL, TEXT, TEXT], "nulls high note"),
        ("price", [2000, 2000, 2000], "values high price"),
    ],
)
@pytest.mark.parametrize("every", [MINUTE, DAY])
def test_a_small_static_table_shows_faults_in_its_columns(column, values, finding, every):
    sim = static(3)
    sim.watch_over(at(0), at(0) + 2 * every, every)
    sim.rows[column][:] = values
    for check in range(3, 9):
        assert sim.check(at(0) + check * every) == [finding]
    sim.accept(at(0) + 8 * every)
    assert sim.watch_over(at(0) + 9 * every, at(0) + 14 * every, every) == {}


def test_one_more_row_in_a_tiny_table_is_no_fault_and_a_static_table_is_never_stale():
    sim = static(3)
    sim.add(at(-9), 1, lands=at(10), nulls=0)
    assert sim.watch_over(at(0), at(40), DAY) == {}


def test_truncation_fires_and_an_accepted_size_is_normal():
    sim = static(1000)
    sim.watch_over(at(0), at(9), DAY)
    sim.keep(sim.rows["id"] <= 700)
    assert sim.check(at(10)) == ["volume low"]
    sim.accept(at(10, 1))
    assert sim.watch_over(at(10, 2), at(20), DAY) == {}
    sim.keep(sim.rows["id"] < 0)
    assert sim.check(at(21)) == ["volume low"]
    assert sim.anomaly.summary == "no rows in all, usually 700"


def test_an_empty_table_may_be_filled():
    sim = static(0)
    sim.add(at(-9), 5000, lands=at(6))
    assert sim.watch_over(at(0), at(12), DAY) == {}


@pytest.mark.parametrize(("rows", "finding"), [(50, "volume low"), (1500, "volume high")])
def test_a_growing_table_is_judged_by_what_it_gains(rows, finding):
    sim = growing(20, lambda day: rows if day == 15 else 500)
    assert sim.watch_over(at(0, 2), at(16, 2), DAY) == {finding: at(16, 2)}
    assert sim.anomaly.summary.startswith("gained")
    assert sim.watch_over(at(17, 2), at(21, 2), DAY) == {}


def test_a_table_that_changed_every_night_is_stale_when_it_does_not():
    sim = growing(8)
    assert sim.watch_over(at(0, 2), at(11, 2), DAY) == {"freshness stale": at(10, 2)}
    sim.add(at(9), 1500, lands=at(12, 1))
    sim.days(12, 14, 500, lag=HOUR)
    assert sim.watch_over(at(12, 2), at(15, 2), DAY) == {}


def test_a_table_that_changes_on_weekdays_only_is_quiet_at_weekends():
    sim = growing(19, lambda day: 500 * ((day + 1) % 7 < 5))
    assert sim.watch_over(at(0, 2), at(21, 5), 3 * HOUR) == {"freshness stale": at(21, 2)}


def test_a_table_that_changes_now_and_then_is_never_stale():
    sim = growing(40, lambda day: 5 * (day % 5 in (0, 1, 3)))
    assert sim.watch_over(at(0, 2), at(50, 2), DAY) == {}


def test_a_stated_age_counts_from_the_last_change():
    sim = static(10, monitors={"freshness": {"max_age": "6h"}})
    sim.add(at(-9), 1, lands=at(0, 8), nulls=0)
    assert sim.watch_over(at(0), at(0, 7)) == {"freshness stale": at(0, 6)}
    assert sim.watch_over(at(0, 8), at(0, 20)) == {"freshness stale": at(0, 14)}


def test_a_table_rebuilt_from_one_day_learns_its_weekends():
    sim, found = Sim(timestamp=False), []
    for day in range(30):
        sim.keep(sim.rows["id"] < 0)
        sim.days(day, day, 0 if day == 29 else 450 if day % 7 >= 5 else 1000)
        found.append(sim.check(at(day + 1, 2)))
    assert found == [[]] * 29 + [["volume low"]]


@pytest.mark.parametrize("stated", [None, "sold_at"])
def test_a_table_whose_every_load_dates_all_rows_anew_is_still_watched(stated):
    sim = Sim(timestamp=stated)
    for day in range(12):
        sim.keep(sim.rows["id"] < 0)
        sim.add(at(day, 5), 1000 + day, MINUTE)
        assert sim.watch_over(at(day, 6), at(day + 1), 6 * HOUR) == {}
    assert sim.state.profile.timestamp == stated
    assert sim.check(at(12, 12)) == ["freshness stale"]


def test_a_count_that_wanders_by_a_few_rows_may_stand_still_for_a_day_but_not_for_weeks():
    sim = Sim(timestamp=False, monitors=["freshness"])
    for day in range(-1, 20):
        sim.add(at(day), 500 if day < 0 else 1 + day % 3, lands=at(day, 1))
    (first_seen,) = sim.watch_over(at(0, 2), at(40, 2), DAY).values()
    assert at(25) < first_seen < at(30)
