"""Freshness: data that should have arrived by now has not.

There are two clocks. By the first, a bucket that should have rows is past its deadline. By the
second, a table that is written to all day has paused for much longer than it ever does.
"""

from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from observer.checks.pauses import allow_pause, note_arrival, quiet_since
from observer.config.monitors import FreshnessSettings
from observer.detect.calendar import DAY, WEEK
from observer.detect.robust import STRICTNESS, Flags, Floats
from observer.model.durations import format_duration
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.context import Monitor, Report, Survey
from observer.series.frame import CHANGED, GROWTH, NEWEST, ROWS
from observer.series.timetable import TIMETABLE_SERIES

_MISSED_ROWS = 15  # expected in a gap, for chance to be ruled out


class Due(NamedTuple):
    at: float  # epoch seconds
    bucket: int  # where data is missing
    reason: str


def judge(survey: Survey) -> Report:
    state, settings = survey.subject.state, survey.subject.settings.monitors.freshness
    newest, previous = _newest(survey, survey.frame.values), _newest(survey, survey.before)
    arrived = newest is not None and (previous is None or newest > previous)
    remember = {}
    if arrived or survey.first_run:
        remember = {"resting": False, **note_arrival(survey, previous)}
    health = {"newest_at": moment(newest)} if newest else {}
    if settings is None or (state.resting and not arrived):
        return Report(health=health, remember=remember)

    now, stated = survey.now.timestamp(), _stated_age(survey, settings)
    due: Due | None
    if stated is not None:
        due = _due_by_statement(survey, newest, stated)
    else:
        clocks = (_due_by_bucket(survey), _due_by_pause(survey, settings, newest))
        due = min(filter(None, clocks), default=None)
        if not arrived and (due is None or due.at > now) and (ongoing := _ongoing(survey)):
            due = ongoing
    report = Report(health=health, remember=remember)
    if due is None:
        summary = f"has no rows dated in the last {format_duration(survey.layout.span)}"
        notices = [survey.notice("no rows", summary)] if survey.dated and newest is None else []
        return replace(report, notices=notices, learning=_is_learning(survey))
    health["due_at"] = moment(due.at)
    if now >= due.at:
        _mark_missing(survey, due.bucket)
    elif stated is not None or not _is_overdue(survey, due):
        return report
    return replace(report, anomalies=[_stale(survey, newest, due, suspect=now < due.at)])


def _stale(survey: Survey, newest: float | None, due: Due, *, suspect: bool) -> Anomaly:
    now = survey.now.timestamp()
    if newest is None:
        age, summary = None, f"no rows in the last {format_duration(survey.layout.span)}"
    elif survey.layout.has_dates:
        day = moment(newest).astimezone(survey.subject.calendar.zone)
        age, summary = now - newest, f"no rows dated after {day_and_month(day)}"
    else:
        age = now - newest
        summary = f"no {'new rows' if survey.dated else 'change'} for {format_duration(age)}"
    expected = due.at - newest if newest else None
    details = {"observed": age, "expected": expected, "suspect": suspect}
    summary += f", {due.reason}" if due.reason else ""
    anomaly = survey.anomaly(Kind.FRESHNESS, Aspect.STALE, summary, due.bucket, **details)
    start = max(survey.frame.starts[due.bucket], newest or 0)
    return replace(anomaly, since=moment(min(start, now)))


def _newest(survey: Survey, values: Floats) -> float | None:
    times = survey.frame.starts + values[:, survey.frame.positions([NEWEST])[0]]
    known = times[times == times]
    if len(known):
        return float(known[-1])
    remembered = survey.subject.state.health.newest_at
    before_history = remembered and remembered.timestamp() < survey.frame.starts[0]
    return remembered.timestamp() if remembered and before_history else None


def _stated_age(survey: Survey, settings: FreshnessSettings) -> float | None:
    if settings.max_age:
        return settings.max_age.total_seconds()
    column = survey.layout.timestamp
    limits = (
        each.max_age_seconds
        for each in survey.subject.annotations
        if column and (each.timestamp or "").casefold() == column.casefold()
    )
    return min(filter(None, limits), default=None)


