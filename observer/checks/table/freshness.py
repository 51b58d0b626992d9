"""Freshness: data that should have arrived by now has not.

There are two clocks. By the first, a bucket or month that should have rows is past its deadline. By
the second, a table that is written to all day has paused for much longer than it ever does.
"""

from dataclasses import replace
from datetime import timedelta
from statistics import median

import numpy as np

from observer.checks.check import Report
from observer.checks.table.months import Due, due_by_month, note_monthly_loads
from observer.checks.table.pauses import allow_pause, note_arrival, quiet_since
from observer.config.monitors import FreshnessSettings
from observer.detect.calendar import DAY, WEEK
from observer.detect.robust import STRICTNESS, Flags, Floats
from observer.model.durations import format_duration
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.lineage import Annotation, LoadedAt
from observer.model.states import Health, Teaching
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import CHANGED, GROWTH, NEWEST, ROWS
from observer.series.timetable import ARRIVALS, BEGUN, TIMETABLE_SERIES

_MISSED_ROWS = 15  # expected in a gap, for chance to be ruled out
_MARGIN = 1.2  # beyond a delay that was called a false alarm
_STOPPED = 2 * WEEK  # overdue for so long at the first check, it is not news for someone on call
_STOPPED_NOTICE = timedelta(days=7)


def judge_freshness(context: Context) -> Report:
    newest, previous = _newest(context, context.frame.values), _newest(context, context.before)
    arrived = newest is not None and (previous is None or newest > previous)
    if arrived or context.first_run:
        context.remember(arrivals=note_arrival(context, previous))
        note_monthly_loads(context, previous, newest)
    context.remember(health=Health(newest_at=moment(newest) if newest else None))
    settings = context.settings.monitors.freshness
    if settings is None or context.state.arrivals.resting:
        return Report()
    if note := _source_with_own_sql(context):
        return _by_own_sql(context, note.max_age_seconds or 0)
    if (stated := _stated_age(context, settings)) is not None:
        return _report(context, newest, _due_by_statement(context, newest, stated), False)
    clocks = (
        due_by_month(context) or _due_by_bucket(context),
        _due_by_pause(context, settings, newest),
    )
    due, now = min(filter(None, clocks), default=None), context.now.timestamp()
    if not arrived and (due is None or due.at > now):
        due = _ongoing(context) or due
    if due is None:
        summary = f"has no rows dated in the last {format_duration(context.layout.span)}"
        notices = [context.notice("no rows", summary)] if context.dated and newest is None else []
        return Report(notices=notices, learning=_is_learning(context))
    if newest and due.at <= now and (early := _first_sight(context, newest, due)):
        return early
    return _report(context, newest, due, _is_overdue(context, due))


def _report(context: Context, newest: float | None, due: Due, is_overdue: bool) -> Report:
    """`is_overdue` makes a suspect of what is not yet late."""
    said = (each for each in context.state.feedback if each.series == ARRIVALS)
    tolerated = (each.value - each.expected for each in said if each.teaches is Teaching.NOISE)
    due = due._replace(at=due.at + _MARGIN * max(tolerated, default=0))
    context.remember(health=replace(context.state.health, due_at=moment(due.at)))
    is_late = context.now.timestamp() >= due.at
    if is_late:
        _mark_missing(context, due.bucket)
    return Report(
        [_stale(context, newest, due, suspect=not is_late)] if is_late or is_overdue else []
    )


def _first_sight(context: Context, newest: float, due: Due) -> Report | None:
    """Rows that were missing at the first check may only be waiting for their load."""
    frame, state = context.frame, context.state
    if (
        not context.dated
        or state.arrivals.last_at != state.watched_since
        or not state.watched_since
    ):
        return None
    missing_since = frame.ends[due.bucket]
    if missing_since > state.watched_since.timestamp():
        return None
    _mark_missing(context, due.bucket)
    day = day_and_month(moment(newest).astimezone(context.subject.calendar.zone))
    if context.first_run and due.at < context.now.timestamp() - _STOPPED:
        context.remember(arrivals=replace(state.arrivals, resting=True))
        return Report(
            notices=[context.notice("stopped", f"has had no new rows since {day}", _STOPPED_NOTICE)]
        )
    if context.now.timestamp() >= missing_since + DAY:
        return None
    due = due._replace(at=float(missing_since + DAY), reason="perhaps only waiting for its load")
    notice = context.notice(
        "first load", f"has no rows after {day}, and may be waiting for its load"
    )
    return _report(context, newest, due, is_overdue=True)._replace(notices=[notice])


def _stale(context: Context, newest: float | None, due: Due, *, suspect: bool) -> Anomaly:
    now = context.now.timestamp()
    if newest is None:
        age, summary = None, f"no rows in the last {format_duration(context.layout.span)}"
    elif context.layout.has_dates:
        day = moment(newest).astimezone(context.subject.calendar.zone)
        age, summary = now - newest, f"no rows dated after {day_and_month(day)}"
    else:
        age = now - newest
        summary = f"no {'new rows' if context.dated else 'change'} for {format_duration(age)}"
    expected = due.at - newest if newest else None
    details = {"observed": age, "expected": expected, "suspect": suspect}
    summary += f", {due.reason}" if due.reason else ""
    anomaly = context.anomaly(Kind.FRESHNESS, Aspect.STALE, summary, due.bucket, **details)
    start = max(context.frame.starts[due.bucket], newest or 0)
    return replace(anomaly, since=moment(min(start, now)))


