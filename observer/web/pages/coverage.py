"""What is unmonitored, unowned, still learning, or dark to column lineage."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from observer.landscape import Landscape
from observer.model.watches import Watch
from observer.runtime import Runtime
from observer.store.watches import all_watches
from observer.web.pages.rendering import render


class Gap(NamedTuple):
    asset: str | None
    note: str
    readers: int


@dataclass(frozen=True, slots=True)
class Measure:
    id: str
    virtue: str
    lack: str
    remedy: str
    population: str
    total: int
    gaps: Sequence[Gap]

    @property
    def covered(self) -> int:
        return self.total - len({gap.asset for gap in self.gaps if gap.asset})

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100 means all."""
        return self.covered * 100 // self.total if self.total else None


def coverage(runtime: Runtime, request: Request) -> Response:
    landscape = runtime.landscape()
    with runtime.store.read() as db:
        watches = all_watches(db)
    measures = [
        _monitored(landscape),
        _owned(landscape),
        _learned(landscape, watches),
        _traced(landscape),
    ]
    return render(request, "coverage.html", landscape, measures=measures)


def _monitored(landscape: Landscape) -> Measure:
    tables = landscape.catalog.tables
    upstream = "can be named as a cause, but opens no incident"
    found = (
        (asset, upstream if asset in landscape.watched else "")
        for asset in tables.keys() - landscape.monitored.keys()
    )
    return Measure(
        id="unmonitored",
        virtue="Monitored",
        lack="Unmonitored",
        remedy="add them to the configuration's tables",
        population="tables and views",
        total=len(tables),
        gaps=_ranked(landscape, found),
    )


def _owned(landscape: Landscape) -> Measure:
    assets = {*landscape.monitored, *landscape.graph.network}
    found = ((asset, "") for asset in assets if not landscape.ownership.of_asset(asset))
    return Measure(
        id="unowned",
        virtue="Owned",
        lack="Unowned",
        remedy="add them to an owner's assets",
        population="assets in use",
        total=len(assets),
        gaps=_ranked(landscape, found),
    )


def _learned(landscape: Landscape, watches: Mapping[str, Watch]) -> Measure:
    notes = {
        asset: ", ".join(watches[asset].health.learning) if asset in watches else "not checked yet"
        for asset in landscape.monitored
    }
    return Measure(
        id="learning",
        virtue="Done learning",
        lack="Still learning",
        remedy="these monitors need more history, or a stated limit",
        population="monitored tables",
        total=len(notes),
        gaps=_ranked(landscape, ((asset, note) for asset, note in notes.items() if note)),
    )


def _traced(landscape: Landscape) -> Measure:
    graph = landscape.graph
    found = [
        (spot.asset, f"{spot.location}{f':{spot.line}' if spot.line else ''}: {spot.reason}")
        for spot in landscape.problems
    ]
    derived = graph.derivations.keys() - graph.exposures.keys()
    return Measure(
        id="dark",
        virtue="Column lineage",
        lack="Dark to column lineage",
        remedy="every column here is assumed to be affected",
        population="derived tables",
        total=len(derived | {asset for asset, _ in found if asset}),
        gaps=_ranked(landscape, found),
    )


def _ranked(landscape: Landscape, found: Iterable[tuple[str | None, str]]) -> list[Gap]:
    gaps = (Gap(asset, note, len(landscape.graph.readers(asset or ""))) for asset, note in found)
    return sorted(gaps, key=lambda gap: (-gap.readers, gap.asset or "", gap.note))
