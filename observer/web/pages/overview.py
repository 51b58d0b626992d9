"""The list of incidents: what is unresolved, or whatever the address asks for."""

from datetime import UTC, datetime
from math import ceil

from starlette.requests import Request
from starlette.responses import Response

from observer.incidents.search import UNRESOLVED
from observer.incidents.standing import standing
from observer.model.incidents import Incident, Severity, Status
from observer.runtime import Runtime
from observer.store import incidents
from observer.store.cycles import last_cycle
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render
from observer.web.parameters import IncidentsQuery, checked

PAGE_SIZE = 50
_WITH_CHART = 12
_RECENT = 10
_ANY_STATUS = "all"


def overview(runtime: Runtime, request: Request) -> Response:
    metadata, zone = runtime.metadata(), runtime.settings.timezone
    given = {
        k: v for k, v in request.query_params.items() if v and k in IncidentsQuery.model_fields
    }
    asked = given | ({"status": "", "all": "true"} if given.get("status") == _ANY_STATUS else {})
    wanted = checked(IncidentsQuery, asked).to_filter(zone, datetime.now(UTC))
    current = standing(runtime, wanted if given else UNRESOLVED)
    unresolved = [f.incident for f in current.faults if f.incident and not f.incident.resolved_at]
    found = list(current.incidents)
    if set(wanted.statuses) == {Status.RESOLVED}:
        found.sort(key=lambda each: each.resolved_at or each.opened_at, reverse=True)
    elif not wanted.include_resolved:
        found.sort(key=_urgency, reverse=True)
    pages = max(ceil(len(found) / PAGE_SIZE), 1)
    page = min(max(_number(request.query_params.get("page", "")), 1), pages)
    listed = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    with runtime.store.read() as db:
        histories = Histories(runtime, metadata, db)
        sparks = {i.id: histories.of_incident(i) for i in listed[:_WITH_CHART]}
        resolved, checked_at = incidents.last_resolved(db, _RECENT), last_cycle(db)
    seen_owners = (owner for each in (*unresolved, *found) for owner in each.diagnosis.owners)
    return render(
        request,
        "incidents.html",
        metadata,
        given=given,
        choices={
            "owner": sorted({*metadata.settings.owners, *seen_owners}),
            "status": [*Status, _ANY_STATUS],
            "severity": list(Severity)[::-1],
        },
        incidents=listed,
        found=len(found),
        page=page,
        pages=pages,
        sparks=sparks,
        unresolved=unresolved,
        unalerted=[f for f in current.faults if not f.incident or f.incident.resolved_at],
        affected=len({asset for fault in current.faults for asset in fault.affected}),
        monitored=len(metadata.monitored),
        checked_at=checked_at,
        errors=current.errors,
        notices=current.notices,
        silences=current.silences,
        resolved=resolved,
    )


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 1


def _urgency(incident: Incident) -> tuple[bool, bool, int, int]:
    status, severity = incident.status, incident.diagnosis.severity
    return status is Status.OPEN, status is not Status.MUTED, severity.rank, incident.id
