"""UPDATE, DELETE and MERGE: the statements that change rows that are already there."""

from collections.abc import Iterator

from sqlglot import exp

from observer.lineage.sql.names import Name, table_name, undotted
from observer.lineage.sql.read.targets import changed_table, from_items, targets_of
from observer.lineage.sql.resolve.conditions import restricted
from observer.lineage.sql.resolve.relation import Field, Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.sources import add_source
from observer.lineage.sql.resolve.values.expressions import evaluate
from observer.lineage.sql.resolve.writing.slots import (
    Write,
    all_slots,
    assigned,
    filling,
    slots_named,
    target_of,
)
from observer.model.lineage import Role


def _matching(tree: exp.Update | exp.Delete, scope: QueryScope) -> tuple[Name, Relation]:
    """The table that is changed, and the rows that its FROM and WHERE select."""
    changed = changed_table(tree)
    # The `a` of `UPDATE a ... FROM t AS a` is no table of its own.
    for item in from_items(tree):
        is_alone = not item.args.get("joins") and not tree.args.get("tables")
        is_reference = item is tree.this and item is not changed and is_alone
        if not is_reference:
            add_source(item, scope)
    relation = scope.joined
    if where := tree.args.get("where"):
        relation = restricted(relation, where.this, scope, Role.FILTER)
    table, inner = table_name(changed, scope.context.rules), None
    if isinstance(changed, exp.Subquery):
        inner = scope.context.query(changed.this, scope)
    elif len(table) == 1:
        inner = scope.cte(scope.context.rules.key_of(changed.this))
    if inner:
        scope.context.doubts.append("it changes a table through a CTE or a subquery")
        table = next((undotted(read.table) for read in sorted(inner.reads)), ())
    return table, relation


def update(tree: exp.Update, scope: QueryScope) -> Iterator[Write]:
    main, relation = _matching(tree, scope)
    relation = relation.optional()  # a row without a match stays, and keeps its old values
    chosen = Field(refs=relation.rows)
    joined = {t.alias_or_name.lower(): t for t in tree.this.find_all(exp.Table)}
    fields: dict[Name, list[Field]] = {}
    for item in tree.expressions:
        table, column = main, item.this
        if isinstance(column, exp.Column):
            if len(joined) > 1 and column.table.lower() in joined:  # MySQL sets several tables
                table = table_name(joined[column.table.lower()], scope.context.rules)
            if table:  # the column is the target's, whatever else is in scope
                scope.within(scope.context.table(table), column.this)
        fields.setdefault(table, []).extend(blend([f, chosen]) for f in assigned(item, scope))
    for table, columns in fields.items():
        yield Write(table, Relation(tuple(columns), reads=relation.reads), amends=True)


def delete(tree: exp.Delete, scope: QueryScope) -> Iterator[Write]:
    table, relation = _matching(tree, scope)
    removed = relation.as_condition(negated=True)
    others = (table_name(each, scope.context.rules) for each in targets_of(tree)[1:])
    for name in (table, *others):
        yield Write(name, Relation(rows=removed.refs, reads=removed.reads), amends=True)


def merge(tree: exp.Merge, scope: QueryScope) -> Write:
    table = target_of(tree, scope)
    add_source(tree.this, scope)
    existing = scope.joined
    arriving = scope.child()
    add_source(tree.args["using"], arriving)
    scope.sources += arriving.sources
    scope.joined = existing.beside(arriving.joined)
    relation = arriving.joined
    if on := tree.args.get("on"):
        relation = relation.decided_by(evaluate(on, scope), Role.JOIN)
    for key in tree.args.get("using_cond") or ():
        name = key.this if isinstance(key, exp.Column) else key
        sides = (scope.within(side, name) for side in (existing, arriving.joined))
        relation = relation.decided_by(blend(list(filter(None, sides))), Role.JOIN)
    fields: list[Field] = []
    whens = tree.args["whens"].expressions
    for when in whens:
        action = when.args["then"]
        seen = arriving if isinstance(action, exp.Insert) else scope
        for condition in filter(None, (when.args.get("condition"), action.args.get("where"))):
            relation = relation.decided_by(evaluate(condition, seen), Role.FILTER)
            relation = relation.marked(filtered=True)
        if isinstance(action, exp.Insert | exp.Update):
            fields += _merged_fields(action, table, arriving, seen)
    if not any(isinstance(when.args["then"], exp.Insert) for when in whens):
        relation = relation.optional()
    return Write(table, relation.having(fields))


def _merged_fields(
    action: exp.Expr, table: Name, arriving: QueryScope, scope: QueryScope
) -> list[Field]:
    columns, source = all_slots(table, scope), arriving.joined
    if isinstance(action.this, exp.Star) or any(e.is_star for e in action.expressions):
        names = (exp.to_identifier(column.name, quoted=True) for column in columns)
        found = [scope.listed(source, name) for name in names]
        return list(filter(None, found)) if columns and not source.stars else list(source.fields)
    if isinstance(action, exp.Update) and action.expressions:
        return [field for item in action.expressions for field in assigned(item, scope)]
    listed = (
        slots_named(action.this.expressions, scope) if isinstance(action.this, exp.Tuple) else []
    )
    if not isinstance(action.expression, exp.Tuple):  # INSERT ROW
        return filling(listed or columns, source.fields, scope)
    values = [evaluate(value, scope) for value in action.expression.expressions]
    return filling(listed or columns, values, scope)
