"""Finds the column that a name stands for, with or without the tables' schemas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name
from observer.lineage.sql.read.forms.functions import Function
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend, unsure

# Words that parse as columns and are none, unless a table is known to have them.
_PSEUDO_COLUMNS = {
    "_file_name", "_metadata", "_partitiondate", "_partitiontime", "_table_suffix",
    "connect_by_isleaf", "ctid", "current_role", "current_schema", "current_user", "grouping__id",
    "input__file__name", "localtime", "localtimestamp", "metadata$action", "metadata$filename",
    "metadata$isupdate", "metadata$row_id", "rowid", "rownum", "session_user", "sysdate",
    "systimestamp", "utc_date", "utc_time", "utc_timestamp",
}  # fmt: skip


class Gap(NamedTuple):
    """Something that may read tables unseen. The edges that were found hold all the same."""

    reason: str
    hides_rows: bool = True  # False: at most a value


@dataclass
class StatementContext:
    """What all the scopes of one statement share."""

    rules: DialectRules
    table: Callable[[Name], Relation]
    query: Callable[[exp.Expr, "QueryScope"], Relation]  # expressions and queries hold each other
    variables: frozenset[str] = frozenset()
    named: set[tuple[str, str]] = field(default_factory=set)  # every (table, column) mentioned
    proven: set[tuple[str, str]] = field(default_factory=set)  # in lower case: those that exist
    tables: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)  # why no column lineage can be trusted
    gaps: list[Gap] = field(default_factory=list)
    functions: Callable[[Name], Sequence[Function]] = lambda _: ()  # all that go by a name
    arguments: dict[str, Field] = field(default_factory=dict)  # what parameters and variables hold
    calling: tuple[str, ...] = ()  # the functions that are being read, outermost first
    queries: int = 0  # resolved so far
    spellings: dict[str, str] = field(default_factory=dict)

    def spell(self, identifier: exp.Expr) -> str:
        """The first spelling of a name stands for the later ones."""
        rules = self.rules
        return self.spellings.setdefault(rules.key_of(identifier), rules.spelling_of(identifier))

    def note(self, column: Field) -> Field:
        for ref in column.refs:
            if ref.column != STAR and (column.bare or not ref.sure):
                self.named.add((ref.table, ref.column))
                if ref.sure:
                    self.proven.add((ref.table, ref.column.lower()))
        return column

    def renamed(self, column: Field, identifier: exp.Expr) -> Field:
        return column.called(self.rules.spelling_of(identifier), self.rules.key_of(identifier))


class FromItem(NamedTuple):
    """An item of a FROM clause."""

    name: Name  # in lower case: its alias, or else the table's dotted name
    relation: Relation
    key: str = ""  # of its alias
    is_value: bool = False  # a function with one output, which its alias stands for


@dataclass
class QueryScope:
    context: StatementContext
    parent: "QueryScope | None" = None
    sources: list[FromItem] = field(default_factory=list)
    joined: Relation = field(default_factory=Relation)  # the sources together, as `*` sees them
    elements: list[Field] = field(default_factory=list)  # of the arrays that BigQuery unnests
    ctes: dict[str, Relation] = field(default_factory=dict)
    terms: dict[str, Field] = field(default_factory=dict)  # WITH expression AS name
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    aliases: dict[str, Field] = field(default_factory=dict)  # of the select list so far
    later_aliases: dict[str, Callable[[], Field]] = field(default_factory=dict)  # not reached yet
    aliases_apply: bool = False  # the dialect allows aliases in the clause at hand
    each: Field | None = None  # what COLUMNS(...) stands for at the moment

    def child(self, joined: Relation | None = None) -> "QueryScope":
        return QueryScope(self.context, self, joined=joined or Relation())

    def outwards(self) -> Iterator["QueryScope"]:
        scope: QueryScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def cte(self, key: str) -> Relation | None:
        return next((scope.ctes[key] for scope in self.outwards() if key in scope.ctes), None)

    def table(self, name: Name) -> Relation:
        relation = self.context.table(name)
        self.context.tables.update(read.table for read in relation.reads)
        return relation

    def source(self, qualifier: Sequence[exp.Expr]) -> FromItem | None:
        wanted = tuple(part.name.lower() for part in qualifier)
        for scope in self.outwards():
            found = [s for s in scope.sources if s.name[-len(wanted) :] == wanted]
            found = found or [
                s for s in scope.sources if s.name == wanted[-len(s.name) :] and not s.key
            ]
            if len(found) > 1:
                key = self.context.rules.key_of(qualifier[-1])
                found.sort(key=lambda s: (s.name != wanted, s.key != key))
            if found:
                return found[0]
        return None

    def column(self, parts: Sequence[exp.Expr], row_expected: bool = False) -> Field:
        """Resolves `column`, `table.column`, `column.member` and longer paths."""
        for size in range(min(len(parts) - 1, 3), 0, -1):
            source = self.source(parts[:size])
            if source and (size == 1 or len(source.name) > 1 or not self.source(parts[:1])):
                return member_of(
                    self._in_source(source, parts[size]), self._path(parts[size + 1 :])
                )
        if len(parts) > 1 and parts[-1].name.lower() in ("nextval", "currval"):
            return Field()
        if len(parts) > 1 and parts[0].name.lower() in self.context.variables:
            self.context.doubts.append(f"the rows in the variable {parts[0].name} are not followed")
            return Field()
        if len(parts) > 1 and not self.context.rules.structs:
            self.context.doubts.append(f"no table is called {parts[-2].name}")
            return Field()
        return member_of(self._unqualified(parts[0], row_expected), self._path(parts[1:]))

    def _path(self, parts: Sequence[exp.Expr]) -> list[str]:
        return [self.context.rules.spelling_of(part) for part in parts]

    def within(self, relation: Relation, name: exp.Expr) -> Field | None:
        return (
            self.listed(relation, name)
            or self._among(relation.stars, name)
            or self._among(relation.spares, name)
        )

    def listed(self, relation: Relation, name: exp.Expr) -> Field | None:
        """The column of that name, if the relation is known to have one."""
        found = relation.by_name.get(name.name.lower())
        if not found or name.name == STAR:
            return None
        if len(found) > 1:
            key = self.context.rules.key_of(name)
            found = [column for column in found if column.key == key] or found
        return self.context.note(found[0] if len(found) == 1 else unsure(found))

    def _in_source(self, source: FromItem, name: exp.Expr) -> Field:
        if found := self.within(source.relation, name):
            return found
        if source.is_value:  # an unnested struct
            return member_of(source.relation.fields[0], [name.name])
        return self._missing(name)

    def _unqualified(self, name: exp.Expr, row_expected: bool) -> Field:
        lower = name.name.lower()
        alias = self.aliases.get(lower)
        if self.context.rules.name == "clickhouse":  # there an alias hides a column
            terms = (scope.terms[lower] for scope in self.outwards() if lower in scope.terms)
            if found := alias or next(terms, None):
                return found
        if found := self.listed(self.joined, name):
            is_ambiguous = len(self.joined.by_name[lower]) > 1
            return alias if alias and is_ambiguous and self.aliases_apply else found
        stars = self.joined.stars
        if alias and (not stars or (self.aliases_apply and not self._proven(stars, lower))):
            return alias
        row = self.source([name])
        constant = lower in _PSEUDO_COLUMNS or lower in self.context.variables
        may_guess = not constant and not (row and (row_expected or row.is_value))
        if found := self._nearest(name, may_guess):
            return found
        if row:
            fields = row.relation.fields
            whole = blend(fields) if row.is_value else blend(fields)._replace(members=fields)
            return whole.called(name.name).computed()
        if constant:
            return self.context.arguments.get(lower, Field())
        spares = (self._among(scope.joined.spares, name) for scope in self.outwards())
        found = alias or self._later_alias(lower) or self._element_member(name)
        return found or next(filter(None, spares), None) or self._missing(name)

    def _later_alias(self, lower: str) -> Field | None:
        """It is taken off the list first, so that within itself the name means a column."""
        if evaluate := self.later_aliases.pop(lower, None):
            self.aliases[lower] = evaluate()
        return self.aliases.get(lower)

    def _element_member(self, name: exp.Expr) -> Field | None:
        """The members of an unnested struct need no qualifier, even if it has an alias."""
        for scope in self.outwards():
            if elements := [element for element in scope.elements if element.refs]:
                return unsure([member_of(element, [name.name]) for element in elements])
        return None

    def _nearest(self, name: exp.Expr, may_guess: bool) -> Field | None:
        """The innermost table that has or may have the column, or else a table function."""
        functions: list[Field] = []
        for scope in self.outwards():
            if found := self.listed(scope.joined, name):
                return found
            stars = scope.joined.stars if may_guess else []
            if not any(ref.column == STAR for star in stars for ref in star.refs):
                functions = functions or stars
            elif functions and not self._proven(stars, name.name.lower()):
                break
            elif found := self._among(stars, name):
                return found
        return self._among(functions, name)

    def _proven(self, stars: Sequence[Field], lower: str) -> list[Field]:
        proven = self.context.proven
        return [
            star
            for star in stars
            if any(ref.column == STAR and (ref.table, lower) in proven for ref in star.refs)
        ]

    def _among(self, stars: Sequence[Field], name: exp.Expr) -> Field | None:
        lower = name.name.lower()
        stars = [star for star in stars if lower not in star.hidden]
        if len(stars) > 1:  # a table is a likelier home than a table function
            tables = [star for star in stars if any(ref.column == STAR for ref in star.refs)]
            stars = self._proven(stars, lower) or tables or stars
        if not stars:
            return None
        spelt = self.context.spell(name)
        picked = [star.pick(spelt) for star in stars]
        return self.context.note(picked[0] if len(picked) == 1 else unsure(picked))

    def _missing(self, name: exp.Expr) -> Field:
        if self.context.tables:  # with no table in sight it is a variable
            self.context.doubts.append(f"no table has a column called {name.name}")
        return Field()


def member_of(column: Field, path: Sequence[str]) -> Field:
    for step in path:
        found = [member for member in column.members if member.name.lower() == step.lower()]
        found = found or [member.pick(step) for member in column.members if member.name == STAR]
        column = blend(found) if found else column.at(step)
    return column
