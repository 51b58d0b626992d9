"""One configuration, with the store and the warehouses that it names."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from time import monotonic

import sqlalchemy as sa

from observer.config.entries import Entries
from observer.config.settings import Settings
from observer.detect.calendar import Calendar
from observer.lineage.loading import lineage_version, load_lineage
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.series.subject import Subject
from observer.store import catalog as stored_catalog
from observer.store.database import Store
from observer.store.history_cache import HistoryCache
from observer.store.tables import Record, states_of
from observer.warehouse.connection import Warehouse, connect, offline_defaults
from observer.warehouse.runner import Stats
from observer.warehouse.steps import KnownStep


class Retired(Exception):
    """Ends a cycle whose daemon is stopping, or has reloaded its configuration."""


class Runtime:
    """Safe to share between threads. Opening it contacts no warehouse."""

    def __init__(self, settings: Settings, store: Store | None = None) -> None:
        self.settings = settings
        self.entries = Entries(settings)
        self.calendar = Calendar(settings.timezone, settings.holidays)
        self.store = store or Store(settings.store)
        # They change all the time, so they are kept out of the stored catalog.
        self.row_estimates: dict[str, int | None] = {}
        self.change_marks: dict[str, str | None] = {}
        self.scan_steps: dict[str, KnownStep] = {}  # of the tables that have run into a limit
        self.histories = HistoryCache()
        self.unasked = set(settings.connections)  # whose stored listing may be old, or missing
        # Threads only help to wait. Left to compute at once, they pass the GIL to and fro at every
        # row of SQLite and every call of numpy, which costs a third of a cycle.
        self.computing = threading.Lock()
        self._warehouses: dict[str, Warehouse] = {}
        self._retired = False
        self._queried: dict[object, tuple[str, float]] = {}  # a table, and since when
        self._lock = threading.Lock()
        self._catalog: tuple[object, Catalog] | None = None
        self._metadata: tuple[object, Metadata] | None = None

    def warehouse(self, name: str) -> Warehouse:
        if name not in self._warehouses:
            self._warehouses.setdefault(name, connect(name, self.settings.connections[name]))
        self.raise_if_retired()  # or one made just now would escape being cancelled
        return self._warehouses[name]

    @contextmanager
    def querying(self, asset: str) -> Iterator[None]:
        self._queried[token := object()] = asset, monotonic()
        try:
            yield
        finally:
            del self._queried[token]

    def stragglers(self, seconds: float) -> set[str]:
        """The tables that some cycle has been querying for that long."""
        latest = monotonic() - seconds
        return {asset for asset, since in self._queried.copy().values() if since <= latest}

    def query_stats(self) -> Mapping[str, Stats]:
        return {name: warehouse.stats for name, warehouse in list(self._warehouses.items())}

    def catalog(self) -> Catalog:
        """The tables as last listed."""
        with self._lock, self.store.read() as db:
            return self._current_catalog(db)

    def metadata(self) -> Metadata:
        with self._lock, self.store.read() as db:
            version = stored_catalog.catalog_version(db), lineage_version(db)
            if self._metadata is None or self._metadata[0] != version:
                listed, lineage = self._current_catalog(db), load_lineage(db)
                dropped = stored_catalog.load_tables(db, dropped=True)
                dropped = [t for t in dropped if t.name.connection in self.settings.connections]
                states = states_of(db, [table.id for table in dropped])
                busy = {asset for asset, state in states.items() if state.is_busy}
                metadata = Metadata(self.settings, self.entries, listed, dropped, lineage, busy)
                self._metadata = version, metadata
            return self._metadata[1]

    def subject(
        self,
        metadata: Metadata,
        record: Record,
        silences: tuple[tuple[datetime, datetime], ...] = (),
    ) -> Subject:
        """A watched table, as the monitors see it."""
        asset, table = record.asset, metadata.tables[record.asset]
        return Subject(
            table=replace(table, row_estimate=self.row_estimates.get(asset)),
            settings=metadata.watched[asset],
            calendar=self.calendar,
            state=record.state,
            history=record.history,
            silences=silences,
            annotations=metadata.graph.annotations.get(asset, ()),
            join_and_filter=metadata.join_and_filter.get(asset, ()),
            fields_read=metadata.fields_read.get(asset, ()),
            personal={c.name for c in table.columns if metadata.tags.is_personal(asset, c.name)},
            keeps_values=self.settings.evidence.values,
            stated=metadata.stated(asset),
        )

    def raise_if_retired(self) -> None:
        """Call before recording a failed query: it may only have been cancelled."""
        if self._retired:
            raise Retired

    def retire(self) -> None:
        """Interrupts the cycles and queries under way. The store stays open."""
        self._retired = True
        for warehouse in list(self._warehouses.values()):
            warehouse.cancel()
            warehouse.close()

    def close(self) -> None:
        self.retire()
        self.store.close()

    def _current_catalog(self, db: sa.Connection) -> Catalog:
        version = stored_catalog.catalog_version(db)
        if self._catalog is None or self._catalog[0] != version:
            listed = stored_catalog.load_defaults(db)
            defaults = {
                name: listed.get(name) or offline_defaults(connection)
                for name, connection in self.settings.connections.items()
            }
            tables = (t for t in stored_catalog.load_tables(db) if t.name.connection in defaults)
            self._catalog = version, Catalog(tables, defaults)
        return self._catalog[1]
