"""The members of the struct that an expression gives, where the SQL tells them apart."""

from collections.abc import Callable, Sequence

from sqlglot import exp
from sqlglot.errors import SqlglotError

from observer.lineage.sql.resolve.relation import Field, blend
from observer.lineage.sql.resolve.scope import QueryScope, member_of
from observer.model.lineage import Role

Evaluate = Callable[[exp.Expr, QueryScope], Field]

# They give one of the values that their first argument holds, or an array of them.
_HOLDERS = (
    exp.ArrayAgg, exp.AnyValue, exp.Bracket, exp.IgnoreNulls, exp.ArgMax, exp.ArgMin, exp.Max,
    exp.Min, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.Lag, exp.Lead, exp.Window,
)  # fmt: skip
_CHOICES = (exp.If, exp.Case, exp.Coalesce)
_PLAIN = (exp.Column, exp.Struct, exp.Null)
MAY_HAVE_MEMBERS = (exp.Array, exp.Cast, *_HOLDERS, *_CHOICES)


def members_of(node: exp.Expr, scope: QueryScope, evaluate: Evaluate) -> list[Field]:
    if isinstance(node, exp.Array):
        if not all(isinstance(item, exp.Struct) for item in node.expressions):
            return []
        return _zipped([evaluate(item, scope).members for item in node.expressions])
    if isinstance(node, exp.Cast):
        return _cast(node, scope, evaluate) if node.to.this is exp.DType.STRUCT else []
    if isinstance(node, _CHOICES):
        return _chosen(node, scope, evaluate)
    return _held(node, scope, evaluate)


def declared_members(node: exp.Expr, value: Field, scope: QueryScope) -> list[Field]:
    """Those of `from_json(doc, 'a INT, b INT')`."""
    if not isinstance(node, exp.FromJson) or not node.expression.is_string:
        return []
    schema = node.expression.name.strip()
    schema = schema if schema.upper().startswith("STRUCT<") else f"STRUCT<{schema}>"
    try:
        declared = exp.DataType.build(schema, dialect=scope.context.rules.sqlglot)
    except SqlglotError:
        return []  # an array, a map, or a schema in JSON
    return [member_of(value, [member.name]) for member in declared.expressions if member.name]


def _zipped(structs: Sequence[Sequence[Field]]) -> list[Field]:
    return [blend(column) for column in zip(*structs, strict=False)]


def _cast(node: exp.Cast, scope: QueryScope, evaluate: Evaluate) -> list[Field]:
    names = [member.name for member in node.to.expressions]
    inner = node.this
    if isinstance(inner, exp.Tuple) or (
        isinstance(inner, exp.Anonymous) and inner.name.upper() == "ROW"
    ):
        members = [evaluate(item, scope) for item in inner.expressions]
    else:
        value = evaluate(inner, scope)
        members = list(value.members) or [value.computed()] * len(names)
    return [
        member.called(name or member.name) for member, name in zip(members, names, strict=False)
    ]


def _chosen(node: exp.Expr, scope: QueryScope, evaluate: Evaluate) -> list[Field]:
    """Each member comes from any branch, and depends on the conditions."""
    if isinstance(node, exp.Coalesce):
        branches, conditions = [node.this, *node.expressions], []
    else:
        tests = node.args.get("ifs") or [node]
        otherwise = node.args.get("default") or node.args.get("false")
        branches = [*(test.args["true"] for test in tests), *filter(None, [otherwise])]
        conditions = [test.this for test in {id(each): each for each in (node, *tests)}.values()]
    if not all(isinstance(branch, _PLAIN) for branch in branches):
        return []
    structs = [evaluate(b, scope).members for b in branches if not isinstance(b, exp.Null)]
    if not all(structs):
        return []
    deciding = [evaluate(condition, scope) for condition in conditions if condition]
    return [blend([member, *deciding]) for member in _zipped(structs)]


def _held(node: exp.Expr, scope: QueryScope, evaluate: Evaluate) -> list[Field]:
    """Through `ARRAY_AGG(s ORDER BY k)[0]`, `MAX_BY(s, k)` and the like."""
    keys: list[exp.Expr] = []
    role = Role.VALUE
    while isinstance(node, (*_HOLDERS, exp.Limit, exp.Order)) and node.this:
        keys += node.expressions if isinstance(node, exp.Order) else ()
        keys += [node.expression] if isinstance(node, exp.ArgMax | exp.ArgMin) else ()
        keys += [*(node.args.get("partition_by") or ()), *filter(None, [node.args.get("order")])]
        role = Role.AGGREGATE if isinstance(node, exp.AggFunc) else role
        node = node.this
    if not isinstance(node, exp.Column | exp.Struct):
        return []
    members = evaluate(node, scope).members
    if role is Role.VALUE or not members:
        return list(members)
    order = blend([evaluate(key, scope) for key in keys]).serving_as(Role.ORDER)
    return [m.computed()._replace(refs=m.serving_as(role) | order, tally=True) for m in members]
