"""The page of `observer report`."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response

from observer.incidents.reliability import reliability
from observer.model.durations import parse_since
from observer.runtime import Runtime
from observer.web.pages.rendering import render


def report(runtime: Runtime, request: Request) -> Response:
    metadata, since = runtime.metadata(), request.query_params.get("since") or "30d"
    start = parse_since(since, runtime.settings.timezone)
    with runtime.store.read() as db:
        found = reliability(db, metadata, start, datetime.now(UTC))
    return render(request, "report.html", metadata, report=found, since=since)
