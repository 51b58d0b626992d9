"""The columns by whose exact values SQL further down joins, filters, groups or decides."""

from collections import defaultdict
from collections.abc import Mapping

from observer.lineage.graph import Graph
from observer.model.tables import Family, Table

_Place = tuple[str, str]  # an asset and a column


def steering_columns(graph: Graph, tables: Mapping[str, Table]) -> dict[str, set[str]]:
    """For each table. A column that such a one is computed from counts too."""
    texts = {(t.id, c.name) for t in tables.values() for c in t.columns if c.family is Family.TEXT}
    pending: list[_Place] = []
    sources: dict[_Place, list[_Place]] = defaultdict(list)
    for reader in graph.derivations.keys() - graph.exposures.keys():
        for read in graph.inputs(reader).values():
            for column, target, role in read.columns:
                source, made = (read.source, column), (reader, target or "")
                # Text that becomes a number or a flag has usually been compared with a constant.
                if not role.carries_value or (source in texts and made not in texts):
                    pending.append(source)
                else:
                    sources[made].append(source)
    found: dict[str, set[str]] = defaultdict(set)
    while pending:
        asset, column = place = pending.pop()
        found[asset].add(column)
        pending += sources.pop(place, ())
    return dict(found)