def _newest(context: Context, values: Floats) -> float | None:
    times = context.frame.starts + values[:, context.frame.positions([NEWEST])[0]]
    known = times[times == times]
    if len(known):
        return float(known[-1])
    remembered = context.subject.state.health.newest_at
    before_history = remembered and remembered.timestamp() < context.frame.starts[0]
    return remembered.timestamp() if remembered and before_history else None


def stated_load_due(context: Context) -> LoadedAt | None:
    """What to ask the warehouse for a dbt source, once its last known load is too old."""
    note, known = _source_with_own_sql(context), context.state.loaded_at
    if note is None or (
        known and 0 <= (context.now - known).total_seconds() < (note.max_age_seconds or 0)
    ):
        return None
    return note.loaded_at


def _source_with_own_sql(context: Context) -> Annotation | None:
    """A dbt source whose limit is not simply on the column that dates the table's rows."""
    settings, column = context.settings.monitors.freshness, context.layout.timestamp or ""
    for note in context.subject.annotations if settings and not settings.max_age else ():
        if stated := note.loaded_at:
            is_plain = not (stated.where or stated.query) and note.timestamp
            return (
                None if is_plain and column.casefold() == str(note.timestamp).casefold() else note
            )
    return None


def _by_own_sql(context: Context, limit: float) -> Report:
    loaded_at, now = context.state.loaded_at, context.now
    due = loaded_at + timedelta(seconds=limit) if loaded_at else now
    context.remember(health=replace(context.state.health, due_at=due))
    if now < due:
        return Report()
    age = (now - loaded_at).total_seconds() if loaded_at else None
    summary = f"no load for {format_duration(age)}" if age else "no load at all"
    summary += f", over the limit of {format_duration(limit)}"
    details = {"observed": age, "expected": limit}
    anomaly = context.anomaly(
        Kind.FRESHNESS, Aspect.STALE, summary, len(context.frame) - 1, **details
    )
    return Report([replace(anomaly, since=loaded_at or now)])


def _stated_age(context: Context, settings: FreshnessSettings) -> float | None:
    if settings.max_age:
        return settings.max_age.total_seconds()
    column = context.layout.timestamp
    limits = (
        each.max_age_seconds
        for each in context.subject.annotations
        if column and (each.timestamp or "").casefold() == column.casefold()
    )
    return min(filter(None, limits), default=None)


def _due_by_statement(context: Context, newest: float | None, limit: float) -> Due:
    frame, reason = context.frame, f"over the limit of {format_duration(limit)}"
    if newest is None:  # a whole table is as old as our watch of it, at least
        since = context.now.timestamp() - context.layout.span
        if not context.dated:
            since = (context.subject.state.arrivals.last_at or context.now).timestamp()
        return Due(since + limit, len(frame) - 1, reason)
    index = min(int(np.searchsorted(frame.starts, newest, side="right")), len(frame) - 1)
    # A row dated today may be a moment old.
    return Due(newest + limit + (DAY if context.layout.has_dates else 0), index, reason)


def _due_by_bucket(context: Context) -> Due | None:
    """The deadline of the first bucket after the newest data that should not be empty."""
    frame = context.frame
    filled = np.flatnonzero(frame.get(ROWS if context.dated else CHANGED) > 0)
    if not len(filled) or filled[-1] == len(frame) - 1:
        return None
    first = int(filled[-1]) + 1
    awaited = _rows_expected(context, first) if context.dated else _change_due(context, first)
    indexes = first + np.flatnonzero(awaited[first:])
    if not len(indexes):
        return None
    index, step = int(indexes[0]), context.layout.step
    lag = context.timetable(BEGUN).lag(index)
    if lag is None:
        lag = context.layout.allowed_lateness
    elif not _is_over_by(context, first, lag):
        # The first of a trickle of rows may be late by chance, unless the last load fell short too.
        cut_short = frame.flags(ROWS)[first - 1] and frame.get(NEWEST)[first - 1] < 0.75 * step
        lag = lag if cut_short else max(lag, 0)
    at = float(frame.ends[index] + lag)
    if context.dated and context.complete[index]:
        at = min(at, context.now.timestamp())
    local = moment(at).astimezone(context.subject.calendar.zone)
    return Due(at, index, f"due by {day_and_month(local)} {local:%H:%M}")


def _is_over_by(context: Context, first: int, lag: float) -> bool:
    """Whether a bucket with no rows by that lag has missed a load, or may be slow to start."""
    frame, step = context.frame, context.layout.step
    if not context.dated or lag >= 0:
        return True
    if not context.layout.has_dates:  # no row is ever dated later in its bucket
        return not (frame.get(NEWEST)[:first][-28:] > step + lag).any()
    rows = frame.get(ROWS)[: first - 1][-7:]
    if len(rows) == 7 and rows.max() <= 1.2 * rows.min():
        return True  # a summary, with the same groups every day
    waits = (frame.get("whole_by") - frame.get("begun_by"))[:first]
    waits = waits[waits >= 0][-7:]
    return len(waits) >= 3 and median(waits.tolist()) <= step / 8


