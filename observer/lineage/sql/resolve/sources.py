"""The FROM clause: tables, subqueries and table functions, and the joins between them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from observer.lineage.sql.names import folded, table_name
from observer.lineage.sql.resolve.conditions import outer_joined, restricted
from observer.lineage.sql.resolve.functions import table_function
from observer.lineage.sql.resolve.pivots import pivoted
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, either
from observer.lineage.sql.resolve.scope import FromItem, QueryScope
from observer.lineage.sql.resolve.values.expressions import evaluate
from observer.model.lineage import Role


def add_source(node: exp.Expr, scope: QueryScope) -> None:
    """Adds an item, with whatever is joined to it, beside the sources that the scope has."""
    before = scope.joined
    scope.joined = before.beside(_item(node, scope))


def add_joins(holder: exp.Expr, scope: QueryScope) -> None:
    for join in holder.args.get("joins") or ():
        if join.kind == "ARRAY":
            _array_join(join, scope)
        else:
            scope.joined = _pivots(join, _join(join, scope), scope)
    for lateral in holder.args.get("laterals") or ():
        add_source(lateral, scope)


def with_column_names(relation: Relation, names: Sequence[exp.Expr], scope: QueryScope) -> Relation:
    """Applies the column list of `alias(a, b)`, by position."""
    if not names:
        return relation
    fields = list(relation.fields)
    for index, name in enumerate(names):
        if index < len(fields) and fields[index].name == STAR:
            fields.insert(index, fields[index].computed())
        if index < len(fields):
            name = name.this if isinstance(name, exp.ColumnDef) else name
            fields[index] = scope.context.renamed(fields[index], name)
    return relation.having(fields)


def _item(node: exp.Expr, scope: QueryScope) -> Relation:
    """Registers one item's names in the scope, and returns what it contributes."""
    if isinstance(node, exp.Final | exp.Stream):
        node = node.this
    if not (node.args.get("joins") or node.args.get("laterals")):
        return _single(node, scope)
    before = scope.joined
    scope.joined = _single(node, scope)
    add_joins(node, scope)
    joined, scope.joined = scope.joined, before
    return joined


def _single(node: exp.Expr, scope: QueryScope) -> Relation:
    rules, alias = scope.context.rules, node.args.get("alias")
    name = table_name(node, rules) if isinstance(node, exp.Table | exp.TableFromRows) else ()
    is_value = False
    if isinstance(node, exp.Subquery) and _is_join_group(node):
        relation = _item(node.this, scope)
    elif isinstance(node, exp.Table) and len(name) > 1 and _is_path(node, scope):
        relation, is_value = Relation((_elements(scope.column(node.parts), node.alias),)), True
    elif name:
        relation = _named(node, name, scope)
    elif isinstance(node, exp.Subquery | exp.Values | exp.Select):
        beside = rules.name == "duckdb" or isinstance(node, exp.Values)  # lateral without the word
        outer = scope if beside or not scope.parent else scope.parent
        relation = scope.context.query(node.this if isinstance(node, exp.Subquery) else node, outer)
    elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
        relation = scope.context.query(node.this, scope)
        alias = alias or node.this.args.get("alias")
    else:
        relation, alias = table_function(node, scope)
        is_value = len(relation.fields) == 1
    source = _aliased(FromItem(folded(name), relation, is_value=is_value), alias, scope)
    if rules.name == "bigquery" and (isinstance(node, exp.Unnest) or (name and is_value)):
        scope.elements += source.relation.fields[:1]
    return _registered(source, node, scope)


def _aliased(source: FromItem, alias: exp.Expr | None, scope: QueryScope) -> FromItem:
    if not isinstance(alias, exp.TableAlias):
        return source
    source = source._replace(relation=with_column_names(source.relation, alias.columns, scope))
    if alias.this:
        key = scope.context.rules.key_of(alias.this)
        return source._replace(name=(alias.name.lower(),), key=key)
    return source


def _registered(source: FromItem, node: exp.Expr, scope: QueryScope) -> Relation:
    """After a PIVOT, its alias and the name of its input both mean its output."""
    if node.args.get("pivots"):
        inner = scope.child()
        inner.sources.append(source)
        source = source._replace(relation=_pivots(node, source.relation, inner))
        scope.sources += inner.sources
    scope.sources.append(source)
    return source.relation


