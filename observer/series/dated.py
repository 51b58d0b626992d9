"""Files the readings of a table that has a timestamp, and decides which buckets are complete."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from observer.detect.calendar import DAY, WEEK
from observer.detect.robust import Flags, Floats, median
from observer.model.scans import Metric, Reading, Scan, Stat, Window
from observer.series.buckets import edges
from observer.series.context import Survey
from observer.series.frame import (
    COMPLETE,
    LEFT,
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

MUCH = 1.05  # growth that counts as an arrival; less is stragglers
_LATE_ROWS = 1.5  # a settled bucket that grows by more than this was rewritten
_RELOADED = 1.8
_FEW_ROWS = 20
_TOPPED_UP = 1.25  # the same as MUCH, for a summary's figures
_MONTH_DAYS = 31
_OWN_SERIES = (ROWS, COMPLETE, LEFT, NEWEST, PAUSE, SILENCED, PEAK, *TIMETABLE_SERIES)


def survey_dated(
    subject: Subject,
    layout: Layout,
    scan: Scan,
    window: Window,
    readings: Sequence[Reading],
    now: datetime,
) -> Survey:
    seconds, state = now.timestamp(), subject.state
    series = [ROWS, NEWEST, *map(series_of, scan.metrics)]
    frame, read, first = _lay_out(subject, layout, scan, window, readings, seconds)
    before, stored = frame.values.copy(), frame.values[:, frame.positions(series)]
    _note_rewrites(frame, read[:, 0], first, layout.step)
    if not state.keeps_past and _was_reloaded(stored[:, 0], read[:, 0]):
        read[-2], frame.get(LEFT)[-2] = stored[-2], 0

    begun, whole = (Timetable(subject, frame, layout.step, stage) for stage in (BEGUN, WHOLE))
    complete = _complete(frame, whole, read[:, 0], first, seconds, layout)
    complete &= ~_still_summing(frame, np.fmax(stored[:, :2], read[:, :2]), seconds, layout)
    if state.scanned_at and (frame.get(PEAK) > 0).any():
        totals = [name.startswith(f"{Stat.MAGNITUDE}:") for name in series]
        topped_up = _topped_up(stored[:, totals], read[:, totals], first)
        between = (min(state.scanned_at.timestamp(), seconds), seconds)
        _note_arrivals(frame, begun, whole, read[:, 0], topped_up, between)
    else:
        _note_first_sight(frame, (begun, whole), read[:, 0], seconds, layout)

    newly = complete & (frame.get(COMPLETE) != 1)
    fresh = _file(frame, series, read, first, complete)
    if not (stored[:, 0] > 0).any():
        fresh = 0  # the faults in a history that is read for the first time must not train
    frame.get(COMPLETE)[first:] = complete[first:]
    mark_silenced(subject, frame, before, seconds)
    return Survey(
        subject, layout, now, scan.metrics, frame, before, complete, newly, fresh, begun, whole
    )


def _lay_out(
    subject: Subject,
    layout: Layout,
    scan: Scan,
    window: Window,
    readings: Sequence[Reading],
    now: float,
) -> tuple[Frame, Floats, int]:
    """The history, the readings on the same buckets, and the first bucket that was read.

    A row of readings holds the rows, the newest of them, and then each metric.
    """
    first_read = window.edges[0].timestamp()
    oldest = min([first_read, *subject.history.starts[:1]])
    grid = edges(oldest, now, layout.step, subject.calendar.zone)
    frame = Frame(subject.history, grid, (*_OWN_SERIES, *map(series_of, scan.metrics)))
    first = int(np.searchsorted(frame.starts, first_read))
    read = np.full((len(frame), len(scan.metrics) + 2), np.nan)
    read[first:, 0] = 0  # a bucket that opens this very second was not asked for
    for index, reading in enumerate(readings, first):
        newest = reading.newest.timestamp() - grid[index] if reading.newest else np.nan
        read[index, :2] = reading.rows, newest
    read[first : first + len(readings), 2:] = figures(readings, scan.metrics)
    # An unfinished bucket that is now beyond the history will never be whole.
    frame.values[:first][frame.get(COMPLETE)[:first] == 0] = np.nan
    if frame.get(COMPLETE)[-1] == 1:  # the clock has stepped back into it
        frame.values[-1], frame.faulty[-1] = np.nan, False
    start = _birth(np.fmax(read[:, 0], frame.get(ROWS)), layout.step)
    volume = subject.settings.monitors.volume
    if volume and volume.min and not (np.fmax(read[:, 0], frame.get(ROWS)) > 0).any():
        start = max(start - 2, 0)  # a stated floor holds for a table without rows too
    start = max(start, len(frame) - layout.kept)
    frame.drop_before(start)
    return frame, read[start:], max(first - start, 0)


def figures(readings: Sequence[Reading], metrics: Sequence[Metric]) -> Floats:
    """[reading, metric]. Counts become shares of the rows."""
    found = [each.values.get(metric, np.nan) for each in readings for metric in metrics]
    values = np.array(found, dtype=float).reshape(len(readings), len(metrics))
    counted = np.array([metric.stat.counts_rows for metric in metrics], dtype=bool)
    values[:, counted] /= np.array([each.rows or np.nan for each in readings])[:, None]
    return np.where(np.isfinite(values), values, np.nan)


def mark_silenced(subject: Subject, frame: Frame, before: Floats, now: float) -> None:
    """Buckets that overlap a silence, or whose rows change during one, are not learned from."""
    silenced, rows = frame.get(SILENCED), frame.get(ROWS)
    changed = rows != before[:, frame.positions([ROWS])[0]]
    for start, end in subject.silences:
        first, last = start.timestamp(), min(end.timestamp(), now)
        if first <= now:
            silenced[(frame.starts <= last) & (first < frame.ends)] = 1
        if first <= now <= last and subject.state.scanned_at:
            silenced[changed & (rows == rows)] = 1


def _birth(rows: Floats, step: int) -> int:
    """The first bucket of the table's life. A young table has no past of zeros."""
    filled = np.flatnonzero(rows > 0)
    if not len(filled):
        return len(rows) - 1
    # A few trial rows, long before the first real load, do not make it old.
    for gap in np.flatnonzero(np.diff(filled) > max(7 * DAY // step, 2))[::-1] + 1:
        if rows[filled[:gap]].sum() < np.median(rows[filled[gap:]]) / 10:
            return int(filled[gap])
    return int(filled[0])


def _topped_up(stored: Floats, read: Floats, first: int) -> Flags:
    """Buckets whose figures were small and have grown, as a summary's do when it is rebuilt."""
    grown = read > _TOPPED_UP * stored
    if grown.any():
        grown &= _TOPPED_UP * stored < median(stored[max(first - 7, 0) : first + 1])
    return np.asarray(grown.any(axis=1))


def _was_reloaded(stored: Floats, read: Floats) -> bool:
    """Whether the last bucket's rows have all moved on, because each load stamps them anew."""
    return len(read) > 1 and 0 < stored[-2] < 2 * read[-1] and not (read[:-1] > 0).any()


def _note_rewrites(frame: Frame, rows: Floats, first: int, step: int) -> None:
    """Settled buckets whose rows have vanished, or have been loaded a second time."""
    stored = frame.get(ROWS)[first:]
    changed = rows[first:] < stored / 10
    for index in (first + np.flatnonzero(rows[first:] > _RELOADED * stored)).tolist():
        alike = frame.get(ROWS)[index :: -max(WEEK // step, 1)][:5]
        # Late rows fill a bucket up to the size of its like, and no further.
        is_known = np.count_nonzero(alike >= _FEW_ROWS) >= 3
        changed[index - first] = is_known and rows[index] > _LATE_ROWS * np.nanmax(alike)
    changed &= frame.get(COMPLETE)[first:] == 1
    # With nothing newer, or in the wake of another fault, it is that fault.
    changed &= np.arange(first, len(frame)) < max(np.flatnonzero(rows > 0), default=0)
    changed &= frame.starts[first:] > frame.starts[-1] - WEEK
    changed &= not frame.flags(ROWS)[first:].any()
    frame.get(LEFT)[:first] = np.nan
    frame.get(LEFT)[first:] = np.where(changed, rows[first:], np.nan)


def _complete(
    frame: Frame, whole: Timetable, rows: Floats, first: int, now: float, layout: Layout
) -> Flags:
    """A bucket is complete once it has closed and its rows have had their usual time to land."""
    complete = np.asarray(frame.get(COMPLETE) == 1)
    filled = np.flatnonzero(rows > 0)
    # Unless rows are known to land late, those in a later bucket show that this one is over.
    overtaken = filled[-1] if len(filled) and not (whole.lands_late or layout.refined) else 0
    for index in np.flatnonzero(~complete & (frame.ends <= now)).tolist():
        lag = whole.lag(index) if index >= max(first, overtaken) else 0
        complete[index] = now >= frame.ends[index] + (layout.patience if lag is None else lag)
    return complete


def _still_summing(frame: Frame, rows_and_newest: Floats, now: float, layout: Layout) -> Flags:
    """A weekly or monthly summary dates its rows by the first day, and fills them to the last."""
    rows, newest = rows_and_newest.T
    filled = rows > 0
    gaps = np.diff(np.flatnonzero(filled))
    if layout.step != DAY or not len(gaps) or gaps.min() < 7 or (newest[filled] > 0).any():
        return np.zeros(len(frame), dtype=bool)
    return np.asarray(filled & (now < frame.starts + min(gaps.min(), _MONTH_DAYS) * DAY))


def _note_arrivals(
    frame: Frame,
    begun: Timetable,
    whole: Timetable,
    rows: Floats,
    topped_up: Flags,
    between: tuple[float, float],
) -> None:
    peak, faulty = frame.get(PEAK), frame.flags(ROWS)
    grown = rows > MUCH * np.where(peak > 0, peak, 0)
    for index in np.flatnonzero(grown | topped_up).tolist():
        if not peak[index] > 0:
            begun.note(index, *between, missed=True)
        whole.note(index, *between, missed=bool(faulty[index]))
    peak[grown] = rows[grown]


def _note_first_sight(
    frame: Frame, stages: Sequence[Timetable], rows: Floats, now: float, layout: Layout
) -> None:
    """All that a first run shows is that the last closed bucket with rows was there by now."""
    frame.get(PEAK)[rows > 0] = rows[rows > 0]
    closed = np.flatnonzero(frame.ends <= now)
    filled = closed[rows[closed] > 0]
    if not len(filled) or layout.refined:
        return
    # Friday's rows, first seen on Monday morning, are taken to have come on Saturday morning.
    idle = frame.ends[closed[-1]] - frame.ends[filled[-1]] if layout.step >= DAY else 0
    for stage in stages:
        stage.note(filled[-1], None, now - idle, missed=False)


def _file(frame: Frame, series: list[str], read: Floats, first: int, complete: Flags) -> int:
    """Writes what may be written of the readings. Returns the first bucket to judge.

    What was stored as sound stays, since a rebuilt table can rewrite its past and would then look
    normal against itself. Only the newest complete bucket, which decides, always follows the table.
    """
    positions, rows = frame.positions(series), frame.get(ROWS)
    settled = np.flatnonzero(complete)
    filled = settled[read[settled, 0] > 0]
    deciding = {*settled[-1:].tolist(), *filled[-1:].tolist()}
    judged = [len(frame) - 1]
    for index in range(first, len(frame)):
        faulty = frame.faulty[index, positions]
        if index in deciding or frame.get(COMPLETE)[index] != 1 or faulty[0]:
            frame.values[index, positions] = read[index]
            judged.append(index)
        elif not rows[index] or rows[index] < read[index, 0] < _LATE_ROWS * rows[index]:
            frame.values[index, positions[:2]] = read[index, :2]
        if faulty.any():
            frame.values[index, np.compress(faulty, positions)] = read[index, faulty]
            judged.append(index)
    return min(*judged, _last_filled(frame))


def _last_filled(frame: Frame) -> int:
    filled = np.flatnonzero(frame.get(ROWS) > 0)
    return int(filled[-1]) if len(filled) else 0
