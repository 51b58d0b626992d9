"""A series with the range that was expected of it, each point judged from those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from observer.checks import nulls, spelling, values, volume
from observer.checks.columns import judge_shares
from observer.checks.jobs import began
from observer.checks.magnitudes import judge_magnitudes
from observer.checks.pace import time_runs
from observer.config.monitors import JobSettings
from observer.detect.calendar import DAY, Calendar
from observer.detect.robust import STRICTNESS
from observer.model.findings import Aspect, Kind
from observer.model.jobs import Run
from observer.model.scans import Metric, Stat
from observer.series.buckets import edges, moment
from observer.series.context import Survey
from observer.series.frame import COMPLETE, ROWS, Frame, series_of
from observer.series.layout import Layout
from observer.series.subject import Subject
from observer.series.timetable import BEGUN, WHOLE, Timetable

Unit = Literal["rows", "rate", "mean", "seconds"]  # a rate runs from 0 to 1

_MOST_POINTS = 400


@dataclass(frozen=True, slots=True)
class Point:
    start: datetime
    value: float
    low: float | None = None  # None while learning, or where there is no limit
    high: float | None = None
    anomalous: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    unit: Unit
    points: tuple[Point, ...] = ()


def chart(
    subject: Subject, kind: Kind, column: str | None = None, aspect: Aspect | None = None
) -> Chart:
    """What best shows a fault of that kind: a column's own series, or else the table's rows."""
    survey, metric = _replay(subject), _metric(subject, kind, column, aspect)
    if survey is None:
        return Chart("rows", "rows")
    if metric is None or series_of(metric) not in survey.frame:
        return _volume_chart(survey)
    return _column_chart(survey, metric)


def all_charts(subject: Subject) -> Iterator[Chart]:
    """The table's rows, and then every other series that is monitored."""
    if survey := _replay(subject):
        yield _volume_chart(survey)
        keys = _keys(subject)
        for metric in (*nulls.metrics(subject), *values.metrics(subject), *keys):
            if series_of(metric) in survey.frame and metric.stat not in spelling.STEPS:
                yield _column_chart(survey, metric)


def job_chart(
    runs: Sequence[Run],
    settings: JobSettings,
    calendar: Calendar,
    level_from: datetime | None = None,
) -> Chart:
    """The completed runs' durations. `level_from` is that of the job's JobState."""
    timed = sorted((run for run in runs if run.started_at), key=began)
    timings, _ = time_runs(timed, settings, calendar, level_from, _MOST_POINTS, shown=_MOST_POINTS)
    points = []
    for each in timings[-_MOST_POINTS:]:
        limit = each.allowance.limit if each.allowance and not each.allowance.learning else None
        points.append(Point(each.start, each.seconds, limit and 0.0, limit, each.slow))
    return Chart("duration", "seconds", tuple(points))


def _keys(subject: Subject) -> list[Metric]:
    prefix = f"{Stat.DUPLICATES}:"
    names = [name for name in subject.history.series if name.startswith(prefix)][-1:]
    return [Metric(Stat.DUPLICATES, (name.removeprefix(prefix),)) for name in names]


def _metric(
    subject: Subject, kind: Kind, column: str | None, aspect: Aspect | None
) -> Metric | None:
    if kind is Kind.DUPLICATES:
        return next(iter(_keys(subject)), None)
    if column is None or kind not in (Kind.NULLS, Kind.VALUES):
        return None
    counted = (stat for stat, (shown, _, _) in values.SHARES.items() if shown is aspect)
    return Metric(Stat.NULLS if kind is Kind.NULLS else next(counted, Stat.MAGNITUDE), (column,))


