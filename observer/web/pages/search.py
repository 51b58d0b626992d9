"""Finding tables, columns and jobs by name."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from starlette.exceptions import HTTPException

from observer.metadata.snapshot import Metadata
from observer.model.catalog import Reference, did_you_mean
from observer.model.errors import InputError
from observer.model.names import table_name


class SearchHit(NamedTuple):
    """In the order of ranking: tables and jobs before columns, and then the shortest."""

    is_column: bool
    length: int
    name: str
    note: str  # tells apart those that are shown alike
    place: Reference | None  # None for a job


def find(metadata: Metadata, name: str, column: str | None = None) -> Reference:
    """`name` is an id, or a name as on the command line."""
    catalog = metadata.catalog
    if not name:
        raise HTTPException(404, "the address names no table")
    try:
        is_id = name in catalog.tables or name in catalog.others
        found = Reference(name) if is_id else catalog.resolve(name)
    except InputError as error:
        raise HTTPException(404, str(error)) from error
    if not column:
        return found
    columns = catalog.columns(found.asset)
    alike = [each for each in columns if each.casefold() == column.casefold()]
    if not alike:
        shown = catalog.display(found.asset)
        raise HTTPException(404, f"{shown} has no column {column}{did_you_mean(column, columns)}")
    return Reference(found.asset, column if column in alike else alike[0])


def search(metadata: Metadata, jobs: Iterable[str], query: str) -> Iterator[SearchHit]:
    """The names that hold every word."""
    catalog, words = metadata.catalog, query.casefold().split()
    for job in jobs:
        if all(word in job.casefold() for word in words):
            yield SearchHit(False, len(job), job, "job", None)
    for asset in (*catalog.tables, *catalog.others):
        name, note = catalog.display(asset), _note(metadata, asset)
        if not (missing := [word for word in words if word not in name.casefold()]):
            yield SearchHit(False, len(name), name, note, Reference(asset))
            continue
        for column in catalog.columns(asset):
            full = f"{name}.{column}"
            if all(word in full.casefold() for word in missing):
                yield SearchHit(True, len(column), full, note, Reference(asset, column))


def _note(metadata: Metadata, asset: str) -> str:
    if exposure := metadata.graph.exposures.get(asset):
        return exposure.type
    name = table_name(asset)
    return name.connection if name and len(metadata.settings.connections) > 1 else ""
