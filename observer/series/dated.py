"""Files the readings of a table that has a timestamp, and decides which buckets are complete."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import compress

import numpy as np

from observer.detect.calendar import DAY, WEEK
from observer.detect.robust import Flags, Floats, median
from observer.model.findings import Kind
from observer.model.profiles import Shape
from observer.model.scans import Metric, Reading, Scan, Series, Stat, Window
from observer.series import frame as named
from observer.series.buckets import edges
from observer.series.context import Context
from observer.series.figures import fill_in_zeros, tabulate
from observer.series.frame import COMPLETE, NEWEST, PEAK, ROWS, SILENCED, Frame
from observer.series.layout import Layout, never_healthy
from observer.series.recounts import note_counts
from observer.series.shapes import keeps_past, shape_of, summed_days
from observer.series.subject import Subject
from observer.series.timetable import BEGUN, TIMETABLE_SERIES, WHOLE, Timetable, timetables

MUCH = 1.05  # growth that counts as an arrival; less is stragglers
_LATE_ROWS = 1.5  # a settled bucket that grows by more than this was rewritten
_TOPPED_UP = 1.25  # the same as MUCH, for a summary's figures
_OWN_SERIES = (
    *(ROWS, COMPLETE, NEWEST, named.PAUSE, SILENCED, PEAK, *TIMETABLE_SERIES),
    *(named.CURRENT, named.SETTLED, named.REVISED, named.UNDATED),
)


def file_dated(
    subject: Subject,
    layout: Layout,
    scan: Scan,
    window: Window,
    readings: Sequence[Reading],
    now: datetime,
) -> Context:
    seconds, state = now.timestamp(), subject.state
    metrics, figures = tabulate(subject, scan, readings)
    series: list[Series] = [ROWS, NEWEST, *metrics]
    frame, read, first = _lay_out(subject, layout, window, readings, metrics, figures, seconds)
    before, stored = frame.values.copy(), frame.values[:, frame.positions(series)]
    note_counts(frame, read[:, 0], now)
    reloaded = not state.profile.keeps_past and _was_reloaded(stored[:, 0], read[:, 0])
    if reloaded:
        read[-2] = stored[-2]

    stages = timetables(subject, frame, layout.step)
    begun, whole = stages[BEGUN], stages[WHOLE]
    complete = _complete(frame, whole, read[:, 0], first, seconds, layout)
    if state.scanned_at and (frame.get(PEAK) > 0).any():
        totals = [i for i, each in enumerate(metrics, 2) if each.stat is Stat.MAGNITUDE]
        topped_up = _topped_up(stored[:, totals], read[:, totals], first)
        between = (min(state.scanned_at.timestamp(), seconds), seconds)
        _note_arrivals(subject, frame, (begun, whole), read[:, 0], topped_up, between)
    else:
        _note_first_sight(frame, (begun, whole), read[:, 0], seconds, layout)
    complete &= ~_awaits_first_load(subject, frame, read, seconds)
    fill = _fill_seconds(frame, layout.step)
    complete &= frame.ends + fill <= seconds
    rows, newest = np.fmax(stored[:, :2], read[:, :2]).T
    if period := summed_days(subject, rows, newest, layout.step):
        complete &= ~((rows > 0) & (seconds < frame.starts + period * DAY))

    newly = complete & (frame.get(COMPLETE) != 1)
    fresh = _file(subject, frame, series, read, first, complete)
    if not (stored[:, 0] > 0).any():
        fresh = 0  # the faults in a history that is read for the first time must not train
    frame.get(COMPLETE)[first:] = complete[first:]
    mark_silenced(subject, frame, before, seconds)
    context = Context(subject, layout, now, frame, before, complete, newly, first, fresh, stages)
    profile = replace(
        state.profile,
        shape=shape_of(subject, layout, frame, bool(newly.any()), reloaded, period),
        keeps_past=keeps_past(subject, frame),
        fill_seconds=fill,
        period_days=period,
    )
    context.remember(profile=profile)
    return context


def _lay_out(
    subject: Subject,
    layout: Layout,
    window: Window,
    readings: Sequence[Reading],
    metrics: Sequence[Metric],
    figures: Floats,
    now: float,
) -> tuple[Frame, Floats, int]:
    """The history, the readings on the same buckets, and the first bucket that was read.

    A row of readings holds the rows, the newest of them, and then each metric.
    """
    first_read = window.edges[0].timestamp()
    oldest = min([first_read, *subject.history.starts[:1]])
    grid = edges(oldest, now, layout.step, subject.calendar.zone)
    frame = Frame(subject.history, grid, (*_OWN_SERIES, *metrics))
    first = int(np.searchsorted(frame.starts, first_read))
    read = np.full((len(frame), len(metrics) + 2), np.nan)
    read[first:, 0] = 0  # a bucket that opens this very second was not asked for
    for index, reading in enumerate(readings, first):
        newest = reading.newest.timestamp() - grid[index] if reading.newest else np.nan
        read[index, :2] = reading.rows, newest
    read[first : first + len(readings), 2:] = figures
    # An unfinished bucket that is now beyond the history will never be whole.
    for index in np.flatnonzero(frame.get(COMPLETE)[:first] == 0).tolist():
        frame.forget(index)
    if frame.get(COMPLETE)[-1] == 1:  # the clock has stepped back into it
        frame.forget(-1)
    rows, oldest_kept = np.fmax(read[:, 0], frame.get(ROWS)), max(len(frame) - layout.kept, 0)
    start = max(_birth(rows, layout.step), oldest_kept)
    if np.count_nonzero(rows[start:] > 0) == 1:  # what showed its rhythm has rolled off
        start += _birth(rows[start:], layout.step)
    volume = subject.settings.monitors.volume
    if volume and volume.min and not (rows > 0).any():
        start = max(start - 2, 0)  # a stated floor holds for a table without rows too
    frame.drop_before(start)
    return frame, read[start:], max(first - start, 0)


def mark_silenced(subject: Subject, frame: Frame, before: Floats, now: float) -> None:
    """Buckets that overlap a silence, or whose rows change during one, are not learned from."""
    silenced, rows = frame.get(SILENCED), frame.get(ROWS)
    for start, end in subject.silences:
        first, last = start.timestamp(), min(end.timestamp(), now)
        if first <= now:
            silenced[(frame.starts <= last) & (first < frame.ends)] = 1
        if first <= now <= last and subject.state.scanned_at:
            changed = rows != before[:, frame.positions([ROWS])[0]]
            silenced[changed & (rows == rows)] = 1


def _birth(rows: Floats, step: int) -> int:
    """The first bucket of the table's life. A young table has no past of zeros."""
    filled = np.flatnonzero(rows > 0)
    if not len(filled):
        return len(rows) - 1
    if filled[-1] - filled[0] < len(filled):  # it has no gap
        return int(filled[0])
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