def _rows_expected(context: Context, first: int) -> Flags:
    """Buckets that chance would not leave empty: alone, or after so many other empty ones."""
    frame, band = context.frame, context.expected
    awaited = np.asarray(band.low > 0)
    if first >= 14 and not awaited[first:].any():
        filled = np.flatnonzero((frame.get(ROWS)[:first] != 0) | frame.flags(ROWS)[:first])
        longest = np.diff(filled).max(initial=1) - 1
        holiday = context.subject.calendar.holiday(frame.starts[first:])
        missed = np.cumsum(np.where(holiday, 0, frame.get(ROWS)[:first][-28:].mean()))
        awaited[first:] = (missed >= _MISSED_ROWS) & (np.arange(len(missed)) >= 2 * longest)
    return awaited


def _change_due(context: Context, first: int) -> Flags:
    """A count that wanders by a row or two stands still now and then, by chance."""
    awaited, frame = _change_expected(context), context.frame
    steps = np.abs(frame.get(GROWTH)[frame.get(CHANGED) == 1])
    steps = steps[steps == steps]
    if len(steps) and np.ptp(steps) > 1 and (steps > 0).mean() > 0.8:
        awaited[first:] &= np.cumsum(awaited[first:]) * steps.mean() >= _MISSED_ROWS
    return awaited


def _change_expected(context: Context) -> Flags:
    """Buckets in which a whole table has always changed, if it keeps a timetable."""
    frame, calendar = context.frame, context.subject.calendar
    changed, missed = frame.get(CHANGED), frame.flags(CHANGED)
    holiday, weekday = calendar.holiday(frame.starts), calendar.weekday(frame.starts)
    slots = calendar.local(frame.starts) % WEEK // context.layout.step
    last = np.flatnonzero(changed == 1)[-1]
    seen = (changed >= 0) & ~holiday & (np.arange(len(frame)) <= last)
    seen &= frame.starts > frame.starts[last] - 5 * WEEK
    busy, idle = (slots[seen & ~missed & (changed == value)] for value in (1, 0))
    if np.isin(busy, idle).any():
        return np.zeros(len(frame), dtype=bool)
    if len(idle):
        repeats = np.bincount(busy, minlength=slots.max() + 1)[slots]
        return np.asarray((repeats >= (2 if len(busy) >= 8 else 3)) & ~holiday)
    watched = len(busy) * context.layout.step >= 6 * DAY and len(busy) >= 3
    return np.asarray(watched & ~holiday & ((weekday < 6) | np.isin(slots, busy)))


def _due_by_pause(
    context: Context, settings: FreshnessSettings, newest: float | None
) -> Due | None:
    if newest is None or not (allowed := allow_pause(context, newest)):
        return None
    longest, limit = allowed
    at = quiet_since(context, newest) + STRICTNESS[settings.sensitivity] * limit
    index = max(int(np.searchsorted(context.frame.starts, newest, side="right")) - 1, 0)
    return Due(at, index, f"usually {format_duration(max(longest, 60))} at most")


def _ongoing(context: Context) -> Due | None:
    """Only new data ends staleness, even when the history that showed it has run out."""
    for each in context.subject.state.anomalies:
        if each.kind is Kind.FRESHNESS and not each.suspect and (context.now - each.bad_at).days:
            index = np.searchsorted(context.frame.starts, each.since.timestamp())
            return Due(each.bad_at.timestamp(), min(int(index), len(context.frame) - 1), "")
    return None


def _is_overdue(context: Context, due: Due) -> bool:
    """Later than it usually is, though still within its grace."""
    frame, now = context.frame, context.now.timestamp()
    if frame.get(ROWS if context.dated else CHANGED)[due.bucket] > 0:
        return False
    lags = [lag for lag in frame.get("begun_by")[: due.bucket][-14:].tolist() if lag == lag]
    past_usual = bool(lags) and now >= frame.ends[due.bucket] + median(lags)
    if past_usual and _is_over_by(context, due.bucket, median(lags)):
        return True
    return context.timetable(BEGUN).is_overdue(due.bucket, now)


def _mark_missing(context: Context, first: int) -> None:
    """So that the outage does not teach that such buckets may be empty."""
    frame = context.frame
    series = ROWS if context.dated else CHANGED
    if context.first_run:  # what it found says nothing of when data usually comes
        for name in TIMETABLE_SERIES:
            frame.get(name)[:] = np.nan
    missing = frame.get(series) == 0
    if not context.dated:
        missing &= (frame.get(CHANGED) == 1).any() and _change_expected(context)
    frame.flags(series)[first:] |= missing[first:]


def _is_learning(context: Context) -> bool:
    if context.dated:
        return context.expected.learning
    return int(np.count_nonzero(context.frame.get(CHANGED) >= 0)) < 6
