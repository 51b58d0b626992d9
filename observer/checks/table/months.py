"""When a table that is loaded once a month is due."""

from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from observer.detect.calendar import DAY
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import ROWS

_MONTH = 28 * DAY
_GRACE = 3 * DAY
_UNKNOWN_LAG = 7 * DAY


class Due(NamedTuple):
    at: float  # epoch seconds
    bucket: int  # where data is missing
    reason: str


def note_monthly_loads(context: Context, previous: float | None, newest: float | None) -> None:
    """Rows that end with a month, days ago, may come a month at a time. The next load tells."""
    if not context.dated or newest is None or context.layout.step != DAY:
        return
    is_behind = context.now.timestamp() - newest > 2 * DAY
    is_month = is_behind if previous is None else newest - previous >= _MONTH - 3 * DAY
    profile = replace(
        context.state.profile, loads_monthly=is_month and _ends_month(context, newest)
    )
    context.remember(profile=profile)


def due_by_month(context: Context) -> Due | None:
    frame, profile = context.frame, context.state.profile
    rows = frame.get(ROWS)
    is_summary = profile.period_days * DAY >= _MONTH
    if not (is_summary or profile.loads_monthly) or not (rows > 0).any():
        return None
    last = int(np.flatnonzero(rows > 0)[-1])
    start, end = frame.starts[last], frame.ends[last]
    day = _day(context, start)
    # How long after the end of its bucket each load's newest row came.
    seen = rows > 0 if is_summary else np.arange(len(rows)) == last
    seen &= ~np.isnan(frame.get("begun_after")) & ~frame.flags("begun_by")
    lags = frame.get("begun_by")[seen]
    if is_summary:
        lag = max(lags[-3:], default=_unseen_lag(context, end))
        wait = (_month_after(day) - day.replace(day=1)).days
    else:
        lag = max(lags, default=_UNKNOWN_LAG)
        wait = (_month_after(_month_after(day)) - day).days - 1
    at = float(end + wait * DAY + lag + _GRACE)
    return Due(at, min(last + 1, len(frame) - 1), f"due by {day_and_month(_day(context, at))}")


def _unseen_lag(context: Context, end: float) -> float:
    """A summary may be dated by the month's first day and loaded after its last.

    Not so, if the first check found the rows of a month that was still running.
    """
    first_check = context.state.watched_since or context.now
    there_by = first_check.timestamp() - end
    was_found = context.state.arrivals.last_at == first_check and 0 <= there_by < _MONTH
    return _UNKNOWN_LAG + (there_by if was_found else 31 * DAY)


def _ends_month(context: Context, newest: float) -> bool:
    """With its last day, or its last working day."""
    day = _day(context, newest)
    left = (_month_after(day) - day).days - 1
    return all((day + timedelta(days=n + 1)).weekday() >= 5 for n in range(left))


def _day(context: Context, seconds: float) -> date:
    return moment(seconds).astimezone(context.subject.calendar.zone).date()


def _month_after(day: date) -> date:
    return (day.replace(day=28) + timedelta(days=4)).replace(day=1)
