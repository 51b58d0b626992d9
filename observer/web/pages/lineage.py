"""The lineage map, with its search."""

import re
from collections.abc import Collection
from heapq import nlargest, nsmallest

from starlette.requests import Request
from starlette.responses import Response

from observer.metadata.snapshot import Metadata
from observer.questions.impact import impact_radius
from observer.runtime import Runtime
from observer.store import jobs
from observer.web.pages.conditions import Condition, Situation
from observer.web.pages.details import describe
from observer.web.pages.drawing import draw
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render
from observer.web.pages.search import find, search
from observer.web.pages.selection import WHOLE_MAP, LitPath, neighbourhood, trail

_MATCHES = 40
_STARTS = 25


def explorer(runtime: Runtime, request: Request) -> Response:
    """`asset` and `column` are what is chosen. `around` keeps a large map where it was."""
    metadata, given = runtime.metadata(), request.query_params
    graph = metadata.graph
    place = find(metadata, given["asset"], given.get("column")) if given.get("asset") else None
    chosen, column = place or (None, None)
    lit = trail(graph, place) if place and column else LitPath()
    dependents = impact_radius(metadata, [place]) if place and column else []
    everything = {*graph.network, *metadata.monitored, *filter(None, [chosen])}
    query = given.get("q", "").strip()
    limit = int(asked) if re.fullmatch(r"[0-9]{1,6}", asked := given.get("limit", "")) else _MATCHES
    with runtime.store.read() as db:
        job_names = {*jobs.all_job_states(db), *metadata.job_outputs} if query else ()
        matches = list(search(metadata, job_names, query)) if query else []
        situation = Situation(db, metadata)

        def urgency(asset: str) -> int:
            return situation.urgency(asset) + 10 * (asset in lit.columns)

        around, starts = None, []
        shown: Collection[str] = everything
        if len(everything) > WHOLE_MAP:
            kept = given.get("around") if given.get("around") in everything else None
            if not chosen:
                starts = nlargest(
                    _STARTS, everything, key=lambda a: _weight(metadata, urgency(a), a)
                )
            around = kept or chosen or starts[0]
            shown = {*neighbourhood(graph, around, urgency), chosen or around}
        drawing = draw(metadata, situation, shown, lit)
        states = situation.states([*starts, *filter(None, [chosen])])
        histories = Histories(runtime, metadata, db)
        details = chosen and not query and describe(metadata, situation, histories, chosen, column)
    return render(
        request,
        "lineage.html",
        metadata,
        drawing=drawing,
        conditions=list(Condition),
        total=len(everything),
        chosen=chosen,
        column=column,
        around=around,
        details=details,
        starts=starts,
        states=states,
        dependents=sorted(dependents, key=lambda each: each.type in ("table", "view")),
        dependents_drawn=sum(each.asset in shown for each in dependents),
        writers=metadata.writers.get(chosen or "", ()),
        opened=given.get("list"),
        query=query,
        match_count=len(matches),
        matches=nsmallest(limit, matches, key=lambda each: each[:-1]),
    )


def _weight(metadata: Metadata, urgency: int, asset: str) -> tuple[int, int, str]:
    """With nothing chosen, a large map offers root causes first, and then the busiest assets."""
    graph = metadata.graph
    return urgency, len(graph.inputs(asset)) + len(graph.readers(asset)), asset