def _is_join_group(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins") or inner.alias) or _is_join_group(inner)
    return not isinstance(inner, exp.Query | exp.Values | exp.Pivot)


def _named(node: exp.Expr, name: tuple[str, ...], scope: QueryScope) -> Relation:
    context = scope.context
    if len(name) == 1 and (cte := scope.cte(context.rules.key_of(node.this))):
        return cte
    if folded(name) == ("dual",):
        return Relation()
    relation = scope.table(name)
    return relation.marked(filtered=True) if node.args.get("sample") else relation


def _is_path(node: exp.Table, scope: QueryScope) -> bool:
    """`FROM t, t.items` walks an array of t, and `UNNEST(hits) h, h.items` one of each hit."""
    if scope.context.rules.name not in ("bigquery", "redshift", "athena"):
        return False
    first = node.parts[0]
    if source := scope.source([first]):
        return len(source.name) == 1
    elements = (element for outer in scope.outwards() for element in outer.elements)
    return any(element.name.lower() == first.name.lower() for element in elements)


def _elements(array: Field, alias: str) -> Field:
    return array.called(alias or STAR)._replace(verbatim=False)


def _pivots(holder: exp.Expr, relation: Relation, scope: QueryScope) -> Relation:
    for pivot in holder.args.get("pivots") or ():
        scope.joined = relation
        relation = pivoted(pivot, scope)
        if alias := pivot.args.get("alias"):
            relation = with_column_names(relation, alias.columns, scope)
        name = (pivot.alias.lower(),) if pivot.alias else scope.sources[-1].name
        scope.sources[:] = [FromItem(name, relation)]
    return relation


def _array_join(join: exp.Join, scope: QueryScope) -> None:
    """ClickHouse: each array gives way to its elements, or to an alias for them."""
    for item in (join.this, *join.expressions):
        value = scope.column(item.parts) if isinstance(item, exp.Table) else evaluate(item, scope)
        if item.alias:
            scope.joined = scope.joined.beside(Relation((_elements(value, item.alias),)))


def _join(join: exp.Join, scope: QueryScope) -> Relation:
    left = scope.joined
    right = _item(join.this, scope)
    side, kind = join.side, join.kind
    if join.this.args.get("cross_apply") is False or join.args.get("match_condition"):
        side = "LEFT"  # OUTER APPLY, and Snowflake's ASOF JOIN
    semi = kind in ("SEMI", "ANTI")
    outer = bool(side or kind == "OUTER") and not semi
    role = Role.OUTER_JOIN if outer else Role.JOIN
    if outer and side == "LEFT":
        right = right.optional()
    elif outer and side == "RIGHT":
        left = left.optional()
    elif outer:  # each side also supplies rows of its own
        left, right = (half.optional().marked(unioned=True) for half in (left, right))
    elif kind == "ANTI":
        right = replace(right, reads=right.as_condition(negated=True).reads)
    scope.joined = joined = _merged(left, right, join, role, scope)
    for condition in filter(None, (join.args.get("on"), join.args.get("match_condition"))):
        if outer:
            joined = outer_joined(joined, condition, scope)
        elif condition != exp.true():
            joined = restricted(joined, condition, scope, role)
    if semi:
        kept = right if side == "RIGHT" else left
        return replace(joined, fields=kept.fields, spares=kept.spares)
    return joined


def _merged(
    left: Relation, right: Relation, join: exp.Join, role: Role, scope: QueryScope
) -> Relation:
    """Both sides, with each key of USING or NATURAL as one column."""
    joined = left.beside(right)
    names = [n.this if isinstance(n, exp.Column) else n for n in join.args.get("using") or ()]
    if join.method == "NATURAL":
        shared = [f for f in left.fields if f.name != STAR and f.name.lower() in right.by_name]
        names = [exp.to_identifier(field.name, quoted=True) for field in shared]
        for star in (*left.stars, *right.stars):
            joined = joined.decided_by(star, role)
    if not names:
        return joined
    keys = []
    for name in names:
        sides = [found for side in (left, right) if (found := scope.within(side, name))]
        keys.append(either(sides or [Field(name.name)]))
        if len(sides) == 2:
            joined = joined.equating(sides[0], sides[1], role)
        joined = joined.decided_by(keys[-1], role)
    if role is Role.JOIN:
        joined = joined.marked(filtered=True)
    return joined.having(_keys_first(joined.fields, keys, len(left.fields), scope))


def _keys_first(
    fields: Sequence[Field], keys: list[Field], left: int, scope: QueryScope
) -> list[Field]:
    by_name = {key.name.lower(): key for key in keys}
    if scope.context.rules.name in ("duckdb", "sqlite"):  # these leave a key where it stood
        placed = [by_name.pop(field.name.lower(), field) for field in fields[:left]]
        taken = {key.name.lower() for key in keys}
        rest = [field for field in fields[left:] if field.name.lower() not in taken]
        ordered = [*by_name.values(), *placed, *rest]
    else:
        taken = set(by_name)
        ordered = [*keys, *(field for field in fields if field.name.lower() not in taken)]
    return [field.without(taken) if field.name == STAR else field for field in ordered]
