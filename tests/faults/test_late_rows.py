"""A table and its input are counted at different moments. That alone is never a fault."""

import random
from datetime import timedelta

import pytest

from observer.series import recounts
from observer.store.tables import all_states
from tests.faults.plant import NOON, after_scans, cycle, in_process, statuses

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MIDNIGHT = NOON - 12 * HOUR
LATE = 60  # rows: too few for the volume of a day to show, and plenty for a ratio


def load(plant, table, days_ago, rows):
    start = (MIDNIGHT - days_ago * DAY).timestamp()
    plant.execute(
        f"""WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {rows} - 1)
        INSERT INTO {table} SELECT datetime({start} + i * 86400 / {rows}, 'unixepoch'), i % 2
        FROM n"""
    )


@pytest.fixture
def settings(plant):
    plant.execute("DROP TABLE orders; DROP TABLE refunds; CREATE TABLE rides (at timestamp, paid)")
    chance = random.Random(1)
    for days_ago in range(1, 41):
        load(plant, "rides", days_ago, chance.randint(340, 460))
    entry = {"name": "*", "timestamp": "at", "monitors": ["volume", "ratio", "history"]}
    return plant.settings(concurrency=1) | {"tables": [entry]}


@pytest.fixture
def copied(tmp_path, plant, settings):
    plant.execute("CREATE TABLE trips (at timestamp, paid); INSERT INTO trips SELECT * FROM rides")
    (tmp_path / "trips.sql").write_text("INSERT INTO trips SELECT at, paid FROM rides")
    return settings | {"lineage": [{"type": "sql", "path": "trips.sql"}]}


@pytest.mark.parametrize("scans_before", range(1, 5))
def test_rows_that_land_between_two_scans_raise_no_alarm(
    tmp_path, plant, settings, monkeypatch, scans_before
):
    def load_late(scanned):
        if len(scanned) == scans_before:
            load(plant, "rides", 1, LATE)

    inputs = {"booked": "rides", "charged": "booked", "started": "rides", "taxed": "charged"}
    for view, source in inputs.items():
        plant.execute(f"CREATE VIEW {view} AS SELECT * FROM {source}")
    with in_process(tmp_path, settings) as runtime:
        cycle(runtime, NOON)
        load(plant, "rides", 1, 5)
        scanned = after_scans(monkeypatch, load_late)
        assert cycle(runtime, NOON + HOUR)["incidents"] == []
    assert scanned[:5] == ["booked", "charged", "rides", "started", "taxed"]


def test_a_backfill_that_only_the_smaller_table_has_been_counted_for_raises_no_alarm(
    tmp_path, plant, settings, monkeypatch
):
    monkeypatch.setattr(recounts, "_FEW_ROWS", 12_000)  # so the past of rides is read in slices
    plant.execute("CREATE VIEW paid AS SELECT * FROM rides WHERE paid")
    with in_process(tmp_path, settings) as runtime:
        for day in range(10):
            assert cycle(runtime, NOON + day * DAY)["incidents"] == []
            load(plant, "rides", -day, 400)
        load(plant, "rides", -2, LATE)
        assert cycle(runtime, NOON + 10 * DAY)["incidents"] == []


def test_rows_that_are_really_lost_are_counted_again_only_once(
    tmp_path, plant, copied, monkeypatch
):
    with in_process(tmp_path, copied) as runtime:
        cycle(runtime, NOON)
        plant.execute(f"DELETE FROM trips WHERE at >= '{MIDNIGHT - DAY:%F}' AND rowid % 10 = 0")
        scanned = after_scans(monkeypatch, lambda scanned: None)
        assert statuses(cycle(runtime, NOON + HOUR)["incidents"]) == [("trips", "open")]
        assert sorted(scanned) == ["rides", "rides", "trips", "trips"]
        with runtime.store.read() as db:
            (anomaly,) = (each for state in all_states(db).values() for each in state.anomalies)
        assert (anomaly.check, anomaly.healthy_at) == ("ratio", NOON)
        scanned.clear()
        assert statuses(cycle(runtime, NOON + 2 * HOUR)["incidents"]) == [("trips", "open")]
        assert scanned.count("trips") <= 1


def test_an_alarm_ends_once_the_input_has_caught_up(tmp_path, plant, copied):
    with in_process(tmp_path, copied) as runtime:
        cycle(runtime, NOON)
        load(plant, "trips", 1, LATE)
        assert statuses(cycle(runtime, NOON + HOUR)["incidents"]) == [("trips", "open")]
        load(plant, "rides", 1, LATE)
        assert statuses(cycle(runtime, NOON + 2 * HOUR)["incidents"]) == [("trips", "resolved")]
