"""One table's turn: plan its scan, run it, and judge what came back."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np

from observer.checks.measure import (
    Measured,
    Queries,
    compare_with_inputs,
    judge_missing,
    judge_schema_only,
    measure,
    plan_scan,
)
from observer.checks.queries import with_queries
from observer.cycle import unchanged
from observer.cycle.bounded import BoundedQueries
from observer.cycle.stated import LiveQueries
from observer.cycle.unchanged import is_steady, is_unchanged
from observer.metadata.snapshot import Metadata
from observer.model.errors import BusyError, UnreachableError, WarehouseError
from observer.model.findings import SKIPPED, Anomaly, Notice, Silence
from observer.model.scans import Scan
from observer.model.tables import Table
from observer.runtime import Runtime
from observer.series.frame import CURRENT, ROWS
from observer.series.subject import Subject
from observer.store.tables import Record, Revision, load_record, states_of

_UNMEASURED = "unmeasured:"  # the topic of a notice, before the name of its column
_DIMENSION_ROWS = 20_000
_SNAPSHOT_INTERVAL = timedelta(days=1)


class Measurer:
    def __init__(
        self,
        runtime: Runtime,
        metadata: Metadata,
        silences: Iterable[Silence],
        now: datetime,
        trusts_marks: bool = True,
    ) -> None:
        self._runtime = runtime
        self._metadata = metadata
        self._now = now
        self._computing = runtime.computing
        self.mark = cache(unchanged.ChangeMarks(runtime, metadata).of)
        self._trusts_marks = trusts_marks
        self._doubts: dict[str, datetime] = {}
        self._silences: dict[str, tuple[tuple[datetime, datetime], ...]] = defaultdict(tuple)
        for silence in silences:
            # A backfill shows in all that is made from the table, so none of that may train.
            for asset in metadata.graph.downstream([silence.asset]):
                self._silences[asset] += ((silence.start, silence.end),)

    def measure(self, asset: str, on_demand: bool) -> tuple[Revision, bool]:
        """The table's next state, and whether it was looked at as closely as it ever is."""
        store, now = self._runtime.store, self._now
        with nullcontext() if store.is_shared else self._computing, store.read() as db:
            mark = self.mark(asset) if self._trusts_marks and not on_demand else None
            record = learned = load_record(
                db, asset, lambda state: not is_steady(state, mark, now), self._runtime.histories
            )
            if is_steady(record.state, mark, now):
                state = unchanged.carried_forward(record.state, now)
                return Revision(record, state, record.history), True
            if not record.revision and (former := self._metadata.graph.predecessors.get(asset)):
                learned = _inherited(load_record(db, former), asset)
        if asset in self._metadata.dropped:
            return Revision(
                record, judge_missing(record.state, asset, self._now), record.history
            ), True
        subject = self._runtime.subject(self._metadata, learned, self._silences.get(asset, ()))
        if asset in self._doubts:
            subject = replace(subject, doubted_since=self._doubts[asset])
        if is_unchanged(record.state, mark, now) and (recalled := self._recall(subject)):
            return Revision(record, *recalled), True
        (state, history), looked = self._look(subject, on_demand)
        if (
            looked
            and state.profile.rejected != record.state.profile.rejected
            and not state.scanned_at
        ):
            # Its inferred timestamp proved useless, so it is measured whole.
            subject = replace(subject, state=state, history=history)
            (state, history), looked = self._look(subject, on_demand)
        return Revision(record, state, history), looked

    def doubt(self, ratio: Anomaly) -> None:
        """If its input is measured again, that is counted as far back as the two differ."""
        source = ratio.relative_to or ""
        self._doubts[source] = min(ratio.since, self._doubts.get(source, ratio.since))

    def compare(self, asset: str) -> Revision | None:
        """With its inputs, as all were last measured. None if they have no rows in common."""
        metadata = self._metadata
        with self._computing, self._runtime.store.read() as db:
            record = load_record(db, asset)
            sources = states_of(
                db, metadata.graph.inputs(asset).keys() & metadata.watched.keys() - {asset}
            )
            inputs = {
                metadata.catalog.display(source): self._runtime.subject(
                    metadata, load_record(db, source)
                )
                for source, state in sources.items()
                if state.profile.timestamp and record.state.profile.timestamp
            }
            if not inputs:
                return None
            subject = self._runtime.subject(metadata, record, self._silences.get(asset, ()))
            state, history = compare_with_inputs(
                replace(subject, inputs=inputs, row_sources=metadata.row_sources(asset)), self._now
            )
        warehouse = self._runtime.warehouse(subject.table.name.connection)
        return Revision(record, with_queries(subject, state, warehouse, self._now), history)

    def _look(self, subject: Subject, on_demand: bool) -> tuple[Measured, bool]:
        with self._computing:
            scan = plan_scan(subject, self._now)
        waits = scan is not None and not on_demand and self._can_wait(subject, scan)
        refusal = self.refusal(subject, scan) if scan and not waits else None
        state, history = self._judge(subject, None if waits or refusal else scan)
        if not waits and (refusal or state.notices):
            notices = tuple(notice for notice in state.notices if notice.topic != SKIPPED)
            state = replace(state, notices=notices + self._report(subject, refusal))
        if waits or refusal or not scan:
            state = replace(state, last_read=None)
        return Measured(state, history), not waits and not refusal

    def _judge(self, subject: Subject, scan: Scan | None) -> Measured:
        warehouse = self._runtime.warehouse(subject.table.name.connection)
        with self._computing:
            if scan is None:
                return judge_schema_only(subject, self._now)
            mark = self.mark(subject.table.id)
            queries = self._queries(subject.table, looks_ahead=mark is not None)
            try:
                state, history = self._measure(subject, scan, queries)
            except WarehouseError as error:
                is_passing = isinstance(error, UnreachableError | BusyError)
                if is_passing or not self._is_broken(subject.table.id):
                    raise
                # Some engines go on listing the columns of a view that they can no longer run.
                broken = replace(subject, table=replace(subject.table, columns=()))
                return judge_schema_only(broken, self._now)
            notices = [each for each in state.notices if not each.topic.startswith(_UNMEASURED)]
            notices += (
                Notice(
                    scan.table.id, _UNMEASURED + name, f"column {name} cannot be measured: {why}"
                )
                for name, why in warehouse.unmeasured(scan.table).items()
            )
            read = None
            if mark and not queries.saw_later_rows:
                read = unchanged.last_read(subject, state, history, mark, self._now)
            return Measured(replace(state, notices=tuple(notices), last_read=read), history)

    def _recall(self, subject: Subject) -> Measured | None:
        """Judges an unchanged table without a scan. Nothing new is reported on that alone."""
        before = subject.state
        with self._computing:
            scan = plan_scan(subject, self._now)
            readings = unchanged.recall(subject, scan, self._now) if scan else None
            if not scan or not readings or not before.last_read:
                return None
            queries = unchanged.Recalled(self._queries(subject.table), scan, readings)
            state, history = self._measure(subject, queries.planned, queries)
        if state.basis != before.basis or not state.alarms <= before.alarms:
            return None
        unmeasured = (each for each in before.notices if each.topic.startswith(_UNMEASURED))
        read = unchanged.last_read(subject, state, history, *before.last_read[:2])
        return Measured(
            replace(state, notices=(*state.notices, *unmeasured), last_read=read), history
        )

    def _measure(self, subject: Subject, scan: Scan, queries: Queries) -> Measured:
        ask, is_recalled = self.stated_queries(scan.table), isinstance(queries, unchanged.Recalled)
        state, history = measure(subject, scan, queries, self._now, ask, is_recalled)
        warehouse = self._runtime.warehouse(subject.table.name.connection)
        return Measured(with_queries(subject, state, warehouse, self._now), history)

    def stated_queries(self, table: Table) -> LiveQueries:
        return LiveQueries(self._metadata, table, self._queries)

    def _queries(self, table: Table, looks_ahead: bool = False) -> BoundedQueries:
        warehouse, steps = self._runtime.warehouse(table.name.connection), self._runtime.scan_steps
        size = self.size(table.id)
        limit = self._row_limit(table, size)
        return BoundedQueries(warehouse, self._computing, steps, size, limit, looks_ahead)

    def size(self, asset: str) -> int | None:
        """By the catalog: a table's rows, or those of all that a view reads."""
        tables, estimates = self._metadata.tables, self._runtime.row_estimates
        reached, waiting = {asset}, [asset]
        while waiting:
            if (each := waiting.pop()) in tables and tables[each].is_view:
                inputs = self._metadata.graph.inputs(each).keys() - reached
                reached |= inputs
                waiting += inputs
        known = [rows for each in reached if (rows := estimates.get(each)) is not None]
        return sum(known) if known else None

    def _row_limit(self, table: Table, size: int | None) -> int | None:
        """`max_scan_rows`, if the table is large enough for a scan to exceed it."""
        limit = self._runtime.settings.connections[table.name.connection].max_scan_rows
        return limit if limit is not None and (size or 0) > limit else None

    def subject(self, asset: str) -> Subject:
        with self._runtime.store.read() as db:
            return self._runtime.subject(self._metadata, load_record(db, asset))

    def planned(self, asset: str) -> Scan | None:
        """The scan that `measure` would run."""
        subject = self.subject(asset)
        scan = None if asset in self._metadata.dropped else plan_scan(subject, self._now)
        if not scan or self._can_wait(subject, scan) or self.refusal(subject, scan):
            return None
        return scan

    def refusal(self, subject: Subject, scan: Scan) -> str | None:
        """Why the connection's settings forbid this scan, if they do."""
        connection = self._runtime.settings.connections[scan.table.name.connection]
        limit = connection.max_scan_rows
        if not connection.scan:
            return "only its schema is monitored, since its connection has `scan: false`"
        if scan.window is None and limit is not None and self._has_more_rows(subject, limit):
            return f"not scanned: it has over {limit:,} rows (`max_scan_rows`) and no `timestamp`"
        limit = self._row_limit(scan.table, self.size(scan.table.id))
        if scan.window and limit is not None:
            bucket = replace(scan.window, edges=scan.window.edges[-3:][:2])  # the last whole one
            warehouse = self._runtime.warehouse(scan.table.name.connection)
            if (rows := warehouse.estimate(replace(scan, window=bucket)).rows or 0) > limit:
                return (
                    f"not scanned: one bucket would read about {rows:,} rows, over `max_scan_rows`;"
                    f" index or partition it by {bucket.column}, or raise the limit"
                )
        return None

    def _is_broken(self, asset: str, through: frozenset[str] = frozenset()) -> bool:
        """Whether it is a view that reads a table or column that is gone, or another such view."""
        tables = self._metadata.catalog.tables
        if asset in through or asset not in tables or not tables[asset].is_view:
            return False
        for source, read in self._metadata.graph.inputs(asset).items():
            names = {*read.named, *(edge.source for edge in read.columns)}
            if source in self._metadata.dropped or self._is_broken(source, through | {asset}):
                return True
            if source in tables and not all(map(tables[source].column, names)):
                return True
        return False

    def _can_wait(self, subject: Subject, scan: Scan) -> bool:
        """A table without monitors is scanned only on demand, until it is healthy again.

        Without a timestamp there would be no past to compare with, so that gets a daily snapshot.
        """
        is_faulty = any(not anomaly.suspect for anomaly in subject.state.anomalies)
        if subject.table.id in self._metadata.monitored or is_faulty:
            return False
        if scan.window is not None:
            # A small table may be a dimension whose dates are of no use. One look settles that.
            rows = self._runtime.row_estimates.get(subject.table.id)
            is_small = rows is not None and rows <= _DIMENSION_ROWS
            return bool(subject.state.scanned_at or subject.settings.timestamp or not is_small)
        starts = subject.history.starts
        return bool(starts.size and starts[-1] > (self._now - _SNAPSHOT_INTERVAL).timestamp())

    def _has_more_rows(self, subject: Subject, limit: int) -> bool:
        table, state = subject.table, subject.state
        if (estimate := self._runtime.row_estimates.get(table.id)) is not None:
            return estimate > limit
        was_skipped = any(notice.topic == SKIPPED for notice in state.notices)
        if was_skipped and state.checked_at and state.checked_at.date() == self._now.date():
            return True  # counting is not free either: once a day will do
        if not was_skipped and state.profile.timestamp is None and state.health.rows is not None:
            return state.health.rows > limit
        return self._runtime.warehouse(table.name.connection).row_count(table, limit + 1) > limit

    def _report(self, subject: Subject, refusal: str | None) -> tuple[Notice, ...]:
        """`scan: false` is the user's own choice: news only for a table that they named."""
        table = subject.table
        scans = self._runtime.settings.connections[table.name.connection].scan
        if refusal and (scans or self._metadata.is_named(table)):
            return (Notice(table.id, SKIPPED, refusal),)
        return ()


def _inherited(former: Record, asset: str) -> Record:
    """What was learned under a model's former name. Its findings were about the old table."""
    state = replace(former.state, anomalies=(), notices=(), last_read=None, columns=())
    return Record(asset, state=state, history=former.history)


def was_emptied(revision: Revision) -> bool:
    """Whether most of the rows that it had are newly gone, as in the middle of a reload."""
    before, after = revision.stored.history, revision.history
    known = {each.key for each in revision.stored.state.anomalies if not each.suspect}
    if all(each.suspect or each.key in known for each in revision.state.anomalies):
        return False
    if not len(before.starts) or not len(after.starts):
        return False
    if revision.state.profile.timestamp is None:
        old, new = (each.values[each.series.index(ROWS), -1] for each in (before, after))
        return bool(new < old / 2)
    if CURRENT not in before.series:
        return False
    _, ours, theirs = np.intersect1d(before.starts[-3:], after.starts, return_indices=True)
    old = before.values[before.series.index(CURRENT), -3:][ours]
    return bool(np.nansum(after.values[after.series.index(CURRENT), theirs]) < np.nansum(old) / 2)
