"""The public `extract_lineage`: a script's lineage as plain pairs of names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from observer.lineage.sql.names import Name, dotted, folded, undotted
from observer.lineage.sql.read.script import parse_script
from observer.lineage.sql.session import derive
from observer.model.names import glob_matches


@dataclass(frozen=True, slots=True)
class SqlLineage:
    tables: set[tuple[str, str]]  # (source table, target table)
    columns: set[tuple[str, str]]  # (source column, target column that is computed from it)
    indirect: set[tuple[str, str]]  # (key or condition column, target table or column)
    partial: tuple[str, ...]  # why some column lineage is missing; empty when none is


def extract_lineage(
    sql: str,
    dialect: str | None = None,
    schema: Mapping[str, Iterable[str]] | None = None,
    default_schema: str | None = None,
    default_catalog: str | None = None,
) -> SqlLineage:
    """The lineage of a script. `schema` gives the columns of tables by their dotted names."""
    catalog = _Catalog(schema or {})
    found = derive(
        parse_script(sql, dialect),
        columns_of=catalog.columns_of,
        default_schema=default_schema,
        default_catalog=default_catalog,
        tables_like=catalog.tables_like,
    )
    reasons = tuple(f"line {line}: {reason}" for line, reason, _ in found.problems)
    reasons += tuple(
        f"line {left.line}: {left.unresolved}" for left in found.temporary if left.unresolved
    )
    lineage = SqlLineage(set(), set(), set(), tuple(dict.fromkeys(reasons)))
    for derivation in (*found.derivations, *found.temporary):
        target = catalog.spelt(derivation.target)
        for read in derivation.inputs:
            source = catalog.spelt(read.source)
            if source != target or any(edge.role.carries_value for edge in read.columns):
                lineage.tables.add((source, target))  # an UPDATE that only matches is no loop
            for edge in read.columns:
                pairs = lineage.columns if edge.role.carries_value else lineage.indirect
                reader = target if edge.target is None else f"{target}.{dotted([edge.target])}"
                pairs.add((f"{source}.{dotted([edge.source])}", reader))
    return lineage


class _Catalog:
    """Finds a table in any letter case, and with more or fewer qualifiers if that is clear."""

    def __init__(self, schema: Mapping[str, Iterable[str]]) -> None:
        self.schema = schema
        self.by_last_part: dict[str, list[str]] = {}
        for table in schema:
            self.by_last_part.setdefault(_last_part(table), []).append(table)

    def _matches(self, table: str) -> list[str]:
        if table in self.schema:
            return [table]
        name = folded(undotted(table))
        similar = self.by_last_part.get(_last_part(table), [])
        same = [other for other in similar if folded(undotted(other)) == name]
        return same or [other for other in similar if _overlap(folded(undotted(other)), name)]

    def columns_of(self, table: str) -> list[str] | None:
        matches = self._matches(table)
        return list(self.schema[matches[0]]) if len(matches) == 1 else None

    def tables_like(self, wildcard: str) -> list[str]:
        pattern = undotted(wildcard)
        if self._matches(wildcard):
            return []
        names = ((table, undotted(table)) for table in self.schema)
        return [t for t, name in names if all(map(glob_matches, pattern[::-1], name[::-1]))]

    def spelt(self, table: str) -> str:
        return next((m for m in self._matches(table) if m.lower() == table.lower()), table)


def _last_part(table: str) -> str:
    return table.rpartition(".")[2].strip('"').lower()


def _overlap(one: Name, other: Name) -> bool:
    return one[-len(other) :] == other or other[-len(one) :] == one
