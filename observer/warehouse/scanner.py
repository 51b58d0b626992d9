"""Runs scans, and sees to it that one column, or one odd value, does not cost a table its scan."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from time import monotonic

from observer.model.errors import WarehouseError
from observer.model.scans import Metric, Reading, Scan, Stat, Window
from observer.model.tables import Column, Family, Table
from observer.warehouse.engines.base import Engine, Session
from observer.warehouse.readings import read_scan
from observer.warehouse.sql import probes
from observer.warehouse.sql.operands import column_of
from observer.warehouse.sql.scan import scan_queries
from observer.warehouse.timestamps import check_samples, format_of

log = logging.getLogger(__name__)

_TRIAL_ROWS = 1_000  # a column's type or grant fails on any rows, so a few are tried first
_LEFT_OUT_SECONDS = 86_400
_VALUE = re.compile(r"""((?<=: )|(?<=string )|(?<=value ))(["']).*\2""")  # as errors quote one


class Scanner:
    def __init__(self, engine: Engine, session: Session) -> None:
        self._engine = engine
        self._session = session
        self._sampled: set[tuple[str, str, str]] = set()
        self._failing: dict[str, dict[Column, tuple[str, float]]] = {}  # why, and since when

    def scan(self, scan: Scan) -> list[Reading]:
        try:
            readings = self._read(_without(scan, self.unmeasured(scan.table)))
        except WarehouseError as error:
            if self._engine.unfilled and self._engine.unfilled in str(error):
                return read_scan(scan, ((q, ()) for q in scan_queries(self._engine, scan)))
            if type(error) is not WarehouseError or not self._blame_columns(scan):
                raise
            readings = self._read(_without(scan, self.unmeasured(scan.table)))
        is_empty = not any(reading.rows for reading in readings)
        if scan.window and (is_empty or _is_assumed_iso(scan.table, scan.window)):
            self._check_format(scan.table, scan.window)
        return readings

    def unmeasured(self, table: Table) -> dict[str, str]:
        return {
            column.name: reason
            for column, (reason, since) in self._failing.get(table.id, {}).items()
            if column in table.columns and monotonic() < since + _LEFT_OUT_SECONDS
        }

    def _read(self, scan: Scan) -> list[Reading]:
        asked = scan_queries(self._engine, scan)
        return read_scan(scan, ((query, self._session.ask(query.sql)) for query in asked))

    def _blame_columns(self, scan: Scan) -> bool:
        """Whether some columns are at fault, rather than the table. Those are then left out."""
        scan = _without(scan, self.unmeasured(scan.table))
        names = _measured(scan)
        for trial in (replace(scan, sample=_TRIAL_ROWS), scan):
            if not names or self._refusal(_without(trial, names)):
                return False
            if found := dict(self._culprits(trial, names)):
                for name, reason in found.items():
                    log.warning("%s: %s cannot be measured: %s", scan.table.id, name, reason)
                failing = {column_of(scan.table, n): (r, monotonic()) for n, r in found.items()}
                self._failing[scan.table.id] = self._failing.get(scan.table.id, {}) | failing
                return True
        return False

    def _culprits(self, scan: Scan, suspects: Sequence[str]) -> Iterator[tuple[str, str]]:
        reason = self._refusal(_without(scan, set(_measured(scan)).difference(suspects)))
        if reason and len(suspects) == 1:
            yield suspects[0], reason
        elif reason:
            half = len(suspects) // 2
            yield from self._culprits(scan, suspects[:half])
            yield from self._culprits(scan, suspects[half:])

    def _refusal(self, scan: Scan) -> str | None:
        try:
            self._read(scan)
        except WarehouseError as error:
            if type(error) is not WarehouseError:  # a limit or a lock says nothing of a column
                raise
            return reason_of(error)
        return None

    def _check_format(self, table: Table, window: Window) -> None:
        column = column_of(table, window.column)
        form = format_of(self._engine, column, window.format)
        if not form or table.partition_column or (table.id, column.name, form) in self._sampled:
            return
        if rows := self._session.ask(probes.sample_query(self._engine, table, column)):
            check_samples(column, form, [value for (value,) in rows])
            self._sampled.add((table.id, column.name, form))


def reason_of(error: Exception) -> str:
    """Without a value from the data that it may quote."""
    return _VALUE.sub("…", str(error))


def _measured(scan: Scan) -> list[str]:
    metrics = (*scan.metrics, *scan.segment_metrics)
    names = [name for metric in metrics for name in _columns(metric)]
    return list(dict.fromkeys([*names, *(dimension.column for dimension in scan.dimensions)]))


def _without(scan: Scan, names: Collection[str]) -> Scan:
    if not names:
        return scan
    gone = {column_of(scan.table, name) for name in names}

    def stays(*columns: str) -> bool:
        return gone.isdisjoint(column_of(scan.table, name) for name in columns)

    return replace(
        scan,
        metrics=tuple(metric for metric in scan.metrics if stays(*_columns(metric))),
        dimensions=tuple(dimension for dimension in scan.dimensions if stays(dimension.column)),
        segment_metrics=tuple(m for m in scan.segment_metrics if stays(*_columns(m))),
    )


def _columns(metric: Metric) -> tuple[str, ...]:
    """Stated SQL that fails is an error, and no fault of its columns."""
    return () if metric.name or metric.stat is Stat.MATCHING else metric.columns


def _is_assumed_iso(table: Table, window: Window) -> bool:
    """Other text, such as 20250301, may sort between two ISO dates and seem to match."""
    return window.format is None and column_of(table, window.column).family == Family.TEXT
