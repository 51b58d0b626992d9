"""What a cycle would ask of the warehouses, and what would go wrong. No table is scanned."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from observer.checks.measure import plan_scan
from observer.config.lineage import QueryLogSource
from observer.cycle.bounded import looking_ahead
from observer.cycle.forecast import TableCost, table_cost
from observer.cycle.listing import look_around
from observer.cycle.measuring import Measurer
from observer.cycle.run import EVERYTHING, Scope, tables_to_measure
from observer.cycle.stated import Trial, put, stated_sql
from observer.metadata.stated import failure
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import OperationalError
from observer.model.wording import plural
from observer.runtime import Runtime
from observer.warehouse.scanner import reason_of

_TRIAL_EDGES = 4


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
                own = looking_ahead(scan) if measurer.mark(asset) else scan
                listed = [*runtime.warehouse(connection).sql(own), *stated_sql(runtime, scan)]
                queries += [(asset, sql) for sql in listed]
            errors += (
                OperationalError(asset, str(m.error)) for m in metadata.stated(asset).mistakes
            )
        except (InputError, WarehouseError) as error:
            errors.append(OperationalError(asset, str(error), connection))
    return queries, errors


def try_stated(runtime: Runtime, now: datetime) -> Iterator[OperationalError]:
    """After `preview`: the rules and business metrics whose SQL the warehouse refuses."""
    metadata = runtime.metadata()
    measurer, trial = Measurer(runtime, metadata, (), now), Trial(runtime, metadata)
    for asset in sorted(metadata.monitored.keys() & runtime.row_estimates.keys()):
        for each in metadata.stated(asset):
            try:
                scan = plan_scan(measurer.subject(asset), now)
                window = scan.window if scan else None
                put(each, window and replace(window, edges=window.edges[-_TRIAL_EDGES:]), trial)
            except (InputError, WarehouseError) as error:
                yield OperationalError(asset, failure(each.check, each.settings, reason_of(error)))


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
