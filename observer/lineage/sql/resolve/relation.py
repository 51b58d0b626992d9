"""What a query amounts to: its columns and rows, in terms of the real tables underneath."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from observer.model.lineage import Role

STAR = "*"


class Ref(NamedTuple):
    """A column of a real table, and what it does."""

    table: str
    column: str  # STAR: columns that we cannot list
    role: Role
    sure: bool = True  # False: one of several tables that may hold the column
    path: tuple[str, ...] = ()  # the only field of a JSON or struct column that is read
    partner: tuple[str, str] | None = None  # the table and column that a join equates it with

    def at(self, step: str) -> "Ref":
        return self._replace(path=(*self.path, step)) if self.role is Role.VALUE else self


class Read(NamedTuple):
    """One use of a real table. The flags are those of `Input`."""

    table: str
    optional: bool = False
    filtered: bool = False
    negated: bool = False
    unioned: bool = False
    grouped: bool = False


class Field(NamedTuple):
    """One output column or, named STAR, a run of columns whose names are not known."""

    name: str = ""
    refs: frozenset[Ref] = frozenset()
    reads: frozenset[Read] = frozenset()  # the tables of its subqueries
    tally: bool = False
    bare: bool = False  # a source column, passed on unchanged
    verbatim: bool = False  # each value is one that a source holds, whole or at the ref's path
    members: tuple["Field", ...] = ()  # of a struct that the query builds
    hidden: frozenset[str] = frozenset()  # lower-case names that a STAR does not stand for
    key: str = ""  # tells apart names that differ only in letter case

    def called(self, name: str, key: str = "") -> "Field":
        return self._replace(name=name, key=key or name)

    def as_struct_of(self, members: Iterable["Field"]) -> "Field":
        return self._replace(name="", key="", bare=False, verbatim=False, members=tuple(members))

    def computed(self) -> "Field":
        return self._replace(bare=False, verbatim=False)

    def at(self, step: str) -> "Field":
        """One field of a JSON or struct value that the query did not build."""
        refs = self.refs
        if self.verbatim:
            refs = frozenset(ref.at(step) for ref in refs)
        return self._replace(name=step, key=step, refs=refs, bare=False, members=())

    def pick(self, name: str) -> "Field":
        """One of the columns that this STAR stands for."""
        refs = frozenset(
            r._replace(column=name) if r.column == STAR else r.at(name) if self.verbatim else r
            for r in self.refs
        )
        return self._replace(name=name, key=name, refs=refs, hidden=frozenset())

    def without(self, names: Iterable[str]) -> "Field":
        return self._replace(hidden=self.hidden.union(names))

    def serving_as(self, role: Role) -> frozenset[Ref]:
        """Its sources when it is used as a key or condition rather than for its value."""
        return frozenset(
            Ref(ref.table, ref.column, role, ref.sure, ref.path) if ref.role.carries_value else ref
            for ref in self.refs
        )


def blend(fields: Sequence[Field]) -> Field:
    """A column that takes its values from all of these, and its name from the first."""
    if len(fields) < 2:
        return fields[0] if fields else Field()
    return fields[0]._replace(
        refs=frozenset[Ref]().union(*(field.refs for field in fields)),
        reads=frozenset[Read]().union(*(field.reads for field in fields)),
        tally=any(field.tally for field in fields),
        bare=False,
        verbatim=False,
        members=(),
    )


def either(fields: Sequence[Field]) -> Field:
    """A column whose every value comes unchanged from one of these, as in a union."""
    return blend(fields)._replace(verbatim=all(f.verbatim or not f.refs for f in fields))


def unsure(fields: Sequence[Field]) -> Field:
    """A column that is one of these, we cannot tell which."""
    field = blend(fields)
    if all(other.refs == field.refs for other in fields):
        return field
    return field._replace(refs=frozenset(ref._replace(sure=False) for ref in field.refs))


@dataclass(frozen=True)
class Relation:
    fields: tuple[Field, ...] = ()
    rows: frozenset[Ref] = frozenset()  # the columns that decide which rows it has
    reads: frozenset[Read] = frozenset()
    # A STAR for each known table that shows through. They take the names that no table has, such
    # as a column that has been dropped while the SQL still uses it.
    spares: tuple[Field, ...] = ()

    @cached_property
    def by_name(self) -> dict[str, list[Field]]:
        index: dict[str, list[Field]] = {}
        for field in self.fields:
            index.setdefault(field.name.lower(), []).append(field)
        return index

    @property
    def stars(self) -> list[Field]:
        return self.by_name.get(STAR, [])

    def having(self, fields: Iterable[Field]) -> "Relation":
        return Relation(tuple(fields), self.rows, self.reads, self.spares)

    def marked(self, **flags: bool) -> "Relation":
        reads = frozenset(read._replace(**flags) for read in self.reads)  # type: ignore[arg-type]
        return Relation(self.fields, self.rows, reads, self.spares)

    def decided_by(self, field: Field, role: Role) -> "Relation":
        """The same, with its rows depending on an expression."""
        filters = role in (Role.FILTER, Role.JOIN)
        reads = (
            r._replace(optional=not filters, filtered=filters or r.filtered) for r in field.reads
        )
        rows = self.rows | field.serving_as(role)
        return Relation(self.fields, rows, self.reads.union(reads), self.spares)

    def equating(self, left: Field, right: Field, role: Role) -> "Relation":
        """The same, noting the columns of different tables that a join holds to be equal."""
        pairs = (
            one._replace(role=role, partner=(other.table, other.column))
            for one in _copied(left)
            for other in _copied(right)
            if one.table != other.table
        )
        return Relation(self.fields, self.rows.union(pairs), self.reads, self.spares)

    def optional(self) -> "Relation":
        """The same on the far side of an outer join, where a lost row turns into nulls."""
        rows = (r._replace(role=Role.OUTER_JOIN) if r.role is Role.JOIN else r for r in self.rows)
        return replace(self.marked(optional=True), rows=frozenset(rows))

    def beside(self, other: "Relation") -> "Relation":
        return Relation(
            self.fields + other.fields,
            self.rows | other.rows,
            self.reads | other.reads,
            tuple(dict.fromkeys(self.spares + other.spares)),
        )

    def as_condition(self, negated: bool = False) -> Field:
        """What a subquery adds to the expression around it, apart from its columns."""
        reads = (r._replace(negated=r.negated != negated, grouped=False) for r in self.reads)
        return Field(refs=self.rows, reads=frozenset(reads))


def _copied(field: Field) -> list[Ref]:
    refs = field.refs if field.verbatim else ()
    return [r for r in refs if r.role is Role.VALUE and r.sure and not r.path and r.column != STAR]


def table_relation(table: str, columns: Sequence[str] | None) -> Relation:
    def field(name: str) -> Field:
        refs = frozenset((Ref(table, name, Role.VALUE),))
        return Field(name, refs, bare=True, verbatim=True, key=name)

    reads = frozenset((Read(table),))
    if not columns:
        return Relation((field(STAR),), reads=reads)
    return Relation(tuple(map(field, columns)), reads=reads, spares=(field(STAR),))
