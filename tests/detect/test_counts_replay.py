"""A verdict is the same however the history is cut up or batched."""

from dataclasses import fields
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from observer.detect.calendar import DAY, HOUR, WEEK, Calendar
from observer.detect.counts import CountVerdicts, judge_counts
from tests.detect.volume_series import (
    UTC,
    daily,
    hourly,
    judge,
    marks,
    scaled,
    starts_of,
)


def failing(rows, per_day):
    for start, days, factor in [(16, 1, 0), (18, 10, 0.4), (31, 2, 3)]:
        rows = scaled(rows, np.s_[start * per_day : (start + days) * per_day], factor)
    return rows


@pytest.mark.parametrize(("step", "last"), [(DAY, 1), (DAY, 3), (HOUR, 3)])
def test_the_daemon_and_the_backtest_agree(step, last):
    rows = failing(daily(70), 1) if step == DAY else failing(hourly(), 24)
    calendar = Calendar(ZoneInfo("America/Chicago"), "US")
    whole = judge(rows, step=step, calendar=calendar)
    assert whole.anomalous.sum() > 8
    skip = np.zeros(len(rows), dtype=bool)
    for end in range(last, len(rows) + 1, last):
        newest = judge(rows[:end], step=step, calendar=calendar, skip=skip[:end], last=last)
        skip[end - last : end] = newest.anomalous
        for field in fields(CountVerdicts):
            expected = getattr(whole, field.name)[end - last : end]
            assert getattr(newest, field.name) == pytest.approx(expected), (field.name, end)


@pytest.mark.parametrize("later", [1000, 0])
def test_an_erratic_young_series_is_expected_within_its_band(later):
    rows = np.array([3] * 120 + [10**6] * 30 + [later] * 30, dtype=float)
    for accepted in (marks(180, []), marks(180, 155)):
        bands = judge(rows, step=HOUR, accepted=accepted, last=30)
        assert ((bands.low <= bands.expected) & (bands.expected <= bands.high)).all()
        assert bands.expected.min() >= 0


def test_series_judged_together_do_not_affect_each_other():
    rows = np.array([daily(), failing(daily(), 1), np.full(120, np.nan)] * 60)
    skip = np.random.default_rng(0).random(rows.shape) < 0.05
    together = judge_counts(starts_of(120), rows, UTC, step_seconds=DAY, skip=skip)
    for series in (0, 1, 2, 178):
        assert np.array_equal(together.low[series], judge(rows[series], skip=skip[series]).low)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    runs=st.lists(
        st.tuples(st.sampled_from([0, 1, 7, 900, 1000, 1e12, np.nan, np.inf]), st.integers(1, 20)),
        max_size=12,
    ),
    step=st.sampled_from([1, HOUR, 6 * HOUR, DAY, WEEK]),
    accept=st.integers(2, 90),
)
def test_any_series_gets_finite_ordered_bands_from_its_past_alone(runs, step, accept):
    rows = np.array([value for value, length in runs for _ in range(length)], dtype=float)
    options = {"step": step, "calendar": Calendar(ZoneInfo("Europe/Berlin"), "DE")}
    accepted = np.arange(1, len(rows) + 1) % accept == 0
    bands = judge(rows, accepted=accepted, **options)
    assert all(np.isfinite(getattr(bands, field.name)).all() for field in fields(CountVerdicts))
    assert ((bands.low >= 0) & (bands.low <= bands.expected) & (bands.expected <= bands.high)).all()
    assert not (bands.anomalous & bands.learning).any()
    half = len(rows) // 2
    assert judge(rows[:half], accepted=accepted[:half], **options).high == pytest.approx(
        bands.high[:half]
    )


@pytest.mark.parametrize(("factor", "days"), [(0, 120), (0.4, 8), (3, 8)])
def test_a_step_is_judged_alike_as_it_slides_out_of_a_short_history(factor, days):
    rows, starts = scaled(daily(190), np.s_[70:], factor), starts_of(190)
    skip = np.zeros(190, dtype=bool)
    for day in range(60, 190):
        kept = np.s_[day - 59 : day + 1]
        [skip[day]] = judge(rows[kept], starts=starts[kept], skip=skip[kept], last=1).anomalous
    assert np.flatnonzero(skip).tolist() == list(range(70, 70 + days))
