"""A table just after it was measured, as every check sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from observer.config.monitors import TableSettings
from observer.detect.calendar import DAY, WEEK
from observer.detect.robust import Flags, Floats, latest, median
from observer.detect.shifts import Sample
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Metric, Series
from observer.model.states import Feedback, TableState, Teaching
from observer.series.buckets import edges, moment
from observer.series.expected import ExpectedRange, expect_rows
from observer.series.figures import rows_of
from observer.series.frame import COMPLETE, ROWS, SILENCED, Frame
from observer.series.layout import Layout
from observer.series.subject import Subject
from observer.series.timetable import Timetable, timetables

ENOUGH = 3  # points, for any detector to leave off learning


@dataclass(eq=False)
class Context:
    """The subject has the state before this check. `state` and `frame` become the next."""

    subject: Subject
    layout: Layout
    now: datetime
    frame: Frame
    before: Floats  # the frame's values before this check
    complete: Flags
    newly_complete: Flags
    first_read: int  # the first bucket that the scan read
    fresh: int  # the first bucket to be judged
    timetables: Mapping[str, Timetable]
    state: TableState = field(init=False)

    def __post_init__(self) -> None:
        self.state = self.subject.state

    @classmethod
    def of_history(cls, subject: Subject, layout: Layout, now: datetime, fresh: int) -> "Context":
        """As it was stored, with the last `fresh` buckets open to verdicts."""
        starts = subject.history.starts
        frame = Frame(
            subject.history, edges(starts[0], starts[-1], layout.step, subject.calendar.zone)
        )
        complete, first = frame.get(COMPLETE) == 1, max(len(frame) - fresh, 0)
        never = np.zeros(len(frame), dtype=bool)
        stages, before = timetables(subject, frame, layout.step), frame.values.copy()
        return cls(subject, layout, now, frame, before, complete, never, len(frame), first, stages)

    @property
    def settings(self) -> TableSettings:
        return self.subject.settings

    @property
    def dated(self) -> bool:
        return self.layout.timestamp is not None

    @property
    def first_run(self) -> bool:
        return self.subject.state.scanned_at is None

    @property
    def period(self) -> int:
        """Buckets until the weekly rhythm repeats."""
        return max(WEEK // self.layout.step, 1)

    @cached_property
    def deciding(self) -> int | None:
        """The newest complete bucket that has rows."""
        if not self.dated:
            return len(self.frame) - 1
        filled = np.flatnonzero(self.complete & (self.frame.get(ROWS) > 0))
        return int(filled[-1]) if len(filled) else None

    @cached_property
    def is_as_before(self) -> bool:
        """Whether all was well at the last check, and the same figures would be so again."""
        state = self.subject.state
        return self.dated and not state.anomalies and state.judged_under == self.subject.terms

    @cached_property
    def past_is_as_before(self) -> bool:
        """Likewise, and no bucket has changed but those after the last complete one."""
        if not self.is_as_before or self.newly_complete.any():
            return False
        past = slice(self.complete.nonzero()[0].max(initial=-1) + 1)
        return self.frame.values[past].tobytes() == self.before[past].tobytes()

    @cached_property
    def silenced(self) -> Flags:
        """Buckets that an announced backfill wrote to."""
        return np.asarray(self.frame.get(SILENCED) == 1)

    @cached_property
    def expected(self) -> ExpectedRange:
        """Of each bucket's rows or, for a table that is measured whole, of its growth."""
        usable = self.complete & ~self.silenced
        found = expect_rows(self.subject, self.state, self.layout, self.frame, usable, self.fresh)
        self.remember(expected_rows=found)
        return ExpectedRange.of(found, len(self.frame), self.fresh)

    def timetable(self, stage: str) -> Timetable:
        """As it stood before this check, which must not learn from itself."""
        return self.timetables[stage]

    def remember(self, **changes: Any) -> None:
        if any(getattr(self.state, name) != value for name, value in changes.items()):
            self.state = replace(self.state, **changes)

    def levels(self) -> dict[Series, Feedback]:
        """The series whose present level a person has accepted."""
        return {each.series: each for each in self.state.feedback if each.teaches is Teaching.LEVEL}

    def values(self, series: Sequence[Series], index: int) -> Floats:
        return self.frame.values[index, self.frame.positions(series)]

    def rows(self, series: Sequence[Series]) -> Floats:
        """Behind each figure, as [bucket, series]: those of the table, or of the segment."""
        rows = self.frame.get(ROWS)
        rows = np.repeat(np.where(rows > 0, rows, 0.0)[:, None], len(series), axis=1)
        within = [
            (position, rows_of(each.segment))
            for position, each in enumerate(series)
            if isinstance(each, Metric) and each.segment and each.columns
        ]
        if within:
            positions, shares = zip(*within, strict=True)
            rows[:, positions] *= np.nan_to_num(self.frame.values[:, self.frame.positions(shares)])
        return rows

    def sample(self, series: Sequence[Series], index: int) -> Sample:
        """A bucket's figures, and all that may be learned from before it. No fault trains."""
        frame, positions, rows = self.frame, self.frame.positions(series), self.rows(series)
        unfit = self.silenced[:index] | frame.flags(ROWS)[:index]
        if self.dated:
            unfit |= ~self.complete[:index]
        past, past_rows = frame.values[:index, positions], rows[:index]
        past[frame.faulty[:index, positions] | unfit[:, None]] = np.nan
        if self.state.feedback:
            self._move_to_accepted(past, series, index)
        if not self.dated:
            past, past_rows = self._with_baseline(past, past_rows, series)
        value = frame.values[index, positions]
        return Sample(past, past_rows, value, rows[index], self.period if self.dated else 1)

    def is_unusual_day(self, index: int) -> bool:
        """A public holiday or a day next to one, when people do other things at other times."""
        days = self.frame.starts[index] + DAY * np.arange(-1, 2)
        return bool(self.subject.calendar.holiday(days).any())

    def anomaly(self, kind: Kind, aspect: Aspect, summary: str, index: int, **more: Any) -> Anomaly:
        """First seen now, in that bucket."""
        bucket = (moment(self.frame.starts[index]), moment(self.frame.ends[index]))
        return Anomaly(
            asset=self.subject.table.id,
            kind=kind,
            aspect=aspect,
            summary=summary,
            since=bucket[0] if self.dated else self.now,
            bad_at=self.now,
            healthy_at=self.subject.state.scanned_at,
            bucket=bucket if self.dated else None,
            silenced=self.dated and self._in_silence(*bucket) and kind is not Kind.FRESHNESS,
            **more,
        )

    def notice(self, topic: str, summary: str, life: timedelta | None = None) -> Notice:
        until = self.now + life if life else None
        return Notice(self.subject.table.id, topic, summary, until=until)

    def _in_silence(self, start: datetime, end: datetime) -> bool:
        end = min(end, self.now)
        return any(first < end and start < last for first, last in self.subject.silences)

    def _move_to_accepted(self, past: Floats, series: Sequence[Series], index: int) -> None:
        """The past is moved to the new level, so that its spread and rhythm are known at once."""
        levels = self.levels()
        for column, each in enumerate(series):
            if (level := levels.get(each)) is None:
                continue
            count = int(np.searchsorted(self.frame.starts, level.start, side="right"))
            if count > index:
                continue
            old = past[:count, column]
            usual = median(latest(old[:, None], 14))[0]
            if np.count_nonzero(old == old) < ENOUGH:
                old[-ENOUGH:] = level.value
            elif isinstance(each, Metric) and each.stat.counts_rows and not each.detail:
                old[:] = np.clip(old + level.value - usual, 0, 1)
            else:
                old[:] = old * level.value / usual if usual else old + level.value

    def _with_baseline(
        self, past: Floats, rows: Floats, series: Sequence[Series]
    ) -> tuple[Floats, Floats]:
        """The last healthy snapshot comes last. Early on it stands for several checks in a day."""
        state = self.subject.state
        baseline = dict(state.baseline)
        last = np.array([baseline.get(each, np.nan) for each in series])
        lacking = min(state.snapshots, ENOUGH) - (past == past).sum(axis=0)
        measured = np.count_nonzero(self.frame.get(ROWS)[: len(past)] >= 0)
        counts = np.maximum(lacking, int(state.snapshots > measured))
        copies = np.where(np.arange(counts.max())[:, None] < counts, last, np.nan)
        sizes = np.full(copies.shape, baseline.get(ROWS, 0.0))
        return np.concatenate([past, copies]), np.concatenate([rows, sizes])
