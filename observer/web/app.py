"""The routes, and how errors are answered."""

from collections.abc import Callable

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from observer.model.errors import ConflictError, InputError, NotFoundError, ObserverError
from observer.runtime import Runtime
from observer.web.access import Guard, wants_page
from observer.web.api.description import describe
from observer.web.api.intake import Intake
from observer.web.api.routes import router
from observer.web.bodies import Answer
from observer.web.metrics import CONTENT_TYPE, Metrics
from observer.web.pages.rendering import render_error
from observer.web.pages.routes import page_routes
from observer.web.parameters import explained

_STATUSES = {NotFoundError: 404, ConflictError: 409, InputError: 400, ObserverError: 503}


def create_app(
    runtime: Callable[[], Runtime], metrics: Metrics, ready: Callable[[], bool]
) -> FastAPI:
    """`runtime` is asked on every request, since a reloaded configuration replaces it."""
    app = FastAPI(openapi_url=None)
    app.state.runtime, app.state.metrics = runtime, metrics
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard, settings=lambda: runtime().settings.server)
    app.add_exception_handler(ObserverError, _explain)
    app.add_exception_handler(HTTPException, _explain)
    app.add_exception_handler(RequestValidationError, _explain)

    # Routes that answer from memory are async, so that they never queue behind busy threads.
    async def health(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readiness(request: Request) -> Response:
        return PlainTextResponse("ready\n") if ready() else PlainTextResponse("not ready\n", 503)

    async def scrape(request: Request) -> Response:
        return Response(metrics.render(), media_type=CONTENT_TYPE)

    def description(request: Request) -> Response:
        return Answer(describe())

    intake = Intake(runtime, metrics)
    app.add_route("/api/v1/lineage", intake.single, ["POST"])
    app.add_route("/api/v1/lineage/batch", intake.batch, ["POST"])
    app.add_route("/api/v1/openapi.json", description)
    app.router.routes += router.routes
    app.add_route("/metrics", scrape)
    app.add_route("/healthz", health)
    app.add_route("/readyz", readiness)
    app.router.routes += page_routes(runtime, metrics)
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = InputError(explained(first["loc"][1:], first["type"], first["msg"]))
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        message, headers = str(error), None
    if wants_page(request.scope):
        return render_error(request, status, message)
    return Answer({"error": message}, status, headers)
