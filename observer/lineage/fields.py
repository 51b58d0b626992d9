"""Which fields of a JSON or struct column each edge reads. An empty path is the whole column."""

from collections.abc import Collection

from observer.model.lineage import FieldEdge, Input


def paths_of(read: Input) -> set[FieldEdge]:
    """Every edge of the input, once for each path that it reads."""
    whole = read.columns - {edge for edge, _ in read.fields}
    return {*read.fields, *(FieldEdge(edge, "") for edge in whole)}


def only_fields(paths: Collection[FieldEdge]) -> frozenset[FieldEdge]:
    """For `Input.fields`: those of the edges that never read their column whole."""
    whole = {edge for edge, field in paths if not field}
    return frozenset(path for path in paths if path.edge not in whole)
