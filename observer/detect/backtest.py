"""Replay the volume detector over a series of counts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from observer.detect.calendar import DAY, HOUR, Calendar, Seconds
from observer.detect.counts import judge_counts
from observer.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the detector made of one point, knowing only the points before it."""

    anomalous: bool
    low: float
    high: float
    drifting: bool
    expected: float
    learning: bool


def backtest(
    timestamps: Sequence[datetime], rows: Sequence[float], holidays: str | None = None
) -> list[Verdict]:
    """Judge every count as the daemon would have, with its defaults.

    `timestamps` are the starts of the buckets, oldest first; weekdays and hours are those of their
    own clock. A count of NaN or None, like a bucket that is left out, was not measured.
    `holidays` names a calendar, such as "US" or "DE-BY".
    """
    if len(timestamps) != len(rows):
        raise InputError(f"there are {len(timestamps)} timestamps but {len(rows)} counts")
    starts, zone = _starts(list(timestamps))
    counts = _counts(rows)
    calendar = Calendar(zone, holidays or None)
    bands = judge_counts(starts, counts[None, :], calendar, step_seconds=_step(starts))
    columns = (getattr(bands, field.name)[0].tolist() for field in fields(Verdict))
    return [Verdict(*values) for values in zip(*columns, strict=True)]


def _starts(times: list[datetime]) -> tuple[Seconds, ZoneInfo]:
    for index, time in enumerate(times):
        if not isinstance(time, datetime) or time != time:  # pandas' NaT is a datetime
            raise InputError(f"timestamp {index} is {time!r}, not a datetime")
        if (time.tzinfo is None) != (times[0].tzinfo is None):
            raise InputError(f"timestamp {index} ({time}) mixes naive and zoned times")
    zone = times[0].tzinfo if times else None
    if isinstance(zone, ZoneInfo):
        seconds = [time.timestamp() for time in times]
    else:
        # Other kinds of zone name no rules, so read the first timestamp's clock as if it were UTC.
        clock = [time.astimezone(zone) for time in times] if zone else times
        seconds = [time.replace(tzinfo=UTC).timestamp() for time in clock]
        zone = ZoneInfo("UTC")
    starts = np.array(seconds).astype(np.int64)
    for index in (np.flatnonzero(np.diff(starts) <= 0) + 1).tolist():
        fault = "repeats" if starts[index] == starts[index - 1] else "is earlier than"
        raise InputError(f"timestamp {index} ({times[index]}) {fault} the one before it")
    return starts, zone


def _counts(rows: Sequence[float]) -> NDArray[np.float64]:
    try:
        counts = np.array(rows, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"counts must be numbers: {error}") from error
    if counts.ndim != 1:
        raise InputError("counts must be a flat sequence of numbers")
    for index in np.flatnonzero((counts < 0) | np.isinf(counts)):
        raise InputError(f"count {index} is {counts[index]:g}: it cannot be negative or infinite")
    return counts


def _step(starts: Seconds) -> int:
    """The usual distance between buckets, where a day of 23 or 25 hours is a day."""
    if len(starts) < 2:
        return DAY
    step = int(np.sort(np.diff(starts))[(len(starts) - 2) // 2])
    days = round(step / DAY)
    return days * DAY if days and abs(step - days * DAY) <= HOUR else step
