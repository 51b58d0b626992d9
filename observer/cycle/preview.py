"""What a cycle would ask of the warehouses, and what would go wrong. No table is scanned."""

from datetime import datetime

from observer.cycle.listing import look_around
from observer.cycle.measuring import Measurer
from observer.cycle.run import EVERYTHING, Scope, tables_to_measure
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import Trouble
from observer.runtime import Runtime


def preview(
    runtime: Runtime, now: datetime, scope: Scope = EVERYTHING
) -> tuple[list[tuple[str, str]], list[Trouble]]:
    """Each query with its table, and the troubles."""
    view = look_around(runtime, now)
    landscape = view.landscape
    troubles = [*view.outages, *landscape.troubles(view.outages)]
    measurer = Measurer(runtime, landscape, (), now)
    queries = []
    for asset in tables_to_measure(view, scope):
        connection = landscape.tables[asset].name.connection
        try:
            if scan := measurer.planned(asset):
                queries += [(asset, sql) for sql in runtime.warehouse(connection).sql(scan)]
        except (InputError, WarehouseError) as error:
            troubles.append(Trouble(asset, str(error), connection))
    return queries, troubles
