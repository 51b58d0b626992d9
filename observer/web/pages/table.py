"""One table's page."""

from starlette.requests import Request
from starlette.responses import Response

from observer.runtime import Runtime
from observer.store import incidents
from observer.web.pages.conditions import Situation
from observer.web.pages.details import describe
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render
from observer.web.pages.search import find


def table(runtime: Runtime, request: Request) -> Response:
    metadata = runtime.metadata()
    asset, _ = find(metadata, request.query_params.get("name", ""))
    with runtime.store.read() as db:
        situation, histories = Situation(db, metadata), Histories(runtime, metadata, db)
        details = describe(metadata, situation, histories, asset, None)
        past = [
            i for i in incidents.recent(db) if asset in i.diagnosis.assets and not i.merged_into
        ]
        reason = situation.states([asset])[asset].reason
    return render(
        request,
        "table.html",
        metadata,
        asset=asset,
        details=details,
        reason=reason,
        incidents=past,
        writers=metadata.writers.get(asset, ()),
    )
