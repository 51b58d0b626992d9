"""A daemon's cache of histories changes how much it reads from the store, and nothing else."""

from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from observer.model.states import History
from observer.store.history_cache import HistoryCache
from observer.store.tables import load_record
from tests.faults.plant import NOON, Plant, cycle, in_process
from tests.store.test_records import history

DAY = timedelta(days=1)


def test_a_history_is_given_only_for_the_version_that_it_was_saved_as():
    cache = HistoryCache()
    for asked, is_given in (((3, NOON), True), ((4, NOON), False), ((3, NOON + DAY), False)):
        cache.put("t", (3, NOON), history([1], [5]))
        assert (cache.take("t", asked) is not None) == is_given


def test_one_that_was_never_loaded_is_not_taken_for_an_empty_one():
    cache = HistoryCache()
    cache.put("t", (1, NOON), History())
    assert cache.take("t", (1, NOON)) is None


def test_a_full_cache_keeps_what_it_has_until_that_is_taken():
    cache, large = HistoryCache(most_bytes=30_000), history(range(1_000), np.ones(1_000))
    for asset in "ab":
        cache.put(asset, (1, NOON), large)
    assert cache.take("b", (1, NOON)) is None
    assert cache.take("a", (1, NOON))
    cache.put("b", (1, NOON), large)
    assert cache.take("b", (1, NOON))


@contextmanager
def reads_of_buckets():
    reads = []

    def note(connection, cursor, statement, *rest):
        if statement.startswith("SELECT") and "observer_buckets" in statement:
            reads.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield reads
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


@pytest.fixture
def rides(tmp_path):
    """Loads a day's rows, and gives the settings to check them with."""
    plant = Plant(tmp_path / "plant.db", "idle")
    plant.execute("CREATE TABLE rides (at timestamp, dock text, fare real)")

    def load(day):
        start = (NOON + (day - 1) * DAY).timestamp()
        dock = "CASE WHEN i % 2 THEN 'north' END" if day == 3 else "'dock ' || (i % 3)"
        plant.execute(
            f"""WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
            INSERT INTO rides SELECT datetime({start} + i * 432, 'unixepoch'), {dock}, i / 7.0
            FROM n"""
        )

    for day in range(-30, 0):
        load(day)
    return load, plant.settings() | {"tables": [{"name": "rides", "timestamp": "at"}]}


def test_a_daemon_judges_as_one_that_is_restarted_before_every_check(tmp_path, rides):
    load, settings = rides
    (kept := tmp_path / "kept").mkdir()
    (restarted := tmp_path / "restarted").mkdir()
    with in_process(kept, settings) as daemon, in_process(kept, settings) as replica:
        for day, runtime in enumerate([daemon] * 5 + [replica, daemon, daemon]):
            load(day)
            with reads_of_buckets() as reads:
                incidents = cycle(runtime, NOON + day * DAY)
            if day in (1, 2):
                assert reads == []
            with in_process(restarted, settings) as fresh:
                assert incidents == cycle(fresh, NOON + day * DAY)
                ours, theirs = record_of(runtime), record_of(fresh)
            assert (ours.state, ours.history.series) == (theirs.state, theirs.history.series)
            for part in ("starts", "values", "faulty", "low", "high"):
                np.testing.assert_array_equal(*(getattr(r.history, part) for r in (ours, theirs)))
    assert incidents


def record_of(runtime):
    (asset,) = runtime.metadata().watched
    with runtime.store.read() as db:
        return load_record(db, asset)
