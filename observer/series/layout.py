"""How a table is cut into buckets, and which of them a check reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zlib import crc32

import numpy as np

from observer.detect.calendar import DAY, HOUR, WEEK
from observer.model.errors import InputError
from observer.model.findings import Kind
from observer.model.profiles import Shape
from observer.model.scans import Window
from observer.model.states import Health, History, TableState
from observer.model.tables import Column, Family
from observer.series.buckets import edges, moment
from observer.series.frame import COMPLETE, CURRENT, ROWS
from observer.series.subject import Subject, once_per_subject
from observer.series.timestamps import check_dates_rows, infer_timestamp, is_awaited, named_column

_MOST_BUCKETS = 2200
_SHORT_HISTORY = 35 * DAY  # five weeks show the rhythm of buckets shorter than a day
_KEPT_BUCKETS = 100  # of a day or more: enough for three month ends
_QUICK_ARRIVALS = 12  # seen before the automatic bucket becomes an hour
_MOST_BEHIND = 2 * HOUR  # or its hours would take too long to fill
_LONGEST_FILL = 8  # buckets
_WEEK_READ_EVERY = 20 * HOUR  # so that a nightly load which comes early is not passed over
_ROWS_FOR_HOURS = 200 * 24  # a day


@dataclass(frozen=True, slots=True)
class Layout:
    timestamp: str | None  # None: the table is measured whole, once for each bucket
    has_dates: bool  # the timestamp has no time of day
    step: int
    span: int  # how far back a first run reads, in seconds
    basis: str  # a history that was measured on another basis cannot be continued
    refined: bool = False  # its buckets are hours by our choice, and not the user's

    @property
    def allowed_lateness(self) -> float:
        """How long a closed bucket may take to land, until its usual time is known."""
        if self.refined:  # our own change of bucket must not raise an alarm
            return 2 * _MOST_BEHIND
        return 0 if self.step >= DAY else self.step / 4 if self.step < HOUR else HOUR / 4

    @property
    def kept(self) -> int:
        """How many buckets are remembered."""
        return max(self.span // self.step + 2, _KEPT_BUCKETS)


@once_per_subject
def choose_layout(subject: Subject) -> Layout | None:
    """None if the timestamp column has vanished, so that only the schema can be judged."""
    settings, column = subject.settings, None
    if settings.timestamp:
        column = named_column(subject, settings.timestamp, "timestamp")
        if column is None or _retyped(subject, column):
            return None
        check_dates_rows(subject, column)
    elif settings.timestamp is None and (settings.profile is None or settings.profile.is_dated):
        used = subject.profile.timestamp
        if used and is_awaited(subject, used):
            return None
        column = infer_timestamp(subject)
        if column and column.name == subject.profile.rejected and not settings.profile:
            column = None
    step = _step(subject, column)
    span = int(settings.history.total_seconds())
    if step < DAY and "history" not in settings.model_fields_set:
        span = _SHORT_HISTORY
    name = column.name if column else None
    basis = (name, step, subject.calendar.zone.key, settings.where, settings.timestamp_format)
    span = min(max(span, step), _MOST_BUCKETS * step)
    digest, refined = f"{crc32(repr(basis).encode()):08x}", step < DAY and not settings.bucket
    return Layout(name, _has_dates(subject, column), step, span, digest, refined)


def on_basis(subject: Subject, layout: Layout) -> Subject:
    """The subject without what was learned under other settings."""
    if subject.state.basis == layout.basis:
        return subject
    state = unlearned(subject.state)
    profile = replace(state.profile, timestamp=layout.timestamp, bucket_seconds=layout.step)
    if state.profile.timestamp != layout.timestamp:
        profile = replace(profile, discovered_at=None)  # the sample was of other rows
    state = replace(state, basis=layout.basis, profile=replace(profile, shape=_why_whole(subject)))
    return replace(subject, state=state, history=History())


def unlearned(state: TableState) -> TableState:
    """What outlasts a history: open faults, the schema, the roles, and how it is measured."""
    profile = replace(
        state.profile, shape=None, maturing=(), keeps_past=False, fill_seconds=0, period_days=0
    )
    return replace(
        state,
        health=Health(),
        profile=profile,
        scanned_at=None,
        watched_since=None,
        recount=None,
        feedback=(),
        arrivals=replace(state.arrivals, last_at=None),
        snapshots=0,
        baseline=(),
    )


def window(subject: Subject, layout: Layout, now: datetime) -> Window | None:
    """Ends at `now`, so that rows dated later stay hidden."""
    if layout.timestamp is None:
        return None
    seconds, zone = now.timestamp(), subject.calendar.zone
    grid = edges(seconds - layout.span, seconds, layout.step, zone)[:-1]
    if len(grid) > 2 and grid[0] < seconds - layout.span:
        grid = grid[1:]
    first = max(int(np.searchsorted(grid, _unsettled_from(subject, layout.step, seconds))), 0)
    recent = max(2, 3 * HOUR // layout.step) + 1
    starts = [moment(edge) for edge in grid[min(first, max(len(grid) - recent, 0)) :].tolist()]
    closing = [now] if now > starts[-1] else []
    return Window(layout.timestamp, (*starts, *closing), zone, subject.settings.timestamp_format)


def window_between(subject: Subject, moments: Sequence[datetime]) -> Window | None:
    """None, which means the whole table, without edges or a timestamp."""
    column, form = subject.profile.timestamp, subject.settings.timestamp_format
    return (
        Window(column, tuple(moments), subject.calendar.zone, form) if column and moments else None
    )


def is_week_due(subject: Subject, now: float) -> bool:
    """About once a day, rules look for rows that have come late or been changed."""
    last = subject.state.week_read_at
    return last is None or not 0 <= now - last.timestamp() < _WEEK_READ_EVERY


def _why_whole(subject: Subject) -> Shape | None:
    """A timestamp that was given up has shown what kind of table it is."""
    shape = subject.profile.shape
    return shape if shape and not shape.is_dated else None


def _unsettled_from(subject: Subject, step: int, now: float) -> float:
    """The start of the oldest bucket that may yet change or that a verdict rests on."""
    history, state = subject.history, subject.state
    if COMPLETE not in history.series or state.backfill:
        return 0
    rows, complete = (history.values[history.series.index(name)] for name in (ROWS, COMPLETE))
    filled, waiting = np.flatnonzero(rows > 0), np.flatnonzero((complete != 1) & (rows == rows))
    if not len(filled):
        return 0
    decided = waiting[0] - 1 if len(waiting) else len(rows) - 1
    first = [float(history.starts[max(min(filled[-1], decided), 0)])]
    if is_week_due(subject, now) and any(rule.is_of_rows for rule in subject.stated.rules):
        first.append(float(history.starts[filled[-1]] - WEEK))
    if state.profile.fill_seconds:
        first.append(now - state.profile.fill_seconds - 3 * step)
    if never_healthy(state, Kind.VOLUME) or _was_topped_up(history):  # it may be slow to fill
        first.append(now - _LONGEST_FILL * step)
    for each in state.anomalies:
        if each.series == CURRENT and each.bucket and each.bucket[0].timestamp() > now - WEEK:
            first.append(each.bucket[0].timestamp())
    return min(first)


def _was_topped_up(history: History) -> bool:
    """Whether a second load has lately added to a bucket that had closed."""
    after, by, begun = (
        history.values[history.series.index(name)][-_LONGEST_FILL // 2 :]
        for name in ("whole_after", "whole_by", "begun_by")
    )
    return bool(((after >= 0) & (by > begun)).any())


def never_healthy(state: TableState, kind: Kind) -> set[str | None]:
    """The columns, or None for the table, that have had such a fault since they were first seen.

    There is no earlier state that they have fallen from, so it may be how they always are.
    """
    return {a.column for a in state.anomalies if a.kind is kind and not (a.healthy_at or a.partial)}


def _retyped(subject: Subject, column: Column) -> bool:
    """It used to be a timestamp and no longer is."""
    was = (family for name, _, family in subject.state.columns if name == column.name)
    unusable = not column.family.is_temporal and not subject.settings.timestamp_format
    return unusable and any(family.is_temporal for family in was)


def _has_dates(subject: Subject, column: Column | None) -> bool:
    if column is None or column.family.is_temporal:
        return column is not None and column.family is Family.DATE
    return subject.settings.timestamp_format == "yyyymmdd"


def _step(subject: Subject, column: Column | None) -> int:
    settings, state = subject.settings, subject.state
    dated = _has_dates(subject, column)
    if settings.bucket:
        step = int(settings.bucket.total_seconds())
        if column and dated and step < DAY:
            raise InputError(f"timestamp {column.name!r} holds dates: use a bucket of 1d or 1w")
        return min(step, WEEK)
    volume = settings.monitors.volume
    # Stated limits are rows in a bucket, so its length must not change under them.
    if not column or dated or (volume and (volume.min is not None or volume.max is not None)):
        return DAY
    if subject.stated.depends_on_bucket:
        return DAY
    if state.arrivals.quick < _QUICK_ARRIVALS:
        return DAY
    if state.profile.bucket_seconds == HOUR:
        return HOUR
    busy = (state.health.rows_low or 0) >= _ROWS_FOR_HOURS
    newest, seen = state.health.newest_at, state.scanned_at
    current = newest and seen and (seen - newest).total_seconds() <= _MOST_BEHIND
    return HOUR if busy and current and all(each.suspect for each in state.anomalies) else DAY
