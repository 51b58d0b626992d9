"""The columns by whose exact values SQL further down joins, filters, groups or decides."""

from collections import defaultdict
from collections.abc import Mapping

from observer.lineage.graph import Graph
from observer.model.tables import Family, Table

_LABELS = (Family.TEXT, Family.BOOLEAN)
_Place = tuple[str, str]  # an asset and a column


def join_and_filter_columns(graph: Graph, tables: Mapping[str, Table]) -> dict[str, set[str]]:
    """For each table. A column that such a one is computed from counts too."""
    labels = {
        (t.id, c.name): c.family for t in tables.values() for c in t.columns if c.family in _LABELS
    }
    pending: list[_Place] = []
    sources: dict[_Place, list[_Place]] = defaultdict(list)
    for reader in graph.derivations.keys() - graph.exposures.keys():
        for read in graph.inputs(reader).values():
            for column, target, role in read.columns:
                source, made = (read.source, column), (reader, target or "")
                # Text or a flag that becomes something else has usually been tested on the way.
                is_tested = source in labels and labels.get(made) is not labels[source]
                if is_tested or not role.carries_value:
                    pending.append(source)
                else:
                    sources[made].append(source)
    found: dict[str, set[str]] = defaultdict(set)
    while pending:
        asset, column = place = pending.pop()
        found[asset].add(column)
        pending += sources.pop(place, ())
    return dict(found)
