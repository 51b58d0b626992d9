"""One pass over a history: the band of each cell, given which earlier cells may train."""

from dataclasses import dataclass

import numpy as np

from observer.detect import allowances
from observer.detect.forecast import RHYTHM_WEEKS, Forecast, forecast
from observer.detect.grid import Grid
from observer.detect.levels import SETTLING_DAYS, Levels
from observer.detect.robust import Flags, Floats
from observer.detect.spread import LOOSE, STRICT, spread
from observer.detect.trailing import Trailing, delayed, known_or, recent_sum

_USUAL_WEEKS = 3
_RECURRING_WEEKS = 3
_STAY_OPEN = 0.75  # of the width, so that a fault near the edge does not flap
_NEVER_EMPTY = np.log1p(4)
_PLENTY = np.log1p(35)
_TELLING_ROWS = np.log1p(20)
_HALF_A_ROW = np.log1p(0.5)


@dataclass(frozen=True)
class Band:
    """Values are log(1 + rows), as [series, cell]. Edges are NaN where nothing can be said."""

    # From the first judged cell on:
    expected: Floats
    low: Floats
    high: Floats
    young: Flags
    # For all cells:
    gaps: Floats  # from the forecast at the original level; NaN where they say little of the level
    held: Flags  # kept from training as part of a fault


def draw_band(
    logs: Floats, skip: Flags, levels: Levels, grid: Grid, first: int, tolerance: float
) -> Band:
    """Draw the band from cell `first` on. `tolerance` scales the learned widths."""
    held = _held(logs, skip, grid)
    plain = np.where(logs > 0, logs - levels.after, logs)
    healthy = np.where(held, np.nan, plain)
    ordinary = np.where(grid.holiday, np.nan, healthy)
    usual = Trailing(np.isfinite(ordinary), grid.week).mean(ordinary, _USUAL_WEEKS)
    peaks = allowances.monthly_peak(plain, usual, grid)
    ordinary[np.isfinite(peaks)] = np.nan
    ahead = forecast(ordinary, usual, grid)

    offset = delayed(levels.after, 1, 0) * (ahead.busy | (ahead.expected > 0))
    expected, low, high = _learned(ordinary, ahead, offset, grid, first, tolerance)
    young = np.isnan(low)
    centre = ahead.expected
    if young.any() or skip.any():
        early = allowances.young(healthy, grid)
        centre = known_or(centre, early[0])
        expected, low, high = (
            np.where(young, (theirs + offset)[:, first:], ours)
            for theirs, ours in zip(early, (expected, low, high), strict=True)
        )
        # The mean of an erratic young series, or a large offset, can leave the band behind.
        expected = np.fmax(np.maximum(expected, 0), low)
        high = np.maximum(high, expected + STRICT * young)
        low = np.minimum(low, expected - STRICT * young)
    judged = np.s_[:, first:]
    if skip.any():
        same_level = (levels.after == delayed(levels.after, 1, 0))[judged]
        low, high = _stay_open(logs[judged], skip[judged] & same_level, expected, low, high)
        low, high = _allow_recurring(plain, skip, offset, grid, low, high)
    low, high = _allow_calendar(usual, (peaks + offset)[judged], grid, expected, low, high)
    dips = allowances.monthly_dip(plain, usual, grid) + offset
    low = np.minimum(low, known_or(dips[judged] - STRICT, low))
    way_back = levels.way_back[judged] + grid.stretch[first:]
    low, high = low + np.minimum(way_back, 0), high + np.maximum(way_back, 0)

    # However short the history has become, a table that went empty has not recovered.
    dead = young & (delayed(np.where(skip, logs, np.nan), grid.week)[judged] == 0)
    if dead.any():
        dead &= recent_sum(healthy > 0, grid.week)[judged] == 0
        expected = np.where(dead, np.fmax(expected, 2 * _HALF_A_ROW), expected)
        low = np.where(dead, np.fmax(low, _HALF_A_ROW), low)
    gaps = np.where(ahead.busy & ~grid.holiday, logs - centre, np.nan)
    return Band(expected, low, high, young, gaps, held)


def _held(logs: Floats, skip: Flags, grid: Grid) -> Flags:
    """Alarms, and the hours after them that may be part of the fault but too noisy to show it."""
    if grid.day <= 4:
        return skip
    long_fault = recent_sum(skip, grid.day) >= grid.day / 4
    too_few = (recent_sum(skip, grid.day // 2) > 0) & (logs < _TELLING_ROWS)
    return np.asarray(skip | long_fault | too_few)


def _learned(
    logs: Floats, ahead: Forecast, offset: Floats, grid: Grid, first: int, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    widths = spread(logs, ahead, grid, first)
    expected = np.maximum(ahead.expected + offset, 0)[:, first:]
    # Few weeks make a rough forecast, and many buckets a day are many chances to be wrong.
    doubt = np.sqrt(1 + 1 / ahead.weeks[:, first:]) * max(grid.per_day, 1) ** 0.03
    least, most = allowances.by_chance(expected, widths.dispersion, doubt)
    low = np.minimum(expected - tolerance * widths.below, least)
    high = np.maximum(expected + tolerance * widths.above, most)
    # However wild a series is, no rows is news where there were always some and should be plenty.
    never_empty = ((ahead.lowest + offset)[:, first:] >= _NEVER_EMPTY) & (expected >= _PLENTY)
    return expected, np.where(never_empty, np.maximum(low, _HALF_A_ROW), low), high


def _stay_open(
    logs: Floats, skip: Flags, expected: Floats, low: Floats, high: Floats
) -> allowances.Edges:
    """After an alarm, ask the next cell to come well inside the band on that side."""
    near_low, near_high = (expected + _STAY_OPEN * (edge - expected) for edge in (low, high))
    was_low = delayed(skip & (logs < near_low), 1, 0) > 0
    was_high = delayed(skip & (logs > near_high), 1, 0) > 0
    return np.where(was_low & (low > 0), near_low, low), np.where(was_high, near_high, high)


def _allow_recurring(
    plain: Floats, skip: Flags, offset: Floats, grid: Grid, low: Floats, high: Floats
) -> allowances.Edges:
    """Let through what kept recurring on schedule in a first history, for the rhythm to learn."""
    judged = np.s_[:, grid.size - low.shape[1] :]
    alarmed = recent_sum(skip, RHYTHM_WEEKS * grid.week)[judged] > 0
    if grid.watched_from is not None:
        watched = np.arange(grid.size) >= grid.watched_from
        plain = np.where(skip & watched, np.nan, plain)
    for period, repeats in ((grid.week, _RECURRING_WEEKS), (grid.day, SETTLING_DAYS)):
        if period > 1:
            seen = allowances.recurring(plain, skip, period, repeats)
            most, least = ((edge + offset)[judged] for edge in seen)
            low = np.where(alarmed & (most < low + STRICT / 2), most - LOOSE, low)
            high = np.where(alarmed & (least > high - STRICT / 2), least + LOOSE, high)
    return low, high


def _allow_calendar(
    usual: Floats, peaks: Floats, grid: Grid, expected: Floats, low: Floats, high: Floats
) -> allowances.Edges:
    first = grid.size - expected.shape[1]
    high = np.maximum(high, known_or(peaks + np.maximum(high - expected, LOOSE), high))
    if not grid.near_holiday[first:].any():
        return low, high
    least, most = allowances.holidays(expected, usual, grid, first)
    return np.minimum(low, known_or(least, low)), np.maximum(high, known_or(most, high))
