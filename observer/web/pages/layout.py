"""Places assets in layers from left to right, and routes the edges between them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import dist

import graphlay
from rich.cells import cell_len

NODE_HEIGHT = 48
_LETTER_WIDTH = 7.6  # of the map's monospaced labels
_CHROME_WIDTH = 50  # the icon and the padding
_NARROWEST = 168
_MARGIN = 28
_GAP = 20
_GRID_COLUMNS = 5
_CORNER = 9
_MANY_EDGES = 80

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Box:
    asset: str
    x: float
    y: float
    width: int
    height: int = NODE_HEIGHT


@dataclass(frozen=True, slots=True)
class Wire:
    source: str
    target: str
    path: str  # SVG path data


@dataclass(frozen=True, slots=True)
class MapLayout:
    boxes: tuple[Box, ...] = ()
    wires: tuple[Wire, ...] = ()
    width: int = 0
    height: int = 0

    @property
    def key(self) -> int:
        """Tells the page's script whether the places have changed."""
        return hash(self.boxes)


def lay_out(labels: Mapping[str, str], edges: Collection[tuple[str, str]]) -> MapLayout:
    """The same assets always get the same places, so a map holds still while its colours change."""
    linked = {asset for edge in edges for asset in edge}
    widths = [(asset, _width(label)) for asset, label in sorted(labels.items())]
    nodes = tuple(each for each in widths if each[0] in linked)
    layout = _solve(nodes, tuple(sorted(edges))) if nodes else MapLayout()
    loose = [each for each in widths if each[0] not in linked]
    return _with_grid(layout, loose) if loose else layout


def _with_grid(layout: MapLayout, loose: Sequence[tuple[str, int]]) -> MapLayout:
    """Assets with no edge go in rows underneath. The library would stack them in one column."""
    width = max(each for _, each in loose)
    across = min(len(loose), max(_GRID_COLUMNS, layout.width // (width + _GAP)))
    top, row_height = layout.height + _MARGIN, NODE_HEIGHT + _GAP
    boxes = [
        Box(asset, _MARGIN + n % across * (width + _GAP), top + n // across * row_height, width)
        for n, (asset, _) in enumerate(loose)
    ]
    return replace(
        layout,
        boxes=(*layout.boxes, *boxes),
        width=max(layout.width, across * (width + _GAP) - _GAP + 2 * _MARGIN),
        height=round(boxes[-1].y) + NODE_HEIGHT + _MARGIN,
    )


def _width(label: str) -> int:
    return max(_NARROWEST, round(cell_len(label) * _LETTER_WIDTH) + _CHROME_WIDTH)


@lru_cache(maxsize=32)
def _solve(nodes: tuple[tuple[str, int], ...], edges: tuple[tuple[str, str], ...]) -> MapLayout:
    request = graphlay.Graph()
    for asset, width in nodes:
        request.node(asset, width=width, height=NODE_HEIGHT)
    for source, target in edges:
        request.edge(source, target)
    options = {
        "effort": "fast" if len(edges) > _MANY_EDGES else "balanced",
        "spacing": {
            "layer_gap": 52,
            "node_gap": _GAP,
            "dummy_gap": 16,
            "stub": 20,
        },
        "routing": {"port_sides": "facing_only", "merge_edges": "forks"},
    }
    solved = graphlay.layout(request, options=options)
    low, high = solved.bounds["min"], solved.bounds["max"]

    def shifted(point: Mapping[str, float]) -> Point:
        return round(point["x"] - low["x"] + _MARGIN, 1), round(point["y"] - low["y"] + _MARGIN, 1)

    centres = (shifted(node["center"]) for node in solved.nodes)
    routes = (_rounded([shifted(point) for point in edge["points"]]) for edge in solved.edges)
    right, bottom = shifted(high)
    return MapLayout(
        boxes=tuple(
            Box(asset, x - width / 2, y - NODE_HEIGHT / 2, width)
            for (asset, width), (x, y) in zip(nodes, centres, strict=True)
        ),
        wires=tuple(Wire(*edge, route) for edge, route in zip(edges, routes, strict=True)),
        width=round(right + _MARGIN),
        height=round(bottom + _MARGIN),
    )


def _rounded(points: Sequence[Point]) -> str:
    def toward(start: Point, end: Point) -> str:
        share = min(0.5, _CORNER / (dist(start, end) or 1))
        return " ".join(f"{a + (b - a) * share:.1f}" for a, b in zip(start, end, strict=True))

    bends = (
        f"L{toward(corner, before)}Q{corner[0]} {corner[1]} {toward(corner, after)}"
        for before, corner, after in zip(points, points[1:], points[2:], strict=False)
    )
    return f"M{points[0][0]} {points[0][1]}{''.join(bends)}L{points[-1][0]} {points[-1][1]}"
