"""A map that is ready for its template: places, labels, health, and what is lit."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

from observer.metadata.snapshot import Metadata
from observer.web.pages.conditions import AssetCondition, Condition, Situation
from observer.web.pages.layout import Box, MapLayout, Wire, lay_out
from observer.web.pages.selection import LitPath, edges_among

_WIRE_KINDS = ("plain", "harmed", "lit")  # in the order of painting
_LONGEST_LABEL = 36
_NOTE_LETTER_WIDTH = 6.0
_NOTE_PADDING = 46


@dataclass(frozen=True, slots=True)
class MapNode:
    box: Box
    label: str
    condition: Condition
    note: str
    lit: bool
    is_exposure: bool
    more_inputs: int  # that the map leaves out
    more_readers: int


@dataclass(frozen=True, slots=True)
class Drawing:
    layout: MapLayout
    nodes: tuple[MapNode, ...]
    wires: tuple[tuple[Wire, str], ...]  # each with one of _WIRE_KINDS


def draw(
    metadata: Metadata,
    situation: Situation,
    assets: Collection[str],
    trail: LitPath | None = None,
    count_hidden: bool = True,
) -> Drawing:
    graph, trail = metadata.graph, trail or LitPath()
    labels = _labels({asset: metadata.catalog.display(asset) for asset in assets})
    kinds = dict.fromkeys(_harmed(situation, labels), "harmed") | dict.fromkeys(trail.edges, "lit")
    edges = edges_among(graph, labels, favoured=kinds)
    layout, states = lay_out(labels, edges), situation.states(assets)
    readers_drawn, inputs_drawn = (Counter(edge[end] for edge in edges) for end in (0, 1))

    def hidden(asset: str, neighbours: Collection[str], drawn: Counter[str]) -> int:
        return len(neighbours) - (asset in neighbours) - drawn[asset] if count_hidden else 0

    def node(box: Box) -> MapNode:
        columns = ", ".join(sorted(filter(None, trail.columns.get(box.asset, ()))))
        note = columns or _note(metadata, box.asset, states[box.asset])
        return MapNode(
            box=box,
            label=labels[box.asset],
            condition=states[box.asset].condition,
            note=_shortened(note, int((box.width - _NOTE_PADDING) / _NOTE_LETTER_WIDTH)),
            lit=box.asset in trail.columns,
            is_exposure=box.asset in graph.exposures,
            more_inputs=hidden(box.asset, graph.inputs(box.asset), inputs_drawn),
            more_readers=hidden(box.asset, graph.readers(box.asset), readers_drawn),
        )

    wires = [(wire, kinds.get((wire.source, wire.target), "plain")) for wire in layout.wires]
    wires.sort(key=lambda pair: _WIRE_KINDS.index(pair[1]))
    return Drawing(layout, tuple(map(node, layout.boxes)), tuple(wires))


def _labels(names: Mapping[str, str]) -> dict[str, str]:
    """Names that would look alike when shortened are shown in full."""
    short = {asset: _shortened(name, _LONGEST_LABEL) for asset, name in names.items()}
    counts = Counter(short.values())
    return {asset: label if counts[label] == 1 else names[asset] for asset, label in short.items()}


def _harmed(situation: Situation, assets: Collection[str]) -> set[tuple[str, str]]:
    """The edges that a fault travels along."""
    return {
        edge
        for incident in situation.incidents
        for affected in incident.diagnosis.blast_radius
        if affected.asset in assets
        for edge in pairwise(affected.path)
    }


def _note(metadata: Metadata, asset: str, state: AssetCondition) -> str:
    if exposure := metadata.graph.exposures.get(asset):
        kind = exposure.type.replace("_", " ")
        return f"affected {kind}" if state.condition is Condition.AFFECTED else kind
    if state.condition is Condition.CAUSE:
        return f"cause · {state.detail}"
    return state.detail or state.condition


def _shortened(text: str, longest: int) -> str:
    """Names tend to differ at their ends, so the middle goes."""
    head = longest // 2
    return text if len(text) <= longest else f"{text[:head]}…{text[head + 1 - longest :]}"
