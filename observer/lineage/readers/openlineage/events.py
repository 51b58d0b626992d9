"""One event, checked and reduced to what it says about a run and about lineage.

What identifies the job, the run and the datasets must be right, or the event is refused. Facets
are optional and often break their schema, so whatever cannot be read in them is passed over.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from observer.lineage.readers.documents import Json, at, items, mapping, moment, text
from observer.lineage.readers.openlineage import airflow, facets
from observer.lineage.readers.openlineage.assertions import assertions
from observer.lineage.readers.statements import MAX_SQL_BYTES, without_literals
from observer.model.claims import Note, RunReport
from observer.model.errors import InputError
from observer.model.fingerprints import fingerprint
from observer.model.jobs import Run, RunDetails, RunState

MAX_NAME = 500  # with a run's id, this fits an index entry of PostgreSQL
MAX_RUN_ID = 128
MAX_ERROR = 2_000
MAX_TABLE_EDGES = 100_000

_STATES = {
    "START": RunState.RUNNING,
    "RUNNING": RunState.RUNNING,
    "COMPLETE": RunState.COMPLETE,
    "FAIL": RunState.FAILED,
    "ABORT": RunState.ABORTED,
    "OTHER": None,
}
_ENDLESS = ("STREAMING", "SERVICE")  # their runs would all look stuck
_MOST_WRITES = 50  # that are kept to tell a run from its siblings
_CLOCK_SKEW = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class LineageEvent:
    key: str  # of its claim
    job: str | None  # None for an event about a dataset
    report: RunReport
    run: Run | None = None
    namespace: str = ""
    tests: tuple[Run, ...] = ()


def parse_event(event: Any, keep_values: bool, now: datetime) -> LineageEvent:
    if not isinstance(event, dict):
        raise InputError("an event must be a JSON object")
    if "job" not in event and "dataset" not in event:
        raise InputError("this is neither an OpenLineage event nor a dbt artifact: it has no `job`")
    when = moment(event, "eventTime")
    if when is None:
        raise InputError("`eventTime` must be a time such as 2025-09-18T02:00:00Z")
    # An event from the far future must not outrank all the true ones that follow it.
    report = RunReport("", now if when > now + _CLOCK_SKEW else when, complete=True, static=True)
    if "job" not in event:
        report = facets.with_datasets(report, [], _datasets(event, "dataset"), {})
        return LineageEvent(
            fingerprint("dataset", [build.target for build in report.outputs]), None, report
        )

    job, namespace = _name(event, MAX_NAME, "job", "name"), facets.namespace(event["job"])
    inputs, outputs = _datasets(event, "inputs"), _datasets(event, "outputs")
    if len(inputs) * len(outputs) > MAX_TABLE_EDGES:
        raise InputError(f"inputs times outputs exceed the limit of {MAX_TABLE_EDGES:,}")
    job_facets = mapping(event, "job", "facets")
    report = _with_sql(
        facets.with_datasets(report, inputs, outputs, job_facets), job_facets, keep_values
    )
    key = fingerprint("job", namespace, job)
    if event.get("run") is None and event.get("eventType") is None:
        return LineageEvent(key, job, replace(report, run=when.isoformat()), namespace=namespace)

    state = _state(event)
    report = replace(
        report,
        run=_name(event, MAX_RUN_ID, "run", "runId"),
        complete=state is RunState.COMPLETE,
        static=False,
        parent=text(event, "run", "facets", "parent", "run", "runId"),
    )
    never_ends = (text(job_facets, "jobType", "processingType") or "").upper() in _ENDLESS
    report, tests = _with_tests(report, [*inputs, *outputs], when)
    if state is None or (never_ends and state is RunState.RUNNING):
        return LineageEvent(key, job, report, None, namespace, tests)
    if state is RunState.FAILED and any(
        t.state is RunState.FAILED or t.details.warns for t in tests
    ):
        state = RunState.ABORTED  # it did its job, and the tests say what is wrong
    error = text(event, "run", "facets", "errorMessage", "message") if keep_values else None
    run = Run(
        job,
        report.run,
        state,
        started_at=when if state is RunState.RUNNING else None,
        ended_at=None if state is RunState.RUNNING else when,
        error=error and error[:MAX_ERROR],
        namespace=namespace,
        parent=text(event, "run", "facets", "parent", "job", "name"),
        details=RunDetails(
            parent_run=report.parent,
            map_index=airflow.map_index(event),
            writes=tuple(sorted(fingerprint(b.target)[:8] for b in report.outputs[:_MOST_WRITES])),
            retry_by=airflow.retry_by(event, when) if state is RunState.FAILED else None,
            gate=airflow.gated_assets(event),
        ),
    )
    return LineageEvent(key, job, report, run, namespace, tests)


def _with_tests(
    report: RunReport, datasets: list[Json], when: datetime
) -> tuple[RunReport, tuple[Run, ...]]:
    notes, runs = {note.place: note for note in report.notes}, list[Run]()
    for dataset in datasets:
        place = facets.place(dataset)
        if place and (found := dict(assertions(dataset, place, report.run, when))):
            notes[place] = replace(notes.get(place, Note(place)), tests=tuple(found))
            runs += found.values()
    return replace(report, notes=tuple(notes.values())), tuple(runs)


def _name(event: Json, limit: int, *keys: str) -> str:
    value = at(event, *keys)
    name = str(value) if type(value) is int else text(value)
    if name is None:
        raise InputError(f"`{'.'.join(keys)}` is missing, or is not text")
    if len(name) > limit:
        raise InputError(f"`{'.'.join(keys)}` is longer than the limit of {limit} characters")
    return name.strip()


def _state(event: Json) -> RunState | None:
    given = event.get("eventType")
    kind = "OTHER" if given is None else (text(given) or "").strip().upper()
    if kind not in _STATES:
        raise InputError(f"`eventType` must be one of {', '.join(_STATES)}")
    return _STATES[kind]


def _datasets(event: Json, key: str) -> list[Json]:
    datasets = items(event, key)
    if not all(map(facets.place, datasets)):
        raise InputError(f"a dataset in `{key}` needs a `namespace` and a `name`")
    return datasets


def _with_sql(report: RunReport, job_facets: Json, keep_values: bool) -> RunReport:
    sql, dialect = text(job_facets, "sql", "query"), text(job_facets, "sql", "dialect")
    if sql is None or len(sql) > MAX_SQL_BYTES:
        return report
    if not keep_values:
        named = [*(build.target for build in report.outputs), *report.inputs]
        sql = without_literals(sql, dialect or next((p.namespace for p in named if p), None))
    return replace(report, sql=sql, dialect=dialect)
