from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import permutations

import numpy as np

from observer.model.jobs import Run, RunState
from observer.model.scans import Metric, Stat
from observer.model.states import History, TableState
from observer.store import jobs, leases
from observer.store import tables as stored_tables
from observer.store.retention import prune_daily

NOW = datetime(2025, 6, 2, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def history(starts, *rows):
    values = np.array(rows, float)
    series = ("rows", *(Metric(Stat.NULLS, (name,)) for name in "bcdefghij"))[: len(rows)]
    return History(series, np.array(starts), values, values < 0, values - 1, values + 2)


def save(store, saved, record=None):
    with store.write() as db:
        record = record or stored_tables.load_record(db, "t")
        return stored_tables.save(
            db, [stored_tables.Revision(record, TableState(checked_at=NOW), saved)], NOW
        )


def load(store):
    with store.read() as db:
        return stored_tables.load_record(db, "t")


def test_history_comes_back_as_saved_while_buckets_and_series_come_and_go(any_store):
    for saved in (
        history([1, 2, 3], [5, -6, 7], [np.nan, 1, np.nan]),
        history([2, 3, 4], [-6, 8, 9], [1, np.nan, 2], *[[np.nan, np.nan, -3]] * 8),
        only_marks_differ := history([2, 3, 4], [-6, 8, 9], [1, 0, 2], *[[np.nan, 4, -3]] * 8),
        replace(only_marks_differ, faulty=~only_marks_differ.faulty),
        replace(only_marks_differ, low=only_marks_differ.low - 1),
        replace(only_marks_differ, series=only_marks_differ.series[::-1]),
        history([0, 2, 5], [-6, -6, 9]),
        replace(history([0, 2, 5], [-6, -6, 9], [np.nan] * 3), low=np.array([[-7.0, -7, 8]] * 2)),
        History(),
    ):
        save(any_store, saved)
        found = load(any_store).history
        assert found.series == saved.series
        for part in ("starts", "values", "faulty", "low", "high"):
            np.testing.assert_array_equal(getattr(found, part), getattr(saved, part))


def test_a_slow_writer_cannot_overwrite_a_newer_state(any_store):
    stale = load(any_store)
    assert save(any_store, history([1], [1])) == {"t"}
    assert save(any_store, history([1], [2]), stale) == set()
    assert load(any_store).history.values.tolist() == [[1]]


def test_reports_of_a_run_add_up_in_any_order(any_store):
    start = Run("", "r", RunState.RUNNING, NOW, parent="dag")
    end = Run("", "r", RunState.FAILED, None, NOW + HOUR, "boom")
    for n, order in enumerate(
        permutations([start, replace(start, started_at=NOW + HOUR / 2), end, end])
    ):
        with any_store.write() as db:
            for report in order:
                jobs.record_runs(db, [replace(report, job=f"j{n}")])
            assert jobs.runs_of(db, f"j{n}", NOW + HOUR) == [
                replace(end, job=f"j{n}", started_at=NOW, parent="dag")
            ]


def test_what_happened_later_is_hidden_and_keeps_the_job_due(any_store):
    with any_store.write() as db:
        jobs.record_runs(db, [Run("j", "r", RunState.FAILED, NOW, NOW + 2 * HOUR, "boom")])
        assert jobs.runs_of(db, "j", NOW - HOUR) == []
        assert jobs.runs_of(db, "j", NOW + HOUR) == [Run("j", "r", RunState.RUNNING, NOW)]
        jobs.save_jobs(db, jobs.load_jobs(db), NOW + HOUR)
        assert jobs.review_due(db, NOW + 3 * HOUR)
        jobs.save_jobs(db, jobs.load_jobs(db), NOW + 3 * HOUR)
        assert not jobs.review_due(db, NOW + 4 * HOUR)


def test_a_run_reported_during_a_review_is_not_overlooked(any_store):
    with any_store.write() as db:
        jobs.record_runs(db, [Run("j", "1", RunState.RUNNING, NOW)])
        under_review = jobs.load_jobs(db)
        jobs.record_runs(db, [Run("j", "2", RunState.RUNNING, NOW)])
        jobs.save_jobs(db, under_review, NOW)
        assert jobs.review_due(db, NOW)


def test_a_table_is_leased_to_one_holder_until_it_is_done_or_the_lease_runs_out(any_store):
    with any_store.write() as db:
        assert leases.claim(db, {"a": None, "b": None}, "one") == ["a", "b"]
        assert leases.claim(db, {"b": None, "c": None}, "two") == ["c"]
        leases.finish(db, ["a"], NOW)
        db.execute(leases.leases.update().values(expires=leases.leases.c.expires - 60))
        assert leases.claim(db, {"a": None, "b": None}, "two") == ["b"]


def test_old_runs_are_pruned_but_not_by_a_leap_of_the_clock(any_store):
    with any_store.write() as db:
        ages = {"old": 200, "new": 5}
        jobs.record_runs(
            db, [Run(k, "r", RunState.RUNNING, NOW - timedelta(v)) for k, v in ages.items()]
        )
        for moment in (NOW, NOW + timedelta(days=999), NOW):
            prune_daily(db, moment)
        assert set(jobs.all_job_states(db)) == {"old", "new"}
        prune_daily(db, NOW + timedelta(days=1))
        assert set(jobs.all_job_states(db)) == {"new"}
