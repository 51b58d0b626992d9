"""Which part of the lineage a map shows, and which of it a column lights up."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import nsmallest

from observer.lineage.graph import Graph
from observer.model.lineage import Input

WHOLE_MAP = 80  # assets. Past this nobody can read the picture, so a neighbourhood is drawn
NEIGHBOURHOOD = 40
FAN = 10  # neighbours on one side of one asset, so that a hub leaves room for depth


@dataclass(frozen=True, slots=True)
class Trail:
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


def trail(graph: Graph, asset: str, column: str) -> Trail:
    columns: dict[str, set[str | None]] = defaultdict(set, {asset: {column}})
    edges: set[tuple[str, str]] = set()
    for side, step, forward in ((graph.inputs, _sources, False), (graph.readers, _targets, True)):
        stack: list[tuple[str, str | None]] = [(asset, column)]
        seen = set(stack)
        while stack:
            here, name = stack.pop()
            for other, read in side(here).items():
                for found in step(read, name):
                    edges.add((here, other) if forward else (other, here))
                    columns[other].add(found)
                    if (other, found) not in seen:
                        seen.add((other, found))
                        stack.append((other, found))
    return Trail(dict(columns), edges)


def _sources(read: Input, column: str | None) -> Iterator[str | None]:
    found = [e.source for e in read.columns if e.role.carries_value and _same(e.target, column)]
    yield from found
    if column is None or (read.partial and not found):
        yield None


def _targets(read: Input, column: str | None) -> Iterator[str | None]:
    # A join key or a filter has no target: it decides which rows the reader has at all.
    yield from (edge.target for edge in read.columns if _same(edge.source, column))
    if column is None or read.partial:
        yield None


def _same(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one.casefold() == other.casefold()
