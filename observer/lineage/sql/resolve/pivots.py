"""PIVOT and UNPIVOT, in their standard form and in DuckDB's short one; and MATCH_RECOGNIZE."""

from collections.abc import Iterable, Sequence
from itertools import product

from sqlglot import exp

from observer.lineage.sql.resolve.projections import projected
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import FromItem, QueryScope
from observer.lineage.sql.resolve.values.expressions import evaluate, unwrapped
from observer.model.lineage import Role


def pivoted(pivot: exp.Expr, scope: QueryScope) -> Relation:
    """Turns the scope's relation."""
    return _unpivot(pivot, scope) if pivot.args.get("unpivot") else _pivot(pivot, scope)


def _others(relation: Relation, used: Iterable[str]) -> list[Field]:
    names = {name.lower() for name in used}
    return [
        field.without(names) if field.name == STAR else field
        for field in relation.fields
        if field.name.lower() not in names
    ]


def _pivot(pivot: exp.Expr, scope: QueryScope) -> Relation:
    short = bool(pivot.this)
    aggregates = (pivot.args.get("using") if short else pivot.expressions) or []
    spreads = (pivot.expressions if short else pivot.args.get("fields")) or []
    keys = [spread.this if isinstance(spread, exp.In) else spread for spread in spreads]
    chooser = Field(refs=blend([evaluate(key, scope) for key in keys]).serving_as(Role.FILTER))
    values = [blend([evaluate(a, scope), chooser]) for a in aggregates] or [chooser]
    values = [value._replace(tally=True) for value in values]
    if group := pivot.args.get("group"):
        kept = [evaluate(key, scope) for key in group.expressions]
    else:
        used = (c.name for node in (*aggregates, *keys) for c in node.find_all(exp.Column))
        kept = _others(scope.joined, used)
    names = [column.name for column in pivot.args.get("columns") or ()]
    names = names if _all_listed(spreads) else []
    names = names or _spread_names(spreads, aggregates)
    made = [values[index % len(values)].called(name) for index, name in enumerate(names)]
    if not made:  # the data decides the names, so no list of columns can be complete
        made = [blend(values).called(STAR)]
    relation = scope.joined.decided_by(blend(kept), Role.GROUP).marked(grouped=True)
    return relation.having(kept + made)


def _all_listed(spreads: Sequence[exp.Expr]) -> bool:
    return bool(spreads) and all(
        isinstance(spread, exp.In)
        and spread.expressions
        and not isinstance(spread.expressions[0], exp.PivotAny | exp.Query)
        for spread in spreads
    )


def _spread_names(spreads: Sequence[exp.Expr], aggregates: Sequence[exp.Expr]) -> list[str]:
    if not _all_listed(spreads):
        return []
    labels = [[value.alias_or_name for value in spread.expressions] for spread in spreads]
    suffixes = [aggregate.alias for aggregate in aggregates] or [""]
    return ["_".join(filter(None, parts)) for parts in product(*labels, suffixes)]


def _unpivot(pivot: exp.Expr, scope: QueryScope) -> Relation:
    if pivot.this:
        into = pivot.args.get("into")
        label = into.this.name if into else "name"
        names = [column.name for column in into.expressions] if into else ["value"]
        items = pivot.expressions
    else:
        spread = pivot.args["fields"][0]
        label, items = spread.this.name, spread.expressions
        names = [part.name for value in pivot.expressions for part in _parts(value)]
    columns = [[f for part in _parts(item) for f in projected(part, scope)] for item in items]
    every = [field for group in columns for field in group]
    if len(names) == 1:
        values = [blend(every).called(names[0])]
    else:
        values = [
            blend([group[index] for group in columns if index < len(group)]).called(name)
            for index, name in enumerate(names)
        ]
    # The label holds the columns' names. Their values only decide whether a row appears.
    labels = [Field(label, blend(every).serving_as(Role.FILTER), key=label)]
    made = values + labels if pivot.args.get("value_columns_first") else labels + values
    return scope.joined.having(_others(scope.joined, (field.name for field in every)) + made)


def _parts(node: exp.Expr) -> list[exp.Expr]:
    node = unwrapped(node)
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def matched(match: exp.Expr, scope: QueryScope) -> Relation:
    """MATCH_RECOGNIZE, where each pattern variable is another name for the input."""
    relation = scope.joined
    inner = scope.child(relation)
    qualifiers = {column.table.lower() for column in match.find_all(exp.Column) if column.table}
    inner.sources += [FromItem((name,), relation) for name in qualifiers]
    keys = [evaluate(key, inner) for key in match.args.get("partition_by") or ()]
    measures = [
        evaluate(measure.this, inner).called(measure.this.alias).computed()._replace(tally=True)
        for measure in match.args.get("measures") or ()
    ]
    relation = relation.decided_by(blend(keys), Role.GROUP).marked(filtered=True)
    for node in filter(None, (match.args.get("order"), *(match.args.get("define") or ()))):
        role = Role.ORDER if isinstance(node, exp.Order) else Role.FILTER
        relation = relation.decided_by(evaluate(node, inner), role)
    every_row = "ALL ROWS" in match.text("rows").upper()
    return relation.having([*(relation.fields if every_row else keys), *measures])
