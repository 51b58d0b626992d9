"""All that the map's side panel says about one asset."""

from collections.abc import Sequence
from dataclasses import dataclass

from observer.metadata.snapshot import Metadata
from observer.metadata.tags import PII
from observer.model.findings import Anomaly
from observer.model.incidents import Incident
from observer.model.lineage import Derivation
from observer.model.states import TableState
from observer.web.pages.conditions import Condition, Situation
from observer.web.pages.histories import Histories
from observer.web.pages.plots import Plot


@dataclass(frozen=True, slots=True)
class ColumnDetails:
    name: str
    type: str
    null_rate: float | None
    anomalous: bool
    personal: bool
    plot: Plot | None  # only for the chosen one


@dataclass(frozen=True, slots=True)
class Details:
    type: str
    url: str | None
    condition: Condition
    owners: Sequence[str]
    table_state: TableState
    anomalies: Sequence[Anomaly]
    errors: Sequence[str]
    incidents: Sequence[Incident]
    plots: Sequence[Plot]
    job_plots: Sequence[Plot]
    columns: Sequence[ColumnDetails]
    derivations: Sequence[Derivation]
    inputs: Sequence[str]
    readers: Sequence[str]


def describe(
    metadata: Metadata, situation: Situation, histories: Histories, asset: str, column: str | None
) -> Details:
    graph, table = metadata.graph, metadata.catalog.tables.get(asset)
    exposure = graph.exposures.get(asset)
    table_state, anomalies = histories.state(asset), situation.anomalies(asset)
    types = {each.name: each.type for each in table.columns} if table else {}
    rates, bad = dict(table_state.health.null_rates), {anomaly.column for anomaly in anomalies}
    charted = column if column in rates and column not in bad else None  # a bad one's is on top
    return Details(
        type=_type(metadata, asset),
        url=exposure.url if exposure else None,
        condition=situation.states([asset])[asset].condition,
        owners=metadata.ownership.of_asset(asset),
        table_state=table_state,
        anomalies=anomalies,
        errors=situation.errors(asset),
        incidents=situation.incidents_of(asset),
        plots=histories.of_table(asset, anomalies),
        job_plots=histories.of_writers(asset),
        columns=[
            ColumnDetails(
                name=name,
                type=types.get(name, ""),
                null_rate=rates.get(name),
                anomalous=name in bad,
                personal=metadata.tags.has(asset, name, PII),
                plot=histories.of_column(asset, name) if name == charted else None,
            )
            for name in metadata.catalog.columns(asset)
        ],
        derivations=graph.derivations.get(asset, ()),
        inputs=sorted(graph.inputs(asset)),
        readers=sorted(graph.readers(asset)),
    )


def _type(metadata: Metadata, asset: str) -> str:
    if asset in metadata.catalog.tables or asset in metadata.graph.exposures:
        return metadata.type_of(asset).replace("_", " ")
    return "dropped" if asset in metadata.dropped else "known from lineage alone"
