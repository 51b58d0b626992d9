"""The routes, and how errors are answered."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from observer.incidents.standing import incidents_report
from observer.model.errors import InputError, ObserverError
from observer.questions.impact import impact_report
from observer.runtime import Runtime
from observer.web.access import Guard
from observer.web.bodies import Answer, read_json
from observer.web.intake import Intake
from observer.web.metrics import CONTENT_TYPE, Metrics
from observer.web.pages.rendering import render_error
from observer.web.pages.routes import page_routes


class _ImpactQuestion(BaseModel, extra="forbid"):
    names: list[str] = []
    sql: str | None = None
    allow: list[str] = []
    connection: str | None = None


def create_app(
    runtime: Callable[[], Runtime], metrics: Metrics, ready: Callable[[], bool]
) -> FastAPI:
    """`runtime` is asked on every request, since a reloaded configuration replaces it."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard, settings=lambda: runtime().settings.server)
    app.add_exception_handler(ObserverError, _explain)
    app.add_exception_handler(HTTPException, _explain)

    # Routes that answer from memory are async, so that they never queue behind busy threads.
    async def health(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readiness(request: Request) -> Response:
        return PlainTextResponse("ready\n") if ready() else PlainTextResponse("not ready\n", 503)

    async def scrape(request: Request) -> Response:
        return Response(metrics.render(), media_type=CONTENT_TYPE)

    def incidents(request: Request) -> Response:
        everything = request.query_params.get("all") == "true"
        return Answer(incidents_report(runtime(), include_resolved=everything))

    async def impact(request: Request) -> Response:
        question = _question(await read_json(request))
        report = await run_in_threadpool(lambda: impact_report(runtime().metadata(), **question))
        return Answer(report)

    intake = Intake(runtime, metrics)
    app.add_route("/api/v1/lineage", intake.single, ["POST"])
    app.add_route("/api/v1/lineage/batch", intake.batch, ["POST"])
    app.add_route("/api/v1/incidents", incidents)
    app.add_route("/api/v1/impact", impact, ["POST"])
    app.add_route("/metrics", scrape)
    app.add_route("/healthz", health)
    app.add_route("/readyz", readiness)
    app.router.routes += page_routes(runtime, metrics)
    return app


def _question(body: Any) -> dict[str, Any]:
    try:
        return _ImpactQuestion.model_validate(body).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        reason = f"{where}: {first['msg']}" if where else "the request's body must be an object"
        raise InputError(reason) from error


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        status, message, headers = 400 if isinstance(error, InputError) else 503, str(error), None
    for_a_browser = "text/html" in request.headers.get("accept", "")
    if for_a_browser and not request.scope["path"].startswith("/api/"):
        return render_error(request, status, message)
    return Answer({"error": message}, status, headers)
