"""Files the reading of a table that is measured whole: the last snapshot of each bucket is kept."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from observer.model.profiles import Shape
from observer.model.scans import Metric, Reading, Scan, Series
from observer.series.buckets import edges
from observer.series.context import Context
from observer.series.dated import MUCH, mark_silenced
from observer.series.figures import fill_in_zeros, tabulate
from observer.series.frame import (
    CHANGED,
    COMPLETE,
    GROWTH,
    NEWEST,
    PAUSE,
    PEAK,
    ROWS,
    SILENCED,
    Frame,
)
from observer.series.layout import Layout
from observer.series.subject import Subject
from observer.series.timetable import BEGUN, TIMETABLE_SERIES, WHOLE, Timetable, timetables

_OWN_SERIES = (ROWS, COMPLETE, NEWEST, PAUSE, SILENCED, PEAK, GROWTH, CHANGED, *TIMETABLE_SERIES)


def file_whole(
    subject: Subject, layout: Layout, scan: Scan, reading: Reading, now: datetime
) -> Context:
    seconds = now.timestamp()
    oldest = max(min([seconds, *subject.history.starts[:1]]), seconds - layout.kept * layout.step)
    metrics, figures = tabulate(subject, scan, [reading])
    series: list[Series] = [ROWS, *metrics]
    grid = edges(oldest, seconds, layout.step, subject.calendar.zone)
    frame = Frame(subject.history, grid, (*_OWN_SERIES, *series))
    before, positions, today = frame.values.copy(), frame.positions(series), len(frame) - 1
    seen = np.flatnonzero(frame.get(ROWS) >= 0)
    frame.values[today, positions] = [reading.rows, *figures[0]]
    fill_in_zeros(frame, [each for each in metrics if each not in subject.history.series])

    stages = timetables(subject, frame, layout.step)
    begun, whole = stages[BEGUN], stages[WHOLE]
    if len(seen) and subject.state.scanned_at:
        # A mean may differ in its last digits from one parallel scan to the next.
        old, new = before[seen[-1], positions], frame.values[today, positions]
        changed = old[0] != new[0] or bool((np.abs(new - old) > 1e-9 * np.abs(old)).any())
        _note_change(frame, begun, whole, changed, subject.state.scanned_at.timestamp(), seconds)

    was_complete = frame.get(COMPLETE) == 1
    lag = whole.lag(today)
    frame.get(COMPLETE)[:today] = 1
    if lag is not None and seconds >= frame.ends[today] + lag:
        frame.get(COMPLETE)[today] = 1
    complete = frame.get(COMPLETE) == 1
    mark_silenced(subject, frame, before, seconds)
    changes = np.flatnonzero(frame.get(CHANGED) == 1)
    fresh = max(min([today - 1, *changes[-1:].tolist()]), today - 14, 0)
    newly = complete & ~was_complete
    context = Context(subject, layout, now, frame, before, complete, newly, today, fresh, stages)
    shape = subject.settings.profile or subject.profile.shape or Shape.DIMENSION
    context.remember(profile=replace(subject.profile, shape=shape))
    return context


def close_snapshot(context: Context) -> None:
    """Keeps each series' last healthy figure, to which the next check is compared."""
    frame, state = context.frame, context.state
    baseline = {series: value for series, value in state.baseline if series in frame}
    profile = state.profile
    if baseline.get(ROWS) == 0 and frame.get(ROWS)[-1]:  # it was empty when it was looked into
        profile = replace(profile, rejected=None, discovered_at=None)
    silent = any(start <= context.now <= end for start, end in context.subject.silences)
    if not frame.flags(ROWS)[-1] and not (silent and baseline):
        latest = zip(frame.series, frame.values[-1].tolist(), frame.faulty[-1], strict=True)
        baseline |= {
            series: value
            for series, value, faulty in latest
            if value == value and not faulty
            if series == ROWS or (isinstance(series, Metric) and not series.segment)
        }
    snapshots = min(state.snapshots + 1, 999)
    context.remember(baseline=tuple(baseline.items()), snapshots=snapshots, profile=profile)


def _note_change(
    frame: Frame, begun: Timetable, whole: Timetable, changed: bool, previous: float, now: float
) -> None:
    """For such a table an arrival is any change that a check sees."""
    today, rows = len(frame) - 1, frame.get(ROWS)
    if changed:
        if frame.get(CHANGED)[today] != 1:
            begun.note(today, previous, now, missed=True)
        frame.get(NEWEST)[today] = now - frame.starts[today]
    watched = today > 0 and rows[today - 1] >= 0
    if changed or (watched and frame.get(CHANGED)[today] != 1):
        frame.get(CHANGED)[today] = changed
    if watched and not frame.flags(ROWS)[today - 1]:
        growth = frame.get(GROWTH)[today] = rows[today] - rows[today - 1]
        if growth > MUCH * np.nan_to_num(frame.get(PEAK)[today]):
            whole.note(today, previous, now, missed=bool(frame.flags(GROWTH)[today]))
            frame.get(PEAK)[today] = growth
