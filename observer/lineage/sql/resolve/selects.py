"""One SELECT, clause by clause in the order in which SQL evaluates them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from observer.lineage.sql.resolve.conditions import restricted
from observer.lineage.sql.resolve.pivots import matched
from observer.lineage.sql.resolve.projections import is_star, projected, starred
from observer.lineage.sql.resolve.relation import Field, Relation, blend
from observer.lineage.sql.resolve.scope import FromItem, QueryScope
from observer.lineage.sql.resolve.sources import add_joins, add_source
from observer.lineage.sql.resolve.values.expressions import evaluate, nth, unwrapped
from observer.model.lineage import Role

_KEY_LISTS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Group)


def select(node: exp.Expr, scope: QueryScope) -> Relation:
    """Resolves a SELECT in a scope of its own."""
    if scope.context.rules.name in ("snowflake", "clickhouse"):  # an alias serves in FROM too
        aliased = (item for item in node.expressions if isinstance(item, exp.Alias))
        scope.later_aliases = {a.alias.lower(): partial(evaluate, a, scope) for a in aliased}
    if from_ := node.args.get("from_"):
        add_source(from_.this, scope)
    add_joins(node, scope)
    if match := node.args.get("match"):
        scope.joined = matched(match, scope)
        scope.sources[:] = [FromItem((match.alias.lower(),), scope.joined)]
    _add_time_windows(node, scope)
    scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    scope.aliases_apply = scope.context.rules.lateral_aliases
    relation = _select_list(node, scope)
    for clause in ("prewhere", "where"):
        if where := node.args.get(clause):
            relation = restricted(relation, where.this, scope, Role.FILTER)
    if connect := node.args.get("connect"):
        relation = relation.decided_by(evaluate(connect, scope), Role.JOIN).marked(filtered=True)
    scope.aliases_apply = True
    relation = _grouped(relation, node, scope)
    for clause in ("having", "qualify"):
        if condition := node.args.get(clause):
            relation = relation.marked(filtered=True)
            relation = relation.decided_by(evaluate(condition.this, scope), Role.FILTER)
    relation = sorted_and_limited(_distinct(relation, node, scope), node, scope)
    if node.args.get("kind") == "VALUE" and relation.fields and relation.fields[0].members:
        return relation.having(relation.fields[0].members)
    if node.args.get("kind") == "STRUCT":
        return relation.having([blend(relation.fields).as_struct_of(relation.fields)])
    return relation


def _add_time_windows(node: exp.Expr, scope: QueryScope) -> None:
    """Spark's `GROUP BY window(at, '1 hour')` makes a column called `window`."""
    group = node.args.get("group")
    for key in group.expressions if group else ():
        if isinstance(key, exp.Anonymous) and key.name.lower() in ("window", "session_window"):
            column = evaluate(key, scope).called(key.name)
            scope.joined = scope.joined.beside(Relation((column,)))


def _select_list(node: exp.Expr, scope: QueryScope) -> Relation:
    fields: list[Field] = []
    spares: list[Field] = []
    for item in node.expressions:
        outputs = projected(item, scope)
        if node.args.get("group") and item.find(exp.Anonymous):
            outputs = [_if_aggregate(output, item, node, scope) for output in outputs]
        fields += outputs
        if is_star(item):
            spares += starred(item, scope).spares
        elif isinstance(item, exp.Alias):
            scope.aliases[item.alias.lower()] = outputs[0]
        elif isinstance(item, exp.Column) and item.table and outputs[0].bare:
            scope.aliases.setdefault(item.name.lower(), outputs[0])  # SELECT s.k ... GROUP BY k
    if left_out := {column.name.lower() for column in node.args.get("exclude") or ()}:
        fields = [field.without(left_out) for field in fields if field.name.lower() not in left_out]
    return replace(scope.joined, fields=tuple(fields), spares=tuple(spares))


