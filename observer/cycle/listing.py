"""Brings the stored catalog and lineage up to date."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from observer.config.settings import Settings
from observer.lineage.refresh import refresh_lineage
from observer.metadata.snapshot import Metadata
from observer.model.errors import ObserverError, WarehouseError
from observer.model.findings import OperationalError
from observer.model.names import TableName
from observer.model.tables import Table
from observer.runtime import Runtime
from observer.store.catalog import forget, load_defaults, save_listing
from observer.system.threads import in_background
from observer.warehouse.connection import Warehouse

_MOST_SEARCHED = 10  # of the tables that one schema has lost


@dataclass(frozen=True, slots=True)
class View:
    metadata: Metadata
    reachable: frozenset[str]
    # One for each connection that was asked and did not answer.
    outages: tuple[OperationalError, ...]


def look_around(
    runtime: Runtime, now: datetime, connections: Collection[str] | None = None
) -> View:
    """Lists those connections, or all. For the others, the stored catalog stands."""
    names = list(runtime.settings.connections if connections is None else connections)
    listings = [in_background(partial(_list, runtime, now, name)) for name in names]
    outages = tuple(filter(None, (listing.result() for listing in listings)))
    reachable = frozenset(names).difference(outage.connection for outage in outages)
    logs = {name: runtime.warehouse(name).query_log for name in reachable}
    definitions = {name: runtime.warehouse(name).definitions for name in reachable}
    refresh_lineage(runtime.settings, runtime.store, runtime.catalog(), now, logs, definitions)
    runtime.raise_if_retired()
    return View(runtime.metadata(), reachable, outages)


def _list(runtime: Runtime, now: datetime, name: str) -> OperationalError | None:
    known = {k: t for k, t in runtime.catalog().tables.items() if t.name.connection == name}
    try:
        warehouse = runtime.warehouse(name)
        with warehouse.batch():
            defaults = warehouse.defaults()
            catalogs = _catalogs_named(runtime.settings, name)
            tables = warehouse.tables(catalogs, partial(_is_named, runtime))
            if len(known) > 1 and not tables:
                raise WarehouseError(
                    f"it lists none of its {len(known)} tables; has access been lost?"
                )
            listed = {table.id: _to_keep(table, known.get(table.id)) for table in tables}
            missing = [table for asset, table in known.items() if asset not in listed]
            absorbed = _absorbed(missing, tables)
            searched = [t for t in missing if t.id not in absorbed]
            hidden = _hidden(warehouse, searched, {table.name.catalog for table in tables})
    except ObserverError as error:
        runtime.raise_if_retired()
        return OperationalError(None, str(error), name)
    runtime.row_estimates.update((table.id, table.row_estimate) for table in tables)
    runtime.change_marks.update((table.id, table.change_mark) for table in tables)
    for table in missing:
        runtime.row_estimates.pop(table.id, None)
        runtime.change_marks.pop(table.id, None)
    changed = [table for asset, table in listed.items() if known.get(asset) != table]
    dropped = [table for table in searched if table.id not in hidden]
    with runtime.store.write() as db:
        if changed or dropped or load_defaults(db).get(name) != defaults:
            save_listing(db, name, defaults, changed, dropped, now)
        if absorbed:
            forget(db, absorbed)
    return None


def _is_named(runtime: Runtime, name: TableName) -> bool:
    entry = runtime.entries.table(name)
    return entry is not None and not entry.pattern.is_glob


def _absorbed(missing: Sequence[Table], listed: Sequence[Table]) -> set[str]:
    """Those that used to be listed alone, and are now parts of another table."""
    parts = {(t.name.catalog, *part[:2]) for t in listed for part in t.parts} if missing else set()
    return {table.id for table in missing if table.name[1:] in parts}


def _hidden(warehouse: Warehouse, missing: Sequence[Table], catalogs: Collection[str]) -> set[str]:
    """Those that are still there. They stay known, and their next scan says what is wrong.

    A schema's first few answer for the rest. A catalog that is no longer listed is not asked.
    """
    by_schema: dict[tuple[str, ...], list[Table]] = defaultdict(list)
    for table in missing:
        if table.name.catalog in catalogs:
            by_schema[table.name[:3]].append(table)
    hidden: list[Table] = []
    for tables in by_schema.values():
        found = list(filter(warehouse.still_has, tables[:_MOST_SEARCHED]))
        hidden += tables if len(found) == _MOST_SEARCHED else found
    return {table.id for table in hidden}


def _to_keep(table: Table, known: Table | None) -> Table:
    """An empty definition could not be read just now. Dropping it would drop the view's lineage."""
    definition = known.definition if known and table.definition == "" else table.definition
    return replace(table, row_estimate=None, change_mark=None, definition=definition)


def _catalogs_named(settings: Settings, connection: str) -> set[str]:
    """Catalogs besides the default one are listed only where the configuration names them."""
    return {
        pattern.parts[0]
        for pattern in (entry.pattern for entry in settings.tables if entry.enabled)
        if len(pattern.parts) == 3 and pattern.connection in (None, connection)
    }
