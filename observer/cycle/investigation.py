"""Diagnosis's eyes: what it may look at in the store and the warehouses."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import TypeVar

from observer.cycle.executor import ScanExecutor
from observer.cycle.measuring import Measurer
from observer.metadata.snapshot import Metadata
from observer.model.errors import WarehouseError
from observer.model.jobs import Run
from observer.model.scans import Metric, Reading, Scan, SegmentCount, Window
from observer.model.states import TableState
from observer.runtime import Runtime
from observer.store.jobs import runs_of
from observer.store.tables import states_of
from observer.warehouse.connection import Warehouse

log = logging.getLogger(__name__)

T = TypeVar("T")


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

    def state(self, asset: str) -> TableState | None:
        if asset not in self._states:
            self._load([asset])
        return self._states[asset]

    def inspect(self, assets: Collection[str]) -> Mapping[str, TableState | None]:
        measured = self._executor.demand(assets)
        self._load(measured)
        return {asset: self._states[asset] if asset in measured else None for asset in assets}

    def runs(self, job: str) -> Sequence[Run]:
        with self._runtime.store.read() as db:
            return runs_of(db, job, self._now)

    def read(self, asset: str, edges: Sequence[datetime], metric: Metric) -> Sequence[Reading]:
        return self._probe(asset, edges, metric, lambda warehouse, scan: warehouse.scan(scan))

    def segments(
        self, asset: str, edges: Sequence[datetime], metric: Metric | None, columns: Sequence[str]
    ) -> Sequence[SegmentCount]:
        return self._probe(
            asset, edges, metric, lambda warehouse, scan: warehouse.segments(scan, columns)
        )

    def _load(self, assets: Collection[str]) -> None:
        with self._runtime.store.read() as db:
            found = states_of(db, [asset for asset in assets if asset in self._metadata.watched])
        self._states |= {asset: found.get(asset) for asset in assets}

    def _probe(
        self,
        asset: str,
        edges: Sequence[datetime],
        metric: Metric | None,
        query: Callable[[Warehouse, Scan], Sequence[T]],
    ) -> Sequence[T]:
        """Evidence is a bonus: a probe that fails must not hold back the alert."""
        if asset not in self._metadata.watched or asset in self._metadata.dropped:
            return ()
        subject = self._measurer.subject(asset)
        column, settings = subject.state.timestamp, subject.settings
        window = None
        if edges and column:
            zone = self._runtime.settings.timezone
            window = Window(column, tuple(edges), zone, settings.timestamp_format)
        scan = Scan(subject.table, (metric,) if metric else (), window, settings.where)
        try:
            if self._measurer.refusal(subject, scan):
                return ()
            return query(self._runtime.warehouse(subject.table.name.connection), scan)
        except WarehouseError as error:
            log.warning("could not gather evidence from %s: %s", asset, error)
            return ()
