"""What the names of tables mean at one point of a script."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from observer.lineage.parts import is_address, whole_address
from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.edges import Provenance
from observer.lineage.sql.library import Library
from observer.lineage.sql.names import Name, dotted, folded, undotted
from observer.lineage.sql.read.forms.ddl import Alteration
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, table_relation
from observer.lineage.sql.resolve.sets import stacked

ColumnsOf = Callable[[str], Sequence[str] | None]
TablesLike = Callable[[str], Sequence[str]]  # those that a name which ends in * stands for

_MAX_ALIASES = 8  # from a partition up to its root


@dataclass
class Temporary:
    relation: Relation
    provenance: Provenance
    line: int
    used: bool = False


@dataclass
class Tables:
    rules: DialectRules
    library: Library
    columns_of: ColumnsOf
    tables_like: TablesLike
    catalog: str | None
    schema: str | None

    def __post_init__(self) -> None:
        self.temporaries: dict[str, Temporary] = {}
        self._spellings: dict[Name, str] = {}
        self._relations: dict[str, Relation] = {}
        self._made: dict[str, Sequence[str] | None] = {}  # columns, as the script left them

    def use(self, kind: str, name: Name) -> None:
        if len(name) > 1:
            self.catalog, self.schema = name[-2:]
        elif name and (kind == "CATALOG" or (not kind and self.rules.use_names_catalog)):
            self.catalog = name[0]
        elif name:
            self.schema = name[0]

    def qualified(self, name: Name) -> str:
        if len(name) == 2 and name[0].lower() in ("pg_temp", "_session", "global_temp"):
            name = name[1:]
        name = self._meaning(name)
        if is_address(name[0]):
            return self._behind_stage(name[0])
        if not name[-1].startswith(("#", "@")):
            if len(name) == 1 and self.schema:
                name = (*undotted(self.schema), *name)
            if len(name) < 3 and self.catalog:
                name = (self.catalog, *name)
        exact = self.rules.exact_tables or self.rules.folds_lower
        return self._spellings.setdefault(name if exact else folded(name), dotted(name))

    def columns(self, table: str) -> Sequence[str] | None:
        return self._made.get(table) or self.columns_of(table)

    def relation(self, table: str) -> Relation:
        """Of a table that is not temporary."""
        if table.startswith("@"):  # a parameter, whose rows come from the caller
            return Relation((Field(STAR),))
        if table not in self._relations:
            shards = (table.endswith("*") and self.tables_like(table)) or [table]
            parts = [table_relation(shard, self.columns(shard)) for shard in shards]
            self._relations[table] = parts[0] if len(parts) == 1 else stacked(parts, by_name=True)
        return self._relations[table]

    def remake(self, table: str, columns: Sequence[str] | None) -> None:
        self._made[table] = columns
        self._relations.pop(table, None)

    def alter_column(self, table: str, change: Alteration) -> None:
        """Keeps up with a table that the script has made; for the others the catalog decides."""
        if temporary := self.temporaries.get(table):
            temporary.relation = temporary.relation.having(_altered(temporary.relation, change))
        elif columns := self._made.get(table):
            fields = _altered(table_relation(table, columns), change)
            self.remake(table, [field.name for field in fields])

    def _meaning(self, name: Name) -> Name:
        for _ in range(_MAX_ALIASES):
            if is_address(name[0]) or not (alias := self.library.alias(name)):
                break
            name = alias.meaning
        return name

    def _behind_stage(self, address: str) -> str:
        stage, slash, path = address.removeprefix("stage://").partition("/")
        alias = address.startswith("stage://") and self.library.alias(
            undotted(stage), is_stage=True
        )
        return whole_address(f"{alias.meaning[0]}{slash}{path}") if alias else address


def _altered(relation: Relation, change: Alteration) -> list[Field]:
    fields, column = list(relation.fields), change.column or ""
    if change.action == "add":
        return fields if column.lower() in relation.by_name else [*fields, Field().called(column)]
    if change.action == "drop":
        return [field for field in fields if field.name.lower() != column.lower()]
    if change.action == "rename":
        return [
            f.called(change.other[-1]) if f.name.lower() == column.lower() else f for f in fields
        ]
    return fields