def _if_aggregate(output: Field, item: exp.Expr, node: exp.Expr, scope: QueryScope) -> Field:
    """A function that sqlglot does not know is an aggregate if it takes an ungrouped column."""
    keys = list(_keys(node.args["group"]))
    if output.tally or not keys or any(key.name == str((item.index or 0) + 1) for key in keys):
        return output
    grouped = {column.name.lower() for key in keys for column in key.find_all(exp.Column)}
    used = {column.name.lower() for column in item.find_all(exp.Column)}
    if item.alias.lower() in grouped or used <= grouped | set(scope.aliases):
        return output
    return output._replace(refs=output.serving_as(Role.AGGREGATE), tally=True)


def _keys(node: exp.Expr) -> Iterator[exp.Expr]:
    node = unwrapped(node)
    if isinstance(node, _KEY_LISTS):
        for child in node.iter_expressions():
            yield from _keys(child)
    else:
        yield node


def _key(node: exp.Expr, outputs: Relation, scope: QueryScope, outputs_first: bool) -> Field:
    """A key of GROUP BY, ORDER BY or DISTINCT ON, which may be a position or an output's name."""
    node = unwrapped(node)
    if isinstance(node, exp.Literal):
        return Field() if node.is_string else nth(outputs, node.name)
    if node.name.upper() == "ALL" and node.sql().upper() == "ALL":  # neither quoted nor qualified
        return blend(outputs.fields)
    if outputs_first and isinstance(node, exp.Column) and not node.table:
        return scope.listed(outputs, node.this) or evaluate(node, scope)
    return evaluate(node, scope)


def _grouped(relation: Relation, node: exp.Expr, scope: QueryScope) -> Relation:
    group = node.args.get("group")
    if not group:
        has_tally = any(field.tally for field in relation.fields)  # much cheaper than the next test
        is_one_row = has_tally and any(map(_aggregates, node.expressions))
        return relation.marked(grouped=True) if is_one_row else relation
    outputs_first = scope.context.rules.name == "bigquery"
    keys = [_key(key, relation, scope, outputs_first) for key in _keys(group)]
    if not keys and group.args.get("all"):
        keys = _unaggregated(node, scope)
    return relation.marked(grouped=True).decided_by(blend(keys), Role.GROUP)


def _unaggregated(node: exp.Expr, scope: QueryScope) -> list[Field]:
    """The keys of GROUP BY ALL."""
    keys, aggregates = [], set[str]()
    for item in node.expressions:
        uses = {c.name.lower() for c in item.find_all(exp.Column) if not c.table}
        if _aggregates(item) or item.find(exp.Window) or uses & aggregates:
            if item.alias.lower() not in scope.joined.by_name:
                aggregates.add(item.alias.lower())
        else:
            keys += projected(item, scope)
    return keys


def _aggregates(item: exp.Expr) -> bool:
    """Whether the item itself merges rows, as opposed to a window or subquery within it."""
    nodes = item.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query))
    return any(isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup) for node in nodes)


def _distinct(relation: Relation, node: exp.Expr, scope: QueryScope) -> Relation:
    distinct = node.args.get("distinct")
    if not distinct:
        return relation
    on = distinct.args.get("on")
    keys = [_key(key, relation, scope, True) for key in _keys(on)] if on else relation.fields
    return relation.marked(grouped=True).decided_by(blend(keys), Role.GROUP)


def sorted_and_limited(relation: Relation, node: exp.Expr, scope: QueryScope) -> Relation:
    for clause in ("order", "sort", "cluster", "distribute"):
        if order := node.args.get(clause):
            keys = [_key(key, relation, scope, True) for key in order.expressions]
            relation = relation.decided_by(blend(keys), Role.ORDER)
    for clause in ("limit", "offset"):
        if limit := node.args.get(clause):
            relation = relation.marked(filtered=True)
            if limit.find(exp.Query):
                relation = relation.decided_by(evaluate(limit, scope), Role.FILTER)
    return relation
