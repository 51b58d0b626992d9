"""Where each page is."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from observer.runtime import Runtime
from observer.web.bodies import read_body
from observer.web.metrics import Metrics
from observer.web.pages import coverage, incidents, lineage

_PAGES = {
    "/": incidents.overview,
    "/incidents/{id}": incidents.one,
    "/lineage": lineage.explorer,
    "/coverage": coverage.coverage,
}
_MAX_FORM_BYTES = 4_096


def page_routes(runtime: Callable[[], Runtime], metrics: Metrics) -> list[BaseRoute]:
    def show(page: Callable[[Runtime, Request], Response], request: Request) -> Response:
        return page(runtime(), request)

    async def act(request: Request) -> Response:
        form = dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace")))
        response = await run_in_threadpool(incidents.act, runtime(), request, form)
        await run_in_threadpool(metrics.refresh_incidents, runtime())
        return response

    return [
        *(Route(path, partial(show, page)) for path, page in _PAGES.items()),
        Route("/incidents/{id}", act, methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("observer.web.pages", "static")])),
    ]
