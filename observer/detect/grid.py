"""Buckets laid out on the local clock, so that a week is always the same number of cells."""

from dataclasses import dataclass
from functools import lru_cache
from math import lcm

import numpy as np
from numpy.typing import NDArray

from observer.detect.calendar import DAY, HOUR, WEEK, Calendar, Seconds
from observer.detect.robust import Flags, Floats
from observer.detect.trailing import Value

Cells = NDArray[np.int64]

_LONGEST_RHYTHM = 4 * WEEK
_MOST_CELLS_A_WEEK = WEEK // 60
_YEAR_END_DAYS = 9


@dataclass(frozen=True)
class Grid:
    """Where each bucket lies, and what the calendar says of each cell."""

    cells: Cells  # per bucket
    owns: Flags  # per bucket; False for the second in a cell, as in a repeated hour
    week: int  # cells until the weekly rhythm repeats; 1 if the step shows none
    day: int  # cells in a day; 1 if the step shows no daily rhythm
    per_day: float  # buckets in a day, whatever the step
    weekend: Flags
    holiday: Flags
    half_holiday: Flags  # a bridge day, or the end of the year
    near_holiday: Flags  # any of those, or the day before or after a holiday
    stretch: Floats  # log of a cell's real length over the step: not 0 when clocks change
    monthly: Cells  # [3, n]: cells at a month's edge, and their like one and two months before
    watched_from: int | None = None  # from this cell on, only a person makes a change normal

    @property
    def size(self) -> int:
        return len(self.holiday)

    def place(self, values: NDArray[Value], fill: float) -> NDArray[Value]:
        """Turn [series, bucket] into [series, cell]."""
        placed = np.full((len(values), self.size), fill, values.dtype)
        placed[:, self.cells[self.owns]] = values[:, self.owns]
        return placed


def lay_out(starts: Seconds, step: int, calendar: Calendar) -> Grid:
    return _lay_out(np.asarray(starts, dtype=np.int64).tobytes(), step, calendar)


@lru_cache(maxsize=64)  # the tables of one cycle share their buckets
def _lay_out(packed: bytes, step: int, calendar: Calendar) -> Grid:
    starts = np.frombuffer(packed, dtype=np.int64)
    local = calendar.local(starts)
    rhythm = lcm(step, WEEK)
    rhythmic = rhythm <= _LONGEST_RHYTHM and rhythm // step <= _MOST_CELLS_A_WEEK
    week = rhythm // step if rhythmic else 1
    day = DAY // step if rhythmic and DAY % step == 0 else 1
    cells = _cells(local, step, week) if week > 1 else np.arange(len(starts))
    owns = np.append(True, cells[1:] > np.maximum.accumulate(cells)[:-1])

    def per_cell(values: NDArray[Value]) -> NDArray[Value]:
        placed = np.zeros(cells.max() + 1, values.dtype)
        placed[cells[owns]] = values[owns]
        return placed

    holiday, half_holiday, near_holiday = _holidays(starts, step, calendar)
    length = 2 * step - (calendar.local(starts + step) - local)
    stretch = np.log(np.maximum(length, HOUR) / step) if step > HOUR else np.zeros(len(starts))
    return Grid(
        cells=cells,
        owns=owns,
        week=week,
        day=day,
        per_day=DAY / step,
        weekend=per_cell((calendar.weekday(starts) >= 5) & (step < WEEK)),
        holiday=per_cell(holiday),
        half_holiday=per_cell(half_holiday),
        near_holiday=per_cell(near_holiday),
        stretch=per_cell(stretch),
        monthly=_monthly(local[owns], cells[owns], step),
    )


def _cells(local: Seconds, step: int, week: int) -> Cells:
    """Number the steps since the first bucket, leaving out weeks that hold no bucket."""
    weeks, within = np.divmod(np.maximum(local - local[0] + step // 2, 0) // step, week)
    return np.asarray(np.unique(weeks, return_inverse=True)[1] * week + within)


def _holidays(starts: Seconds, step: int, calendar: Calendar) -> tuple[Flags, Flags, Flags]:
    """Buckets on a holiday, on a day that many take off too, and next to a holiday."""
    if calendar.holidays is None or step > WEEK:
        never = np.zeros(len(starts), dtype=bool)
        return never, never, never
    days, weekday = calendar.day(starts), calendar.weekday(starts)
    around = calendar.days_off(days[:, None] + np.arange(-1, max(step // DAY, 1) + 1))
    holiday = around[:, 1] & (step <= DAY)
    bridge = (around[:, 0] & (weekday == 4)) | (around[:, -1] & (weekday == 0))
    dates = days.astype("datetime64[D]")
    year_end = (dates + _YEAR_END_DAYS).astype("datetime64[Y]") > dates
    return holiday, bridge | year_end, around.any(axis=1) | year_end


def _monthly(local: Seconds, cells: Cells, step: int) -> Cells:
    """Pair the first and last day and weekday of each month with those of the months before."""
    if step > DAY:
        return np.zeros((3, 0), dtype=np.int64)
    dates = (local // DAY).astype("datetime64[D]")
    months = np.arange(dates[0].astype("datetime64[M]") - 2, dates[-1].astype("datetime64[M]") + 1)
    first, last = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]") - 1
    edges = (
        first,
        last,
        np.busday_offset(first, 0, "forward"),
        np.busday_offset(last, 0, "backward"),
    )
    found = []
    for edge in edges:
        here = np.flatnonzero(np.isin(dates, edge))
        month = np.searchsorted(edge, dates[here])
        ago = (edge[month] - edge[month - np.arange(3)[:, None]]).astype(np.int64) * DAY
        wanted = local[here] - ago
        nearest = np.minimum(np.searchsorted(local, wanted - step // 2), len(local) - 1)
        found.append(np.where(np.abs(local[nearest] - wanted) <= step // 2, cells[nearest], -1))
    return np.concatenate(found, axis=1)
