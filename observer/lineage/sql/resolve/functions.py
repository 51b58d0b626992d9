"""UNNEST, FLATTEN, EXPLODE and other table functions, whose outputs come from their arguments."""

from sqlglot import exp

from observer.lineage.sql.resolve.expressions import evaluate
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope

NAMED_AT_RUN_TIME = "a table's name is only known when it runs"

_FLATTEN = ("seq", "key", "path", "index", "value", "this")
_OUTPUTS = {
    "json_array_elements": ("value",),
    "json_array_elements_text": ("value",),
    "jsonb_array_elements": ("value",),
    "jsonb_array_elements_text": ("value",),
    "jsonb_each": ("key", "value"),
    "jsonb_each_text": ("key", "value"),
    "json_each_text": ("key", "value"),
    "split_to_table": ("seq", "index", "value"),
    "string_split": ("value",),
    "split": ("value",),
}
# One column, which goes by the function's alias.
_SCALAR = {"regexp_split_to_table", "string_to_table", "jsonb_object_keys", "json_object_keys"}
_RUN_SQL = {"crosstab", "dblink", "external_query", "openquery", "openrowset", "result_scan"}


def table_function(node: exp.Expr, scope: QueryScope) -> tuple[Relation, exp.Expr | None]:
    """The rows that it yields, and its alias, which may sit on an inner node."""
    alias, call = node.args.get("alias"), node
    while isinstance(call, exp.Lateral | exp.Table | exp.TableFromRows) and call.this:
        call = call.this
        alias = alias or call.args.get("alias")
    listed = alias.columns if isinstance(alias, exp.TableAlias) else []
    own_name = alias.name if alias else ""
    if isinstance(call, exp.Unnest):
        fields = _unnested(call, len(listed), own_name, scope)
    else:
        value = _arguments(call, scope)
        names = [column.name for column in listed] or _output_names(call, own_name, scope)
        fields = [value.called(name) for name in names]
    return Relation(tuple(fields), reads=blend(fields).reads), alias


def _arguments(call: exp.Expr, scope: QueryScope) -> Field:
    if isinstance(call, exp.DynamicIdentifier | exp.Parameter | exp.Placeholder):
        scope.context.doubts.append(NAMED_AT_RUN_TIME)
        return Field()
    if isinstance(call, exp.Anonymous) and call.name.lower() in _RUN_SQL:
        scope.context.doubts.append(f"what {call.name.upper()} reads cannot be seen")
        return Field()
    values = [evaluate(part, scope) for part in call.args.get("rows_from") or [call]]
    for argument in call.iter_expressions():  # f(TABLE t): what it does with t cannot be seen
        if isinstance(argument, exp.Table):
            scope.context.query(exp.select("*").from_(argument.copy()), scope)
            scope.context.doubts.append("a table function reads a whole table")
    return blend(values).computed()._replace(members=())


def _output_names(call: exp.Expr, alias: str, scope: QueryScope) -> tuple[str, ...]:
    name = (call.name if isinstance(call, exp.Anonymous) else call.key).lower()
    if isinstance(call, exp.Explode) and scope.context.rules.name == "snowflake":
        return _FLATTEN
    if name == "flatten":
        return _FLATTEN
    if isinstance(call, exp.GenerateSeries) or name in _SCALAR:
        duckdb = scope.context.rules.name == "duckdb"
        return (STAR,) if duckdb or not alias else (alias,)
    declared = tuple(c.name for c in call.find_all(exp.JSONColumnDef, exp.OpenJSONColumnDef))
    return tuple(filter(None, declared)) or _OUTPUTS.get(name, (STAR,))


def _unnested(call: exp.Unnest, listed: int, alias: str, scope: QueryScope) -> list[Field]:
    arrays = [evaluate(array, scope).called(STAR).computed() for array in call.expressions] or [
        Field(STAR)
    ]
    if len(arrays) == 1 and listed != 1 and arrays[0].members:
        fields = list(arrays[0].members)
    elif listed and listed != len(arrays):  # a map, or an array of rows, gives several columns
        fields = [blend(arrays).called("")] * listed
    elif listed:
        fields = [array.called("") for array in arrays]
    elif alias and scope.context.rules.folds_lower and len(arrays) == 1:
        fields = [arrays[0].called(alias)]
    else:
        fields = [blend(arrays)]
    if offset := call.args.get("offset"):
        fields.append(
            blend(arrays).called(offset.name if isinstance(offset, exp.Expr) else "ordinality")
        )
    return fields
