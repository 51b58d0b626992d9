"""Tables that the catalog shows unchanged are judged by what was last read of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from observer.checks.measure import Queries
from observer.detect.calendar import DAY, Seconds
from observer.detect.robust import Floats
from observer.metadata.snapshot import Metadata
from observer.model.fingerprints import fingerprint
from observer.model.scans import Metric, Reading, Scan
from observer.model.states import History, LastRead, TableState
from observer.runtime import Runtime
from observer.series.buckets import edges, moment
from observer.series.figures import rows_with_a_value
from observer.series.frame import COMPLETE, CURRENT, NEWEST, ROWS
from observer.series.subject import Subject
from observer.warehouse.conditions import is_volatile

TRUSTED_FOR = timedelta(days=1)  # a counter may lie, so the table is then read anyway
_CALL_OR_QUERY = re.compile(r"(?!\b(?:in|and|or|not)\b)\b\w+\s*\(|\bselect\b", re.IGNORECASE)


class ChangeMarks:
    """As of one cycle's listing, which comes before its scans: a later change gives a new mark."""

    def __init__(self, runtime: Runtime, metadata: Metadata) -> None:
        self._metadata = metadata
        self._listed = dict(runtime.change_marks)
        self._unresolved = {problem.asset for problem in metadata.problems}
        self._common = runtime.calendar.zone.key, runtime.settings.evidence.values

    def of(self, asset: str) -> str | None:
        """It also covers all else that a scan depends on. None if the table must be read."""
        metadata, rows = self._metadata, self._of_rows(asset, frozenset())
        entry = metadata.watched[asset]
        where = entry.where or ""
        if rows is None or is_volatile(where) or _CALL_OR_QUERY.search(where):
            return None
        reads = [each.reads for each in metadata.stated(asset)]
        others = [
            self._of_rows(other, frozenset()) for each in reads for other in sorted(each or ())
        ]
        if None in reads or None in others:
            return None
        return fingerprint(
            [rows, *others],
            self._common,
            entry.digest,
            [(column.name, column.type) for column in metadata.tables[asset].columns],
            repr(metadata.graph.annotations.get(asset)),
            sorted(metadata.join_and_filter.get(asset, ())),
        )

    def _of_rows(self, asset: str, through: frozenset[str]) -> str | None:
        table = self._metadata.catalog.tables.get(asset)
        if table is None or not table.is_view:
            return self._listed.get(asset)
        if not table.definition or is_volatile(table.definition):
            return None
        if asset in through or asset in self._unresolved:
            return None
        inputs = sorted(self._metadata.graph.inputs(asset))
        marks = [self._of_rows(each, through | {asset}) for each in inputs]
        return fingerprint(table.definition, marks) if marks and all(marks) else None


def is_unchanged(state: TableState, mark: str | None, now: datetime) -> bool:
    last, judged = state.last_read, state.scanned_at
    if not (last and judged and last.mark == mark) or state.backfill:
        return False
    return judged <= now < last.at + TRUSTED_FOR


def is_steady(state: TableState, mark: str | None, now: datetime) -> bool:
    """Whether it is unchanged, and not even the passing of time can change a verdict."""
    until = state.last_read and state.last_read.steady_until
    return bool(until and now < until and not state.anomalies) and is_unchanged(state, mark, now)


def carried_forward(state: TableState, now: datetime) -> TableState:
    """The state of a steady table after one more check."""
    return replace(
        state,
        checked_at=now,
        scanned_at=now,
        scan_interval=(now - (state.scanned_at or now)).total_seconds(),
        snapshots=state.snapshots and state.snapshots + 1,
        notices=tuple(each for each in state.notices if not each.until or each.until > now),
    )


def last_read(
    subject: Subject, state: TableState, history: History, mark: str, read_at: datetime
) -> LastRead | None:
    """For the state that a check has just given."""
    now = state.scanned_at
    if now is None or not len(history.starts):
        return None
    complete = _series(history, COMPLETE) == 1
    if state.profile.timestamp:
        is_waiting = (~complete & (_series(history, ROWS) >= 0))[:-1].any()
    else:  # its bucket is complete once its usual load is due
        is_waiting = not complete[-1] and np.isfinite(_series(history, "whole_by")).any()
    if is_waiting or state.anomalies:
        return LastRead(mark, read_at, None)
    bucket_ends = moment(_bucket(subject, state, now)[-1])
    return LastRead(mark, read_at, min(bucket_ends, state.health.due_at or bucket_ends))


def recall(subject: Subject, scan: Scan, now: datetime) -> list[Reading] | None:
    """What the scan would give again, but for its segments, whose series then stay as they are.

    None if the history does not hold all of it.
    """
    history = subject.history
    if not set(map(rows_with_a_value, scan.dimensions)) <= set(history.series):
        return None
    places = {start: index for index, start in enumerate(history.starts.tolist())}
    if scan.window is None:
        index = places.get(int(_bucket(subject, subject.state, now)[0]))
        return None if index is None else [_reading(history, scan.metrics, index, ROWS)]
    indexes = (places.get(int(edge.timestamp())) for edge in scan.window.edges[:-1])
    return [
        Reading(0, None, {}) if index is None else _reading(history, scan.metrics, index, CURRENT)
        for index in indexes
    ]


class Recalled:
    """Answers the planned scan from memory, and leaves the rare other queries to the warehouse."""

    def __init__(self, queries: Queries, scan: Scan, readings: Sequence[Reading]) -> None:
        self.counts_cheaply = queries.counts_cheaply
        self.recount, self.documents = queries.recount, queries.documents
        self.loaded_at = queries.loaded_at
        self.planned = replace(scan, dimensions=(), segment_metrics=())
        self._queries = queries
        self._readings = readings

    def scan(self, scan: Scan) -> Sequence[Reading]:
        return self._readings if scan is self.planned else self._queries.scan(scan)


def _bucket(subject: Subject, state: TableState, now: datetime) -> Seconds:
    """The edges of the one that is open."""
    seconds = now.timestamp()
    return edges(seconds, seconds, state.profile.bucket_seconds or DAY, subject.calendar.zone)


def _reading(history: History, metrics: Sequence[Metric], index: int, counted: str) -> Reading:
    known = zip(history.series, history.values[:, index].tolist(), strict=True)
    figures = {series: value for series, value in known if value == value}
    rows = int(figures.get(counted, 0))
    newest = moment(history.starts[index] + figures[NEWEST]) if NEWEST in figures else None
    values = {m: figures[m] * (rows if m.stat.counts_rows else 1) for m in metrics if m in figures}
    return Reading(rows, newest if rows else None, values if rows else {})


def _series(history: History, name: str) -> Floats:
    return np.asarray(history.values[history.series.index(name)])