def _due_by_statement(survey: Survey, newest: float | None, limit: float) -> Due:
    frame, reason = survey.frame, f"over the limit of {format_duration(limit)}"
    if newest is None:  # a whole table is as old as our watch of it, at least
        since = survey.now.timestamp() - survey.layout.span
        if not survey.dated:
            since = (survey.subject.state.arrived_at or survey.now).timestamp()
        return Due(since + limit, len(frame) - 1, reason)
    index = min(int(np.searchsorted(frame.starts, newest, side="right")), len(frame) - 1)
    # A row dated today may be a moment old.
    return Due(newest + limit + (DAY if survey.layout.has_dates else 0), index, reason)


def _due_by_bucket(survey: Survey) -> Due | None:
    """The deadline of the first bucket after the newest data that should not be empty."""
    frame = survey.frame
    filled = np.flatnonzero(frame.get(ROWS if survey.dated else CHANGED) > 0)
    if not len(filled) or filled[-1] == len(frame) - 1:
        return None
    first = int(filled[-1]) + 1
    owed = _rows_expected(survey, first) if survey.dated else _change_owed(survey, first)
    indexes = first + np.flatnonzero(owed[first:])
    if not len(indexes):
        return None
    index, step = int(indexes[0]), survey.layout.step
    lag = survey.begun.lag(index)
    if lag is None:
        lag = survey.layout.patience
    elif not _is_over_by(survey, first, lag):
        # The first of a trickle of rows may be late by chance, unless the last load fell short too.
        cut_short = frame.flags(ROWS)[first - 1] and frame.get(NEWEST)[first - 1] < 0.75 * step
        lag = lag if cut_short else max(lag, 0)
    at = float(frame.ends[index] + lag)
    if survey.dated and survey.complete[index]:
        at = min(at, survey.now.timestamp())
    local = moment(at).astimezone(survey.subject.calendar.zone)
    return Due(at, index, f"due by {day_and_month(local)} {local:%H:%M}")


def _is_over_by(survey: Survey, first: int, lag: float) -> bool:
    """Whether a bucket with no rows by that lag has missed a load, or may be slow to start."""
    frame, step = survey.frame, survey.layout.step
    if not survey.dated or lag >= 0:
        return True
    if not survey.layout.has_dates:  # no row is ever dated later in its bucket
        return not (frame.get(NEWEST)[:first][-28:] > step + lag).any()
    rows = frame.get(ROWS)[: first - 1][-7:]
    if len(rows) == 7 and rows.max() <= 1.2 * rows.min():
        return True  # a summary, with the same groups every day
    waits = (frame.get("whole_by") - frame.get("begun_by"))[:first]
    waits = waits[waits >= 0][-7:]
    return len(waits) >= 3 and median(waits.tolist()) <= step / 8


def _rows_expected(survey: Survey, first: int) -> Flags:
    """Buckets that chance would not leave empty: alone, or after so many other empty ones."""
    frame, band = survey.frame, survey.band
    owed = np.asarray(band.low > 0)
    if first >= 14 and not owed[first:].any():
        filled = np.flatnonzero((frame.get(ROWS)[:first] != 0) | frame.flags(ROWS)[:first])
        longest = np.diff(filled).max(initial=1) - 1
        holiday = survey.subject.calendar.holiday(frame.starts[first:])
        missed = np.cumsum(np.where(holiday, 0, frame.get(ROWS)[:first][-28:].mean()))
        owed[first:] = (missed >= _MISSED_ROWS) & (np.arange(len(missed)) >= 2 * longest)
    return owed


def _change_owed(survey: Survey, first: int) -> Flags:
    """A count that wanders by a row or two stands still now and then, by chance."""
    owed, frame = _change_expected(survey), survey.frame
    steps = np.abs(frame.get(GROWTH)[frame.get(CHANGED) == 1])
    steps = steps[steps == steps]
    if len(steps) and np.ptp(steps) > 1 and (steps > 0).mean() > 0.8:
        owed[first:] &= np.cumsum(owed[first:]) * steps.mean() >= _MISSED_ROWS
    return owed