def _replay(subject: Subject) -> Survey | None:
    """The stored history, as if it had all just been measured."""
    state, history = subject.state, subject.history
    if not len(history.starts) or state.checked_at is None:
        return None
    step = state.bucket_seconds or DAY
    grid = edges(history.starts[0], history.starts[-1], step, subject.calendar.zone)
    frame = Frame(history, grid)
    subject = replace(subject, state=replace(state, baseline=(), snapshots=0))
    layout = Layout(state.timestamp, False, step, len(frame) * step, state.basis)
    complete, first = frame.get(COMPLETE) == 1, max(len(frame) - _MOST_POINTS, 0)
    begun, whole = (Timetable(subject, frame, step, stage) for stage in (BEGUN, WHOLE))
    rest = (frame, frame.values, complete, complete, first, begun, whole)
    return Survey(subject, layout, state.checked_at, (), *rest)


def _volume_chart(survey: Survey) -> Chart:
    frame, settings = survey.frame, survey.subject.settings.monitors.volume
    rows, faulty, points = frame.get(ROWS), frame.flags(ROWS), []
    for index in _shown(survey, ROWS):
        low = high = np.nan
        if survey.dated:
            low, high = survey.band.low[index], survey.band.high[index]
        elif len(sound := np.flatnonzero(~faulty[:index] & (rows[:index] >= 0))) >= 3:
            usual = volume.expected_total(survey, index, rows[sound[-1]])
            low, high = usual.low, usual.high
        if settings:
            low, high = volume.limits(settings, low, high)
        outside = survey.complete[index] and (rows[index] < low or rows[index] > high)
        points.append(_point(survey, ROWS, index, low, high, outside))
    return Chart("rows" if survey.dated else "rows in all", "rows", tuple(points))


def _column_chart(survey: Survey, metric: Metric) -> Chart:
    monitors, series, points = survey.subject.settings.monitors, series_of(metric), []
    settings = monitors.nulls if metric.stat is Stat.NULLS else monitors.values
    strictness = STRICTNESS[settings.sensitivity] if settings else 1.0
    stated = {Stat.NULLS: monitors.nulls and monitors.nulls.max_rate, Stat.DUPLICATES: 0.0}
    for index in _shown(survey, series):
        low, high = 0.0, stated.get(metric.stat)
        if isinstance(high, float):
            outside = survey.frame.get(series)[index] > high
        elif metric.stat is Stat.MAGNITUDE:
            _, scale = judge_magnitudes(survey, [metric], strictness, index)
            low, high = (np.nan, np.nan) if scale.learning[0] else (scale.low[0], scale.high[0])
            outside = scale.anomalous[0]
        else:
            rise = values.SHARES[metric.stat][2] if metric.stat in values.SHARES else nulls.MIN_RISE
            _, rate = judge_shares(survey, [metric], index, rise, strictness)
            low, high = (np.nan, np.nan) if rate.learning[0] else (0.0, rate.high[0])
            outside = rate.anomalous[0]
        points.append(_point(survey, series, index, low, high, outside))
    if metric.stat is Stat.MAGNITUDE:
        return Chart(f"mean size of {metric.columns[0]}", "mean", tuple(points))
    return Chart(f"{metric.stat} in {metric.columns[0]}", "rate", tuple(points))


def _shown(survey: Survey, series: str) -> list[int]:
    """An unfinished bucket would look like a fault, so it is shown only if it is one."""
    frame = survey.frame
    shown = survey.complete | frame.flags(series) | (not survey.dated)
    indexes = np.flatnonzero(shown & (frame.get(series) >= 0))
    return [int(index) for index in indexes if index >= survey.fresh]


def _point(
    survey: Survey, series: str, index: int, low: float, high: float, outside: object
) -> Point:
    frame = survey.frame
    frame.flags(series)[index] |= bool(outside)  # so that the points after it do not learn from it
    limits = (float(limit) if np.isfinite(limit) else None for limit in (low, high))
    point = Point(moment(frame.starts[index]), float(frame.get(series)[index]))
    anomalous = bool(frame.flags(series)[index])
    return replace(point, low=next(limits), high=next(limits), anomalous=anomalous)
