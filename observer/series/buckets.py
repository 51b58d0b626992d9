"""The edges of time buckets, in epoch seconds, on the local calendar."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from observer.detect.calendar import DAY, HOUR, WEEK, Seconds


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def edges(first: float, last: float, step: int, zone: ZoneInfo) -> Seconds:
    """From the start of the bucket that holds `first` to the end of the one that holds `last`."""
    days = (datetime.fromtimestamp(seconds, zone).date() for seconds in (first, last))
    grid = _grid(*days, step, zone)
    begin, end = np.searchsorted(grid, [int(first), int(last)], side="right")
    return grid[begin - 1 : end + 1]


@lru_cache(maxsize=256)  # the tables of one cycle share their buckets
def _grid(first: date, last: date, step: int, zone: ZoneInfo) -> Seconds:
    stride = 7 if step == WEEK else 1
    first -= timedelta(days=first.weekday() % stride)
    days = [first + timedelta(days=n) for n in range(0, (last - first).days + stride + 1, stride)]
    found = {edge for day in days[:-1] for edge in _edges_of_day(day, step, zone)}
    grid = np.array(sorted({*found, _clock(days[-1], 0, zone)}), dtype=np.int64)
    grid.flags.writeable = False
    return grid


def _edges_of_day(day: date, step: int, zone: ZoneInfo) -> list[int]:
    # When clocks change, short buckets keep their length and long ones their time of day.
    if step <= HOUR:
        return list(range(_clock(day, 0, zone), _clock(day, DAY, zone), step))
    return [_clock(day, seconds, zone) for seconds in range(0, DAY, step)]


def _clock(day: date, seconds: int, zone: ZoneInfo) -> int:
    return int((datetime.combine(day, time(), zone) + timedelta(seconds=seconds)).timestamp())
