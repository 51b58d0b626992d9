"""UNION, INTERSECT and EXCEPT: lining up the columns of several branches."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from observer.lineage.sql.resolve.relation import STAR, Field, Read, Ref, Relation, blend, either
from observer.model.lineage import Role


def combined(operation: exp.Expr, branches: Sequence[Relation]) -> Relation:
    """Applies one operator to two or more branches."""
    first = branches[0]
    if isinstance(operation, exp.Except):
        result = first.marked(filtered=True).decided_by(blend(first.fields), Role.FILTER)
        for branch in branches[1:]:
            compared = blend([*branch.fields, branch.as_condition(negated=True)])
            result = result.decided_by(compared, Role.FILTER)
    elif isinstance(operation, exp.Intersect):
        result = stacked(branches, bool(operation.args.get("by_name")), partly=False)
        result = result.marked(filtered=True).decided_by(blend(result.fields), Role.FILTER)
    else:
        result = stacked(branches, bool(operation.args.get("by_name")))
        if operation.args.get("distinct"):
            result = result.decided_by(blend(result.fields), Role.GROUP)
    return result.marked(grouped=True) if operation.args.get("distinct") else result


def stacked(branches: Sequence[Relation], by_name: bool, partly: bool = True) -> Relation:
    """The rows of all the branches together. With `partly`, each supplies only some of them."""
    everywhere = set.intersection(*({read.table for read in b.reads} for b in branches))
    reads = frozenset[Read]().union(*(branch.reads for branch in branches))
    if partly:
        reads = frozenset(r if r.table in everywhere else r._replace(unioned=True) for r in reads)
    spares = [spare for branch in branches for spare in branch.spares]
    result = Relation(
        tuple(_by_name(branches) if by_name else _by_position(branches)),
        frozenset[Ref]().union(*(branch.rows for branch in branches)),
        reads,
    )
    return replace(result, spares=(either(spares),)) if spares else result


def _by_name(branches: Sequence[Relation]) -> list[Field]:
    names = {field.name.lower(): field.name for b in branches for field in b.fields}
    fields = []
    for lower, name in names.items():
        parts = []
        for branch in branches:
            stars = [star.pick(name) for star in branch.stars if lower not in star.hidden]
            parts += branch.by_name.get(lower) or stars
        fields.append(either(parts))
    return fields


def _by_position(branches: Sequence[Relation]) -> list[Field]:
    first = branches[0].fields
    columns = [[field] for field in first]
    for branch in branches[1:]:
        for column, field in zip(columns, lined_up(branch.fields, first), strict=True):
            column.append(field)
    return [either(column) for column in columns]


def lined_up(fields: Sequence[Field], slots: Sequence[Field]) -> list[Field]:
    """The field that falls into each slot, by position.

    Around a STAR on either side, positions count from the ends. What lies between is not known,
    except that a STAR opposite a STAR is taken to have the same columns.
    """
    if [field.name == STAR for field in fields] == [slot.name == STAR for slot in slots]:
        return list(fields)
    if not any(field.name == STAR for field in (*fields, *slots)):
        return [*fields, *[Field()] * len(slots)][: len(slots)]
    head = _before_star(fields, slots)
    tail = _before_star(fields[head:][::-1], slots[head:][::-1])
    middle = blend(fields[head : len(fields) - tail])
    vague = middle._replace(refs=frozenset(ref._replace(sure=False) for ref in middle.refs))
    return [*fields[:head], *[vague] * (len(slots) - head - tail), *fields[len(fields) - tail :]]


def _before_star(fields: Sequence[Field], slots: Sequence[Field]) -> int:
    pairs = enumerate(zip(fields, slots, strict=False))
    stops = (index for index, (field, slot) in pairs if STAR in (field.name, slot.name))
    return next(stops, min(len(fields), len(slots)))
