"""Joins the statements before and after a staging table into one, which leaves that table out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from observer.model.lineage import ColumnEdge, Derivation, Input, Role

_MAX_STEPS = 100  # for one statement; staging tables that feed each other could go on for ever


def bridged(
    derivation: Derivation, staging: Mapping[str, Sequence[Derivation]], passed: set[str]
) -> Derivation:
    """`staging` gives the writers of each staging table. The tables met are added to `passed`."""
    passed.add(derivation.target)
    inputs: list[Input] = []
    waiting = [(read, frozenset[str]()) for read in derivation.inputs]
    dark, steps = derivation.dark, 0
    while waiting:
        read, path = waiting.pop()
        if read.source not in staging or steps == _MAX_STEPS:
            inputs.append(read)
        elif read.source not in path:
            steps += 1
            passed.add(read.source)
            for writer in staging[read.source]:
                dark = dark or writer.dark
                waiting += [
                    (_through(inner, read), path | {read.source}) for inner in writer.inputs
                ]
    inputs = sorted(dict.fromkeys(inputs), key=lambda read: read.source)
    grouped = derivation.grouped or any(read.grouped for read in inputs)
    return replace(derivation, inputs=tuple(inputs), grouped=grouped, dark=dark)


def _through(inner: Input, outer: Input) -> Input:
    """`inner` is what the staging table reads, and `outer` is how that is read in turn."""
    edges = {edge for edge in inner.columns if edge.target is None}
    for first in inner.columns:
        for second in (edge for edge in outer.columns if edge.source == first.target):
            is_copy = second.role is Role.VALUE or not first.role.carries_value
            edges.add(
                ColumnEdge(first.source, second.target, first.role if is_copy else second.role)
            )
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
    )
