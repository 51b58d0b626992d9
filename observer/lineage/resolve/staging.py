"""Joins the statements before and after a staging table into one, which leaves that table out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from observer.lineage.fields import only_fields, paths_of
from observer.model.lineage import ColumnEdge, Derivation, FieldEdge, Input, Join, Role

_MAX_STEPS = 100  # for one statement; staging tables that feed each other could go on for ever
_MAX_COPIES = 4  # of a join key, from one staging table to the next


def bridged(
    derivation: Derivation, staging: Mapping[str, Sequence[Derivation]], passed: set[str]
) -> Derivation:
    """`staging` gives the writers of each staging table. The tables met are added to `passed`."""
    passed.add(derivation.target)
    inputs: list[Input] = []
    waiting = [(read, frozenset[str]()) for read in derivation.inputs]
    unresolved, steps = derivation.unresolved, 0
    while waiting:
        read, path = waiting.pop()
        if read.source not in staging or steps == _MAX_STEPS:
            inputs.append(read)
        elif read.source not in path:
            steps += 1
            passed.add(read.source)
            for writer in staging[read.source]:
                unresolved = unresolved or writer.unresolved
                waiting += [
                    (_through(inner, read, writer.copies), path | {read.source})
                    for inner in writer.inputs
                ]
    inputs = sorted(dict.fromkeys(_rejoined(inputs, staging)), key=lambda read: read.source)
    grouped = derivation.grouped or any(read.grouped for read in inputs)
    return replace(derivation, inputs=tuple(inputs), grouped=grouped, unresolved=unresolved)


def _rejoined(inputs: Sequence[Input], staging: Mapping[str, Sequence[Derivation]]) -> list[Input]:
    """A join with a staging table is one with the tables whose columns that copies."""

    def originals(join: Join, steps: int) -> list[Join]:
        if join.other not in staging:
            return [join]
        return [
            original
            for writer in staging[join.other]
            if steps and join.other_column in writer.copies
            for read in writer.inputs
            for edge in read.columns
            if edge.target == join.other_column
            for original in originals(Join(join.column, read.source, edge.source), steps - 1)
        ]

    rejoined = []
    for read in inputs:
        joins = (original for join in read.joins for original in originals(join, _MAX_COPIES))
        rejoined.append(replace(read, joins=frozenset(j for j in joins if j.other != read.source)))
    return rejoined


def _through(inner: Input, outer: Input, copies: frozenset[str]) -> Input:
    """`inner` is what the staging table reads, and `outer` is how that is read in turn."""
    paths = {path for path in paths_of(inner) if path.edge.target is None}
    joins, uses = set(inner.joins), paths_of(outer)
    for first, field in paths_of(inner):
        is_copy = first.target in copies
        for second, further in (use for use in uses if use.edge.source == first.target):
            keeps_role = second.role is Role.VALUE or not first.role.carries_value
            edge = ColumnEdge(first.source, second.target, (first if keeps_role else second).role)
            paths.add(FieldEdge(edge, further if is_copy else field))
        if is_copy:
            joins |= {
                j._replace(column=first.source) for j in outer.joins if j.column == first.target
            }
    edges = {edge for edge, _ in paths}
    named = inner.named | {edge.source for edge in inner.columns}
    return Input(
        inner.source,
        frozenset(edges),
        optional=inner.optional or outer.optional,
        filtered=inner.filtered or outer.filtered,
        negated=inner.negated != outer.negated,
        unioned=inner.unioned or outer.unioned,
        partial=inner.partial or outer.partial,
        grouped=inner.grouped or outer.grouped,
        named=named - {edge.source for edge in edges},
        fields=only_fields(paths),
        joins=frozenset(joins),
    )
