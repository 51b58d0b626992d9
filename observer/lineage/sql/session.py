"""Follows a script from statement to statement, as a database session would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from observer.lineage.sql.edges import Provenance, derivation, inputs_of, merged_by_name, spelt
from observer.lineage.sql.names import Name, dotted, folded, undotted
from observer.lineage.sql.read.ddl import Alteration
from observer.lineage.sql.read.script import ParsedScript, Statement
from observer.lineage.sql.resolve.queries import TooLargeError, query
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, table_relation
from observer.lineage.sql.resolve.scope import QueryScope, StatementContext
from observer.lineage.sql.resolve.sets import stacked
from observer.lineage.sql.resolve.slots import Write
from observer.lineage.sql.resolve.writes import writes
from observer.model.lineage import Derivation, Input

ColumnsOf = Callable[[str], Sequence[str] | None]


class Problem(NamedTuple):
    line: int
    reason: str


@dataclass(frozen=True, slots=True)
class Extraction:
    derivations: tuple[Derivation, ...] = ()
    reads: tuple[Input, ...] = ()  # of plain SELECTs
    problems: tuple[Problem, ...] = ()
    temporary: tuple[Derivation, ...] = ()  # temporary tables that are left for a later script


def derive(
    script: ParsedScript,
    *,
    columns_of: ColumnsOf,
    default_schema: str | None = None,
    default_catalog: str | None = None,
    target: str | None = None,
) -> Extraction:
    """The lineage of a script. `target` is the table that its last bare SELECT builds."""
    session = _Session(script, columns_of, default_catalog, default_schema)
    queries = [statement for statement in script.statements if statement.is_query]
    for place, statement in enumerate(script.statements):
        session.run(place, statement, target if queries and statement is queries[-1] else None)
    return session.extraction()


@dataclass
class _Temporary:
    relation: Relation
    provenance: Provenance
    line: int
    used: bool = False


class _Session:
    def __init__(
        self, script: ParsedScript, columns_of: ColumnsOf, catalog: str | None, schema: str | None
    ) -> None:
        self.rules = script.rules
        self.columns_of = columns_of
        self.catalog = catalog
        self.schema = schema
        self.spellings: dict[Name, str] = {}
        self.tables: dict[str, Relation] = {}
        self.made: dict[str, Sequence[str] | None] = {}  # columns, as the script left them
        self.temporaries: dict[str, _Temporary] = {}
        self.derivations: list[Derivation] = []
        self.reads: list[Input] = []
        self.problems: list[Problem] = []
        self.provenance = Provenance()  # of the statement at hand

    def extraction(self) -> Extraction:
        left = tuple(
            derivation(
                name, t.relation.having(spelt(t.relation.fields, None)), t.provenance, t.line
            )
            for name, t in self.temporaries.items()
            if not t.used and not name.startswith("@")  # a variable ends with its batch
        )
        problems = tuple(dict.fromkeys(self.problems))
        return Extraction(tuple(self.derivations), tuple(self.reads), problems, left)

    def run(self, place: int, statement: Statement, target: str | None) -> None:
        self.provenance = Provenance(statements=((place, statement.sql),))
        if statement.uses:
            self._use(*statement.uses)
        for change in statement.alterations:
            self._alter(change, statement)
        for write in self._writes(statement):
            if table := (self._qualified(write.table) if write.table else target):
                self._write(table, write, statement)
            else:
                inputs, unresolved = inputs_of(write.relation, self.provenance, into_columns=False)
                self.reads += inputs
                self.problems += [Problem(statement.line, unresolved)] if unresolved else []

    def _writes(self, statement: Statement) -> list[Write]:
        error = statement.error
        if statement.tree:
            context = StatementContext(self.rules, self._table, query, statement.variables)
            try:
                found = list(writes(statement.tree, QueryScope(context)))
            except TooLargeError as refusal:
                error = str(refusal)
            except RecursionError:
                error = "it is nested too deeply"
            except (AttributeError, LookupError, TypeError) as fault:
                # sqlglot accepts some malformed SQL, and then leaves holes in the tree.
                error = f"its structure is not understood ({type(fault).__name__})"
            else:
                # With several targets, a table that one of them ignores is no input of it.
                tables = frozenset(context.tables if len(found) == 1 else ())
                self.provenance |= Provenance(
                    tables, frozenset(context.named), tuple(context.doubts)
                )
                return found
        if not error:
            return []
        self.provenance |= Provenance(doubts=(error,))
        self.problems.append(Problem(statement.line, error))
        reads = frozenset(read for name in statement.reads for read in self._table(name).reads)
        unresolved = Relation((Field(STAR),), reads=reads)
        return [Write(table, unresolved) for table in statement.writes or [()]]

    def _use(self, kind: str, name: Name) -> None:
        if len(name) > 1:
            self.catalog, self.schema = name[-2:]
        elif name and (kind == "CATALOG" or (not kind and self.rules.use_names_catalog)):
            self.catalog = name[0]
        elif name:
            self.schema = name[0]

    def _qualified(self, name: Name) -> str:
        if not name[-1].startswith(("#", "@")):
            if len(name) == 1 and self.schema:
                name = (*undotted(self.schema), *name)
            if len(name) < 3 and self.catalog:
                name = (self.catalog, *name)
        exact = self.rules.exact_tables or self.rules.folds_lower
        return self.spellings.setdefault(name if exact else folded(name), dotted(name))

    def _columns(self, table: str) -> Sequence[str] | None:
        return self.made.get(table) or self.columns_of(table)

    def _table(self, name: Name) -> Relation:
        if len(name) == 2 and name[0].lower() in ("pg_temp", "_session", "global_temp"):
            name = name[1:]
        table = self._qualified(name)
        if temporary := self.temporaries.get(table):
            temporary.used = True
            self.provenance |= temporary.provenance
            return temporary.relation
        if table not in self.tables:
            self.tables[table] = table_relation(table, self._columns(table))
        return self.tables[table]

    def _write(self, table: str, write: Write, statement: Statement) -> None:
        relation = write.relation
        if statement.creates and not statement.temporary:
            self.temporaries.pop(table, None)
        if statement.temporary or table in self.temporaries:
            before = None if statement.creates else self.temporaries.get(table)
            relation = relation.having(merged_by_name(relation.fields))
            if before:
                relation = _added(before.relation, relation, write.amends)
            provenance = before.provenance | self.provenance if before else self.provenance
            self.temporaries[table] = _Temporary(relation, provenance, statement.line)
            return
        known = self.columns_of(table) if statement.creates else self._columns(table)
        relation = relation.having(spelt(relation.fields, known))
        found = derivation(table, relation, self.provenance, statement.line)
        if statement.creates:
            self._remake(table, found.columns or None)
        if found.unresolved:
            self.problems.append(Problem(statement.line, found.unresolved))
        if not write.amends or _moves_data(found):
            self.derivations.append(found)

    def _remake(self, table: str, columns: Sequence[str] | None) -> None:
        self.made[table] = columns
        self.tables.pop(table, None)

    def _alter(self, change: Alteration, statement: Statement) -> None:
        table = self._qualified(change.table)
        if change.column is not None:
            self._alter_column(table, change)
        elif change.action == "drop":
            self.temporaries.pop(table, None)
            self._remake(table, None)
        elif change.action == "receive":
            self._write(table, Write((), self._table(change.other)), statement)
        elif change.action == "rename" and change.other:
            relation = self._table(change.table)
            self.temporaries.pop(table, None)
            self._write(self._qualified(change.other), Write((), relation), statement)
        elif change.action == "swap":
            names = (change.table, change.other)
            contents = [self._table(name) for name in names]
            for name, relation in zip(names, reversed(contents), strict=True):
                if self._qualified(name) not in self.temporaries:
                    self._write(self._qualified(name), Write((), relation), statement)

    def _alter_column(self, table: str, change: Alteration) -> None:
        """Keeps up with a table that the script has made; for the others the catalog decides."""
        if temporary := self.temporaries.get(table):
            temporary.relation = temporary.relation.having(_altered(temporary.relation, change))
        elif columns := self.made.get(table):
            fields = _altered(table_relation(table, columns), change)
            self._remake(table, [field.name for field in fields])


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


def _added(before: Relation, written: Relation, amends: bool) -> Relation:
    """A temporary table after one more write."""
    return stacked([before, written], by_name=True, partly=not amends and bool(before.reads))


def _moves_data(found: Derivation) -> bool:
    """An UPDATE or DELETE that brings nothing from anywhere is no lineage."""
    return any(
        source.source != found.target or any(edge.role.carries_value for edge in source.columns)
        for source in found.inputs
    )
