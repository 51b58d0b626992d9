"""Where each page is."""

from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from observer.runtime import Runtime
from observer.web.access import remember_name, tidy_name
from observer.web.bodies import read_body
from observer.web.metrics import Metrics
from observer.web.pages import coverage, incident, job, lineage, overview, report, silences, table

_Form = Callable[[Runtime, Request, Mapping[str, str], str], Response]

_PAGES = {
    "/": overview.overview,
    "/incidents/{id}": incident.one,
    "/lineage": lineage.explorer,
    "/table": table.table,
    "/job": job.job,
    "/coverage": coverage.coverage,
    "/silences": silences.listing,
    "/report": report.report,
}
_FORMS: dict[str, _Form] = {"/incidents/{id}": incident.act, "/silences": silences.change}
_MAX_FORM_BYTES = 4_096


def page_routes(runtime: Callable[[], Runtime], metrics: Metrics) -> list[BaseRoute]:
    def show(page: Callable[[Runtime, Request], Response], request: Request) -> Response:
        return page(runtime(), request)

    async def submit(handle: _Form, request: Request) -> Response:
        form = dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace")))
        name = tidy_name(form.get("name", ""))
        actor = request.state.user or name or "someone on the web page"
        response = await run_in_threadpool(handle, runtime(), request, form, actor)
        await run_in_threadpool(metrics.refresh_incidents, runtime())
        if name:
            remember_name(response, name)
        return response

    return [
        *(Route(path, partial(show, page)) for path, page in _PAGES.items()),
        *(Route(path, partial(submit, form), methods=["POST"]) for path, form in _FORMS.items()),
        Mount("/static", StaticFiles(packages=[("observer.web.pages", "static")])),
    ]
