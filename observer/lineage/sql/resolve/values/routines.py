"""Calls of the user's own functions, which are read as if they were subqueries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from observer.lineage.sql.names import Name, undotted
from observer.lineage.sql.read.forms.functions import Function
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import FromItem, Gap, QueryScope, StatementContext
from observer.lineage.sql.resolve.sets import lined_up, stacked
from observer.lineage.sql.resolve.values.methods import name_parts

Arguments = Sequence[tuple[str, Field]]  # each with the name of its parameter, if it gives one

_SYSTEM_SCHEMAS = {
    "pg_catalog", "information_schema", "sys", "system", "snowflake", "safe", "net", "keys", "aead",
    "hll_count", "kll_quantiles", "ml", "ai", "obj", "deterministic", "builtin",
}  # fmt: skip
# T-SQL's, of XML, spatial and hierarchy values.
_METHODS = {
    "value", "query", "nodes", "exist", "tostring", "getlevel", "getancestor", "isdescendantof",
    "stdistance", "stastext", "stintersects", "stcontains", "stbuffer", "starea",
}  # fmt: skip


def function_name(call: exp.Expr) -> Name:
    """With its schema, which the parser keeps on the node above."""
    own = undotted(call.name) if isinstance(call, exp.Anonymous) else (call.key,)
    holder = call.parent
    if isinstance(holder, exp.Dot) and call.arg_key == "expression":
        return (*(part.name for part in name_parts(holder.this)), *own)
    if isinstance(holder, exp.Table):
        return (*filter(None, (holder.catalog, holder.db)), *own)
    return own


def is_systems(name: Name) -> bool:
    """Whether its schema is one of the engine's own."""
    schemas = [part.lower() for part in name[:-1]]
    return any(each in _SYSTEM_SCHEMAS or each.startswith(("dbms_", "utl_")) for each in schemas)


def is_users(name: Name, scope: QueryScope) -> bool:
    """Whether a schema shows it to be no built-in function. Before a dot may also stand a value."""
    if len(name) < 2 or is_systems(name) or scope.context.rules.name == "duckdb":
        return False
    first = exp.to_identifier(name[0])
    is_value = scope.source([first]) or name[0].lower() in scope.joined.by_name
    return not is_value and name[-1].lower() not in _METHODS


def returned(
    functions: Sequence[Function], arguments: Arguments, scope: QueryScope, is_table: bool
) -> Relation:
    """What a call gives. Of several overloads, all count that take so many arguments."""
    fitting = [each for each in functions if len(each.parameters) == len(arguments)] or functions
    results = [_returned(each, arguments, scope.context, is_table) for each in fitting]
    return results[0] if len(results) == 1 else stacked(results, by_name=True)


def _returned(
    function: Function, arguments: Arguments, context: StatementContext, is_table: bool
) -> Relation:
    reason = function.error or (not function.is_sql and is_table and "it is not written in SQL")
    if reason:
        context.gaps.append(Gap(f"what {function.name} reads cannot be seen: {reason}", is_table))
    vague = blend([value for _, value in arguments]).computed()
    anything = Relation(tuple(vague.called(name) for name in function.columns or (STAR,)))
    if function.name in context.calling:
        return anything
    with _within(function, arguments, context) as scope:
        results = [
            _named(context.query(query, scope), listed or function.columns)
            for query, listed in function.results
        ]
        others = [context.query(query, scope) for query in function.others]
    by_name = bool(function.columns)
    result = stacked(results, by_name) if len(results) > 1 else next(iter(results), anything)
    if not any(other.reads for other in others):
        return result
    passed = blend([f for other in others for f in (*other.fields, other.as_condition())])
    if is_table:
        context.doubts.append(f"the rows that {function.name} keeps in variables are not followed")
        return result if result.reads else Relation(anything.fields, reads=passed.reads)
    return result.having(blend([field, passed]) for field in result.fields)


def _named(relation: Relation, columns: Sequence[str]) -> Relation:
    slots = [Field().called(name) for name in columns]
    pairs = zip(lined_up(relation.fields, slots), columns, strict=False) if columns else None
    return relation.having(field.called(name) for field, name in pairs) if pairs else relation


@contextmanager
def _within(
    function: Function, arguments: Arguments, context: StatementContext
) -> Iterator[QueryScope]:
    """A scope that holds the parameters, and nothing else of the caller's."""
    positions = [value for name, value in arguments if not name]
    values = dict(zip(function.parameters, positions, strict=False))
    values |= {name.lower(): value for name, value in arguments if name}
    fields = (values.get(name, Field()).called(name) for name in function.parameters if name)
    scope = QueryScope(context, joined=Relation(tuple(fields)))
    scope.sources.append(FromItem((function.name.lower(),), scope.joined))
    outer = context.variables, context.arguments, context.calling
    context.variables, context.calling = function.variables, (*context.calling, function.name)
    context.arguments = {name.lstrip("@"): value for name, value in values.items()}
    context.arguments |= {str(number): value for number, value in enumerate(positions, 1)}
    try:
        yield scope
    finally:
        context.variables, context.arguments, context.calling = outer
