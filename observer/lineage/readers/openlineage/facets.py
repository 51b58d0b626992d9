"""What the facets of datasets and jobs say: column lineage, symlinks, schemas, owners and tags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from observer.lineage.parts import model_of, whole_path
from observer.lineage.readers.documents import Json, at, items, mapping, text
from observer.lineage.readers.namespaces import dotted_name
from observer.model.claims import Build, Dependency, Note, Owner, Place, RunReport
from observer.model.lineage import ColumnEdge, Role

# These decide which rows there are. Spark repeats them under every column.
_WHOLE_TABLE = {
    "JOIN": Role.JOIN,
    "FILTER": Role.FILTER,
    "GROUP_BY": Role.GROUP,
    "SORT": Role.ORDER,
}
_SECRETS = re.compile(r"(?<=//)[^/:@]*:[^/]*@|[?;].*", re.DOTALL)  # a password, or parameters
_FILE_SYSTEMS = {"s3", "s3a", "gs", "abfs", "abfss", "wasb", "wasbs", "hdfs", "dbfs", "file"}
_NOBODY = "airflow"  # the owner of every task that names none


def namespace(named: Any) -> str:
    return _SECRETS.sub("", text(named, "namespace") or "").strip()


def place(dataset: Any) -> Place | None:
    name, space = text(dataset, "name"), namespace(dataset)
    if not name or not space:
        return None
    name = dotted_name(space, name.strip())
    if space.partition(":")[0] in _FILE_SYSTEMS:
        name = whole_path(name)
    return Place(model_of(name) or "/", namespace=space)


def with_datasets(
    report: RunReport, inputs: Sequence[Json], outputs: Sequence[Json], job_facets: Json
) -> RunReport:
    stated = {place(e): e for e in items(job_facets, "lineage", "entries") if _is_dataset(e)}
    builds, closed = [], []
    written = {place(dataset): dataset for dataset in outputs}
    for target in written | stated:
        dataset = written.get(target, {})
        lineage = stated.get(target) or _facet(dataset, "lineage")
        if lineage:
            links = _links(lineage, "inputs", "inputs")
        else:
            links = _links(_facet(dataset, "columnLineage"), "dataset", "inputFields")
        builds.append(Build(target, tuple(dict.fromkeys(links)), _columns(dataset)))
        if target and isinstance(lineage.get("inputs"), list):
            closed.append(target)
    # dbt lists only the columns that someone has documented.
    whole_schemas = (text(job_facets, "jobType", "integration") or "").upper() != "DBT"
    notes = (
        _note(dataset, whole_schemas) for dataset in (*inputs, *outputs) if dataset.get("facets")
    )
    return replace(
        report,
        inputs=tuple(dict.fromkeys(filter(None, map(place, inputs)))),
        outputs=tuple(builds),
        closed=tuple(closed),
        notes=tuple(note for note in notes if note != Note(note.place)),
        owners=_owners(mapping(job_facets, "ownership")),
    )


def _facet(dataset: Json, name: str) -> Json:
    facet = mapping(dataset, "facets", name) or mapping(dataset, "outputFacets", name)
    return {} if facet.get("_deleted") else facet


def _is_dataset(entry: Any) -> bool:
    return at(entry, "type") != "JOB" and place(entry) is not None


def _links(facet: Json, of_table: str, of_column: str) -> Iterator[Dependency]:
    """The `lineage` facet and the older `columnLineage` differ only in the names of two keys."""
    for entry in items(facet, of_table):
        yield from _links_from(entry, None)
    for column, field in mapping(facet, "fields").items():
        for entry in items(field, of_column):
            yield from _links_from(entry, text(column))


def _links_from(entry: Any, target: str | None) -> Iterator[Dependency]:
    source, column = place(entry), text(entry, "field")
    if source is None or not _is_dataset(entry):
        return
    if column is None:
        yield Dependency(source)
        return
    for transformation in items(entry, "transformations") or [None]:
        subtype = (text(transformation, "subtype") or "").upper()
        if subtype in _WHOLE_TABLE or target is None:
            yield Dependency(
                source, ColumnEdge(column, None, _WHOLE_TABLE.get(subtype, Role.FILTER))
            )
            continue
        role = Role.AGGREGATE if subtype == "AGGREGATION" else Role.VALUE
        yield Dependency(source, ColumnEdge(column, target, role))
        if subtype == "WINDOW":
            yield Dependency(source, ColumnEdge(column, None, Role.ORDER))


def _columns(dataset: Json) -> tuple[str, ...]:
    names = (text(field, "name") for field in items(_facet(dataset, "schema"), "fields"))
    return tuple(filter(None, names))


def _note(dataset: Json, whole_schema: bool) -> Note:
    links = items(_facet(dataset, "symlinks"), "identifiers")
    tables = (place(link) for link in links if at(link, "type") in ("TABLE", None))
    return Note(
        place(dataset),
        owners=_owners(_facet(dataset, "ownership")),
        tags=tuple(_tags(_facet(dataset, "tags"))),
        columns=_columns(dataset) if whole_schema else (),
        aliases=tuple(filter(None, tables)),
    )


def _owners(facet: Json) -> tuple[Owner, ...]:
    """Airflow puts several in one string, and the specification suggests prefixes like `team:`."""
    listed = ",".join(text(owner, "name") or "" for owner in items(facet, "owners"))
    names = dict.fromkeys(name.strip() for name in listed.split(","))
    return tuple((name, name.rpartition(":")[2]) for name in names if name not in ("", _NOBODY))


def _tags(facet: Json) -> Iterator[tuple[str, str]]:
    for tag in items(facet, "tags"):
        column, key, value = text(tag, "field"), text(tag, "key"), text(tag, "value") or "true"
        if column and key and value.lower() != "false" and at(tag, "value") is not False:
            yield column, key
            if value.lower() != "true":
                yield column, value
