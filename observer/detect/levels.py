"""New levels: a step that was accepted, by a person or because it lasted before anyone watched."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from observer.detect.grid import Grid
from observer.detect.robust import Flags, Floats
from observer.detect.trailing import delayed, recent_sum

SETTLING_DAYS = 8
_SETTLED_SHARE = 0.6  # of those days' cells must lie off to the same side
_LEAST_STEP = 0.12
_RETURN_DAYS = 28
_RETURN_SHARE = 0.75  # of the way back


@dataclass(frozen=True)
class Levels:
    """Log offsets from the level at which a series began, as [series, cell].

    The history is trained with the offset taken out, so a new level keeps the learned rhythm.
    """

    after: Floats  # in force once the cell is known
    way_back: Floats  # from the current level to a former one that the cell may return to


@dataclass(frozen=True)
class Departures:
    """How the cells of one or more series compare with their forecasts."""

    gaps: Floats  # from the forecast without any offset; NaN where a cell says little of the level
    held: Flags  # kept from training, and not empty: zero never becomes a level by itself
    accepted: Flags


def find_levels(seen: Departures, grid: Grid) -> Levels:
    levels = Levels(np.zeros(seen.gaps.shape), np.zeros(seen.gaps.shape))
    lasting = seen.held.sum(axis=1) >= max(2, _cells(1, grid))
    for series in np.flatnonzero(lasting | seen.accepted.any(axis=1)):
        one = Departures(seen.gaps[[series]], seen.held[[series]], seen.accepted[[series]])
        _follow(one, grid, levels.after[series], levels.way_back[series])
    return levels


class _Step(NamedTuple):
    cell: int
    level: float
    grace: int  # cells for which the level before it stays acceptable


def _follow(seen: Departures, grid: Grid, after: Floats, way_back: Floats) -> None:
    """Fill in one series' offsets, step by step."""
    level, start = 0.0, 0
    way_out: list[_Step] = []
    while steps := way_out + _accepted(seen, start, grid) + _settled(seen, start, level, grid):
        step = min(steps)
        start = step.cell + 1
        after[step.cell :] = step.level
        way_back[start:] = 0
        way_back[start : start + step.grace] = level - step.level
        way_out = _returned(seen, step, level, grid)
        level = step.level


def _accepted(seen: Departures, start: int, grid: Grid) -> list[_Step]:
    """The next level that a person accepted. It may have been a one-off, so allow a day's grace."""
    marks, gaps = seen.accepted[0], seen.gaps[0]
    usable = (seen.held[0] | marks) & np.isfinite(gaps)
    for end in start + np.flatnonzero((marks & ~np.append(marks[1:], False))[start:]):
        cells = slice(max(end + 1 - max(3, grid.day), start), end + 1)
        if usable[cells].any():
            return [_Step(int(end), float(np.median(gaps[cells][usable[cells]])), _cells(1, grid))]
    return []


def _settled(seen: Departures, start: int, level: float, grid: Grid) -> list[_Step]:
    """The next level above, and the next below, that has lasted long enough."""
    span = max(_cells(SETTLING_DAYS, grid), 3)
    telling = recent_sum(np.isfinite(seen.gaps), span)
    steps = []
    for side in (-1, 1):
        off = seen.held & (side * (seen.gaps - level) > _LEAST_STEP)
        off[:, :start] = False
        off[:, grid.size if grid.watched_from is None else grid.watched_from :] = False
        throughout = off & (delayed(off, span - 1, 0) > 0)
        for end in np.flatnonzero(throughout & (recent_sum(off, span) >= _SETTLED_SHARE * telling))[
            :1
        ]:
            latest = slice(end - span // 2, end + 1)
            new = float(np.median(seen.gaps[0, latest][off[0, latest]]))
            steps.append(_Step(int(end), new, _cells(_RETURN_DAYS, grid)))
    return steps


def _returned(seen: Departures, step: _Step, former: float, grid: Grid) -> list[_Step]:
    """The step back, once the series has been near its former level for a bucket or a few hours.

    A fault that is mended must not look like a new one, nor leave its level behind.
    """
    start, needed = step.cell + 1, max(grid.day // 6, 1)
    progress = (seen.gaps[0, start : start + step.grace] - step.level) / (former - step.level)
    telling = np.flatnonzero(np.isfinite(progress))
    back = np.append(progress[telling] > _RETURN_SHARE, False)[None, :]
    found = np.flatnonzero(recent_sum(back, needed) == needed)[:1]
    return [_Step(start + int(telling[index - 1]), former, 0) for index in found]


def _cells(days: int, grid: Grid) -> int:
    return max(round(days * grid.per_day), 1)
