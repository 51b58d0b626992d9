"""Tables that are copies of others, matched by name, and their columns likewise."""

import re
from collections import defaultdict
from collections.abc import Iterator

from observer.config.lineage import ReplicaSource
from observer.lineage.resolve.stated import Known
from observer.model.claims import Facts, Place, Unresolved
from observer.model.lineage import ColumnEdge, Derivation, Input, Role
from observer.model.names import Pattern, join_name, table_name


def replicas(known: Known) -> Facts:
    derivations, problems = [], []
    earlier = {(d.inputs[0].source, d.target): d for d in known.earlier.derivations}
    for entry in known.names.settings.lineage:
        if not isinstance(entry, ReplicaSource):
            continue
        location = f"replica {entry.source} → {entry.target}"
        source, target = (Pattern.parse(p, entry.connection) for p in (entry.source, entry.target))
        pairs = set(_pairs(source, target, known))
        # An original that was dropped is still what its copy comes from.
        pairs |= {
            p for p, d in earlier.items() if d.location == location and p[1] in known.catalog.tables
        }
        derivations += [_copy(*pair, known, earlier.get(pair), location) for pair in sorted(pairs)]
        if not pairs and known.names.has_catalog(target.connection):
            problems.append(Unresolved(location, None, "no two tables match by name"))
    return Facts(tuple(derivations), problems=tuple(problems))


def _pairs(source: Pattern, target: Pattern, known: Known) -> Iterator[tuple[str, str]]:
    """What the stars stand for must agree, so `public.*` and `raw.app_*` match too."""
    stars = min(str(pattern).count("*") for pattern in (source, target))
    originals: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for asset in known.catalog.matching(source):
        originals[_starred(source, asset, stars)].append(asset)
    for copy in known.catalog.matching(target):
        key = _starred(target, copy, stars)
        found = originals[key] or _presumed(source, key, known)
        yield from ((original, copy) for original in found if original != copy)


def _starred(pattern: Pattern, asset: str, count: int) -> tuple[str, ...]:
    name = table_name(asset)
    assert name
    captured: list[str] = []
    for glob, part in zip(pattern.parts, name[-len(pattern.parts) :], strict=True):
        expression = re.escape(glob.casefold()).replace(r"\*", "(.*)").replace(r"\?", ".")
        if found := re.fullmatch(expression, part.casefold(), re.DOTALL):
            captured += found.groups()
    return tuple(captured[len(captured) - count :])


def _presumed(source: Pattern, starred: tuple[str, ...], known: Known) -> list[str]:
    """With no catalog of the original's connection, its name follows from the copy's."""
    if known.names.has_catalog(source.connection) or str(source).count("*") != len(starred):
        return []
    fillings = iter(starred)
    parts = [re.sub(r"\*", lambda _: next(fillings), part) for part in source.parts]
    return [known.names.asset(Place(join_name(*parts), source.connection))]


def _copy(
    source: str, target: str, known: Known, earlier: Derivation | None, location: str
) -> Derivation:
    copied, original = known.catalog.columns(target), known.catalog.columns(source)
    # A column that has gone from the original keeps its edge while the copy has it.
    had = [edge.source for edge in earlier.inputs[0].columns] if earlier else []
    shared = {column.casefold(): column for column in (*copied, *original)}
    if target in known.catalog.tables:
        shared = {column.casefold(): column for column in copied}
    if source in known.catalog.tables or (had and known.names.has_catalog_of(source)):
        present = {column.casefold() for column in (*original, *had)}
        shared = {key: column for key, column in shared.items() if key in present}
    names = known.names
    edges = frozenset(
        ColumnEdge(names.column(source, column), names.column(target, column), Role.VALUE)
        for column in shared.values()
    )
    return Derivation(
        target,
        (Input(source, edges, partial=not edges),),
        unresolved=None if edges else "no columns of the two tables are known to match by name",
        origin="replica",
        location=location,
    )
