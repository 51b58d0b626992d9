"""What a cycle would ask of the warehouses, and what would go wrong. No table is scanned."""

from datetime import datetime

from observer.cycle.concluding import record_troubles
from observer.cycle.measuring import Measurer
from observer.cycle.run import EVERYTHING, Scope, look_around, tables_to_measure
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import Trouble
from observer.runtime import Runtime
from observer.store.troubles import all_troubles


def preview(
    runtime: Runtime, now: datetime, scope: Scope = EVERYTHING
) -> tuple[list[tuple[str, str]], list[Trouble]]:
    """Each query with its table, and the troubles."""
    landscape, reachable = look_around(runtime, now, scope)
    with runtime.store.write() as db:
        record_troubles(db, landscape)
        troubles = [each for each in all_troubles(db) if each.asset not in landscape.watched]
    measurer = Measurer(runtime, landscape, (), now)
    queries = []
    for asset in tables_to_measure(landscape, scope, reachable):
        connection = landscape.tables[asset].name.connection
        try:
            if scan := measurer.planned(asset):
                queries += [(asset, sql) for sql in runtime.warehouse(connection).sql(scan)]
        except (InputError, WarehouseError) as error:
            troubles.append(Trouble(asset, str(error), connection))
    return queries, troubles
