"""What breaks if a table or column is dropped, renamed or retyped, and whom to tell."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from observer.metadata.snapshot import Metadata
from observer.model.catalog import Reference
from observer.model.errors import InputError
from observer.model.incidents import Affected
from observer.model.names import Pattern, glob_matches
from observer.questions.steps import ASSUMED, NAMED, steps_down
from observer.report import Json, affected_json, asset_json, errors_json, unresolved_json

_DROP = "drop"


class _Visit(NamedTuple):
    place: Reference
    path: tuple[str, ...]
    is_assumed: bool = False  # the path leads through unresolved lineage
    is_dead_end: bool = False  # its SQL names the column, and passes nothing of it on


def impact_report(
    metadata: Metadata,
    names: Sequence[str] = (),
    sql: str | None = None,
    allow: Sequence[str] = (),
    connection: str | None = None,
) -> Json:
    """`blast_radius` uses what changes. `stalled` does not, and waits on something that does."""
    if not names and sql is None:
        raise InputError("name a table or column, or pass --sql FILE")
    catalog = metadata.catalog
    changes = [(catalog.resolve(name, connection), "change") for name in names]
    changes += _migration(metadata, sql, connection) if sql is not None else ()
    dropped = {place.asset for place, action in changes if action == _DROP and not place.column}
    radius = [
        a
        for a in impact_radius(metadata, (place for place, _ in changes))
        if a.asset not in dropped
    ]
    allowed = {asset for name in allow for asset in _allowed(metadata, name)}
    changed = {place.asset for place, _ in changes}
    hit = {each.asset for each in radius}
    stalled = metadata.graph.downstream(hit) - hit - changed - dropped
    unresolved = [spot for spot in metadata.problems if spot.asset in hit]
    return {
        "changes": [
            asset_json(place.asset, catalog) | {"column": place.column, "action": action}
            for place, action in changes
        ],
        "blast_radius": [
            affected_json(a, catalog) | {"allowed": a.asset in allowed} for a in radius
        ],
        "stalled": [
            asset_json(asset, catalog) | {"owners": list(metadata.ownership.of_asset(asset))}
            for asset in sorted(stalled)
        ],
        "dark": unresolved_json([*unresolved, *metadata.blind_spots], catalog),
        "errors": errors_json(metadata.errors, catalog),
    }


def _migration(
    metadata: Metadata, sql: str, connection: str | None
) -> Iterator[tuple[Reference, str]]:
    """A table that neither the catalog nor lineage knows has no reader, and is passed over."""
    from observer.lineage.sql import schema_changes

    known = metadata.catalog.defaults
    if (connection is None and len(known) > 1) or (connection and connection not in known):
        raise InputError(f"say where the SQL runs, with --connection: one of {', '.join(known)}")
    connection = metadata.settings.connection_of(connection)
    for change in schema_changes(sql, known[connection].dialect):
        pattern = Pattern(connection, Pattern.parse(change.table).parts)
        at_home = Pattern(connection, (known[connection].schema, *pattern.parts))
        found = metadata.catalog.matching(at_home) if len(pattern.parts) == 1 else []
        for asset in found or metadata.catalog.matching(pattern):
            yield Reference(asset, change.column), change.action


def impact_radius(metadata: Metadata, origins: Iterable[Reference]) -> list[Affected]:
    """Breadth first, and all that lineage shows before anything that is only assumed."""
    known = deque(_Visit(place, (place.asset,)) for place in origins)
    assumed: deque[_Visit] = deque()
    followed: set[Reference] = set()
    nearest: dict[str, _Visit] = {}
    columns: dict[str, set[str | None]] = defaultdict(set)
    while known or assumed:
        here = (known or assumed).popleft()
        if len(here.path) > 1:
            nearest.setdefault(here.place.asset, here)
            columns[here.place.asset].add(here.place.column)
        if here.is_dead_end or here.place in followed:
            continue
        followed.add(here.place)
        for _, target, role in steps_down(metadata.graph, here.place):
            if target.asset != here.path[0]:
                is_assumed = here.is_assumed or role == ASSUMED
                onward = _Visit(target, (*here.path, target.asset), is_assumed, role == NAMED)
                (assumed if is_assumed else known).append(onward)
    radius = (_affected(metadata, visit, columns[asset]) for asset, visit in nearest.items())
    return sorted(radius, key=lambda each: (each.hops, each.asset))


def _affected(metadata: Metadata, visit: _Visit, columns: Collection[str | None]) -> Affected:
    asset = visit.place.asset
    return Affected(
        asset=asset,
        type=metadata.type_of(asset),
        columns=() if None in columns else tuple(sorted(map(str, columns))),
        owners=metadata.ownership.of_asset(asset),
        hops=len(visit.path) - 1,
        path=visit.path,
        assumed=visit.is_assumed,
    )


def _allowed(metadata: Metadata, name: str) -> list[str]:
    pattern = Pattern.parse(name)
    if not pattern.is_glob:
        return [metadata.catalog.resolve(name).asset]
    exposures = metadata.graph.exposures.values()
    return metadata.catalog.matching(pattern) + [
        e.id for e in exposures if glob_matches(name, e.name)
    ]
