"""Turns a resolved relation into the inputs and edges of the lineage model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from observer.lineage.fields import only_fields
from observer.lineage.parts import is_address
from observer.lineage.sql.names import dotted
from observer.lineage.sql.resolve.relation import STAR, Field, Read, Ref, Relation, blend
from observer.model.lineage import ColumnEdge, Derivation, FieldEdge, Input, Join


@dataclass(frozen=True, slots=True)
class Provenance:
    """What resolving met besides the result. A temporary table hands it on to its readers."""

    tables: frozenset[str] = frozenset()
    named: frozenset[tuple[str, str]] = frozenset()
    doubts: tuple[str, ...] = ()
    statements: tuple[tuple[int, str], ...] = ()  # place in the script, and text

    def __or__(self, other: "Provenance") -> "Provenance":
        return Provenance(
            self.tables | other.tables,
            self.named | other.named,
            tuple(dict.fromkeys(self.doubts + other.doubts)),
            tuple(sorted({*self.statements, *other.statements})),
        )


def merged_by_name(fields: Iterable[Field]) -> list[Field]:
    """One field for each column, where several assignments fill the same one."""
    columns: dict[str, list[Field]] = {}
    for index, field in enumerate(fields):
        columns.setdefault(field.key or field.name or f"\0{index}", []).append(field)
    return [blend(parts) for parts in columns.values()]


def spelt(fields: Sequence[Field], known: Sequence[str] | None) -> list[Field]:
    """Gives every field a name, in the catalog's spelling where there is one."""
    exact = set(known or ())
    spelling = {name.lower(): name for name in known or ()}
    fields, named = _with_struct_expanded(fields, known or ()), []
    for index, field in enumerate(fields):
        name = field.key if field.key in exact else spelling.get(field.name.lower())
        if not name and not field.name and known and len(known) == len(fields):
            name = known[index]
        if not name and not field.name:
            name = f"_col_{index}"
        named.append(field.called(name) if name else field)
    return merged_by_name(named)


def _with_struct_expanded(fields: Sequence[Field], known: Sequence[str]) -> Sequence[Field]:
    """The members of one `struct.*` are those of the table's columns that nothing else fills."""
    stars = [field for field in fields if field.name == STAR]
    if len(stars) != 1 or not stars[0].refs or any(ref.column == STAR for ref in stars[0].refs):
        return fields
    taken = {field.name.lower() for field in fields}
    members = [stars[0].pick(name) for name in known if name.lower() not in taken]
    if "" in taken or not members:
        return fields
    place = fields.index(stars[0])
    return [*fields[:place], *members, *fields[place + 1 :]]


def derivation(target: str, relation: Relation, provenance: Provenance, line: int) -> Derivation:
    inputs, unresolved = inputs_of(relation, provenance, into_columns=True)
    complete = not relation.stars
    return Derivation(
        target=target,
        inputs=inputs,
        columns=tuple(field.name for field in relation.fields) if complete else (),
        tallies=frozenset(f.name for f in relation.fields if f.tally and f.name != STAR),
        copies=frozenset(f.name for f in relation.fields if f.bare and f.name != STAR),
        grouped=any(read.grouped for read in relation.reads),
        unresolved=unresolved,
        sql=";\n".join(text for _, text in provenance.statements),
        line=line,
    )


def inputs_of(
    relation: Relation, provenance: Provenance, into_columns: bool
) -> tuple[tuple[Input, ...], str | None]:
    """The tables that it reads, and why their column lineage is partial if it is."""
    edges: dict[str, set[FieldEdge]] = defaultdict(set)  # with no field for the whole column
    joins: dict[str, set[Join]] = defaultdict(set)
    reasons: dict[str, str] = {}
    uses: list[tuple[str | None, Iterable[Ref]]] = [(None, relation.rows)]
    uses += [(field.name if into_columns else None, field.refs) for field in relation.fields]
    for target, refs in uses:
        for ref in refs:
            if reason := _doubt(ref, target):
                reasons[ref.table] = min(reason, reasons.get(ref.table, reason))
            elif ref.partner:
                joins[ref.table].add(Join(ref.column, *ref.partner))
                joins[ref.partner[0]].add(Join(ref.partner[1], ref.table, ref.column))
            else:
                edge = ColumnEdge(ref.column, target, ref.role)
                edges[ref.table].add(FieldEdge(edge, dotted(ref.path) if ref.path else ""))
    reads: dict[str, list[Read]] = defaultdict(list)
    for read in relation.reads:
        reads[read.table].append(read)
    for read in blend(relation.fields).reads:
        reads[read.table].append(read._replace(optional=True))
    named: dict[str, set[str]] = defaultdict(set)
    for table, column in provenance.named:
        named[table].add(column)
    inputs = tuple(
        _input(
            table,
            edges[table],
            joins[table],
            reads[table],
            named[table],
            bool(provenance.doubts) or table in reasons,
        )
        for table in sorted({*edges, *reads, *reasons, *provenance.tables})
    )
    # No catalog has the columns of a file, so there is nothing to be done about those.
    listed = (reason for table, reason in reasons.items() if not is_address(table))
    unresolved = list(dict.fromkeys([*provenance.doubts, *sorted(listed)]))
    return inputs, "; ".join(unresolved[:3]) or None


def _doubt(ref: Ref, target: str | None) -> str | None:
    if ref.column == STAR:
        return f"the columns of {ref.table} are not known, so * cannot be expanded"
    if not ref.sure:
        return f"where the column {ref.column} comes from or goes to cannot be told"
    return "the names of some outputs depend on the data" if target == STAR else None


def _input(
    table: str,
    paths: set[FieldEdge],
    joins: set[Join],
    reads: list[Read],
    named: set[str],
    partial: bool,
) -> Input:
    """A table without any read stands only where nothing uses it, and so is optional."""
    edges = frozenset(edge for edge, _ in paths)
    return Input(
        source=table,
        columns=edges,
        optional=all(read.optional for read in reads),
        filtered=any(read.filtered for read in reads),
        negated=any(read.negated for read in reads),
        unioned=bool(reads) and all(read.unioned for read in reads),
        grouped=bool(reads) and all(read.grouped for read in reads),
        partial=partial,
        named=frozenset(named - {edge.source for edge in edges}),
        fields=only_fields(paths),
        joins=frozenset(joins),
    )
