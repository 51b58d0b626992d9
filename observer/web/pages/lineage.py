"""The lineage map, with its search."""

from collections.abc import Collection, Iterator
from heapq import nlargest, nsmallest

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from observer.metadata.snapshot import Metadata
from observer.model.catalog import Reference
from observer.model.errors import InputError
from observer.model.names import table_name
from observer.runtime import Runtime
from observer.web.pages.conditions import Condition, Situation
from observer.web.pages.details import describe
from observer.web.pages.drawing import draw
from observer.web.pages.histories import Histories
from observer.web.pages.rendering import render
from observer.web.pages.selection import WHOLE_MAP, Trail, neighbourhood, trail

_MATCHES = 40
_STARTS = 25


def explorer(runtime: Runtime, request: Request) -> Response:
    """`asset` and `column` are what is chosen. `around` keeps a large map where it was."""
    metadata, given = runtime.metadata(), request.query_params
    graph = metadata.graph
    chosen, column = _find(metadata, given["asset"]) if given.get("asset") else (None, None)
    column = chosen and (given.get("column") or column)
    lit = trail(graph, Reference(chosen, column)) if chosen and column else Trail()
    everything = {*graph.network, *metadata.monitored, *filter(None, [chosen])}
    query = given.get("q", "").strip()
    matches = list(_search(metadata, query)) if query else []
    with runtime.store.read() as db:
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
        start_states = situation.states(starts)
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
        starts=start_states,
        query=query,
        match_count=len(matches),
        matches=[(each, _home(metadata, each)) for *_, each in nsmallest(_MATCHES, matches)],
    )


def _find(metadata: Metadata, name: str) -> Reference:
    catalog = metadata.catalog
    if name in catalog.tables or name in catalog.others:
        return Reference(name)
    try:
        return catalog.resolve(name)
    except InputError as error:
        raise HTTPException(404, str(error)) from error


def _weight(metadata: Metadata, urgency: int, asset: str) -> tuple[int, int, str]:
    """With nothing chosen, a large map offers root causes first, and then the busiest assets."""
    graph = metadata.graph
    return urgency, len(graph.inputs(asset)) + len(graph.readers(asset)), asset


def _search(metadata: Metadata, query: str) -> Iterator[tuple[bool, int, str, Reference]]:
    """Names that hold every word, each behind its rank: tables first, then the shortest."""
    catalog, words = metadata.catalog, query.casefold().split()
    for asset in (*catalog.tables, *catalog.others):
        name = catalog.display(asset).casefold()
        if not (missing := [word for word in words if word not in name]):
            yield False, len(name), name, Reference(asset)
            continue
        for column in catalog.columns(asset):
            full = f"{name}.{column.casefold()}"
            if all(word in full for word in missing):
                yield True, len(column), full, Reference(asset, column)


def _home(metadata: Metadata, match: Reference) -> str:
    """Tells apart the matches that are shown alike."""
    if exposure := metadata.graph.exposures.get(match.asset):
        return exposure.type
    name = table_name(match.asset)
    return name.connection if name and len(metadata.settings.connections) > 1 else ""