def _change_expected(survey: Survey) -> Flags:
    """Buckets in which a whole table has always changed, if it keeps a timetable."""
    frame, calendar = survey.frame, survey.subject.calendar
    changed, missed = frame.get(CHANGED), frame.flags(CHANGED)
    holiday, weekday = calendar.holiday(frame.starts), calendar.weekday(frame.starts)
    slots = calendar.local(frame.starts) % WEEK // survey.layout.step
    last = np.flatnonzero(changed == 1)[-1]
    seen = (changed >= 0) & ~holiday & (np.arange(len(frame)) <= last)
    seen &= frame.starts > frame.starts[last] - 5 * WEEK
    busy, idle = (slots[seen & ~missed & (changed == value)] for value in (1, 0))
    outages = np.count_nonzero(np.diff(missed[seen].astype(int)) == -1)
    if outages >= 3 or np.isin(busy, idle).any():
        return np.zeros(len(frame), dtype=bool)
    if len(idle):
        repeats = np.bincount(busy, minlength=slots.max() + 1)[slots]
        return np.asarray((repeats >= (2 if len(busy) >= 8 else 3)) & ~holiday)
    watched = len(busy) * survey.layout.step >= 6 * DAY and len(busy) >= 3
    return np.asarray(watched & ~holiday & ((weekday < 6) | np.isin(slots, busy)))


def _due_by_pause(survey: Survey, settings: FreshnessSettings, newest: float | None) -> Due | None:
    if newest is None or not (allowed := allow_pause(survey, newest)):
        return None
    longest, limit = allowed
    at = quiet_since(survey, newest) + STRICTNESS[settings.sensitivity] * limit
    index = max(int(np.searchsorted(survey.frame.starts, newest, side="right")) - 1, 0)
    return Due(at, index, f"usually {format_duration(max(longest, 60))} at most")


def _ongoing(survey: Survey) -> Due | None:
    """Only new data ends staleness, even when the history that showed it has run out."""
    for each in survey.subject.state.anomalies:
        if each.kind is Kind.FRESHNESS and not each.suspect and (survey.now - each.bad_at).days:
            index = np.searchsorted(survey.frame.starts, each.since.timestamp())
            return Due(each.bad_at.timestamp(), min(int(index), len(survey.frame) - 1), "")
    return None


def _is_overdue(survey: Survey, due: Due) -> bool:
    """Later than it usually is, though still within its grace."""
    frame, now = survey.frame, survey.now.timestamp()
    if frame.get(ROWS if survey.dated else CHANGED)[due.bucket] > 0:
        return False
    lags = [lag for lag in frame.get("begun_by")[: due.bucket][-14:].tolist() if lag == lag]
    past_usual = bool(lags) and now >= frame.ends[due.bucket] + median(lags)
    if past_usual and _is_over_by(survey, due.bucket, median(lags)):
        return True
    return survey.begun.is_overdue(due.bucket, now)


def _mark_missing(survey: Survey, first: int) -> None:
    """So that the outage does not teach that such buckets may be empty."""
    frame = survey.frame
    series = ROWS if survey.dated else CHANGED
    if survey.first_run:  # what it found says nothing of when data usually comes
        for name in TIMETABLE_SERIES:
            frame.get(name)[:] = np.nan
    missing = frame.get(series) == 0
    if not survey.dated:
        missing &= (frame.get(CHANGED) == 1).any() and _change_expected(survey)
    frame.flags(series)[first:] |= missing[first:]


def _is_learning(survey: Survey) -> bool:
    if survey.dated:
        return survey.band.learning
    return int(np.count_nonzero(survey.frame.get(CHANGED) >= 0)) < 6


MONITOR = Monitor(Kind.FRESHNESS, judge)
