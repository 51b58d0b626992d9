"""Follows a script from statement to statement, as a database session would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from observer.lineage.sql.edges import Provenance, derivation, inputs_of, merged_by_name, spelt
from observer.lineage.sql.library import DefinitionsOf, Library
from observer.lineage.sql.names import Name
from observer.lineage.sql.read.forms.calls import Call
from observer.lineage.sql.read.forms.ddl import Alteration
from observer.lineage.sql.read.routines import Routine, Trigger
from observer.lineage.sql.read.script import ParsedScript
from observer.lineage.sql.read.statements import Statement
from observer.lineage.sql.resolve.queries import TooLargeError, query
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import FromItem, QueryScope, StatementContext
from observer.lineage.sql.resolve.sets import stacked
from observer.lineage.sql.resolve.writing.slots import Write, all_slots, filling
from observer.lineage.sql.resolve.writing.writes import writes
from observer.lineage.sql.tables import ColumnsOf, Tables, TablesLike, Temporary
from observer.model.lineage import Derivation, Input

_MAX_CALLS = 1_000  # of procedures that are followed from one script


class Problem(NamedTuple):
    line: int
    reason: str
    hides_rows: bool = False  # any table may be read there, besides those that were found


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
    definitions_of: DefinitionsOf = lambda _: (),
    tables_like: TablesLike = lambda _: (),
) -> Extraction:
    """The lineage of a script. `target` is the table that its last bare SELECT builds."""
    library = Library(script, definitions_of)
    session = _Session(
        script,
        Tables(script.rules, library, columns_of, tables_like, default_catalog, default_schema),
    )
    queries = [each for each in script.statements if each.is_query and not each.routine]
    for statement in script.statements:
        routine = statement.routine
        if not (routine and routine.awaits_trigger):
            is_last = bool(queries) and statement is queries[-1]
            session.run(
                statement, target if is_last else None, routine.trigger if routine else None
            )
    return session.extraction()


class _Session:
    def __init__(self, script: ParsedScript, tables: Tables) -> None:
        self.tables = tables
        self.temporaries = tables.temporaries
        self.own = set(script.routines)
        self.calling: list[Routine] = []
        self.values: dict[Routine | None, dict[str, Field]] = {}  # of variables
        self.calls = self.place = 0
        self.derivations: list[Derivation] = []
        self.reads: list[Input] = []
        self.problems: list[Problem] = []
        self.provenance = Provenance()  # of the statement at hand

    def extraction(self) -> Extraction:
        left = tuple(
            derivation(n, t.relation.having(spelt(t.relation.fields, None)), t.provenance, t.line)
            for n, t in self.temporaries.items()
            if not t.used and not n.startswith("@")  # a variable ends with its batch
        )
        derivations, problems = dict.fromkeys(self.derivations), dict.fromkeys(self.problems)
        return Extraction(tuple(derivations), tuple(self.reads), tuple(problems), left)

    def run(
        self,
        statement: Statement,
        target: str | None,
        trigger: Trigger | None,
        into: Call | None = None,
    ) -> None:
        """The rows of a bare SELECT go to `target`, or else to the table that a call fills."""
        self.place += 1
        self.provenance = Provenance(statements=((self.place, statement.sql),))
        if statement.uses:
            self.tables.use(*statement.uses)
        for change in statement.alterations:
            self._alter(change, statement)
        if statement.call and self._call(statement.call, statement, trigger):
            return
        if statement.assigns:
            self._assign(statement, trigger)
            return
        for write in self._writes(statement, trigger, into):
            name = write.table or statement.exports
            if table := (self.tables.qualified(name) if name else target):
                self._write(table, write, statement)
            else:
                inputs, unresolved = inputs_of(write.relation, self.provenance, into_columns=False)
                self.reads += inputs
                self.problems += [Problem(statement.line, unresolved)] if unresolved else []

    def _assign(self, statement: Statement, trigger: Trigger | None) -> None:
        """A variable passes on the values that it holds, and not what chose their rows."""
        values = self.values.setdefault(statement.routine, {})
        for write in self._writes(statement, trigger, None):
            for name, field in zip(statement.assigns, write.relation.fields, strict=False):
                if refs := frozenset(r for r in field.refs if r.role.carries_value and r.sure):
                    values[name] = Field(refs=refs)

    def _call(self, call: Call, statement: Statement, trigger: Trigger | None) -> bool:
        """Whether the procedure is known. The script's own count already, unless they get rows."""
        found = self.tables.library.routines(call.name)
        self.calls += 1
        if not found or self.calls > _MAX_CALLS or not all(each.is_sql for each, _ in found):
            return False
        for routine, body in found:
            passed = self._passed(call, routine)
            is_new = routine not in self.own or passed or call.into or routine.awaits_trigger
            if routine in self.calling or not is_new:
                continue
            self.calling.append(routine)
            self.temporaries |= passed
            for inner in body:
                is_result = bool(inner.is_query and call.into)
                temporary = statement.temporary if is_result else inner.temporary
                placed = replace(inner, line=statement.line, temporary=temporary)
                if is_result or not inner.is_query:
                    self.run(placed, None, trigger, call if is_result else None)
            self.calling.pop()
        return True

    def _passed(self, call: Call, routine: Routine) -> dict[str, Temporary]:
        """The table variables among the arguments, by the names of their parameters."""
        names = {str(position): name for position, name in enumerate(routine.parameters)}
        return {
            self.tables.qualified((names.get(parameter, parameter),)): temporary
            for parameter, variable in call.tables
            if (temporary := self.temporaries.get(self.tables.qualified((variable,))))
        }

    def _writes(
        self, statement: Statement, trigger: Trigger | None, into: Call | None
    ) -> list[Write]:
        error = statement.error
        if statement.tree:
            try:
                return self._resolved(statement.tree, statement, trigger, into)
            except TooLargeError as refusal:
                error = str(refusal)
            except RecursionError:
                error = "it is nested too deeply"
            except (AttributeError, LookupError, TypeError) as fault:
                # sqlglot accepts some malformed SQL, and then leaves holes in the tree.
                error = f"its structure is not understood ({type(fault).__name__})"
        if not error:
            return [
                Write(table, self._copied(statement.copies))
                for table in statement.writes
                if statement.copies
            ]
        self.provenance |= Provenance(doubts=(error,))
        self.problems.append(Problem(statement.line, error))
        reads = frozenset(read for name in statement.reads for read in self._table(name).reads)
        unresolved = Relation((Field(STAR),), reads=reads)
        return [Write(table, unresolved) for table in statement.writes or [()]]

    def _resolved(
        self, tree: exp.Expr, statement: Statement, trigger: Trigger | None, into: Call | None
    ) -> list[Write]:
        context = StatementContext(self.tables.rules, self._table, query, statement.variables)
        context.functions = self.tables.library.functions
        context.arguments = self.values.get(statement.routine, {})
        scope = QueryScope(context)
        if trigger and trigger.table:
            rows = self._table(trigger.table)
            scope.sources += [FromItem((alias,), rows) for alias in trigger.aliases]
            scope.ctes |= {context.rules.key(alias): rows for alias in trigger.aliases}
        found = list(writes(tree, scope))
        if statement.copies:
            found = [w._replace(relation=self._copied(statement.copies, w.relation)) for w in found]
        if into:
            slots = [Field().called(name) for name in into.columns] or all_slots(into.into, scope)
            relations = (write.relation for write in found)
            found = [Write(into.into, r.having(filling(slots, r.fields, scope))) for r in relations]
        # With several targets, a table that one of them ignores is no input of it.
        tables = frozenset(context.tables if len(found) == 1 else ())
        self.provenance |= Provenance(tables, frozenset(context.named), tuple(context.doubts))
        self.problems += [Problem(statement.line, *gap) for gap in context.gaps]
        return found

    def _copied(self, sources: Sequence[Name], declared: Relation | None = None) -> Relation:
        """All their rows. The columns that the target declares are matched by name."""
        tables = [self._table(name) for name in sources]
        rows = tables[0] if len(tables) == 1 else stacked(tables, by_name=True)
        if declared is None or not declared.fields or declared.stars:
            return rows
        return rows.having(
            blend(rows.by_name.get(f.name.lower()) or [s.pick(f.name) for s in rows.stars]).called(
                f.name
            )
            for f in declared.fields
        )

    def _table(self, name: Name) -> Relation:
        table = self.tables.qualified(name)
        if temporary := self.temporaries.get(table):
            temporary.used = True
            self.provenance |= temporary.provenance
            return temporary.relation
        return self.tables.relation(table)

    def _write(self, table: str, write: Write, statement: Statement) -> None:
        relation = write.relation
        if statement.creates and not statement.temporary:
            self.temporaries.pop(table, None)
        if statement.temporary or table.startswith("@") or table in self.temporaries:
            before = None if statement.creates else self.temporaries.get(table)
            relation = relation.having(merged_by_name(relation.fields))
            if before:
                relation = _added(before.relation, relation, write.amends)
            provenance = before.provenance | self.provenance if before else self.provenance
            self.temporaries[table] = Temporary(relation, provenance, statement.line)
            return
        known = self.tables.columns_of(table) if statement.creates else self.tables.columns(table)
        relation = relation.having(spelt(relation.fields, known))
        found = derivation(table, relation, self.provenance, statement.line)
        if statement.creates:
            self.tables.remake(table, found.columns or None)
        if found.unresolved:
            self.problems.append(Problem(statement.line, found.unresolved))
        if not write.amends or _moves_data(found):
            self.derivations.append(found)

    def _alter(self, change: Alteration, statement: Statement) -> None:
        table = self.tables.qualified(change.table)
        if change.column is not None:
            self.tables.alter_column(table, change)
        elif change.action == "drop":
            self.temporaries.pop(table, None)
            self.tables.remake(table, None)
        elif change.action == "receive":
            self._write(table, Write((), self._table(change.other)), statement)
        elif change.action == "rename" and change.other:
            relation = self._table(change.table)
            self.temporaries.pop(table, None)
            self._write(self.tables.qualified(change.other), Write((), relation), statement)
        elif change.action == "swap":
            names = (change.table, change.other)
            contents = [self._table(name) for name in names]
            for name, relation in zip(names, reversed(contents), strict=True):
                if self.tables.qualified(name) not in self.temporaries:
                    self._write(self.tables.qualified(name), Write((), relation), statement)


def _added(before: Relation, written: Relation, amends: bool) -> Relation:
    """A temporary table after one more write."""
    return stacked([before, written], by_name=True, partly=not amends and bool(before.reads))


def _moves_data(found: Derivation) -> bool:
    """An UPDATE or DELETE that brings nothing from anywhere is no lineage."""
    return any(
        source.source != found.target or any(edge.role.carries_value for edge in source.columns)
        for source in found.inputs
    )
