"""What a cycle would ask of the warehouses, and what would go wrong. No table is scanned."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from observer.config.lineage import QueryLogSource
from observer.cycle.bounded import looking_ahead
from observer.cycle.forecast import TableCost, table_cost
from observer.cycle.listing import look_around
from observer.cycle.measuring import Measurer
from observer.cycle.run import EVERYTHING, Scope, tables_to_measure
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import OperationalError
from observer.model.wording import plural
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
                scan = looking_ahead(scan) if measurer.mark(asset) else scan
                queries += [(asset, sql) for sql in runtime.warehouse(connection).sql(scan)]
        except (InputError, WarehouseError) as error:
            errors.append(OperationalError(asset, str(error), connection))
    return queries, errors


def forecast(runtime: Runtime, now: datetime, scope: Scope = EVERYTHING) -> list[TableCost]:
    """After `preview`, which reports the errors of the tables that this leaves out."""
    metadata = runtime.metadata()
    measurer, costs = Measurer(runtime, metadata, (), now), []
    for asset in sorted(
        scope.assets(metadata) & metadata.watched.keys() & runtime.row_estimates.keys()
    ):
        with suppress(InputError, WarehouseError):
            if scan := measurer.planned(asset):
                costs.append(table_cost(runtime, measurer, scan, now))
    return costs


def hidden_lineage(runtime: Runtime) -> Iterator[str]:
    """What the warehouses keep from us without an error, so that lineage would silently lack it."""
    catalog = runtime.catalog()
    views = [asset for asset, t in catalog.tables.items() if t.is_view and not t.definition]
    if views:
        yield (
            f"the warehouse hides the definition of {plural(len(views), 'view')}, such as"
            f" {catalog.display(min(views))}, so lineage stops there; see Grants in the manual"
        )
    for source in runtime.settings.lineage:
        if isinstance(source, QueryLogSource):
            name = runtime.settings.connection_of(source.connection)
            if grant := runtime.warehouse(name).hides_log():
                yield f"{name}: the query log hides other users' statements; it takes {grant}"
