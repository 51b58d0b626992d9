"""What stands before the dot in `x.f()`.

The parser takes x for the function's schema, and so turns every column in it into a plain name.
"""

from sqlglot import exp

from observer.lineage.sql.resolve.relation import Field
from observer.lineage.sql.resolve.scope import QueryScope

_XML_METHODS = ("VALUE", "QUERY", "NODES", "EXIST")  # of T-SQL
# DuckDB itself writes `trim(x)` as `main."trim"(x)` in a view's definition.
_DUCKDB_SCHEMAS = ("main", "system", "pg_catalog")


def name_parts(node: exp.Expr) -> list[exp.Expr]:
    """The a, b and c of `a.b.c`. Empty for anything but a name."""
    parts = []
    while isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        parts.append(node.expression)
        node = node.this
    return [node, *reversed(parts)] if isinstance(node, exp.Identifier) else []


def named_receiver(call: exp.Dot, parts: list[exp.Expr], scope: QueryScope) -> Field:
    """The `a.b` of `a.b.f()`: a column if f is a method, and otherwise a schema."""
    rules, method = scope.context.rules, call.expression.name.upper()
    if call.find_ancestor(exp.Lambda):
        return Field()
    if rules.name == "duckdb" and parts[0].name.lower() not in _DUCKDB_SCHEMAS:
        is_method = method in rules.sqlglot.parser_class.FUNCTIONS
    else:
        is_method = rules.transact and method in _XML_METHODS
    return scope.column(parts) if is_method else scope.listed(scope.joined, parts[0]) or Field()


def with_columns(receiver: exp.Expr) -> exp.Expr:
    """A copy of an expression or subquery in which the columns are columns again."""
    return receiver.transform(_as_column)


def _as_column(node: exp.Expr) -> exp.Expr:
    parts = name_parts(node)
    is_label = node.arg_key == "alias" or isinstance(
        node.parent, exp.Column | exp.Dot | exp.Table | exp.TableAlias
    )
    if not parts or is_label or node.find_ancestor(exp.Lambda):
        return node
    return exp.Column(this=parts[-1], table=parts[-2] if len(parts) > 1 else None)
