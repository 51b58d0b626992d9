"""What diagnosis may look at in the store and the warehouses."""

import logging
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from observer.checks.charts import chart
from observer.checks.stated.counting import count_violations, violations_sql
from observer.cycle.executor import ScanExecutor
from observer.cycle.measuring import Measurer
from observer.cycle.pending import alarms_among
from observer.diagnose.inspector import Orphans, Violations
from observer.metadata.snapshot import Metadata
from observer.metadata.stated import Rule
from observer.model.catalog import Reference
from observer.model.charts import Chart
from observer.model.errors import InputError, StoreError, WarehouseError
from observer.model.findings import Anomaly, Kind
from observer.model.incidents import Diagnosis
from observer.model.jobs import Run
from observer.model.scans import Dimension, ForeignKey, Metric, Reading, Scan
from observer.model.states import TableState
from observer.runtime import Retired, Runtime
from observer.series.layout import window_between
from observer.store.jobs import runs_of
from observer.store.tables import states_of
from observer.warehouse.connection import Warehouse

log = logging.getLogger(__name__)

T = TypeVar("T")
_KEPT_POINTS = 60  # from before the fault


class LiveInspector:
    def __init__(
        self,
        runtime: Runtime,
        metadata: Metadata,
        measurer: Measurer,
        executor: ScanExecutor,
        now: datetime,
    ) -> None:
        self._runtime = runtime
        self._metadata = metadata
        self._measurer = measurer
        self._executor = executor
        self._now = now
        self._states: dict[str, TableState | None] = {}
        self._unanswered: set[str] = set()
        self.alarms: dict[str, str] = {}  # in the tables that it has had measured

    def state(self, asset: str) -> TableState | None:
        if asset not in self._states:
            self._load([asset])
        return self._states[asset]

    def inspect(self, assets: Collection[str]) -> Mapping[str, TableState | None]:
        measured = self._executor.demand(assets)
        self._load(measured)
        for state in filter(None, map(self._states.get, measured)):
            self.alarms |= alarms_among(state.anomalies)
        return {asset: self._states[asset] if asset in measured else None for asset in assets}

    def runs(self, job: str) -> Sequence[Run]:
        with self._runtime.store.read() as db:
            return runs_of(db, job, self._now)

    def chart(self, anomaly: Anomaly) -> Chart | None:
        if (
            anomaly.job
            or anomaly.kind is Kind.SCHEMA
            or anomaly.asset not in self._metadata.watched
        ):
            return None
        found = chart(self._measurer.subject(anomaly.asset or ""), anomaly.series, replay=False)
        during = sum(point.start >= anomaly.since for point in found.points)
        return replace(found, points=found.points[-(_KEPT_POINTS + during) :])

    def scan(
        self,
        asset: str,
        edges: Sequence[datetime],
        metric: Metric | None,
        dimensions: Sequence[Dimension] = (),
    ) -> Sequence[Reading]:
        metrics = (metric,) if metric else ()

        def query(warehouse: Warehouse, scan: Scan) -> Sequence[Reading]:
            within = metrics if dimensions else ()
            return warehouse.scan(
                replace(scan, metrics=metrics, dimensions=tuple(dimensions), segment_metrics=within)
            )

        return self._probe(asset, edges, (metric, *dimensions), query) or ()

    def orphans(
        self, child: Reference, parent: Reference, edges: Sequence[datetime]
    ) -> Orphans | None:
        if (other := self._metadata.watched.get(parent.asset)) is None:
            return None
        table = self._metadata.tables[parent.asset]
        key = ForeignKey((child.column or "",), table, (parent.column or "",))

        def query(warehouse: Warehouse, scan: Scan) -> Orphans | None:
            whole = Scan(table, (), None, other.where)
            if table.name.connection != warehouse.name or self._measurer.refusal(
                self._measurer.subject(table.id), whole
            ):
                return None
            last = scan.window and replace(scan.window, edges=scan.window.edges[-2:])
            sql = warehouse.orphan_rows_sql(replace(scan, window=last), key)
            return Orphans(warehouse.orphans(scan, key), sql)

        return self._probe(child.asset, edges, (child, parent), query)

    def violations(self, rule: Rule, edges: Sequence[datetime]) -> Violations | None:
        def query(warehouse: Warehouse, scan: Scan) -> Violations:
            window = scan.window if rule.has_buckets(scan.timestamp) else None
            with self._runtime.computing:
                counts = count_violations(rule, window, self._measurer.stated_queries(rule.table))
            return Violations(*counts[0][:2], violations_sql(rule, window, warehouse))

        return self._probe(rule.table.id, edges, rule.series, query)

    def to_be_continued(self, diagnosis: Diagnosis) -> Diagnosis:
        """A root whose probes were cut short counts as not yet probed."""
        asked = (diagnosis.root.asset, *self._metadata.graph.inputs(diagnosis.root.asset or ""))
        is_complete = diagnosis.root.job or self._unanswered.isdisjoint(asked)
        return diagnosis if is_complete else replace(diagnosis, probes=None)

    def _load(self, assets: Collection[str]) -> None:
        with self._runtime.store.read() as db:
            found = states_of(db, [asset for asset in assets if asset in self._metadata.watched])
        self._states |= {asset: found.get(asset) for asset in assets}

    def _probe(
        self,
        asset: str,
        edges: Sequence[datetime],
        question: Hashable,
        query: Callable[[Warehouse, Scan], T],
    ) -> T | None:
        """Evidence is a bonus: an alert does not wait long for it, and gains it when it comes."""
        is_there = asset in self._metadata.watched and asset not in self._metadata.dropped
        if not is_there or asset in self._unanswered:  # a later probe may build on an earlier one
            return None
        asked = (asset, tuple(edges), question)
        answer = self._executor.ask(asset, asked, lambda: [self._try(asset, edges, query)])
        if answer is None:
            self._unanswered.add(asset)
        return answer[0] if answer else None

    def _try(
        self, asset: str, edges: Sequence[datetime], query: Callable[[Warehouse, Scan], T]
    ) -> T | None:
        try:
            subject = self._measurer.subject(asset)
            scan = Scan(subject.table, (), window_between(subject, edges), subject.settings.where)
            if not self._measurer.refusal(subject, scan):
                return query(self._runtime.warehouse(subject.table.name.connection), scan)
        except (StoreError, Retired):
            raise
        except (WarehouseError, InputError) as error:
            log.warning("could not gather evidence from %s: %s", asset, error)
        except Exception:  # raised in every conclusion, it would hold back every alert
            log.exception("gathering evidence from %s failed", asset)
        return None
