"""The columns of a target, and which values fill them."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from observer.lineage.sql.names import Name, table_name
from observer.lineage.sql.read.targets import targets_of
from observer.lineage.sql.resolve.functions import NAMED_AT_RUN_TIME
from observer.lineage.sql.resolve.queries import query
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.sets import lined_up
from observer.lineage.sql.resolve.values.expressions import evaluate


class Write(NamedTuple):
    table: Name  # empty for rows that go to the client or to a file
    relation: Relation  # its fields bear the names of the columns that they fill
    amends: bool = False  # it changes or removes rows, and adds none


def target_of(tree: exp.Expr, scope: QueryScope) -> Name:
    tables = targets_of(tree)
    name = table_name(tables[0], scope.context.rules) if tables else ()
    if tables and not name and not isinstance(tree, exp.Query):
        scope.context.doubts.append(NAMED_AT_RUN_TIME)
    return name


def slots_named(names: Sequence[exp.Expr], scope: QueryScope) -> list[Field]:
    nodes = (n.this if isinstance(n, exp.ColumnDef | exp.Column) else n for n in names)
    return [scope.context.renamed(Field(), n) for n in nodes if isinstance(n, exp.Identifier)]


def listed_slots(tree: exp.Expr, scope: QueryScope) -> list[Field]:
    """The column list that follows the target's name."""
    target = tree.this
    if isinstance(target, exp.Schema):
        return slots_named(target.expressions, scope)
    alias = target.args.get("alias") if target else None
    return slots_named(alias.columns, scope) if alias else []


def all_slots(table: Name, scope: QueryScope) -> list[Field]:
    """All the columns of a target, or none if they are not known."""
    relation = scope.context.table(table) if table else Relation()
    return [] if relation.stars else list(relation.fields)


def filling(slots: Sequence[Field], fields: Sequence[Field], scope: QueryScope) -> list[Field]:
    """Names the fields after the target columns that they fill by position."""
    if not slots:
        return list(fields)
    if not any(field.name == STAR for field in fields):
        if len(fields) > len(slots):
            scope.context.doubts.append(f"it writes {len(fields)} values to {len(slots)} columns")
        slots = slots[: len(fields)]
    pairs = zip(lined_up(fields, slots), slots, strict=True)
    return [field.called(slot.name, slot.key) for field, slot in pairs]


def assigned(item: exp.Expr, scope: QueryScope) -> list[Field]:
    """The columns that `a = x` or `(a, b) = (x, y)` sets."""
    if not isinstance(item, exp.EQ):
        return []
    left, right = item.this, item.expression
    if not isinstance(left, exp.Tuple):
        column = left.find(exp.Column)
        slots = slots_named([column], scope) if column else []
        return filling(slots, [evaluate(right, scope)], scope) if slots else []
    if isinstance(right, exp.Query):
        relation = query(right, scope)
        values = [blend([field, relation.as_condition()]) for field in relation.fields]
    else:
        values = [evaluate(value, scope) for value in right.expressions]
    return filling(slots_named(left.expressions, scope), values, scope)
