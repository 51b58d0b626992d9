"""A warehouse, as the rest of the observer sees it."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from time import sleep
from typing import Any

from observer.config.settings import ConnectionSettings
from observer.model.errors import BusyError, UnreachableError, WarehouseError
from observer.model.lineage import Definition, LoadedAt
from observer.model.scans import (
    Cost,
    ForeignKey,
    LoggedQuery,
    Metric,
    Reading,
    Recount,
    Scan,
    Segment,
    Window,
)
from observer.model.tables import Defaults, Table
from observer.warehouse.definitions import DEFINITIONS
from observer.warehouse.engines.base import Engine, unless_refused
from observer.warehouse.engines.registry import engine_for
from observer.warehouse.listing import Named, read_tables
from observer.warehouse.readings import read_newest
from observer.warehouse.runner import COMMENT, Runner, Stats, marked
from observer.warehouse.scanner import Scanner
from observer.warehouse.sql import pasted, probes
from observer.warehouse.sql.buckets import buckets_of
from observer.warehouse.sql.loaded_at import loaded_at_query
from observer.warehouse.sql.operands import column_of
from observer.warehouse.sql.scan import scan_queries
from observer.warehouse.sql.shards import shards_in
from observer.warehouse.timestamps import EPOCH, zoned

_CATALOG_PAUSES = (0, 0.1, 0.5, 1, 2, 4)  # seconds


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
        self._scanner = Scanner(engine, self._runner)

    @property
    def stats(self) -> Stats:
        return self._runner.stats

    @property
    def counts_cheaply(self) -> bool:
        """Whether counting all of a table's history by bucket takes little, and is not billed."""
        return self._engine.counts_cheaply

    @property
    def only_waits(self) -> bool:
        """Whether its driver is known to leave all work to a server, and to need no second core."""
        return self._engine.can_be_cut_off

    def defaults(self) -> Defaults:
        self._defaults = self._defaults or self._engine.ask_defaults(self._runner)
        return self._defaults

    def tables(
        self, catalogs: Collection[str] = (), is_named: Named = lambda name: False
    ) -> list[Table]:
        """Those of the default catalog and of `catalogs`. Names may be globs, in any case."""
        with self.batch():
            return [
                table
                for catalog in self._catalogs(catalogs)
                for table in self._read_catalog(catalog, is_named)
            ]

    def _read_catalog(self, catalog: str, is_named: Named) -> list[Table]:
        """A writer may take a lock just as its table is being described."""
        for pause in _CATALOG_PAUSES:
            try:
                return read_tables(self._engine, self._runner, self.name, catalog, is_named)
            except BusyError:
                sleep(pause)
        return read_tables(self._engine, self._runner, self.name, catalog, is_named)

    def still_has(self, table: Table) -> bool:
        """For a table that is no longer listed: whether it is only hidden from us, or locked."""
        if not self._engine.hides_tables:
            return False
        try:
            self._runner.ask(probes.presence_query(self._engine, table))
        except UnreachableError:
            raise
        except WarehouseError as error:
            return isinstance(error, BusyError) or bool(re.search(self._engine.denied, str(error)))
        return True

    def _catalogs(self, patterns: Collection[str]) -> list[str]:
        default = self.defaults().catalog
        if not default:
            return self._engine.other_catalogs(self._runner, patterns or ["*"])
        patterns = [pattern for pattern in patterns if pattern.casefold() != default.casefold()]
        others = self._engine.other_catalogs(self._runner, patterns) if patterns else []
        return list(dict.fromkeys([default, *others]))

    def sql(self, scan: Scan) -> list[str]:
        return [marked(query.sql) for query in scan_queries(self._engine, scan)]

    def scan(self, scan: Scan) -> list[Reading]:
        """One reading for each bucket, empty ones too."""
        if halves := self._halves(scan.table, scan.window):
            return [reading for half in halves for reading in self.scan(replace(scan, window=half))]
        return self._scanner.scan(scan)

    def unmeasured(self, table: Table) -> dict[str, str]:
        """The columns that scans leave out, because they made one fail, each with the error."""
        return self._scanner.unmeasured(table)

    def estimate(self, scan: Scan) -> Cost:
        """By the engine's planner. No row is read."""
        if halves := self._halves(scan.table, scan.window):
            costs = [self.estimate(replace(scan, window=half)) for half in halves]
        else:
            asked = scan_queries(self._engine, scan)
            costs = [self.estimate_query(query.sql, scan.table) for query in asked]
        return Cost(*(None if None in each else sum(each) for each in zip(*costs, strict=True)))

    def newest(self, table: Table, window: Window, where: str | None = None) -> datetime | None:
        """The latest timestamp between the window's first and last edge."""
        if halves := self._halves(table, window):
            return self.newest(table, halves[1], where) or self.newest(table, halves[0], where)
        (row,) = self._runner.ask(probes.newest_query(self._engine, table, window, where))
        return read_newest(buckets_of(self._engine, table, window), row, window.edges[0])

    def loaded_at(self, table: Table, stated: LoadedAt) -> datetime | None:
        """As in dbt, a time without a zone is in UTC."""
        ((value,),) = self._runner.ask(loaded_at_query(self._engine, table, stated))
        try:
            return None if value is None else zoned(value, UTC)
        except (ValueError, AttributeError) as error:
            raise WarehouseError("the freshness of its dbt source does not give a time") from error

    def recount(self, table: Table, window: Window, where: str | None = None) -> Recount:
        if halves := self._halves(table, window):
            earlier, later = (self.recount(table, half, where) for half in halves)
            return Recount(earlier.rows + later.rows, later.undated)
        rows = self._runner.ask(probes.recount_query(self._engine, table, window, where))
        found = {int(bucket): int(count) for bucket, count in rows}
        dated = tuple(found.get(bucket, 0) for bucket in range(len(window.edges) - 1))
        return Recount(dated, found.get(probes.UNDATED, 0))

    def documents(
        self, table: Table, column: str, window: Window | None, where: str | None, limit: int
    ) -> list[dict[str, Any]]:
        """The JSON objects among up to `limit` of a column's values. Very long ones are skipped."""
        scan = Scan(table, (), window, where)
        sql = probes.documents_query(self._engine, scan, column_of(table, column), limit)
        parsed = (_parsed(text) for (text,) in (self._runner.ask(sql) if sql else ()))
        return [value for value in parsed if isinstance(value, dict)]

    def orphans(self, scan: Scan, key: ForeignKey) -> list[tuple[int, int]]:
        """For each bucket, the rows that have a key, and those whose key no parent row has."""
        rows = self._runner.ask(self.orphans_sql(scan, key))
        found = {int(bucket): (int(keyed), int(orphaned)) for bucket, keyed, orphaned in rows}
        count = len(scan.window.edges) - 1 if scan.window else 1
        return [found.get(bucket, (0, 0)) for bucket in range(count)]

    def orphans_sql(self, scan: Scan, key: ForeignKey) -> str:
        return probes.orphans_query(self._engine, scan, key)

    def count(self, sql: str) -> int:
        """The one number that a query returns."""
        return int(self._runner.ask(sql)[0][0])

    def estimate_query(self, sql: str, table: Table) -> Cost:
        """Of what it reads from that table."""
        return unless_refused(lambda: self._engine.estimate(self._runner, sql, table)) or Cost()

    def row_count(self, table: Table, limit: int) -> int:
        """Stops counting at `limit`."""
        return self.count(probes.count_query(self._engine, table, limit))

    def rows_sql(
        self,
        table: Table,
        metric: Metric,
        window: Window | None,
        where: str | None,
        segment: Segment | None = None,
    ) -> str:
        """For a person to run, like the four below: the rows that the metric counts."""
        return pasted.rows_sql(self._engine.in_any_session, table, metric, window, where, segment)

    def counts_sql(
        self, table: Table, window: Window | None, where: str | None, segment: Segment | None = None
    ) -> str:
        return pasted.counts_sql(self._engine.in_any_session, table, window, where, segment)

    def totals_sql(self, sides: Mapping[str, Scan]) -> str:
        return pasted.totals_sql(self._engine.in_any_session, sides)

    def orphan_rows_sql(self, scan: Scan, key: ForeignKey) -> str:
        return pasted.orphan_rows_sql(self._engine.in_any_session, scan, key)

    def undated_rows_sql(self, table: Table, window: Window | None, where: str | None) -> str:
        return pasted.undated_rows_sql(self._engine.in_any_session, table, window, where)

    def definitions(self) -> list[Definition]:
        sql = DEFINITIONS.get(self._engine.dialect or "")
        return sorted({Definition(*row) for row in self._runner.ask(sql)}) if sql else []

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

    def marks_may_lag(self) -> bool:
        """Whether someone has only just written, so that the change marks may not show it yet."""
        try:
            return bool(self._engine.lag_sql and self._runner.ask(self._engine.lag_sql))
        except WarehouseError:  # the scans will report it
            return True

    def hides_log(self) -> str | None:
        """What to grant, if the log has statements whose text we may not read."""
        sql, grant = self._engine.hidden_log or (None, None)
        return grant if sql and self._runner.ask(sql) else None

    def batch(self) -> AbstractContextManager[None]:
        """Keeps a database file open between queries, though never for long at a stretch."""
        return self._runner.batch()

    def cancel(self) -> None:
        """For shutting down: interrupts the running queries, and refuses any more."""
        self._runner.cancel()

    def close(self) -> None:
        self._runner.driver.release()

    def _halves(self, table: Table, window: Window | None) -> tuple[Window, Window] | None:
        """Of a window that has more shards than one query can read."""
        if not window or len(window.edges) < 3 or not table.is_sharded:
            return None
        return window.halves() if len(shards_in(table, window)) > self._engine.max_shards else None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):  # text that is not JSON is no document
        return None
