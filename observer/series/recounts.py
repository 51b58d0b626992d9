"""Counts old buckets again, which the scan no longer reads, and the rows that are in no bucket."""

import math
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from observer.detect.calendar import DAY
from observer.detect.robust import Floats
from observer.model.profiles import Shape
from observer.model.scans import Recount, Window
from observer.model.states import LastRecount
from observer.series.buckets import moment
from observer.series.context import Context
from observer.series.frame import CURRENT, REVISED, SETTLED, UNDATED, UNDATED_SHARE, Frame

_SLICES = 50  # where counting is dear, a day's recount takes one such part of the history
_FEW_ROWS = 200_000  # in the history: so few are cheap to count anywhere
_SOONEST, _LATEST = timedelta(hours=12), timedelta(hours=30)
_CHANGE = 0.1  # in a slice or in the catalog's estimate, that calls for counting everything
_LEAST_MOVED = 0.005
_KEPT_DAYS = 7  # a table that still has these has trimmed its oldest rows, and not lost its past


def plan_recount(context: Context, is_cheap: bool, row_estimate: int | None) -> Window | None:
    """Once a day, after the load if there is one, and at every check while a fault is open."""
    frame, last, column = context.frame, context.state.recount, context.layout.timestamp
    if column is None or context.settings.monitors.history is None:
        return None
    in_doubt = _doubts(context)
    age = abs(context.now - last.at) if last else _LATEST
    if not in_doubt and age < (_SOONEST if context.newly_complete.any() else _LATEST):
        return None
    first, end = 0, len(frame)
    if context.first_run or not _has_past(context):
        first = end - 1  # only the undated rows are wanted
    elif in_doubt and age < _SOONEST:
        first = int(np.searchsorted(frame.starts, min(in_doubt).timestamp()))
    elif not (is_cheap or in_doubt or _calls_for_all(context, row_estimate)):
        # From the newest to the oldest, and round again.
        end = int(np.searchsorted(frame.starts, last.first if last else 0)) or end
        end = max(min(end, context.first_read), 1)
        first = max(end - math.ceil(len(frame) / _SLICES), 0)
    return _window(context, min(first, end - 1), end)


def file_recount(
    context: Context, window: Window, found: Recount, row_estimate: int | None
) -> Window | None:
    """Returns the window to count next, if a slice has shown that the past has changed."""
    frame, state = context.frame, context.state
    first = int(np.searchsorted(frame.starts, window.edges[0].timestamp()))
    counts = np.full(len(frame), np.nan)
    counts[first : first + len(found.rows)] = found.rows
    counts[context.first_read :] = np.nan  # or rows that came since the scan would set it at odds
    settled, is_whole = frame.get(SETTLED), first == 0 and len(found.rows) >= len(frame) - 1
    has_changed = (np.abs(counts - settled) > _CHANGE * settled + 1) & ~frame.flags(CURRENT)
    if _rows_move(context, counts) and not context.settings.profile:
        state = replace(state, profile=replace(state.profile, shape=Shape.UPSERTED))
    note_counts(frame, counts, context.now)
    if (deciding := context.deciding) is not None:
        frame.get(UNDATED)[deciding] = found.undated
    estimate = row_estimate if is_whole or not state.recount else state.recount.row_estimate
    last = int(frame.starts[min(first + len(found.rows), len(frame)) - 1])
    counted = LastRecount(context.now, int(frame.starts[first]), last, estimate)
    context.state = replace(state, recount=counted)
    return _window(context, 0, len(frame)) if has_changed.any() and not is_whole else None


def note_counts(frame: Frame, counts: Floats, now: datetime) -> None:
    current, counted = frame.get(CURRENT), counts == counts
    frame.get(REVISED)[counted & (counts != current)] = now.timestamp()
    current[counted] = counts[counted]


def retained_from(frame: Frame) -> int:
    """The first bucket that trimming the table's oldest rows has left alone."""
    current, settled = frame.get(CURRENT), frame.get(SETTLED)
    first = int(np.argmax(current > 0))
    if frame.starts[-1] - frame.starts[first] < _KEPT_DAYS * DAY:
        return 0
    is_cut = current[first] < settled[first] and not (current[first + 1] < settled[first + 1])
    return first + int(is_cut)


def _doubts(context: Context) -> list[datetime]:
    """When each fault began that a recount may confirm or end."""
    anomalies, asked = context.state.anomalies, context.subject.doubted_since
    own = [a.since for a in anomalies if a.series in (CURRENT, UNDATED_SHARE) or a.relative_to]
    if asked and np.searchsorted(context.frame.starts, asked.timestamp()) < context.first_read:
        return [*own, asked]
    return own


def _has_past(context: Context) -> bool:
    profile = context.state.profile
    return profile.keeps_past and profile.shape is not Shape.UPSERTED


def _calls_for_all(context: Context, row_estimate: int | None) -> bool:
    """Whether the history is small, or the catalog tells of other rows than the scans have seen."""
    frame, last = context.frame, context.state.recount
    held = np.nansum(frame.get(CURRENT))
    if held <= _FEW_ROWS or not (last and last.row_estimate and row_estimate is not None):
        return bool(held <= _FEW_ROWS)
    change = row_estimate - last.row_estimate
    return bool(change < -_CHANGE / 5 * held or change > held)


def _rows_move(context: Context, counts: Floats) -> bool:
    """Whether nearly every old bucket has lost a few rows, and new ones have gained as many."""
    frame = context.frame
    before = frame.get(CURRENT)
    compared = (counts == counts) & (before > 0)
    lost = 1 - counts[compared] / before[compared]
    if len(lost) < 3 or (lost > _LEAST_MOVED).mean() < 0.8:
        return False
    waited = 1 if compared.mean() > 0.5 else _SLICES  # days since these were counted
    return bool(
        np.median(lost)
        < 1.5
        * waited
        * np.nansum(before[frame.starts >= frame.starts[-1] - DAY])
        / np.nansum(before)
    )


def _window(context: Context, first: int, end: int) -> Window | None:
    frame, layout = context.frame, context.layout
    edges = (*map(moment, frame.starts[first:end].tolist()), moment(frame.ends[end - 1]))
    zone, form = context.subject.calendar.zone, context.settings.timestamp_format
    return Window(layout.timestamp, edges, zone, form) if layout.timestamp else None
