"""Where the queries of rules and business metrics go: to a warehouse, to a trial, or to a list."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from observer.checks.stated.counting import StatedQueries, count_violations, metric_scan
from observer.cycle.bounded import BoundedQueries
from observer.metadata.snapshot import Metadata
from observer.metadata.stated import BusinessMetric, Rule
from observer.model.errors import InputError, UnreachableError, WarehouseError
from observer.model.scans import Cost, ForeignKey, Reading, Scan, Window
from observer.model.tables import Table
from observer.runtime import Runtime
from observer.warehouse.connection import Warehouse
from observer.warehouse.runner import marked
from observer.warehouse.sql.probes import violations_query

_TRIAL_ROWS = 100


class LiveQueries:
    """For one table's check, which holds the `computing` lock."""

    def __init__(
        self, metadata: Metadata, table: Table, bounded: Callable[[Table], BoundedQueries]
    ) -> None:
        self._metadata, self._table, self._bounded = metadata, table, bounded

    def scan(self, scan: Scan) -> Sequence[Reading]:
        # A long window is read in steps, so it is enough that one bucket is within the limit.
        last = scan.window and replace(scan.window, edges=scan.window.edges[-2:])
        try:
            self._allow(scan.table, lambda w: w.estimate(replace(scan, window=last)), not last)
            return self._bounded(scan.table).scan(scan)
        except UnreachableError as error:
            if (name := scan.table.name.connection) == self._table.name.connection:
                raise
            raise WarehouseError(f"{name}: {error}") from error  # ours is still within reach

    def orphans(self, scan: Scan, key: ForeignKey) -> Sequence[tuple[int, int]]:
        self._allow(key.parent, lambda warehouse: Cost(), is_whole=True)
        self._allow(scan.table, lambda w: w.estimate(scan), not scan.window)
        return self._bounded(scan.table).ask(lambda w: w.orphans(scan, key))

    def returned_rows(self, rule: Rule) -> int:
        sql, tables = violations_query(rule.sql), self._metadata.catalog.tables
        for asset in sorted({rule.table.id, *(rule.reads or ())} & tables.keys()):
            self._allow(tables[asset], lambda w: w.estimate_query(sql, rule.table), is_whole=False)
        return self._bounded(rule.table).ask(lambda w: w.count(sql))

    def _allow(self, table: Table, estimate: Callable[[Warehouse], Cost], is_whole: bool) -> None:
        require_readable(self._metadata, table)
        queries, shown = self._bounded(table), self._metadata.catalog.display(table.id)
        if (limit := queries.most_rows) is not None:
            rows = queries.ask(estimate).rows
            if is_whole if rows is None else rows > limit:
                raise InputError(f"it would read over {limit:,} rows of {shown} (`max_scan_rows`)")


class Trial:
    """Runs each query on next to no rows. Its answers mean nothing."""

    def __init__(self, runtime: Runtime, metadata: Metadata) -> None:
        self._runtime, self._metadata = runtime, metadata

    def scan(self, scan: Scan) -> Sequence[Reading]:
        if not scan.metrics and not scan.segment_metrics:  # its filter might match no row for long
            scan = replace(scan, where=f"({scan.where or '1 = 1'}) AND 1 = 0")
        return self._warehouse(scan.table).scan(replace(scan, sample=_TRIAL_ROWS))

    def orphans(self, scan: Scan, key: ForeignKey) -> Sequence[tuple[int, int]]:
        sql = self._warehouse(key.parent).orphans_sql(replace(scan, window=None), key)
        self._warehouse(scan.table).count(f"{violations_query(sql)} WHERE 1 = 0")
        return []

    def returned_rows(self, rule: Rule) -> int:
        return self._warehouse(rule.table).count(f"{violations_query(rule.sql)} WHERE 1 = 0")

    def _warehouse(self, table: Table) -> Warehouse:
        require_readable(self._metadata, table)
        return self._runtime.warehouse(table.name.connection)


class Listing:
    """Writes each query down, and runs none."""

    def __init__(self, runtime: Runtime) -> None:
        self.sql: list[str] = []
        self._runtime = runtime

    def scan(self, scan: Scan) -> Sequence[Reading]:
        self.sql += self._runtime.warehouse(scan.table.name.connection).sql(scan)
        return [Reading(0, None, {})]

    def orphans(self, scan: Scan, key: ForeignKey) -> Sequence[tuple[int, int]]:
        warehouse = self._runtime.warehouse(scan.table.name.connection)
        self.sql.append(marked(warehouse.orphans_sql(scan, key)))
        return []

    def returned_rows(self, rule: Rule) -> int:
        self.sql.append(marked(violations_query(rule.sql)))
        return 0


def require_readable(metadata: Metadata, table: Table) -> None:
    entry, shown = metadata.entries.table(table.name), metadata.catalog.display(table.id)
    if not metadata.settings.connections[table.name.connection].scan:
        raise InputError(f"the connection of {shown} has `scan: false`")
    if entry and not entry.enabled:
        raise InputError(f"{shown} has `enabled: false`, so it is never queried")


def stated_sql(runtime: Runtime, scan: Scan) -> list[str]:
    """What a table's rules and metrics ask beside its scan."""
    listing, stated = Listing(runtime), runtime.metadata().stated(scan.table.id)
    for rule in stated.rules:
        if not rule.rides_in_scan(scan.timestamp):
            with suppress(InputError):  # a trial reports it
                put(rule, scan.window, listing)
    for group in stated.metric_groups:
        listing.scan(metric_scan(group, scan.window))
    return listing.sql


def put(each: Rule | BusinessMetric, window: Window | None, ask: StatedQueries) -> None:
    """Asks its queries, as a check of that window would."""
    if isinstance(each, BusinessMetric):
        ask.scan(metric_scan([each], window))
    else:
        count_violations(each, window if window and each.has_buckets(window.column) else None, ask)