def _complete(
    frame: Frame, whole: Timetable, rows: Floats, first: int, now: float, layout: Layout
) -> Flags:
    """A bucket is complete once it has closed and its rows have had their usual time to land."""
    complete = np.asarray(frame.get(COMPLETE) == 1)
    if not (closed := np.flatnonzero(~complete & (frame.ends <= now)).tolist()):
        return complete
    filled = np.flatnonzero(rows > 0)
    # Unless rows are known to land late, those in a later bucket show that this one is over.
    overtaken = filled[-1] if len(filled) and not (whole.lands_late or layout.refined) else 0
    for index in closed:
        lag = whole.lag(index) if index >= max(first, overtaken) else 0
        complete[index] = now >= frame.ends[index] + (
            layout.allowed_lateness if lag is None else lag
        )
    return complete


def _awaits_first_load(subject: Subject, frame: Frame, read: Floats, now: float) -> Flags:
    """When first seen, the newest rows end early in their bucket. The rest may come in a day."""
    state, waits = subject.state, np.zeros(len(frame), dtype=bool)
    is_first_sight = state.arrivals.last_at == state.watched_since
    if is_first_sight and len(filled := np.flatnonzero(read[:, 0] > 0)):
        last, ends = filled[-1], np.fmax(frame.get(NEWEST), read[:, 1])
        usual = median(ends[:last, None])[0]
        is_unchanged = not read[last, 0] > frame.get(ROWS)[last]
        since = state.watched_since.timestamp() if state.watched_since else now
        is_early = ends[last] < 0.75 * usual and frame.ends[last] <= since
        waits[last] = is_early and is_unchanged and now < frame.ends[last] + DAY
    return waits


def _note_arrivals(
    subject: Subject,
    frame: Frame,
    stages: tuple[Timetable, Timetable],
    rows: Floats,
    topped_up: Flags,
    between: tuple[float, float],
) -> None:
    (begun, whole), peak = stages, frame.get(PEAK)
    missed = frame.flags(ROWS) & (None not in never_healthy(subject.state, Kind.VOLUME))
    grown = rows > MUCH * np.where(peak > 0, peak, 0)
    for index in np.flatnonzero(grown | topped_up).tolist():
        if not peak[index] > 0:
            begun.note(index, *between, missed=True)
        whole.note(index, *between, missed=bool(missed[index]))
    peak[grown] = rows[grown]


def _fill_seconds(frame: Frame, step: int) -> int:
    """How long a closed bucket goes on gaining rows, if three have done so over several loads."""
    after, by, begun = (frame.get(name)[-14:] for name in ("whole_after", "whole_by", "begun_by"))
    lags = np.sort(after[(after >= step) & ~(by <= begun) & ~frame.flags("whole_by")[-14:]])
    return int(lags[-3] + step / 2) if len(lags) >= 3 else 0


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


def _file(
    subject: Subject, frame: Frame, series: list[Series], read: Floats, first: int, complete: Flags
) -> int:
    """Writes what may be written of the readings. Returns the first bucket to judge.

    What was stored as healthy stays, since a rebuilt table can rewrite its past and would then look
    normal against itself. Only the newest complete bucket, which decides, always follows the table.
    """
    positions, rows = np.array(frame.positions(series)), frame.get(ROWS)
    settled = np.flatnonzero(complete)
    filled = settled[read[settled, 0] > 0]
    deciding = {*settled[-1:].tolist(), *filled[-1:].tolist()}
    if subject.profile.shape is Shape.UPSERTED:
        deciding = {index for index in deciding if not read[index, 0] < rows[index]}
    week_before = np.interp(frame.starts[first:] - WEEK, frame.starts, rows, left=0)
    was, read = rows[first:], read[first:]
    follows = frame.faulty[first:, positions]
    follows[follows[:, 0] | (frame.get(COMPLETE)[first:] != 1)] = True
    follows[[index - first for index in deciding if index >= first]] = True
    judged = first + np.flatnonzero(follows.any(axis=1))
    is_topped_up = (was < read[:, 0]) & (read[:, 0] < _LATE_ROWS * np.fmax(was, week_before))
    follows[(was == 0) | is_topped_up, :2] = True
    is_new = positions >= len(subject.history.series)
    frame.values[first:, positions] = np.where(
        follows | is_new, read, frame.values[first:, positions]
    )
    fill_in_zeros(frame, [each for each in compress(series, is_new) if isinstance(each, Metric)])
    return min(*judged.tolist(), len(frame) - 1, _last_filled(frame))


def _last_filled(frame: Frame) -> int:
    filled = np.flatnonzero(frame.get(ROWS) > 0)
    return int(filled[-1]) if len(filled) else 0
