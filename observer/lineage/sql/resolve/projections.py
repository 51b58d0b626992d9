"""One item of a select list as columns: an expression, or `*` in its many forms."""

import re
from collections.abc import Sequence

from sqlglot import ErrorLevel, exp

from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.values.expressions import evaluate, unwrapped

# Wrappers that leave a column's name to the output.
_NAME_KEEPERS = (exp.Cast, exp.Paren, exp.Collate, exp.FormatPhrase)


def projected(node: exp.Expr, scope: QueryScope) -> list[Field]:
    if is_star(node):
        return _modified(starred(node, scope), _star_of(node), scope)
    if isinstance(node, exp.Aliases):  # explode(m) AS (k, v)
        value = evaluate(node.this, scope)
        return [scope.context.renamed(value, name) for name in node.expressions]
    if isinstance(node, exp.QueryTransform) and (schema := node.args.get("schema")):
        value = blend([evaluate(argument, scope) for argument in node.expressions])
        return [value.called(column.name).computed() for column in schema.expressions]
    if isinstance(node, exp.Explode) and scope.context.rules.name == "duckdb":  # unnest(struct)
        members = evaluate(node.this, scope).members
        if members and (node.expressions or isinstance(node.this, exp.Struct | exp.Column)):
            return list(members)
    columns = scope.context.rules.name in ("duckdb", "clickhouse") and node.find(exp.Columns)
    if columns and columns.parent_select is node.parent_select:
        return _for_each_column(node, columns, scope)
    value = evaluate(node, scope)
    if isinstance(node, exp.Alias):
        return [scope.context.renamed(value, node.args["alias"])]
    return [value if value.name else value.called(_implied_name(node, scope))]


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star | exp.Column | exp.Dot) and node.is_star


def _star_of(node: exp.Expr) -> exp.Expr:
    star: exp.Expr = node.expression if isinstance(node, exp.Dot) else node.this or node
    return star


def starred(node: exp.Expr, scope: QueryScope) -> Relation:
    """What `*`, `table.*` or `struct.*` draws on."""
    if isinstance(node, exp.Star):
        return scope.joined
    if not isinstance(node, exp.Column):
        struct = evaluate(node.this, scope)
    elif source := scope.source(node.parts[:-1]):
        return source.relation
    else:
        struct = scope.column(node.parts[:-1])
    return Relation(struct.members or (struct.called(STAR)._replace(bare=False),))


def _modified(relation: Relation, star: exp.Expr, scope: QueryScope) -> list[Field]:
    """Applies ILIKE, EXCEPT, REPLACE and RENAME."""
    fields = list(relation.fields)
    if like := star.args.get("ilike"):
        pattern = re.escape(like.name).replace("%", ".*").replace("_", ".")
        fields = [f for f in fields if f.name == STAR or re.fullmatch(pattern, f.name, re.I)]
    for column in star.args.get("except_") or ():
        fields = _excepted(fields, column, relation, scope)
    for item in star.args.get("replace") or ():
        value = evaluate(item, scope)
        fields = _swapped(fields, item.alias, value.called(item.alias), keep_name=True)
    for item in star.args.get("rename") or ():
        if old := scope.within(relation, unwrapped(item).this):
            new = scope.context.renamed(old, item.args["alias"])
            fields = _swapped(fields, old.name, new, keep_name=False)
    return fields


def _excepted(
    fields: list[Field], column: exp.Expr, relation: Relation, scope: QueryScope
) -> list[Field]:
    if isinstance(column, exp.Column) and column.table:
        unwanted = scope.column(column.parts)
        return [field for field in fields if field != unwanted]
    scope.within(relation, column.this if isinstance(column, exp.Column) else column)
    return _without(fields, column.name.lower())


def _without(fields: Sequence[Field], lower: str) -> list[Field]:
    return [f.without([lower]) if f.name == STAR else f for f in fields if f.name.lower() != lower]


def _swapped(fields: list[Field], name: str, new: Field, keep_name: bool) -> list[Field]:
    lower = name.lower()
    for index, field in enumerate(fields):
        if field.name.lower() == lower:
            new = new.called(field.name, field.key) if keep_name else new
            return [*fields[:index], new, *fields[index + 1 :]]
    return [*_without(fields, lower), new]


def _for_each_column(node: exp.Expr, columns: exp.Columns, scope: QueryScope) -> list[Field]:
    """`f(COLUMNS(...))` stands for one output for each column that matches."""
    chooser, fields = columns.this, list(scope.joined.fields)
    if is_star(chooser):
        fields = projected(chooser, scope)
    elif isinstance(chooser, exp.Array):
        names = {item.name.lower() for item in chooser.expressions}
        fields = [field for field in fields if field.name.lower() in {STAR, *names}]
    elif isinstance(chooser, exp.Literal) and (pattern := _compiled(chooser.name)):
        fields = [field for field in fields if field.name == STAR or pattern.search(field.name)]
    else:
        scope.context.doubts.append("the choice that COLUMNS makes cannot be followed")
    outputs = []
    for field in fields:
        scope.each = field
        outputs.append(evaluate(node, scope).called(field.name, field.key))
    scope.each = None
    return [blend(outputs).called(node.alias)] if columns.args.get("unpack") else outputs


def _compiled(pattern: str) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern)
    except re.error:
        return None


def _implied_name(node: exp.Expr, scope: QueryScope) -> str:
    """The name that the engine gives an output without an alias, where that is predictable."""
    while isinstance(node, _NAME_KEEPERS):
        node = node.this
    if isinstance(node, exp.Column):
        return evaluate(node, scope).name or node.name
    rules = scope.context.rules
    if isinstance(node, exp.Subquery) and rules.folds_lower and node.selects:
        return node.selects[0].alias or _implied_name_of_call(node.selects[0])
    if rules.folds_lower:
        return _implied_name_of_call(node)
    if isinstance(node, exp.Explode) and rules.name in ("hive", "spark", "databricks"):
        return "col"
    return node.output_name if isinstance(node, exp.JSONExtract | exp.Bracket) else ""


def _implied_name_of_call(node: exp.Expr) -> str:
    while isinstance(node, exp.Window | exp.Filter | exp.WithinGroup):
        node = node.this
    if isinstance(node, exp.Anonymous | exp.Column):
        return node.name.lower()
    if not isinstance(node, exp.Func) or isinstance(node, exp.Binary):
        return ""
    # As PostgreSQL spells it: in the tree, STRING_AGG is GROUP_CONCAT.
    called = re.match(r"\w+", node.sql("postgres", unsupported_level=ErrorLevel.IGNORE))
    return called[0].lower() if called else ""
