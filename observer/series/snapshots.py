"""Files the reading of a table that is measured whole: the last snapshot of each bucket is kept."""

from datetime import datetime

import numpy as np

from observer.model.scans import Reading, Scan
from observer.series.buckets import edges
from observer.series.context import Survey
from observer.series.dated import MUCH, figures, mark_silenced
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
    series_of,
)
from observer.series.layout import Layout
from observer.series.subject import Subject
from observer.series.timetable import BEGUN, TIMETABLE_SERIES, WHOLE, Timetable

_OWN_SERIES = (ROWS, COMPLETE, NEWEST, PAUSE, SILENCED, PEAK, GROWTH, CHANGED, *TIMETABLE_SERIES)


def survey_whole(
    subject: Subject, layout: Layout, scan: Scan, reading: Reading, now: datetime
) -> Survey:
    seconds = now.timestamp()
    oldest = max(min([seconds, *subject.history.starts[:1]]), seconds - layout.kept * layout.step)
    series = [ROWS, *map(series_of, scan.metrics)]
    grid = edges(oldest, seconds, layout.step, subject.calendar.zone)
    frame = Frame(subject.history, grid, (*_OWN_SERIES, *series))
    before, positions, today = frame.values.copy(), frame.positions(series), len(frame) - 1
    seen = np.flatnonzero(frame.get(ROWS) >= 0)
    frame.values[today, positions] = [reading.rows, *figures([reading], scan.metrics)[0]]

    begun, whole = (Timetable(subject, frame, layout.step, stage) for stage in (BEGUN, WHOLE))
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
    return Survey(
        subject, layout, now, scan.metrics, frame, before, complete, newly, fresh, begun, whole
    )


def new_baseline(survey: Survey) -> tuple[tuple[str, float], ...]:
    """Each series' last sound figure, to which the next check is compared."""
    frame, baseline = survey.frame, dict(survey.subject.state.baseline)
    series = [ROWS, *map(series_of, survey.metrics)]
    silent = any(start <= survey.now <= end for start, end in survey.subject.silences)
    if not frame.flags(ROWS)[-1] and not (silent and baseline):
        positions = frame.positions(series)
        values, faulty = frame.values[-1, positions].tolist(), frame.faulty[-1, positions]
        latest = zip(series, values, faulty, strict=True)
        baseline |= {name: value for name, value, bad in latest if value == value and not bad}
    return tuple((name, baseline[name]) for name in series if name in baseline)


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
