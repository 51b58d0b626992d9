"""A table's series with the verdicts on them.

These are the stored verdicts. Only a bucket that no check has judged, as in the history that the
first one read, is judged now, by the same loop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from observer.checks import registry
from observer.checks.check import Check
from observer.checks.loop import judge, series_of
from observer.detect.calendar import DAY
from observer.model.charts import Chart, Point
from observer.model.scans import Series
from observer.model.states import Teaching
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.layout import Layout
from observer.series.subject import Subject

MOST_POINTS = 400


def chart(subject: Subject, series: Series | None = None, *, replay: bool = True) -> Chart:
    """Of the table's rows, if it has no such series."""
    if context := _context(subject):
        for wanted in (series, ROWS):
            for check in registry.all_checks(subject):
                if wanted and wanted in (ours := series_of(check, context)):
                    if replay:
                        _replay(check, context, ours)
                    return _chart(check, context, wanted)
        return Chart("rows", "rows", tuple(_points(context, ROWS)))
    return Chart("rows", "rows")


def all_charts(subject: Subject) -> Iterator[Chart]:
    """The table's rows, and then every other series that can alert."""
    context = _context(subject)
    for check in registry.all_checks(subject) if context else ():
        if context and check.alerts and (series := series_of(check, context)):
            _replay(check, context, series)
            yield from (_chart(check, context, each) for each in series)


def judged_series(subject: Subject) -> Iterator[tuple[Check, Sequence[Series]]]:
    """What each check watches on this table. It judges nothing, so it is quick."""
    context = _context(subject)
    for check in registry.all_checks(subject) if context else ():
        if context and check.alerts and (series := series_of(check, context)):
            yield check, series


def _context(subject: Subject) -> Context | None:
    state, history = subject.state, subject.history
    if not len(history.starts) or state.checked_at is None:
        return None
    step = state.profile.bucket_seconds or DAY
    layout = Layout(state.profile.timestamp, False, step, len(history.starts) * step, state.basis)
    subject = replace(subject, state=replace(state, baseline=(), snapshots=0, anomalies=()))
    return Context.of_history(subject, layout, state.checked_at, MOST_POINTS)


def _replay(check: Check, context: Context, series: Sequence[Series]) -> None:
    frame, positions = context.frame, context.frame.positions(series)
    kept = (frame.faulty, frame.low, frame.high)
    for index in _shown(context):
        judged = frame.low[index, positions] == frame.low[index, positions]
        if not judged.all() and (frame.get(ROWS)[index] > 0 or series == [ROWS]):
            stored = [each[index, positions] for each in kept]
            judge(check, context, series, index)
            for array, verdicts in zip(kept, stored, strict=True):
                array[index, positions] = np.where(
                    judged | stored[0], verdicts, array[index, positions]
                )


def _shown(context: Context) -> list[int]:
    """An unfinished bucket would look like a fault."""
    shown = np.flatnonzero(context.complete | (not context.dated))
    return [index for index in shown.tolist() if index >= context.fresh]


def _chart(check: Check, context: Context, series: Series) -> Chart:
    return Chart(check.title(series), check.unit, tuple(_points(context, series)))


def _points(context: Context, series: Series) -> Iterator[Point]:
    frame, (position,) = context.frame, context.frame.positions([series])
    values, faulty = frame.get(series), frame.flags(series)
    if any(f.series == series and f.teaches is Teaching.NOISE for f in context.state.feedback):
        faulty = faulty & ~(
            (frame.low[:, position] <= values) & (values <= frame.high[:, position])
        )
    for index in sorted({*_shown(context), *np.flatnonzero(faulty).tolist()}):
        if values[index] == values[index]:
            limits = (float(each[index, position]) for each in (frame.low, frame.high))
            low, high = (each if np.isfinite(each) else None for each in limits)
            yield Point(
                moment(frame.starts[index]), float(values[index]), low, high, bool(faulty[index])
            )
