"""Single steps along lineage, from a table or from one of its columns."""

from collections.abc import Iterator
from typing import NamedTuple

from observer.lineage.graph import Graph
from observer.model.catalog import Reference
from observer.model.lineage import Input

TABLE = "table"  # the role of a step between whole tables
ASSUMED = "assumed"  # column lineage is unresolved here
NAMED = "named"  # the SQL names the column, and makes no use of it


class LineageStep(NamedTuple):
    source: Reference
    target: Reference
    role: str  # one of the above, or a Role


def steps_down(graph: Graph, place: Reference) -> list[LineageStep]:
    steps = (
        step
        for reader, read in graph.readers(place.asset).items()
        for step in _leaving(place, reader, read, reader in graph.exposures)
    )
    return _in_order(steps)


def steps_up(graph: Graph, place: Reference) -> list[LineageStep]:
    return _in_order(
        s for read in graph.inputs(place.asset).values() for s in _entering(place, read)
    )


def _leaving(
    place: Reference, reader: str, read: Input, is_exposure: bool
) -> Iterator[LineageStep]:
    if place.column is None:
        yield LineageStep(place, Reference(reader), TABLE)
        return
    wanted = place.column.casefold()
    edges = [edge for edge in read.columns if edge.source.casefold() == wanted]
    yield from (LineageStep(place, Reference(reader, edge.target), edge.role) for edge in edges)
    if read.partial:
        yield LineageStep(place, Reference(reader), TABLE if is_exposure else ASSUMED)
    elif not edges and wanted in map(str.casefold, read.named):
        yield LineageStep(place, Reference(reader), NAMED)


def _entering(place: Reference, read: Input) -> Iterator[LineageStep]:
    if place.column is None or read.partial:
        yield LineageStep(Reference(read.source), place, ASSUMED if place.column else TABLE)
    for edge in read.columns if place.column else ():
        if edge.target is None or edge.target.casefold() == str(place.column).casefold():
            target = place if edge.target else Reference(place.asset)
            yield LineageStep(Reference(read.source, edge.source), target, edge.role)


def _in_order(steps: Iterator[LineageStep]) -> list[LineageStep]:
    return sorted(
        steps, key=lambda step: (*map(str, step.source), *map(str, step.target), step.role)
    )
