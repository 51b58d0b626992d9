"""A table just after it was measured, as every monitor sees it, and what a monitor reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from observer.detect.calendar import DAY
from observer.detect.counts import UNBOUNDED, judge_counts
from observer.detect.robust import Flags, Floats
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Metric, Stat
from observer.model.states import Outlook, TableState
from observer.model.wording import day_and_month
from observer.series.buckets import moment
from observer.series.frame import GROWTH, ROWS, SILENCED, Frame, series_of
from observer.series.layout import Layout
from observer.series.subject import Subject
from observer.series.timetable import Timetable

_ENOUGH = 3  # points, for any detector to leave off learning
_HABIT, _HABIT_DAYS = 3, 90  # so many separate faults in so many days
_NOTICE_LIFE = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Report:
    anomalies: Sequence[Anomaly] = ()
    notices: Sequence[Notice] = ()
    learning: bool = False
    health: dict[str, Any] = field(default_factory=dict)  # fields of Health
    remember: dict[str, Any] = field(default_factory=dict)  # fields of Watch


class Band(NamedTuple):
    """The rows expected in each bucket; NaN where it was not judged or too little is known."""

    expected: Floats
    low: Floats
    high: Floats
    learning: bool = True  # only overwhelming changes can be told so far
    drift: tuple[float, int] | None = None  # a slow change, and how many buckets it took


@dataclass(frozen=True, eq=False)
class Survey:
    """Monitors read the frame, and mark in it the buckets that they find faulty."""

    subject: Subject
    layout: Layout
    now: datetime
    metrics: Sequence[Metric]
    frame: Frame
    before: Floats  # the frame's values before this check
    complete: Flags
    newly_complete: Flags
    fresh: int  # the first bucket to be judged in this check
    begun: Timetable
    whole: Timetable

    @property
    def dated(self) -> bool:
        return self.layout.timestamp is not None

    @property
    def first_run(self) -> bool:
        return self.subject.state.scanned_at is None

    @cached_property
    def accepted(self) -> dict[str, int]:
        """The bucket at which each series' present level begins."""
        state = self.subject.state
        late = {series_of(Metric(Stat.NULLS, (column,))): start for column, start in state.maturing}
        return late | dict(state.accepted)

    @cached_property
    def silenced(self) -> Flags:
        """Buckets that an announced backfill wrote to."""
        return np.asarray(self.frame.get(SILENCED) == 1)

    @cached_property
    def band(self) -> Band:
        """Of each bucket's rows or, for a table that is measured whole, of its growth."""
        edges = np.full((len(self.frame), 3), np.nan)
        for index, bucket in enumerate(self.outlook.buckets, self.fresh):
            edges[index] = bucket or np.nan
        expected, low, high = edges.T
        return Band(expected, low, high, self.outlook.learning, self.outlook.drift)

    @cached_property
    def outlook(self) -> Outlook:
        """Rows that arrive in an open bucket change none of it, so most checks keep the last."""
        frame, series = self.frame, ROWS if self.dated else GROWTH
        volume = self.subject.settings.monitors.volume
        rows = np.where(self.complete & ~self.silenced, np.maximum(frame.get(series), 0), np.nan)
        if not (rows > 0).any():
            return Outlook()
        skip = frame.flags(series) & (np.arange(len(frame)) < self.fresh)
        accepted = frame.starts == self.accepted.get(series, -1)
        sensitivity = volume.sensitivity if volume else "medium"
        basis = _digest(
            (frame.starts, rows, skip, accepted, self.complete),
            (self.subject.calendar, self.layout.step, self.fresh, sensitivity),
        )
        if basis == self.subject.state.outlook.basis:
            return self.subject.state.outlook
        bands = judge_counts(
            frame.starts,
            rows[None, :],
            self.subject.calendar,
            step_seconds=self.layout.step,
            skip=skip[None, :],
            accepted=accepted[None, :] if accepted.any() else None,
            last=len(frame) - self.fresh,
            sensitivity=sensitivity,
        )
        edges = np.concatenate([bands.expected, bands.low, bands.high]).T.tolist()
        buckets = tuple((mid, low, high) if high < UNBOUNDED else None for mid, low, high in edges)
        judged = np.flatnonzero(self.complete[self.fresh :])[-1:]
        drifts = [i for i in judged if bands.drifting[0, i]]
        drift = [(float(bands.drift_change[0, i]), int(bands.drift_points[0, i])) for i in drifts]
        return Outlook(basis, buckets, bool(bands.learning[0, -1]), drift[0] if drift else None)

    def past(
        self, series: Sequence[str], index: int, *, honour_accepted: bool = True
    ) -> tuple[Floats, Floats]:
        """What may be learned from before a bucket, [time, series], and the rows behind it."""
        frame, positions = self.frame, self.frame.positions(series)
        rows = frame.get(ROWS)[:index]
        unfit = self.silenced[:index] | frame.flags(ROWS)[:index]
        if self.dated:
            unfit |= ~self.complete[:index]
        values = frame.values[:index, positions]
        faulty = frame.faulty[:index, positions]
        if faulty.any():
            faulty &= ~self.habitual(faulty, values == values)
        values[faulty | unfit[:, None]] = np.nan
        if self.accepted and honour_accepted:
            self._begin_at_accepted(values, series, index)
        if not self.dated:
            return self._with_baseline(values, rows, series)
        return values, np.where(rows > 0, rows, 0.0)

    def anomaly(
        self, kind: Kind, aspect: Aspect, summary: str, index: int, **details: Any
    ) -> Anomaly:
        """First seen now, in that bucket."""
        bucket = (moment(self.frame.starts[index]), moment(self.frame.ends[index]))
        return Anomaly(
            asset=self.subject.table.id,
            kind=kind,
            aspect=aspect,
            summary=summary,
            since=bucket[0] if self.dated else self.now,
            bad_at=self.now,
            sound_at=self.subject.state.scanned_at,
            bucket=bucket if self.dated else None,
            silenced=self.dated and self._in_silence(*bucket) and kind is not Kind.FRESHNESS,
            **details,
        )

    def with_state(self, state: TableState) -> "Survey":
        if state == self.subject.state:
            return self
        return replace(self, subject=replace(self.subject, state=state))

    def is_young(self, index: int) -> bool:
        """Whether too few measurements precede the bucket to judge its columns."""
        if not self.dated:
            return self.subject.state.snapshots < _ENOUGH
        return int(np.count_nonzero(self.frame.get(ROWS)[:index] > 0)) < _ENOUGH

    def is_open(self, kind: Kind, aspect: Aspect, column: str | None = None) -> bool:
        """Whether the check before this one found that fault."""
        return any(
            (each.kind, each.aspect, each.column, each.suspect) == (kind, aspect, column, False)
            for each in self.subject.state.anomalies
        )

    def is_excused(self, series: str, index: int) -> bool:
        """Whether someone has said that this bucket is as expected."""
        return self.dated and bool(self.frame.starts[index] <= self.accepted.get(series, -1))

    def began(self, series: str, index: int) -> datetime:
        """The start of the run of faulty buckets that ends at `index`. Empty ones break no run."""
        faulty, values = self.frame.flags(series), self.frame.get(series)
        filled = self.frame.get(ROWS) > 0
        sound = np.flatnonzero(~faulty[:index] & (values == values)[:index] & filled[:index])
        start = sound[-1] + 1 if len(sound) else 0
        return moment(self.frame.starts[start + np.argmax(faulty[start : index + 1])])

    def notice(self, topic: str, summary: str, life: timedelta | None = None) -> Notice:
        until = self.now + life if life else None
        return Notice(self.subject.table.id, topic, summary, until=until)

    def ended(self, anomalies: Iterable[Anomaly]) -> list[Notice]:
        """Notices of faults that came and went between two checks."""
        notices = []
        for each in anomalies:
            if self.first_run or each.silenced or self.is_open(each.kind, each.aspect, each.column):
                continue
            start = each.since.astimezone(self.subject.calendar.zone)
            when = day_and_month(start) + (f" {start:%H:%M}" if start.hour else "")
            what = f"{each.column}: {each.summary}" if each.column else each.summary
            topic = f"ended:{each.kind}:{each.aspect}:{each.column or ''}"
            notices.append(self.notice(topic, f"on {when}, and not since: {what}", _NOTICE_LIFE))
        return notices

    def habitual(self, faulty: Flags, measured: Flags) -> Flags:
        """Faults that have passed, in series that keep having them: that is their nature."""
        sound = measured & ~faulty
        passed = np.logical_or.accumulate(sound[::-1])[::-1]
        # Counting each day once, so that one flickering outage is no habit.
        days = self.frame.starts[: len(faulty)] // DAY
        recent = days > days[-1] - _HABIT_DAYS
        for column in np.flatnonzero(faulty.any(axis=0)):
            bad = np.flatnonzero(faulty[:, column] & passed[:, column] & recent)
            recovered = np.diff(np.cumsum(sound[:, column])[bad]) > 0
            episodes = 1 + np.count_nonzero(recovered & (np.diff(days[bad]) > 1))
            passed[:, column] &= episodes >= _HABIT
        return np.asarray(passed)

    def _in_silence(self, start: datetime, end: datetime) -> bool:
        end = min(end, self.now)
        return any(first < end and start < last for first, last in self.subject.silences)

    def _begin_at_accepted(self, values: Floats, series: Sequence[str], index: int) -> None:
        for column, name in enumerate(series):
            if name not in self.accepted:
                continue
            first = int(np.searchsorted(self.frame.starts, self.accepted[name]))
            values[:first, column] = np.nan
            if self.dated and first < index:  # an accepted level counts as known at once
                values[max(first - _ENOUGH + 1, 0) : first + 1, column] = self.frame.get(name)[
                    first
                ]

    def _with_baseline(
        self, values: Floats, rows: Floats, series: Sequence[str]
    ) -> tuple[Floats, Floats]:
        """The last sound snapshot comes last. Early on it stands for several checks of one day."""
        state = self.subject.state
        baseline = dict(state.baseline)
        latest = np.array([baseline.get(name, np.nan) for name in series])
        lacking = min(state.snapshots, _ENOUGH) - (values == values).sum(axis=0)
        counts = np.maximum(lacking, 1 if state.snapshots > (rows == rows).sum() else 0)
        copies = np.where(np.arange(counts.max())[:, None] < counts, latest, np.nan)
        sizes = np.append(rows, np.full(len(copies), baseline.get(ROWS, 0.0)))
        return np.concatenate([values, copies]), np.where(sizes > 0, sizes, 0.0)


def _digest(arrays: Iterable[np.ndarray], settings: object) -> str:
    content = b"".join([repr(settings).encode(), *(array.tobytes() for array in arrays)])
    return blake2b(content, digest_size=8).hexdigest()


class Monitor(NamedTuple):
    kind: Kind
    judge: Callable[[Survey], Report]
    metrics: Callable[[Subject], Sequence[Metric]] = lambda subject: ()
