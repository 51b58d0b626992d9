"""Keys that come to be written in a new way."""

import pytest

from observer.lineage.usage import join_and_filter_columns
from observer.model.scans import Stat
from tests.checks.simulation import HOUR, TEXT, UPPER, Sim, at
from tests.diagnose.world import World, short

REFORMATTED = ["values reformatted note"]


def watched(**settings):
    sim = Sim(**settings).days(-40, -1, lag=HOUR)
    sim.join_and_filter = {"note", "id"}
    assert sim.check(at(0, 2)) == sim.found(suspect=True) == []
    return sim


@pytest.mark.parametrize(
    ("fault", "summary"),
    [
        ({"note": [TEXT, 2 * TEXT]}, "values average 1.5 characters, usually 1.0"),
        ({"note": UPPER}, "100% have capital letters, usually 0%"),
        ({"id": range(9_000_000, 9_002_000)}, "values are far above their usual range"),
    ],
)
def test_it_is_a_suspect_and_never_an_alert(fault, summary):
    sim = watched().days(0, 0, lag=HOUR, **fault)
    assert sim.check(at(1, 2)) == []
    assert [(a.column, a.summary) for a in sim.state.anomalies] == [(*fault, summary)]


def test_ids_that_grow_are_not_suspect():
    sim = watched().days(0, 30, lag=HOUR)
    for day in range(1, 31):
        assert sim.check(at(day, 2)) == sim.found(suspect=True) == []


def test_it_stays_a_suspect_for_weeks_and_is_then_the_usual_spelling():
    sim, days = watched().days(0, 40, lag=HOUR, note=UPPER), []
    for day in range(1, 40):
        sim.check(at(day, 2))
        days += [day] * (sim.found(suspect=True) == REFORMATTED)
    assert days == list(range(1, len(days) + 1))
    assert 14 <= len(days) <= 22


def test_a_table_without_a_timestamp_is_compared_with_its_last_sound_snapshot():
    sim = Sim(timestamp=False).days(-2, -1)
    sim.join_and_filter = {"note"}
    sim.watch_over(at(0), at(3))
    sim.rows["note"][:] = UPPER
    sim.watch_over(at(3, 1), at(6))
    assert sim.found(suspect=True) == REFORMATTED
    sim.accept(at(6))
    assert sim.check(at(6, 1)) == sim.found(suspect=True) == []


def test_only_columns_that_steer_are_measured():
    sim = Sim().days(-9, -1)
    sim.check(at(0, 2))
    assert not {Stat.LENGTH, Stat.CAPITALS, Stat.LEVEL} & {m.stat for m in sim.scan.metrics}


def test_a_column_steers_if_it_or_what_is_made_from_it_selects_rows_or_becomes_a_number():
    metadata = World(
        a="SELECT rider_id AS who_id, upper(app) AS app, note, fare FROM trips",
        b="SELECT email, CASE WHEN app = 'X' THEN fare END AS fare, note"
        " FROM a JOIN riders ON rider_id = who_id WHERE plan <> 'trial'",
        boards={"board": "b.note"},
    ).metadata
    found = join_and_filter_columns(metadata.graph, metadata.catalog.tables)
    assert {short(asset): columns for asset, columns in found.items()} == {
        "trips": {"rider_id", "app"},
        "a": {"who_id", "app"},
        "riders": {"rider_id", "plan"},
    }


def test_signs_that_are_lost_are_a_suspect():
    sim = Sim().days(-40, -1, lag=HOUR, price=[-20, -20, 20])
    sim.check(at(0, 2))
    assert sim.days(0, 0, lag=HOUR, price=20).check(at(1, 2)) == []
    assert [each.summary for each in sim.state.anomalies] == ["0% negative, usually 67%"]
