"""The stored graph, as the rest of the observer uses it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from observer.lineage.graph import Graph
from observer.model.claims import Facts, Unresolved
from observer.model.findings import Notice, OperationalError
from observer.model.lineage import Exposure
from observer.model.names import glob_matches
from observer.store import lineage as stored


@dataclass(frozen=True, slots=True)
class Lineage:
    graph: Graph
    job_outputs: Mapping[str, tuple[str, ...]]
    job_owners: Mapping[str, tuple[str, ...]]
    problems: tuple[Unresolved, ...]
    # Sources that cannot be read now; their stored edges are in use.
    errors: tuple[OperationalError, ...]
    notices: tuple[Notice, ...] = ()


def lineage_version(db: sa.Connection) -> str:
    """Changes whenever `load_lineage` would, the times of last sightings aside."""
    return stored.graph_version(db)


def load_lineage(db: sa.Connection) -> Lineage:
    sighted = [(facts, seen_at) for facts, seen_at in stored.sighted_facts(db) if not facts.hidden]
    everything = [facts for facts, _ in sighted]
    graph = Graph(
        (
            replace(each, seen_at=seen_at or each.seen_at)
            for facts, seen_at in sighted
            for each in facts.derivations
        ),
        _exposures(sighted),
        (annotation for facts in everything for annotation in facts.annotations),
        (layout for facts in everything for layout in facts.layouts),
    )
    errors = [
        error for _, state in sorted(stored.load_sources(db).items()) for error in state.errors
    ]
    errors += [OperationalError(None, message) for facts in everything for message in facts.errors]
    return Lineage(
        graph,
        _by_job(pair for facts in everything for pair in facts.job_outputs),
        _by_job(pair for facts in everything for pair in facts.job_owners),
        _unresolved(everything, graph),
        tuple(errors),
        tuple(notice for facts in everything for notice in facts.notices),
    )


def _exposures(sighted: Sequence[tuple[Facts, datetime | None]]) -> Iterable[Exposure]:
    found: dict[str, Exposure] = {}
    for facts, seen_at in sighted:
        for exposure in facts.exposures:
            earlier = found.get(exposure.id, exposure)
            uses = filter(None, (earlier.last_used, seen_at if exposure.type == "reader" else None))
            url = exposure.url or earlier.url
            found[exposure.id] = replace(exposure, url=url, last_used=max(uses, default=None))
    return found.values()


def _by_job(pairs: Iterable[tuple[str, tuple[str, ...]]]) -> dict[str, tuple[str, ...]]:
    """The configuration may name a job in another letter case, or several with a glob."""
    listed = list(pairs)
    spellings = defaultdict(set)
    for name, _ in listed:
        spellings[name.casefold()].add(name)
    found: dict[str, set[str]] = defaultdict(set)
    for name, values in listed:
        jobs = spellings[name.casefold()]
        if "*" in name or "?" in name:
            jobs = {job for job, _ in listed if job != name and glob_matches(name, job)}
        for job in jobs if values else ():
            found[job].update(values)
    return {job: tuple(sorted(values)) for job, values in sorted(found.items())}


def _unresolved(everything: Sequence[Facts], graph: Graph) -> tuple[Unresolved, ...]:
    """What one source cannot see is left out if another does."""
    spots: list[Unresolved] = []
    spots += _clashes(everything)
    for facts in everything:
        spots += facts.problems
        for each in facts.derivations:
            merged = graph.inputs(each.target)
            partial = [read.source for read in each.inputs if read.partial]
            is_seen_elsewhere = partial and not any(merged[source].partial for source in partial)
            if each.unresolved and not is_seen_elsewhere:
                spots.append(
                    Unresolved(
                        each.location or each.origin, each.line, each.unresolved, each.target
                    )
                )
    return tuple(
        sorted(set(spots), key=lambda s: (s.location, s.line or 0, s.reason, s.asset or ""))
    )


def _clashes(everything: Sequence[Facts]) -> Iterable[Unresolved]:
    """Files of one name in different folders, whose queries can hardly all build one table."""
    files: dict[str, set[str]] = defaultdict(set)
    for facts in everything:
        if facts.named_by_file:
            files[facts.named_by_file].add(facts.derivations[0].location or "")
    for asset, locations in files.items():
        first, *others = sorted(locations)
        reason = f"{first} is named after the same table; add the schema to their names"
        yield from (Unresolved(location, None, reason, asset) for location in others)
