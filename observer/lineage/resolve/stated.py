"""Lineage that the configuration states: exposures, jobs' outputs and declared edges."""

from collections.abc import Iterator
from dataclasses import dataclass

from observer.config.lineage import DeclaredSource
from observer.lineage.resolve.facts import inputs_from
from observer.lineage.resolve.naming import AssetNames
from observer.model.catalog import EXPOSURE_PREFIX, Catalog, Reference
from observer.model.claims import TYPED, Facts, Place, Unresolved
from observer.model.errors import InputError
from observer.model.lineage import Annotation, ColumnEdge, Derivation, Exposure, Role
from observer.model.names import Pattern, glob_matches, join_name


@dataclass(frozen=True)
class Known:
    """All that the other sources have found. A name in the configuration may mean any of it."""

    names: AssetNames
    catalog: Catalog  # with the assets that only lineage knows
    earlier: Facts  # what the same part of the configuration gave last time


class _Lookup:
    """Finds what typed names mean, and keeps the complaints about them."""

    def __init__(self, known: Known) -> None:
        self.names, self.catalog = known.names, known.catalog
        self.problems: list[Unresolved] = []
        self.errors: list[str] = []

    def __call__(self, text: str, connection: str | None, location: str) -> list[Reference]:
        if "://" in text:
            return [Reference(self.names.asset(Place(text, namespace=TYPED)))]
        pattern = Pattern.parse(text, connection)
        try:
            found = self._known(pattern) or self._unknown(pattern)
        except InputError as error:
            self.errors.append(f"{location}: {error}")
            return []
        # Not an error: it may have been dropped today, which is what its edge is there to show.
        missing = not found or any(map(self._is_missing, found))
        if missing and self.names.has_catalog(pattern.connection):
            self.problems.append(Unresolved(location, None, f"there is no table or column {text}"))
        return found

    def _known(self, pattern: Pattern) -> list[Reference]:
        if tables := self._tables(pattern):
            return [Reference(asset) for asset in tables]
        *table, column = pattern.parts
        tables = self._tables(Pattern(pattern.connection, tuple(table))) if table else []
        if len(table) == 1:  # `raw.orders` is no column of a table `raw` that has none such
            tables = [
                t for t in tables if column.casefold() in map(str.casefold, self.catalog.columns(t))
            ]
        if Pattern(None, (column,)).is_glob:
            return [
                Reference(asset, each)
                for asset in tables
                for each in self.catalog.columns(asset)
                if glob_matches(column, each)
            ]
        return [Reference(asset, self.names.column(asset, column)) for asset in tables]

    def _tables(self, pattern: Pattern) -> list[str]:
        found = sorted(self.catalog.matching(pattern))
        if len(found) > 1 and not pattern.is_glob:
            found = [asset for asset in found if asset in self.catalog.tables] or found
        if len(found) > 1 and not pattern.is_glob:
            raise InputError(f"{pattern} is ambiguous; it could be {', '.join(found[:10])}")
        return found

    def _unknown(self, pattern: Pattern) -> list[Reference]:
        """Three parts are `schema.table.column`, unless the first is a database."""
        if pattern.is_glob:
            return []
        if pattern.connection not in (None, *self.catalog.defaults):
            raise InputError(f"there is no connection {pattern.connection}")
        parts = pattern.parts
        is_table = len(parts) < 3 or (len(parts) == 3 and self.names.is_database(parts[0]))
        asset = self.names.asset(
            Place(join_name(*(parts if is_table else parts[:-1])), pattern.connection)
        )
        return [Reference(asset, None if is_table else self.names.column(asset, parts[-1]))]

    def _is_missing(self, reference: Reference) -> bool:
        asset, column = reference
        if asset in self.catalog.tables:
            return column is not None and column not in self.catalog.columns(asset)
        return asset not in self.catalog.others


def exposures(known: Known) -> Facts:
    find = _Lookup(known)
    found, derivations, annotations = [], [], []
    for entry in known.names.settings.exposures:
        exposure = Exposure(EXPOSURE_PREFIX + entry.name, entry.name, entry.type, entry.url)
        location = entry.source or f"exposure {entry.name}"
        links = [
            (asset, ColumnEdge(column, None, Role.VALUE) if column else None)
            for name in entry.depends_on
            for asset, column in find(name, entry.connection, location)
        ]
        found.append(exposure)
        derivations.append(
            Derivation(exposure.id, inputs_from(links), origin="declared", location=location)
        )
        if entry.owner:
            annotations.append(Annotation(exposure.id, entry.owner))
    return Facts(
        tuple(derivations),
        tuple(found),
        tuple(annotations),
        problems=tuple(find.problems),
        errors=tuple(find.errors),
    )


def job_outputs(known: Known) -> Facts:
    find = _Lookup(known)
    outputs = []
    for job in known.names.settings.jobs:
        location = job.source or f"job {job.name}"
        found = [ref for name in job.outputs for ref in find(name, job.connection, location)]
        if found:
            outputs.append((job.name, tuple(reference.asset for reference in found)))
    return Facts(
        job_outputs=tuple(outputs), problems=tuple(find.problems), errors=tuple(find.errors)
    )


def declared_edges(known: Known) -> Facts:
    find = _Lookup(known)
    entries = [e for e in known.names.settings.lineage if isinstance(e, DeclaredSource)]
    derivations = tuple(each for entry in entries for each in _declared(entry, find))
    return Facts(derivations, problems=tuple(find.problems), errors=tuple(find.errors))


def _declared(entry: DeclaredSource, find: _Lookup) -> Iterator[Derivation]:
    location = f"declared edge {entry.source} → {entry.target}"
    sources = find(entry.source, entry.connection, location)
    for target, written in find(entry.target, entry.connection, location):
        inputs = inputs_from(
            (source, ColumnEdge(read, written, Role.VALUE) if read and written else None)
            for source, read in sources
        )
        whole = any(read.partial for read in inputs)
        unresolved = "it is declared for whole tables" if whole else None
        yield Derivation(
            target, inputs, unresolved=unresolved, origin="declared", location=location
        )
