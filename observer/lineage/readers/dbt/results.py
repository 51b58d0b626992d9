"""Runs from run_results.json and sources.json. Each model and test is a job, named by its id."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from observer.lineage.readers.dbt.manifest import BUILT, TESTS
from observer.lineage.readers.documents import Json, at, items, moment, number, text
from observer.lineage.readers.openlineage.events import MAX_ERROR, MAX_NAME, MAX_RUN_ID
from observer.model.durations import format_duration
from observer.model.errors import InputError
from observer.model.jobs import INVOCATION_PREFIX, JobKind, Run, RunDetails, RunState

# `docs generate` and `compile` also report success for everything, having run nothing.
_BUILDING = ("run", "build", "seed", "snapshot", "retry")
_FAILED = ("error", "partial success", "fail", "runtime error")
_COMPLETE = ("success", "pass", "warn", "reused")
_MAX_QUERY = 20_000


def runs_of(document: Json, project: str, keep_values: bool) -> list[Run]:
    """With one for the command as a whole."""
    command = invocation_of(document, project)
    is_real = at(document, "args", "empty") is not True
    if not is_real or (text(document, "args", "which") or "run") not in (*_BUILDING, "test"):
        return command
    results = document["results"]
    blocks = any(_kind(r) in BUILT and text(r, "status") == "skipped" for r in results)
    runs = list(command)
    for result, run in _runs(document, keep_values):
        if _kind(result) in BUILT:
            is_timed = text(result, "status") != "reused"
            details = RunDetails(JobKind.MODEL)
            runs.append(
                replace(run, started_at=run.started_at if is_timed else None, details=details)
            )
        elif _kind(result) in TESTS:
            runs.append(_test(result, run, blocks, keep_values))
    return runs


def invocation_of(document: Json, project: str, is_production: bool = True) -> list[Run]:
    """Any command shows that an earlier one may have gone unseen, since it overwrites the file."""
    if not isinstance(document.get("results"), list):
        raise InputError("these are not dbt's run results: there is no `results`")
    if (ended_at := moment(document, "metadata", "generated_at")) is None:
        return []
    builds = (text(document, "args", "which") or "run") in _BUILDING
    builds = builds and is_production and at(document, "args", "empty") is not True
    return [
        Run(
            (INVOCATION_PREFIX + project)[:MAX_NAME],
            _run_id(document, ended_at),
            RunState.COMPLETE,
            ended_at - timedelta(seconds=number(document, "elapsed_time") or 0),
            ended_at,
            namespace="dbt",
            details=RunDetails(JobKind.INVOCATION, builds=builds),
        )
    ]


def freshness_runs(document: Json, keep_values: bool) -> list[Run]:
    """`dbt source freshness` is a test of each source."""
    if not isinstance(document.get("results"), list):
        raise InputError("this is not dbt's sources.json: there is no `results`")
    runs = []
    for result, run in _runs(document, keep_values):
        if age := number(result, "max_loaded_at_time_ago_in_s"):
            run = replace(run, error=f"Its last load was {format_duration(age)} earlier")
        runs.append(_test(result, run, blocks=False, keep_values=False))
    return runs


def _kind(result: Any) -> str:
    return (text(result, "unique_id") or "").partition(".")[0]


def _runs(document: Json, keep_values: bool) -> Iterator[tuple[Any, Run]]:
    for result in document["results"]:
        job, status = text(result, "unique_id"), (text(result, "status") or "").lower()
        steps = items(result, "timing")
        ends = [end for step in steps if (end := moment(step, "completed_at"))]
        ended_at = max(ends, default=moment(document, "metadata", "generated_at"))
        if job is None or ended_at is None or status not in (*_FAILED, *_COMPLETE):
            continue
        starts = [start for step in steps if (start := moment(step, "started_at"))]
        took = timedelta(seconds=number(result, "execution_time") or 0)
        error = text(result, "message") if keep_values and status in _FAILED else None
        yield (
            result,
            Run(
                job[:MAX_NAME],
                _run_id(document, ended_at),
                RunState.FAILED if status in _FAILED else RunState.COMPLETE,
                started_at=min(starts, default=ended_at - took),
                ended_at=ended_at,
                error=error and error[:MAX_ERROR],
                namespace="dbt",
            ),
        )


def _run_id(document: Json, ended_at: datetime) -> str:
    return (text(document, "metadata", "invocation_id") or ended_at.isoformat())[:MAX_RUN_ID]


def _test(result: Any, run: Run, blocks: bool, keep_values: bool) -> Run:
    warns, failed = text(result, "status") == "warn", run.state is RunState.FAILED
    query = (text(result, "compiled_code") or "").strip() if keep_values and failed else ""
    failures = int(number(result, "failures") or 0) or None
    details = RunDetails(
        JobKind.TEST,
        failures=failures,
        query=query if 0 < len(query) <= _MAX_QUERY else None,
        warns=warns,
        blocks=blocks and failed,
    )
    # With a count, the message only repeats it.
    return replace(
        run, error=None if failures and _kind(result) == "test" else run.error, details=details
    )
