"""The list of incidents, one incident's page, and the actions on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from observer.cycle.run import last_cycle_at
from observer.diagnose.propagation.effects import places
from observer.incidents import actions
from observer.incidents.standing import standing
from observer.model.durations import parse_duration
from observer.model.errors import InputError
from observer.model.incidents import Affected, Incident, Status
from observer.model.messages import Action
from observer.runtime import Runtime
from observer.store import incidents
from observer.web.access import Right
from observer.web.pages.conditions import Situation
from observer.web.pages.drawing import draw
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render, root_of
from observer.web.pages.selection import NEIGHBOURHOOD

_LISTED = 200
_WITH_CHART = 12
_RECENT = 30


def overview(runtime: Runtime, request: Request) -> Response:
    metadata, current = runtime.metadata(), standing(runtime)
    unresolved = sorted(current.incidents, key=_urgency, reverse=True)
    with runtime.store.read() as db:
        histories = Histories(runtime, metadata, db)
        sparks = {i.id: histories.of_anomaly(i.diagnosis.root) for i in unresolved[:_WITH_CHART]}
        recent = incidents.recent(db, _RECENT)
    return render(
        request,
        "incidents.html",
        metadata,
        incidents=unresolved,
        most=_LISTED,
        sparks=sparks,
        affected=len({each.asset for i in unresolved for each in i.diagnosis.blast_radius}),
        monitored=len(metadata.monitored),
        checked_at=last_cycle_at(runtime),
        errors=current.errors,
        notices=current.notices,
        resolved=[each for each in recent if each.resolved_at and not each.merged_into],
    )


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
        plot = Histories(runtime, metadata, db).of_anomaly(diagnosis.root)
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
        may_act=Right.ACT in request.state.rights,
    )


def act(runtime: Runtime, request: Request, form: Mapping[str, str]) -> Response:
    number, now = _number(request), datetime.now(UTC)
    actor = request.state.user or "someone on the web page"
    if form.get("action") not in tuple(Action):
        raise InputError(f"`action` must be {' or '.join(Action)}")
    action = Action(form["action"])
    length = parse_duration(form.get("for", "")) if action is Action.MUTE else timedelta()
    incident = actions.perform(runtime, action, number, now, actor, length)
    return _go_to(request, incident.id)


def _number(request: Request) -> int:
    text = request.path_params["id"]
    if not text.isdecimal() or len(text) > 18:
        raise HTTPException(404, "an incident goes by its number")
    return int(text)


def _go_to(request: Request, number: int) -> Response:
    return RedirectResponse(f"{root_of(request)}incidents/{number}", 303)


def _urgency(incident: Incident) -> tuple[bool, bool, int, int]:
    status, severity = incident.status, incident.diagnosis.severity
    return status is Status.OPEN, status is not Status.MUTED, severity.rank, incident.id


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
