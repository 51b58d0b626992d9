"""The expected count of each cell: level, plus rhythm, plus a carry-over from the cell before.

Everything here is on the scale log(1 + rows), where growth is a sum and noise is even.
"""

from dataclasses import dataclass

import numpy as np

from observer.detect.grid import Grid
from observer.detect.robust import Flags, Floats
from observer.detect.trailing import Trailing, known_or, recent_sum

RHYTHM_WEEKS = 8
RHYTHM_DAYS = 14
_LEVEL_POINTS = 14
_LEVEL_POINTS_WITHIN_DAY = 48
_MOST_CARRY = 0.9
_CARRY_CAP = 0.3
_FEW_ROWS = np.log(50)


@dataclass(frozen=True)
class Forecast:
    """Arrays of shape [series, cell]."""

    expected: Floats  # NaN until the cell's time of the week has been seen
    carry: Floats  # the part of `expected` that the previous cell brought
    busy: Flags  # False at times with few rows as a rule, which say little of the level
    weeks: Floats  # how often this time of the week has been seen
    lowest: Floats  # the least of the recent counts at this time of the week


def memory(grid: Grid) -> int:
    """How many past errors describe a series: four months of days, or three weeks of hours."""
    return 120 if grid.day == 1 else min(21 * grid.day, 504)


def forecast(logs: Floats, usual: Floats, grid: Grid) -> Forecast:
    """`logs` is NaN where it must not train; `usual` is the recent mean at each time of week."""
    known = np.isfinite(logs)
    same_time = Trailing(known, grid.week)
    # Gaps are filled first, or a week that lacks its Sunday would look like a good week.
    filled = np.where(known, logs, usual)
    present = np.isfinite(filled)
    past_week = recent_sum(np.where(present, filled, 0), grid.week) / recent_sum(present, grid.week)
    rhythm = _rhythm(logs, past_week, grid)
    busy = ~((usual < _FEW_ROWS) & (usual < past_week - np.minimum(past_week / 2, 0.7)))

    plain = logs - rhythm
    telling = np.isfinite(plain) & busy
    recent = Trailing(telling)
    level = recent.median(plain, _LEVEL_POINTS if grid.day == 1 else _LEVEL_POINTS_WITHIN_DAY)
    carry = _carry(np.clip(plain - level, -1, 1), telling, recent, grid)
    expected = np.where(busy | (usual > 0), np.maximum(level + rhythm + carry, 0), 0)
    [lowest] = same_time.quantiles(logs, RHYTHM_WEEKS, [0])
    return Forecast(expected, carry, busy, same_time.count().astype(np.float64), lowest)


def _rhythm(logs: Floats, past_week: Floats, grid: Grid) -> Floats:
    """How far each time of the week usually lies from the mean of the week around it."""
    middle = np.clip(np.arange(grid.size) + grid.week // 2 + 1, grid.week, None)
    share = logs - past_week[:, np.minimum(middle, grid.size - 1)]
    weekly = Trailing(np.isfinite(share), grid.week).median(share, RHYTHM_WEEKS)
    if grid.day == 1:
        return weekly
    # A few weeks are a noisy guide to one hour. Trust what they add to the daily rhythm only as
    # far as it has come true.
    share = logs - past_week
    daily = Trailing(np.isfinite(share), grid.day).median(share, RHYTHM_DAYS)
    detail = weekly - daily
    return daily + detail * np.clip(_slope(share - daily, detail, memory(grid), 1), 0, 1)


def _carry(surprise: Floats, telling: Flags, recent: Trailing, grid: Grid) -> Floats:
    """The part of the last surprise that is expected to last, fading over any gap since."""
    previous = known_or(recent.mean(known_or(surprise, 0), 1), 0)
    # Capped, or a few hours of a fault would teach it that every surprise lasts.
    effect, cause = (np.clip(v, -_CARRY_CAP, _CARRY_CAP) for v in (surprise, previous))
    lasting = _slope(np.where(telling, effect, np.nan), cause, memory(grid), 0)
    cells = np.arange(grid.size, dtype=np.float64)
    gap = known_or(cells - recent.mean(np.broadcast_to(cells, telling.shape), 1), 1)
    return np.asarray(previous * np.clip(lasting, 0, _MOST_CARRY) ** gap)


def _slope(effect: Floats, cause: Floats, size: int, otherwise: float) -> Floats:
    """Least squares through the origin, over the points before each one."""
    product = effect * cause
    past = Trailing(np.isfinite(product))
    return known_or(past.mean(product, size) / past.mean(cause * cause, size), otherwise)
