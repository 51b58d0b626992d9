"""One job's page."""

from datetime import UTC, datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from observer.findings import load_findings
from observer.incidents.search import IncidentFilter, find_incidents
from observer.model.catalog import did_you_mean
from observer.runtime import Runtime
from observer.store import jobs
from observer.store.cycles import present
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render


def job(runtime: Runtime, request: Request) -> Response:
    metadata, name = runtime.metadata(), request.query_params.get("name", "")
    with runtime.store.read() as db:
        states = jobs.all_job_states(db)
        if name not in (known := {*states, *metadata.job_outputs}):
            raise HTTPException(404, f"there is no job {name}{did_you_mean(name, known)}")
        runs = jobs.runs_of(db, name, present(db, datetime.now(UTC)))
        anomalies = load_findings(db, metadata).anomalies
        past = find_incidents(db, metadata.catalog, IncidentFilter(job=name, include_resolved=True))
        plot = Histories(runtime, metadata, db).of_job(name)
    outputs = metadata.job_outputs.get(name, ())
    return render(
        request,
        "job.html",
        metadata,
        name=name,
        state=states.get(name),
        anomalies=[each for each in anomalies if each.job == name and not each.suspect],
        owners=metadata.ownership.of_job(name, outputs),
        outputs=outputs,
        runs=runs[::-1],
        plot=plot,
        incidents=[each for each in past if not each.merged_into],
    )
