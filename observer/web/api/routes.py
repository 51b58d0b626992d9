"""The API's routes. FastAPI describes them from their signatures and docstrings."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from observer.incidents import actions, silences
from observer.incidents.health import status_report
from observer.incidents.reliability import reliability
from observer.incidents.standing import standing
from observer.model.durations import parse_duration, parse_since, parse_time
from observer.model.errors import InputError
from observer.model.incidents import Incident
from observer.questions.impact import impact_report
from observer.report import incident_json, reliability_json, silence_json
from observer.runtime import Runtime
from observer.store.incidents import survivor
from observer.web import parameters as given
from observer.web.access import tidy_name
from observer.web.api import shapes
from observer.web.bodies import Answer, read_json

ERRORS: dict[int | str, dict[str, Any]] = {"4XX": {"model": shapes.ErrorAnswer}}

router = APIRouter(prefix="/api/v1", responses=ERRORS)


def _runtime(request: Request) -> Runtime:
    current: Callable[[], Runtime] = request.app.state.runtime
    return current()


def _body(shape: type[BaseModel]) -> Any:
    """Read by us, to limit its size. Its keys may stand in the address instead."""

    async def read(request: Request) -> BaseModel:
        body = await read_json(request, if_empty={})
        merged = {**request.query_params, **body} if isinstance(body, dict) else body
        return given.checked(shape, merged)

    return Depends(read)


def takes(shape: type[BaseModel] | dict[str, Any]) -> dict[str, Any]:
    schema = shape if isinstance(shape, dict) else shape.model_json_schema()
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def _action(path: str, shape: type[BaseModel]) -> Callable[[Callable[..., Answer]], Any]:
    return router.post(path, response_model=shapes.IncidentAnswer, openapi_extra=takes(shape))


Current = Annotated[Runtime, Depends(_runtime)]


@router.get("/incidents", response_model=shapes.IncidentsAnswer)
def list_incidents(runtime: Current, query: Annotated[given.IncidentsQuery, Query()]) -> Answer:
    """As `observer incidents --json`."""
    wanted = query.to_filter(runtime.settings.timezone, datetime.now(UTC))
    return Answer(standing(runtime, wanted).to_json())


@router.get("/incidents/{id}", response_model=shapes.IncidentAnswer)
def get_incident(runtime: Current, id: int) -> Answer:
    """The id of a merged incident leads to the one that it was merged into."""
    catalog = runtime.metadata().catalog
    with runtime.store.read() as db:
        return Answer(incident_json(survivor(db, id), catalog))


@_action("/incidents/{id}/ack", given.ActionBody)
def acknowledge(
    request: Request, id: int, body: Annotated[given.ActionBody, _body(given.ActionBody)]
) -> Answer:
    """Say that someone is working on it."""
    return _acted(request, actions.acknowledge(_runtime(request), id, *_now_and_who(request, body)))


@_action("/incidents/{id}/mute", given.MuteBody)
def mute(
    request: Request, id: int, body: Annotated[given.MuteBody, _body(given.MuteBody)]
) -> Answer:
    """Keep it quiet for a while."""
    length = parse_duration(body.length)
    return _acted(
        request, actions.mute(_runtime(request), id, length, *_now_and_who(request, body))
    )


@_action("/incidents/{id}/resolve", given.ResolveBody)
def resolve(
    request: Request, id: int, body: Annotated[given.ResolveBody, _body(given.ResolveBody)]
) -> Answer:
    """Close it."""
    how = actions.resolution_of(body.expected, body.noise)
    return _acted(
        request, actions.resolve(_runtime(request), id, *_now_and_who(request, body), how)
    )


@_action("/incidents/{id}/reopen", given.ActionBody)
def reopen(
    request: Request, id: int, body: Annotated[given.ActionBody, _body(given.ActionBody)]
) -> Answer:
    """Take back an acknowledgement, a mute, or a resolve of any kind."""
    return _acted(request, actions.reopen(_runtime(request), id, *_now_and_who(request, body)))


@router.get("/assets", response_model=shapes.AssetsAnswer)
def list_assets(runtime: Current, query: Annotated[given.AssetsQuery, Query()]) -> Answer:
    """As `observer status --json`."""
    return Answer(status_report(runtime, query.name, datetime.now(UTC)))


@router.get("/assets/{name:path}", response_model=shapes.AssetAnswer)
def get_asset(runtime: Current, name: str) -> Answer:
    """Whether one asset can be trusted now."""
    try:
        found = status_report(runtime, [name], datetime.now(UTC))["assets"]
    except InputError as error:
        raise HTTPException(404, str(error)) from error
    if len(found) > 1:
        raise InputError(f"{name} matches several assets; ask /api/v1/assets?name= for those")
    return Answer(found[0])


@router.get("/silences", response_model=shapes.SilencesAnswer)
def list_silences(runtime: Current, query: Annotated[given.SilencesQuery, Query()]) -> Answer:
    """As `observer silences --json`."""
    catalog = runtime.metadata().catalog
    with runtime.store.read() as db:
        found = silences.list_silences(db, datetime.now(UTC), ended=query.all)
    return Answer({"silences": [silence_json(each, catalog) for each in found]})


@router.post(
    "/silences", response_model=shapes.SilencesAnswer, openapi_extra=takes(given.SilenceBody)
)
def silence(
    request: Request, body: Annotated[given.SilenceBody, _body(given.SilenceBody)]
) -> Answer:
    """Keep tables and all below them quiet during a backfill."""
    runtime, (now, actor) = _runtime(request), _now_and_who(request, body)
    start = parse_time(body.start, runtime.settings.timezone) if body.start else now
    length = parse_duration(body.length)
    made = silences.silence(runtime, body.assets, start, length, body.reason, actor)
    return Answer({"silences": [silence_json(each, runtime.metadata().catalog) for each in made]})


@router.delete("/silences/{id}", response_model=shapes.SilenceAnswer)
def unsilence(request: Request, runtime: Current, id: int) -> Answer:
    """Take a silence back."""
    ended = silences.unsilence(runtime, id, *_now_and_who(request, given.ActionBody(actor=None)))
    return Answer(silence_json(ended, runtime.metadata().catalog))


@router.get("/report", response_model=shapes.ReportAnswer)
def report(runtime: Current, query: Annotated[given.ReportQuery, Query()]) -> Answer:
    """As `observer report --json`."""
    metadata, since = runtime.metadata(), parse_since(query.since, runtime.settings.timezone)
    with runtime.store.read() as db:
        found = reliability(db, metadata, since, datetime.now(UTC))
    return Answer(reliability_json(found, metadata.catalog))


@router.post("/impact", response_model=dict[str, Any], openapi_extra=takes(given.ImpactBody))
def impact(runtime: Current, body: Annotated[given.ImpactBody, _body(given.ImpactBody)]) -> Answer:
    """As `observer impact --json`."""
    return Answer(impact_report(runtime.metadata(), **body.model_dump()))


def _now_and_who(request: Request, body: given.ActionBody) -> tuple[datetime, str]:
    name = tidy_name(body.actor or "")
    return datetime.now(UTC), name or request.state.user or "the API"


def _acted(request: Request, incident: Incident) -> Answer:
    runtime = _runtime(request)
    request.app.state.metrics.refresh_incidents(runtime)
    return Answer(incident_json(incident, runtime.metadata().catalog))
