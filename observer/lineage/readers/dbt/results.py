"""Runs from run_results.json. Each model is a job, named by its unique id."""

from datetime import timedelta
from typing import Any

from observer.lineage.readers.dbt.manifest import BUILT
from observer.lineage.readers.documents import Json, at, items, moment, number, text
from observer.lineage.readers.openlineage.events import MAX_ERROR, MAX_NAME, MAX_RUN_ID
from observer.model.errors import InputError
from observer.model.jobs import Run, RunState

# `docs generate` and `compile` also report success for every model, having built nothing.
_BUILDING = ("run", "build", "seed", "snapshot", "retry")
_STATES = {
    "success": RunState.COMPLETE,
    "error": RunState.FAILED,
    "partial success": RunState.FAILED,
}


def runs_of(document: Json, keep_values: bool) -> list[Run]:
    if not isinstance(document.get("results"), list):
        raise InputError("these are not dbt's run results: there is no `results`")
    command = text(document, "args", "which") or "run"
    if command not in _BUILDING or at(document, "args", "empty") is True:
        return []
    runs = (_run(result, document, keep_values) for result in document["results"])
    return [run for run in runs if run]


def _run(result: Any, document: Json, keep_values: bool) -> Run | None:
    job, state = text(result, "unique_id") or "", _STATES.get(text(result, "status") or "")
    if state is None or job.partition(".")[0] not in BUILT:
        return None
    steps = items(result, "timing")
    ends = [end for step in steps if (end := moment(step, "completed_at"))]
    ended_at = max(ends, default=moment(document, "metadata", "generated_at"))
    if ended_at is None:
        return None
    starts = [start for step in steps if (start := moment(step, "started_at"))]
    took = timedelta(seconds=number(result, "execution_time") or 0)
    error = text(result, "message") if keep_values and state is RunState.FAILED else None
    return Run(
        job[:MAX_NAME],
        (text(document, "metadata", "invocation_id") or ended_at.isoformat())[:MAX_RUN_ID],
        state,
        started_at=min(starts, default=ended_at - took),
        ended_at=ended_at,
        error=error and error[:MAX_ERROR],
        namespace="dbt",
    )
