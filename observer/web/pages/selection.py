"""Which part of the lineage a map shows, and which of it a column lights up."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import nsmallest

from observer.lineage.graph import Graph
from observer.model.catalog import Reference
from observer.questions.steps import NAMED, LineageStep, steps_down, steps_up

WHOLE_MAP = 80  # assets. Past this nobody can read the picture, so a neighbourhood is drawn
NEIGHBOURHOOD = 40
MOST_EDGES = 200  # the layout's time soars with them, and many more would be a blur anyway
FAN = 10  # neighbours on one side of one asset, so that a hub leaves room for depth


@dataclass(frozen=True, slots=True)
class LitPath:
    """Where a column's values come from, and what depends on them."""

    columns: Mapping[str, set[str | None]] = field(default_factory=dict)  # None: the whole asset
    edges: Collection[tuple[str, str]] = ()


def neighbourhood(graph: Graph, centre: str, urgency: Callable[[str], int]) -> tuple[str, ...]:
    """The nearest assets upstream and downstream. Of too many, those of the highest urgency."""
    shown = {centre: None}
    queue = deque((centre, side) for side in (graph.inputs, graph.readers))
    while queue and (room := NEIGHBOURHOOD - len(shown)) > 0:
        asset, side = queue.popleft()
        unseen = (other for other in side(asset) if other not in shown)
        for other in nsmallest(min(FAN, room), unseen, key=lambda a: (-urgency(a), a)):
            shown[other] = None
            queue.append((other, side))
    return tuple(shown)


def edges_among(
    graph: Graph, assets: Collection[str], favoured: Collection[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Of too many: the favoured, then every asset's first input, every asset's second, and on."""
    ranked = (
        ((source, target) not in favoured, rank, (source, target))
        for target in assets
        for rank, source in enumerate(sorted(graph.inputs(target).keys() & assets))
        if source != target
    )
    return [edge for *_, edge in nsmallest(MOST_EDGES, ranked)]


def trail(graph: Graph, start: Reference) -> LitPath:
    columns: dict[str, set[str | None]] = defaultdict(set, {start.asset: {start.column}})
    edges: set[tuple[str, str]] = set()
    for neighbours in (_made_from, _feeds):
        stack, seen = [start], {start}
        while stack:
            for step, reached in neighbours(graph, stack.pop()):
                edges.add((step.source.asset, step.target.asset))
                columns[reached.asset].add(reached.column)
                # SQL that only names the column breaks with it, but passes nothing on.
                if reached not in seen and step.role != NAMED:
                    seen.add(reached)
                    stack.append(reached)
    return LitPath(dict(columns), edges)


def _made_from(graph: Graph, place: Reference) -> Iterator[tuple[LineageStep, Reference]]:
    # Join keys and filters bear on every column of a table alike, and would light up everything.
    return ((step, step.source) for step in steps_up(graph, place) if step.target == place)


def _feeds(graph: Graph, place: Reference) -> Iterator[tuple[LineageStep, Reference]]:
    return ((step, step.target) for step in steps_down(graph, place))
