"""Any query: its CTEs, then a SELECT, a set operation, VALUES or a PIVOT."""

from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from observer.lineage.sql.read.targets import from_items
from observer.lineage.sql.resolve.conditions import restricted
from observer.lineage.sql.resolve.pivots import pivoted
from observer.lineage.sql.resolve.projections import projected
from observer.lineage.sql.resolve.relation import Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.selects import select, sorted_and_limited
from observer.lineage.sql.resolve.sets import combined
from observer.lineage.sql.resolve.sources import add_source, with_column_names
from observer.lineage.sql.resolve.values.expressions import evaluate
from observer.model.lineage import Role

MAX_COLUMNS = 20_000
MAX_QUERIES = 50_000
_MAX_ROUNDS = 50  # of a recursive CTE; each carries a source one column further


class TooLargeError(Exception):
    """A few lines of SQL can double a query's columns, or the work on it, over and over."""


def query(node: exp.Expr, outer: QueryScope) -> Relation:
    outer.context.queries += 1
    if outer.context.queries > MAX_QUERIES:
        raise TooLargeError(f"it amounts to over {MAX_QUERIES:,} subqueries")
    relation = _query(node, with_ctes(node, outer))
    if len(relation.fields) > MAX_COLUMNS:
        raise TooLargeError(f"a query in it has over {MAX_COLUMNS:,} columns")
    return relation


def _query(node: exp.Expr, outer: QueryScope) -> Relation:
    if isinstance(node, exp.Select):
        return select(node, outer.child())
    if isinstance(node, exp.Values):
        return _values(node, outer)
    if isinstance(node, exp.Insert | exp.Update | exp.Delete):
        return _returned(node, outer)
    if isinstance(node, exp.SetOperation):
        relation = _set_operation(node, outer)
    elif isinstance(node, exp.Subquery | exp.Paren) and not node.args.get("joins"):
        relation = query(node.this, outer)
    else:
        scope = outer.child()
        add_source(node.this if isinstance(node, exp.Pivot) else node, scope)
        relation = pivoted(node, scope) if isinstance(node, exp.Pivot) else scope.joined
    return sorted_and_limited(relation, node, outer.child(relation))


def with_ctes(node: exp.Expr, outer: QueryScope) -> QueryScope:
    """A scope in which the node's WITH clause is known."""
    clause = node.args.get("with_")
    if not clause:
        return outer
    scope = outer.child()
    for cte in _in_order(clause):
        if cte.args.get("scalar"):  # ClickHouse's WITH expression AS name
            value = evaluate(cte.this, _where_used(node, cte, scope)).called(cte.alias)
            scope.terms[cte.alias.lower()] = value
        else:
            key = scope.context.rules.key_of(cte.args["alias"].this)
            scope.ctes[key] = _cte(cte, key, bool(clause.args.get("recursive")), scope)
    return scope


def _in_order(clause: exp.Expr) -> list[exp.Expr]:
    """Under WITH RECURSIVE a CTE may read a later one."""
    ctes: list[exp.Expr] = clause.expressions
    if not clause.args.get("recursive") or len(ctes) < 2:
        return ctes
    places = {cte.alias.lower(): place for place, cte in enumerate(ctes)}
    needs = {}
    for place, cte in enumerate(ctes):
        names = {table.name.lower() for table in cte.find_all(exp.Table) if not table.db}
        needs[place] = {places[name] for name in names & places.keys()} - {place}
    try:
        return [ctes[place] for place in TopologicalSorter(needs).static_order()]
    except CycleError:
        return ctes


def _where_used(node: exp.Expr, cte: exp.Expr, scope: QueryScope) -> QueryScope:
    inner = scope.child()
    if (from_ := node.args.get("from_")) and not isinstance(cte.this, exp.Query):
        add_source(from_.this, inner)
    return inner


def _cte(cte: exp.Expr, key: str, recursive: bool, scope: QueryScope) -> Relation:
    names = cte.args["alias"].columns
    anchor = body = cte.this.unnest()
    while isinstance(anchor, exp.Union):
        anchor = anchor.this
    may_recur = anchor is not body and (recursive or scope.context.rules.implicit_recursion)
    if not (may_recur and _reads(body, cte.alias) and not _reads(anchor, cte.alias)):
        return with_column_names(query(cte.this, scope), names, scope)
    relation = with_column_names(query(anchor, with_ctes(body, scope)), names, scope)
    for _ in range(_MAX_ROUNDS):
        scope.ctes[key] = before = relation
        relation = with_column_names(query(cte.this, scope), names, scope)
        if relation == before:
            break
    return relation


def _reads(node: exp.Expr, name: str) -> bool:
    return any(not t.db and t.name.lower() == name.lower() for t in node.find_all(exp.Table))


def _set_operation(node: exp.Expr, outer: QueryScope) -> Relation:
    """Walks down the left side in a loop, since generated SQL unions hundreds of branches."""
    steps = [node]
    while isinstance(left := steps[-1].this, exp.SetOperation) and not left.args.get("with_"):
        steps.append(left)
    steps.reverse()
    branches = [query(steps[0].this, outer)]
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        branches.append(query(step.expression, outer))
        if following is None or _operator(following) != _operator(step):
            branches = [combined(step, branches)]
    return branches[0]


def _operator(step: exp.Expr) -> tuple[type, bool, bool]:
    return type(step), bool(step.args.get("distinct")), bool(step.args.get("by_name"))


def _values(node: exp.Values, scope: QueryScope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    columns = (
        blend([evaluate(cell, scope) for cell in cells if not isinstance(cell, exp.Literal)])
        for cells in zip(*rows, strict=False)
    )
    prefix, first = ("col", 0) if scope.context.rules.name == "duckdb" else ("column", 1)
    return Relation(tuple(c.called(f"{prefix}{n}") for n, c in enumerate(columns, first)))


def _returned(node: exp.Insert | exp.Update | exp.Delete, outer: QueryScope) -> Relation:
    """What RETURNING gives a CTE: rows of the table that was written."""
    scope = outer.child()
    if isinstance(node, exp.Insert):
        add_source(node.this.this if isinstance(node.this, exp.Schema) else node.this, scope)
    else:
        for item in from_items(node):
            add_source(item, scope)
    relation = scope.joined
    if where := node.args.get("where"):
        relation = restricted(relation, where.this, scope, Role.FILTER)
    returning = node.args.get("returning")
    items = returning.expressions if returning else []
    return relation.having(field for item in items for field in projected(item, scope))
