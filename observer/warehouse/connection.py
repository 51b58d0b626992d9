"""A warehouse, as the rest of the observer sees it."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from observer.config.settings import ConnectionSettings
from observer.model.errors import InputError
from observer.model.scans import LoggedQuery, Metric, Reading, Scan, SegmentCount, Window
from observer.model.tables import Defaults, Family, Table
from observer.warehouse import queries
from observer.warehouse.buckets import Buckets, buckets_of, column_of
from observer.warehouse.engines.base import Engine, Row
from observer.warehouse.engines.registry import engine_for
from observer.warehouse.listing import read_tables
from observer.warehouse.runner import COMMENT, Runner, Stats, marked
from observer.warehouse.timestamps import EPOCH, check_sample, format_of, zoned


def connect(name: str, settings: ConnectionSettings) -> "Warehouse":
    """Contacts nothing until it is asked something."""
    return Warehouse(name, engine_for(settings), settings.concurrency)


def offline_defaults(settings: ConnectionSettings) -> Defaults:
    """From the URL alone, with no driver."""
    return engine_for(settings).defaults()


class Warehouse:
    """Safe to share between threads. A failed query raises WarehouseError."""

    def __init__(self, name: str, engine: Engine, concurrency: int) -> None:
        self.name = name
        self._engine = engine
        self._runner = Runner(name, engine, concurrency)
        self._defaults: Defaults | None = None
        self._sampled: set[tuple[str, str, str]] = set()

    @property
    def stats(self) -> Stats:
        return self._runner.stats

    def defaults(self) -> Defaults:
        self._defaults = self._defaults or self._engine.ask_defaults(self._runner)
        return self._defaults

    def tables(self, catalogs: Collection[str] = ()) -> list[Table]:
        """Those of the default catalog and of `catalogs`. Names may be globs, in any case."""
        with self.batch():
            return [
                table
                for catalog in self._catalogs(catalogs)
                for table in read_tables(self._engine, self._runner, self.name, catalog)
            ]

    def _catalogs(self, patterns: Collection[str]) -> list[str]:
        default = self.defaults().catalog
        if not default:
            return self._engine.other_catalogs(self._runner, patterns or ["*"])
        patterns = [pattern for pattern in patterns if pattern.casefold() != default.casefold()]
        others = self._engine.other_catalogs(self._runner, patterns) if patterns else []
        return list(dict.fromkeys([default, *others]))

    def sql(self, scan: Scan) -> list[str]:
        return [marked(query.sql) for query in queries.scan_queries(self._engine, scan)]

    def scan(self, scan: Scan) -> list[Reading]:
        """One reading for each bucket, empty ones too."""
        count = len(scan.window.edges) - 1 if scan.window else 1
        rows = [0] * count
        newest: list[datetime | None] = [None] * count
        values: list[dict[Metric, float]] = [{} for _ in range(count)]
        for query in queries.scan_queries(self._engine, scan):
            nothing = {metric: 0.0 for metric in query.metrics if metric.stat.counts_rows}
            found = {int(row[0]): row for row in self._runner.ask(query.sql)}
            for bucket in range(count):
                values[bucket] |= nothing
                if row := found.get(bucket):
                    # Rows may arrive between the queries of a split scan: no count may exceed them.
                    rows[bucket] = max(rows[bucket], int(row[1]))
                    values[bucket] |= _finite(query.metrics, row[2:])
                    newest[bucket] = _newest(query.buckets, row[2 + len(query.metrics) :], scan)
        if scan.window and (not any(rows) or _is_assumed_iso(scan.table, scan.window)):
            self._check_format(scan.table, scan.window)
        return list(map(Reading, rows, newest, values))

    def newest(self, table: Table, window: Window, where: str | None = None) -> datetime | None:
        """The latest timestamp between the window's first and last edge."""
        scan, buckets = Scan(table, (), window, where), buckets_of(self._engine, table, window)
        (row,) = self._runner.ask(queries.newest_query(self._engine, scan, buckets))
        return _newest(buckets, row, scan)

    def segments(self, scan: Scan, columns: Sequence[str]) -> list[SegmentCount]:
        """Columns with many distinct values, and those of unusual types, are left out."""
        named = dict.fromkeys(column_of(scan.table, name) for name in columns)
        usable = [column for column in named if column.family != Family.OTHER]
        if not usable:
            return []
        found = self._runner.ask(queries.segments_query(self._engine, scan, usable))
        return [
            SegmentCount(int(bucket), usable[int(index)].name, value, int(rows), int(hits))
            for bucket, index, value, rows, hits in sorted(
                found, key=lambda r: (*r[:2], r[2] or "")
            )
        ]

    def row_count(self, table: Table, limit: int) -> int:
        """Stops counting at `limit`."""
        return int(self._runner.ask(queries.count_query(self._engine, table, limit))[0][0])

    def query_log(self, since: datetime | None) -> list[LoggedQuery]:
        """Other people's statements that read or write tables, oldest first."""
        logged = [
            replace(
                query,
                at=query.at and zoned(query.at, UTC),
                destination=query.destination and query.destination._replace(connection=self.name),
            )
            for query in self._engine.read_log(self._runner, since or EPOCH + timedelta(days=1))
            if query.sql and COMMENT not in query.sql
        ]
        return sorted(logged, key=lambda query: query.at or EPOCH)

    def batch(self) -> AbstractContextManager[None]:
        """Keeps a database file open between queries, though never for long at a stretch."""
        return self._runner.batch()

    def cancel(self) -> None:
        """For shutting down: interrupts the running queries, and refuses any more."""
        self._runner.cancel()

    def close(self) -> None:
        self._runner.driver.release()

    def _check_format(self, table: Table, window: Window) -> None:
        column = column_of(table, window.column)
        form = format_of(self._engine, column, window.format)
        if not form or table.partition_column or (table.id, column.name, form) in self._sampled:
            return
        for (value,) in self._runner.ask(queries.sample_query(self._engine, table, column)):
            check_sample(column, form, value)
            self._sampled.add((table.id, column.name, form))


def _is_assumed_iso(table: Table, window: Window) -> bool:
    """Other text, such as 20250301, may sort between two ISO dates and seem to match."""
    return window.format is None and column_of(table, window.column).family == Family.TEXT


def _finite(metrics: Sequence[Metric], values: Row) -> dict[Metric, float]:
    pairs = zip(metrics, values, strict=False)
    return {metric: float(v) for metric, v in pairs if v is not None and math.isfinite(v)}


def _newest(buckets: Buckets | None, values: Row, scan: Scan) -> datetime | None:
    try:
        return buckets.read_newest(values) if buckets else None
    except (ValueError, OverflowError):
        column = scan.window.column if scan.window else None
        raise InputError(f"{column} holds a value that is not a valid date or time") from None
