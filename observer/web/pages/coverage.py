"""What is unmonitored, unowned, still learning, or with unresolved column lineage."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from observer.incidents.health import why_unmonitored
from observer.metadata.snapshot import Metadata
from observer.model.states import TableState
from observer.runtime import Runtime
from observer.store.jobs import all_job_states
from observer.store.tables import all_states
from observer.web.pages.rendering import render


class CoverageGap(NamedTuple):
    asset: str | None
    note: str
    readers: int
    job: str | None = None


@dataclass(frozen=True, slots=True)
class Measure:
    id: str
    virtue: str
    lack: str
    remedy: str
    population: str
    total: int
    gaps: Sequence[CoverageGap]

    @property
    def covered(self) -> int:
        return self.total - len({(gap.asset, gap.job) for gap in self.gaps if gap.asset or gap.job})

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100 means all."""
        return self.covered * 100 // self.total if self.total else None


def coverage(runtime: Runtime, request: Request) -> Response:
    metadata = runtime.metadata()
    with runtime.store.read() as db:
        states, job_names = all_states(db), {*all_job_states(db), *metadata.job_outputs}
    measures = [
        _monitored(metadata, states),
        _owned(metadata, job_names),
        _learned(metadata, states),
        _traced(metadata),
    ]
    return render(request, "coverage.html", metadata, measures=measures)


def _monitored(metadata: Metadata, states: Mapping[str, TableState]) -> Measure:
    tables, found = metadata.catalog.tables, []
    for asset in tables:
        if asset not in metadata.monitored:
            is_upstream = asset in metadata.watched
            found.append((asset, "can be named as a cause, but opens no incident" * is_upstream))
        elif reason := why_unmonitored(metadata, asset, states.get(asset, TableState())):
            found.append((asset, reason))
    return Measure(
        id="unmonitored",
        virtue="Monitored",
        lack="Unmonitored",
        remedy="add them to the configuration's tables, or mend what is noted",
        population="tables and views",
        total=len(tables),
        gaps=_ranked(metadata, found),
    )


def _owned(metadata: Metadata, jobs: Collection[str]) -> Measure:
    assets = {*metadata.monitored, *metadata.graph.network}
    found = ((asset, "") for asset in assets if not metadata.ownership.of_asset(asset))
    outputs = metadata.job_outputs
    unowned = (job for job in jobs if not metadata.ownership.of_job(job, outputs.get(job, ())))
    return Measure(
        id="unowned",
        virtue="Owned",
        lack="Unowned",
        remedy="add them to an owner's assets or jobs",
        population="assets and jobs in use",
        total=len(assets) + len(jobs),
        gaps=[
            *_ranked(metadata, found),
            *(CoverageGap(None, "job", 0, job) for job in sorted(unowned)),
        ],
    )


def _learned(metadata: Metadata, states: Mapping[str, TableState]) -> Measure:
    notes = {
        asset: ", ".join(states[asset].health.learning) if asset in states else "not checked yet"
        for asset in metadata.monitored
        if not why_unmonitored(metadata, asset, states.get(asset, TableState()))
    }
    return Measure(
        id="learning",
        virtue="Done learning",
        lack="Still learning",
        remedy="these monitors need more history, or a stated limit",
        population="monitored tables",
        total=len(notes),
        gaps=_ranked(metadata, ((asset, note) for asset, note in notes.items() if note)),
    )


def _traced(metadata: Metadata) -> Measure:
    graph = metadata.graph
    found = [
        (spot.asset, f"{spot.location}{f':{spot.line}' if spot.line else ''}: {spot.reason}")
        for spot in metadata.problems
    ]
    derived = graph.derivations.keys() - graph.exposures.keys()
    return Measure(
        id="dark",
        virtue="Column lineage",
        lack="Unresolved column lineage",
        remedy="every column here is assumed to be affected",
        population="derived tables",
        total=len(derived | {asset for asset, _ in found if asset}),
        gaps=_ranked(metadata, found),
    )


def _ranked(metadata: Metadata, found: Iterable[tuple[str | None, str]]) -> list[CoverageGap]:
    gaps = (
        CoverageGap(asset, note, len(metadata.graph.readers(asset or ""))) for asset, note in found
    )
    return sorted(gaps, key=lambda gap: (-gap.readers, gap.asset or "", gap.note))
