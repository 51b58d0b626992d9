"""Brings the stored catalog and lineage up to date."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from observer.config.settings import Settings
from observer.lineage.refresh import refresh_lineage
from observer.metadata.snapshot import Metadata
from observer.model.errors import ObserverError, WarehouseError
from observer.model.findings import OperationalError
from observer.model.tables import Table
from observer.runtime import Runtime
from observer.store.catalog import load_defaults, save_listing
from observer.system.threads import in_background


@dataclass(frozen=True, slots=True)
class View:
    metadata: Metadata
    reachable: frozenset[str]
    outages: tuple[
        OperationalError, ...
    ]  # one for each connection that was asked and did not answer


def look_around(
    runtime: Runtime, now: datetime, connections: Collection[str] | None = None
) -> View:
    """Lists those connections, or all. For the others, the stored catalog stands."""
    names = list(runtime.settings.connections if connections is None else connections)
    listings = [in_background(partial(_list, runtime, now, name)) for name in names]
    outages = tuple(filter(None, (listing.result() for listing in listings)))
    reachable = frozenset(names).difference(outage.connection for outage in outages)
    logs = {name: runtime.warehouse(name).query_log for name in reachable}
    refresh_lineage(runtime.settings, runtime.store, runtime.catalog(), now, logs)
    runtime.raise_if_retired()
    return View(runtime.metadata(), reachable, outages)


def _list(runtime: Runtime, now: datetime, name: str) -> OperationalError | None:
    known = {k: t for k, t in runtime.catalog().tables.items() if t.name.connection == name}
    try:
        warehouse = runtime.warehouse(name)
        with warehouse.batch():
            defaults = warehouse.defaults()
            tables = warehouse.tables(_catalogs_named(runtime.settings, name))
        if len(known) > 1 and not tables:
            raise WarehouseError(f"it lists none of its {len(known)} tables; has access been lost?")
    except ObserverError as error:
        runtime.raise_if_retired()
        return OperationalError(None, str(error), name)
    runtime.row_estimates.update((table.id, table.row_estimate) for table in tables)
    listed = {table.id: _to_keep(table, known.get(table.id)) for table in tables}
    changed = [table for asset, table in listed.items() if known.get(asset) != table]
    dropped = [table for asset, table in known.items() if asset not in listed]
    for table in dropped:
        runtime.row_estimates.pop(table.id, None)
    with runtime.store.write() as db:
        if changed or dropped or load_defaults(db).get(name) != defaults:
            save_listing(db, name, defaults, changed, dropped, now)
    return None


def _to_keep(table: Table, known: Table | None) -> Table:
    """An empty definition could not be read just now. Dropping it would drop the view's lineage."""
    definition = known.definition if known and table.definition == "" else table.definition
    return replace(table, row_estimate=None, definition=definition)


def _catalogs_named(settings: Settings, connection: str) -> set[str]:
    """Catalogs besides the default one are listed only where the configuration names them."""
    return {
        pattern.parts[0]
        for pattern in (entry.pattern for entry in settings.tables if entry.enabled)
        if len(pattern.parts) == 3 and pattern.connection in (None, connection)
    }
