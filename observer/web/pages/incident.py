"""One incident's page, and the actions on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from observer.diagnose.propagation.effects import places
from observer.incidents import actions
from observer.incidents.consequences import consequence
from observer.model.durations import parse_duration
from observer.model.errors import ConflictError, InputError
from observer.model.incidents import Affected, Incident, Resolution, Status
from observer.model.messages import Action
from observer.notify.content.incident import offered
from observer.runtime import Runtime
from observer.store import incidents
from observer.web.pages.conditions import Situation
from observer.web.pages.drawing import draw
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render, root_of
from observer.web.pages.selection import NEIGHBOURHOOD


def one(runtime: Runtime, request: Request) -> Response:
    metadata, number = runtime.metadata(), _number(request)
    with runtime.store.read() as db:
        incident = incidents.get(db, number)
        if incident is None:
            raise HTTPException(404, f"there is no incident {number}")
        if incident.merged_into:
            return _go_to(request, incident.merged_into)
        diagnosis = incident.diagnosis
        origins = places(diagnosis.root)
        reached = (each.asset for each in diagnosis.blast_radius)
        assets = list(dict.fromkeys((*origins, *diagnosis.path, *reached)))
        situation = Situation(db, metadata)
        drawing = draw(metadata, situation, assets[:NEIGHBOURHOOD], count_hidden=False)
        plot = Histories(runtime, metadata, db).of_incident(incident)
    return render(
        request,
        "incident.html",
        metadata,
        incident=incident,
        origin=next(iter(origins), None),
        plot=plot,
        drawing=drawing,
        left_out=len(assets[NEIGHBOURHOOD:]),
        teams=_by_owner(diagnosis.blast_radius),
        offered=_offered(incident),
        consequences={
            action: consequence(diagnosis.root, how) for action, how in actions.RESOLUTIONS.items()
        },
        is_in_data=any(each.id == incident.id for each in situation.incidents),
    )


def act(runtime: Runtime, request: Request, form: Mapping[str, str], actor: str) -> Response:
    number, now = _number(request), datetime.now(UTC)
    if form.get("action") not in tuple(Action):
        raise InputError(f"`action` must be {' or '.join(Action)}")
    action = Action(form["action"])
    length = parse_duration(form.get("for", "")) if action is Action.MUTE else timedelta()
    try:
        incident = actions.perform(runtime, action, number, now, actor, length)
    except ConflictError:
        with runtime.store.read() as db:
            incident = incidents.survivor(db, number)
        if action not in actions.RESOLUTIONS or incident.resolution != actions.RESOLUTIONS[action]:
            raise  # or else it is done already, as by the first click of two
    return _go_to(request, incident.id)


def _offered(incident: Incident) -> list[Action]:
    """As in Slack. The page also has room for what is seldom needed."""
    if incident.resolution is Resolution.RECOVERED:
        return [Action.NOISE]
    return offered(incident) + [Action.MUTE] * (incident.status is Status.MUTED)


def _number(request: Request) -> int:
    text = request.path_params["id"]
    if not text.isdecimal() or len(text) > 18:
        raise HTTPException(404, "an incident goes by its number")
    return int(text)


def _go_to(request: Request, number: int) -> Response:
    return RedirectResponse(f"{root_of(request)}incidents/{number}", 303)


def _by_owner(blast_radius: Iterable[Affected]) -> list[tuple[str, list[Affected]]]:
    """The nearest team first. In each, what people look at comes before what is in between."""
    teams = defaultdict(list)
    for affected in blast_radius:
        for owner in affected.owners or ("",):
            teams[owner].append(affected)
    return [
        (owner, sorted(reached, key=lambda each: each.type in ("table", "view")))
        for owner, reached in teams.items()
    ]
