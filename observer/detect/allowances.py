"""Reasons to allow more than a series' usual spread: few rows, youth, and the calendar.

Values are log(1 + rows). An edge of NaN makes no allowance.
"""

import numpy as np

from observer.detect.grid import Grid
from observer.detect.robust import Flags, Floats
from observer.detect.spread import LOOSE, STRICT
from observer.detect.trailing import delayed, known_or, recent_sum

Edges = tuple[Floats, Floats]

_CHANCE_BELOW = 1.9  # on the square root of a count, whose standard deviation is a half
_CHANCE_ABOVE = 2.3
_YOUNG_WIDTH = 0.5
_YOUNG_WIDEST = 2.5
_YOUNG_POINTS = 3
_LEAST_CONSTANT = np.log1p(5)  # smaller counts repeat by chance
_HOLIDAY_WIDTH = 0.95
_HOLIDAY_DIP = 1.4  # times the distance down to the quietest day of the week


def by_chance(expected: Floats, dispersion: Floats, doubt: Floats | float) -> Edges:
    """What arrivals at random would explain, less for a table that has been steadier than that."""
    rows = np.expm1(expected)
    share = doubt * np.where(rows < 0.9, 1, np.minimum(dispersion * (1.6 + 5 / rows), 1))
    stray = np.minimum(rows / 2, 1.5)  # one row more or less is no news
    low = np.maximum(np.sqrt(rows) - _CHANCE_BELOW * share, 0) ** 2 - stray
    high = (np.sqrt(np.maximum(rows, 0.4)) + _CHANCE_ABOVE * share) ** 2 + stray
    return np.log1p(np.maximum(low, -0.7)), np.log1p(high)


def young(logs: Floats, grid: Grid) -> tuple[Floats, Floats, Floats]:
    """Expected, low and high before the rhythm is known: well outside all that has been seen."""
    known = np.isfinite(logs)
    seen = recent_sum(known, grid.size)
    expected = recent_sum(np.where(known, logs, 0), grid.size) / seen

    def least(cells: Flags | bool) -> Floats:
        return delayed(np.fmin.accumulate(np.where(cells, logs, np.nan), axis=1), 1)

    most = delayed(np.fmax.accumulate(logs, axis=1), 1)
    constant = (most == least(True)) & (most >= _LEAST_CONSTANT)
    # Weekdays say nothing of how low a weekend goes.
    alike = np.where(grid.weekend, least(grid.weekend), least(~grid.weekend))
    alike = np.where(constant & ~grid.weekend, most, known_or(alike, 0))
    dispersion = np.where(constant, 0.0, 1.0)
    width = _YOUNG_WIDTH + np.minimum(2 * (most - least(True)), _YOUNG_WIDEST)
    low, high = alike - width, most + width
    low = np.minimum(low, by_chance(alike, dispersion, 1)[0])
    high = np.maximum(high, by_chance(most, dispersion, 1)[1])
    days = seen / max(grid.per_day, 1)
    ready = (most > 0) & (np.where(constant, seen, days) >= _YOUNG_POINTS)
    return expected, np.where(ready, low, np.nan), np.where(ready, high, np.nan)


def holidays(expected: Floats, usual: Floats, grid: Grid, first: int) -> Edges:
    """A holiday may look like any day of the week, or be quieter than all of them."""
    cells = np.arange(first, grid.size)
    week = usual[:, np.maximum(cells[:, None] - grid.day * np.arange(7), 0)]
    quietest = np.fmin.reduce(week, axis=-1)
    dip = known_or(usual[:, first:] - quietest, 0)
    rise = known_or(np.fmax.reduce(week, axis=-1) - usual[:, first:], 0)
    holiday, near = grid.holiday[first:], np.where(grid.near_holiday[first:], LOOSE, np.nan)
    below = np.maximum(near, grid.half_holiday[first:] * _HOLIDAY_DIP * dip)
    below = np.where(holiday, _HOLIDAY_WIDTH + _HOLIDAY_DIP * dip, below)
    # Where the quietest day has only a few rows, a holiday may have none.
    fewest = by_chance(quietest, np.ones(1), 1)[0]
    below = np.where(holiday, np.fmax(below, expected - fewest), below)
    # A night before a day off is as busy as a weekend's, but a whole day is no busier for it.
    return expected - below, expected + near + holiday * (grid.day > 1) * rise


def recurring(logs: Floats, skip: Flags, period: int, repeats: int) -> Edges:
    """The most and the least at this time in the last few periods, alarms included.

    What recurs every time is the rhythm. Periods in which nothing was healthy are one long fault.
    """
    alive = recent_sum(~skip & (logs > 0), period) > 0
    logs = np.where(alive, logs, np.nan)
    most = least = delayed(logs, period)
    for periods in range(2, repeats + 1):
        most = np.maximum(most, delayed(logs, periods * period, -np.inf))
        least = np.minimum(least, delayed(logs, periods * period, np.inf))
    return np.where(alive, most, np.nan), np.where(alive, least, np.nan)


def monthly_peak(logs: Floats, usual: Floats, grid: Grid) -> Floats:
    """The height to expect where the same edge of the last two months (or the only one) peaked."""
    peaks = np.full(logs.shape, np.nan)
    cells, earlier = grid.monthly[0], grid.monthly[1:]
    heights = np.where(earlier >= 0, logs[:, earlier], np.nan)
    week_later = logs[:, np.minimum(earlier + grid.week, cells)]
    bases = known_or(usual[:, earlier], week_later)
    heights[(heights == 0) & (bases == 0)] = np.nan  # a day off shows neither a peak nor its lack
    lifts = heights - bases
    # A month ends on any weekday, so allow both the same count and the same factor.
    height = np.fmax.reduce(np.fmax(heights, usual[:, None, cells] + lifts), axis=1)
    recurs = np.fmin.reduce(lifts, axis=1) > STRICT
    np.fmax.at(peaks, (np.arange(len(logs))[:, None], cells), np.where(recurs, height, np.nan))
    return peaks


def monthly_dip(logs: Floats, usual: Floats, grid: Grid) -> Floats:
    """The same for a dip, as where each month's export cuts its last day short. Never to zero."""
    return -monthly_peak(np.where(logs > 0, -logs, np.nan), -usual, grid)
