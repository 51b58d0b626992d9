"""What a cycle would ask of the warehouses, and what would go wrong. No table is scanned."""

from datetime import datetime

from observer.cycle.listing import look_around
from observer.cycle.measuring import Measurer
from observer.cycle.run import EVERYTHING, Scope, tables_to_measure
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import OperationalError
from observer.runtime import Runtime


def preview(
    runtime: Runtime, now: datetime, scope: Scope = EVERYTHING
) -> tuple[list[tuple[str, str]], list[OperationalError]]:
    """Each query with its table, and the errors."""
    view = look_around(runtime, now)
    metadata = view.metadata
    errors = [*view.outages, *metadata.configuration_errors(view.outages)]
    measurer = Measurer(runtime, metadata, (), now)
    queries = []
    for asset in tables_to_measure(view, scope):
        connection = metadata.tables[asset].name.connection
        try:
            if scan := measurer.planned(asset):
                queries += [(asset, sql) for sql in runtime.warehouse(connection).sql(scan)]
        except (InputError, WarehouseError) as error:
            errors.append(OperationalError(asset, str(error), connection))
    return queries, errors
