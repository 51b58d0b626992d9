"""What the store knows, as Prometheus samples. A name or label here is public for ever.

Times are exported as timestamps: an age would freeze, and look healthy, when its updater hangs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import product

from prometheus_client.core import Metric

from observer.config.monitors import TableSettings
from observer.config.schedule import Schedule
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.model.findings import RULE, Anomaly, Kind, OperationalError
from observer.model.incidents import Incident, Severity, Status
from observer.model.names import table_name
from observer.model.states import Figure, JobState, StatedResult, TableState
from observer.store.leases import Attempt

Labels = dict[str, str]
Value = float | datetime | None
NOBODY = ""  # Prometheus reads an empty label as an absent one, so no owner can collide with it

_TABLE_GAUGES: tuple[tuple[str, str, Callable[[TableState], Value]], ...] = (
    ("anomalies", "Anomalies that last.", lambda w: sum(not a.suspect for a in w.anomalies)),
    ("learning", "1 while a monitor has too little history.", lambda w: bool(w.health.learning)),
    ("checked_timestamp_seconds", "When it was last checked.", lambda w: w.checked_at),
    ("newest_timestamp_seconds", "Its newest row or last change.", lambda w: w.health.newest_at),
    ("due_timestamp_seconds", "When it is stale if nothing arrives.", lambda w: w.health.due_at),
    ("rows", "Rows in the latest judged bucket, or in the whole table.", lambda w: w.health.rows),
    ("expected_min_rows", "The fewest rows that are normal.", lambda w: w.health.rows_low),
    ("expected_max_rows", "The most rows that are normal.", lambda w: w.health.rows_high),
)
_METRIC_GAUGES: tuple[tuple[str, str, Callable[[Figure], Value]], ...] = (
    ("value", "A business metric in the latest judged bucket.", lambda f: f.value),
    ("expected_min", "The least value that is normal.", lambda f: f.low),
    ("expected_max", "The greatest value that is normal.", lambda f: f.high),
)
_JOB_GAUGES: tuple[tuple[str, str, Callable[[JobState], Value]], ...] = (
    ("failed", "1 if the latest run failed.", lambda w: w.failed),
    ("last_run_timestamp_seconds", "When it last ran.", lambda w: w.last_run_at),
    ("duration_seconds", "The length of its latest run.", lambda w: w.last_seconds),
    ("usual_duration_seconds", "The usual length of a run.", lambda w: w.usual_seconds),
    ("max_duration_seconds", "The longest run that is normal.", lambda w: w.limit_seconds),
)


def family(
    name: str, description: str, samples: Iterable[tuple[Labels, Value]], kind: str = "gauge"
) -> Metric:
    """An unknown value gives no sample, since zero would read as no rows, or as 1970."""
    metric = Metric(f"observer_{name}", description, kind)
    spelt = f"{metric.name}_total" if kind == "counter" else metric.name
    for labels, value in samples:
        if value is not None:
            number = value.timestamp() if isinstance(value, datetime) else float(value)
            metric.add_sample(spelt, labels, number)
    return metric


def single(name: str, description: str, value: Value) -> Metric:
    return family(name, description, [({}, value)])


def incident_families(metadata: Metadata, incidents: Sequence[Incident]) -> Iterator[Metric]:
    unresolved = (Status.OPEN, Status.ACKNOWLEDGED, Status.MUTED)
    # Zeros make a rule see "none" where it would otherwise see no data.
    zeros = product((*metadata.settings.owners, NOBODY), Severity, unresolved)
    counts = Counter(dict.fromkeys(zeros, 0))
    described = []
    for incident in incidents:
        diagnosis = incident.diagnosis
        cause = _anomaly_labels(metadata.catalog, diagnosis.root)
        for owner in dict.fromkeys(diagnosis.owners or (NOBODY,)):
            key = owner, diagnosis.severity, incident.status
            counts[key] += 1
            described.append(({"incident": str(incident.id), **cause, **_routing(*key)}, incident))
    yield family(
        "incidents",
        "Unresolved incidents, counted for each owner of the root cause.",
        ((_routing(*key), count) for key, count in counts.items()),
    )
    yield family(
        "incident_opened_timestamp_seconds",
        "When an unresolved incident opened. The labels describe its root cause.",
        ((labels, incident.opened_at) for labels, incident in described),
    )


def error_family(metadata: Metadata, errors: Iterable[OperationalError]) -> Metric:
    counts = Counter(dict.fromkeys(metadata.settings.connections, 0))
    counts.update(each.connection or _connection(each.asset) for each in errors)
    return family(
        "errors",
        "What the observer cannot check or read at present.",
        (({"connection": connection}, count) for connection, count in counts.items()),
    )


def table_families(metadata: Metadata, states: Mapping[str, TableState]) -> Iterator[Metric]:
    labels = {asset: _table_labels(metadata.catalog, asset) for asset in states}
    tables = [(labels[asset], state) for asset, state in states.items()]
    for name, description, read in _TABLE_GAUGES:
        yield family(f"table_{name}", description, ((key, read(state)) for key, state in tables))
    yield family(
        "column_null_ratio",
        "The share of nulls in a column that is anomalous, or named in nulls.columns.",
        (
            ({**labels[asset], "column": column}, rate)
            for asset, state in states.items()
            for column, rate in _exported_null_rates(metadata.monitored[asset], state)
        ),
    )


def stated_families(metadata: Metadata, states: Mapping[str, TableState]) -> Iterator[Metric]:
    rules: list[tuple[Labels, StatedResult, bool]] = []
    metrics: list[tuple[Labels, Figure]] = []
    for asset, state in states.items():
        for result in state.stated:
            labels = {**_table_labels(metadata.catalog, asset), result.check: result.name}
            if result.check == RULE:
                is_broken = any((a.check, a.name) == (RULE, result.name) for a in state.anomalies)
                rules.append((labels, result, is_broken))
            else:
                metrics += ((labels | {"segment": each.segment}, each) for each in result.figures)
    yield family(
        "rule_broken",
        "1 while a rule is broken, and 0 while it holds. One that cannot run has no 0.",
        ((labels, broken) for labels, result, broken in rules if broken or result.figures),
    )
    yield family(
        "rule_violations",
        "The rows that break a rule: those of its incident, or else of the latest bucket.",
        ((labels, each.value) for labels, result, _ in rules for each in result.figures),
    )
    for name, description, read in _METRIC_GAUGES:
        yield family(f"metric_{name}", description, ((key, read(each)) for key, each in metrics))


def job_families(jobs: Mapping[str, JobState]) -> Iterator[Metric]:
    # Prometheus keeps the label `job` for the scrape target.
    labelled = [({"job_name": name}, state) for name, state in jobs.items()]
    for name, description, read in _JOB_GAUGES:
        yield family(f"job_{name}", description, ((key, read(state)) for key, state in labelled))


def anomaly_family(catalog: Catalog, states: Iterable[TableState | JobState]) -> Metric:
    found = [anomaly for state in states for anomaly in state.anomalies if not anomaly.suspect]
    # Several aspects of one column share their labels. The earliest comes last, and so stays.
    found.sort(key=lambda anomaly: anomaly.since, reverse=True)
    since = {tuple(_anomaly_labels(catalog, each).items()): each.since for each in found}
    return family(
        "anomaly_since_timestamp_seconds",
        "Where the bad data begins, for each anomaly that lasts, symptoms included.",
        ((dict(labels), moment) for labels, moment in since.items()),
    )


def schedule_families(metadata: Metadata, attempts: Mapping[str, Attempt]) -> Iterator[Metric]:
    settings = metadata.settings
    counts = Counter(dict.fromkeys(settings.connections, 0))
    rounds: set[tuple[str, Schedule, datetime]] = set()
    for asset, table in metadata.monitored.items():
        connection = _connection(asset)
        counts[connection] += 1
        if (attempt := attempts.get(asset)) and attempt.at:
            schedule = table.schedule or settings.connections[connection].schedule
            rounds.add((connection, schedule, attempt.at))
    due = [(schedule.after(at, settings.timezone), name) for name, schedule, at in rounds]
    earliest = {name: moment for moment, name in sorted(due, reverse=True)}
    yield family(
        "monitored_tables",
        "Tables and views that have monitors.",
        (({"connection": name}, count) for name, count in counts.items()),
    )
    yield family(
        "next_check_timestamp_seconds",
        "When the connection's next table is due. In the past, the observer is behind.",
        (({"connection": name}, moment) for name, moment in earliest.items()),
    )


def _exported_null_rates(settings: TableSettings, state: TableState) -> Iterable[tuple[str, float]]:
    nulls = settings.monitors.nulls
    # A glob matches no column here: it could ask for hundreds of series a table.
    named = {name.casefold() for name in nulls.columns} if nulls else set()
    bad = {a.column for a in state.anomalies if a.kind is Kind.NULLS and not a.suspect}
    return [(c, rate) for c, rate in state.health.null_rates if c in bad or c.casefold() in named]


def _routing(owner: str, severity: Severity, status: Status) -> Labels:
    return {"owner": owner, "severity": severity.value, "status": status.value}


def _connection(asset: str | None) -> str:
    name = table_name(asset) if asset else None
    return name.connection if name else ""


def _table_labels(catalog: Catalog, asset: str | None) -> Labels:
    return {"connection": _connection(asset), "table": catalog.display(asset) if asset else ""}


def _anomaly_labels(catalog: Catalog, anomaly: Anomaly) -> Labels:
    return {
        **_table_labels(catalog, anomaly.asset),
        "column": anomaly.column or "",
        "job_name": anomaly.job or "",
        "kind": anomaly.shown_kind,
    }
