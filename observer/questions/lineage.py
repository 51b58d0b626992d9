"""Where a table or column comes from, and where it goes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum

from observer.lineage.graph import Graph
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Reference
from observer.questions.steps import ASSUMED, TABLE, LineageStep, steps_down, steps_up
from observer.report import Json, asset_json, errors_json, unresolved_json


class Direction(Enum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"

    def far_end(self, step: LineageStep) -> Reference:
        return step.source if self is Direction.UPSTREAM else step.target


def walk(
    graph: Graph, start: Reference, direction: Direction
) -> dict[Reference, list[LineageStep]]:
    """The steps from each place that is reached. A column is followed as far as its values go."""
    take = steps_up if direction is Direction.UPSTREAM else steps_down
    found: dict[Reference, list[LineageStep]] = {}
    queue = deque([start])
    while queue:
        if (place := queue.popleft()) not in found:
            found[place] = take(graph, place)
            queue.extend(direction.far_end(step) for step in found[place] if _leads_on(step))
    return found


def all_steps(graph: Graph) -> Iterator[LineageStep]:
    for asset in sorted(graph.network):
        yield from steps_down(graph, Reference(asset))


def lineage_report(
    metadata: Metadata, start: Reference | None, steps: Sequence[LineageStep]
) -> Json:
    graph, catalog = metadata.graph, metadata.catalog
    assets = set(graph.network) if start is None else {start.asset}
    assets.update(end.asset for step in steps for end in (step.source, step.target))
    spots = (spot for spot in metadata.problems if start is None or spot.asset in assets)
    return {
        "assets": [
            asset_json(asset, catalog)
            | {
                "type": metadata.type_of(asset),
                "owners": list(metadata.ownership.of_asset(asset)),
            }
            for asset in sorted(assets)
        ],
        "edges": [
            {
                "source": asset_json(step.source.asset, catalog) | {"column": step.source.column},
                "target": asset_json(step.target.asset, catalog) | {"column": step.target.column},
                "role": str(step.role),
                "origins": sorted(set(_origins(graph, step))),
            }
            for step in steps
        ],
        "dark": unresolved_json(spots, catalog),
        "errors": errors_json(metadata.errors, catalog),
    }


def _leads_on(step: LineageStep) -> bool:
    return step.role in (TABLE, ASSUMED) or step.target.column is not None


def _origins(graph: Graph, step: LineageStep) -> Iterable[str]:
    for derivation in graph.derivations.get(step.target.asset, ()):
        if any(read.source == step.source.asset for read in derivation.inputs):
            yield derivation.origin
