"""UNNEST, FLATTEN, EXPLODE and other table functions, whose outputs come from their arguments."""

from functools import reduce

from sqlglot import exp

from observer.lineage.sql.names import Name, dotted
from observer.lineage.sql.resolve.external import reader_of, semantic_rows
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import Gap, QueryScope
from observer.lineage.sql.resolve.values.expressions import arguments_of, evaluate
from observer.lineage.sql.resolve.values.lookups import named_table
from observer.lineage.sql.resolve.values.routines import function_name, is_systems, returned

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
# Built in, and known to read nothing but their arguments or the engine's own state.
_SELF_CONTAINED = {
    *_OUTPUTS, *_SCALAR,
    "explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer", "stack",
    "json_tuple", "parse_url_tuple", "variant_explode", "variant_explode_outer", "flatten",
    "unnest", "range", "generate_series", "generate_subscripts", "generator", "sequence", "numbers",
    "numbers_mt", "zeros", "zeros_mt", "values", "format", "null", "generaterandom", "repeat",
    "repeat_row", "glob", "json_each", "json_tree", "json_table", "json_populate_record",
    "json_populate_recordset", "json_to_record", "json_to_recordset", "jsonb_populate_record",
    "jsonb_to_record", "jsonb_populate_recordset", "jsonb_to_recordset", "jsonb_path_query",
    "regexp_matches", "regexp_match", "regexp_split_to_array", "string_to_array",
    "strtok_split_to_table", "aclexplode", "each", "skeys", "svals", "xpath", "xmltable",
    "xmlsequence", "openjson", "openxml", "nodes", "ts_debug", "ts_parse", "plainto_tsquery",
    "to_tsquery", "websearch_to_tsquery", "st_dump", "st_dumppoints", "current_setting", "now",
    "input",
}  # fmt: skip
_ABOUT_THE_ENGINE = ("pg_", "duckdb_", "pragma_", "parquet_")
_WRAPPERS = (exp.Lateral, exp.Table, exp.TableFromRows, exp.Stream)


def table_function(node: exp.Expr, scope: QueryScope) -> tuple[Relation, exp.Expr | None]:
    """The rows that it yields, and its alias, which may sit on an inner node."""
    alias, call = node.args.get("alias"), node
    while (inner := _inside(call)) is not None:
        call = inner
        alias = alias or call.args.get("alias")
    listed = alias.columns if isinstance(alias, exp.TableAlias) else []
    own_name = alias.name if alias else ""
    if calls := call.args.get("rows_from"):
        return reduce(Relation.beside, (table_function(each, scope)[0] for each in calls)), alias
    if isinstance(call, exp.Unnest):
        fields = _unnested(call, len(listed), own_name, scope)
    elif relation := _read_by(call, node, scope):
        return relation, alias
    else:
        value = _arguments(call, scope)
        names = [column.name for column in listed] or _output_names(call, own_name, scope)
        fields = [value.called(name) for name in names]
    return Relation(tuple(fields), reads=blend(fields).reads), alias


def _inside(node: exp.Expr) -> exp.Expr | None:
    """The next node on the way to the call: through LATERAL, `TABLE(...)` and a schema."""
    inner: exp.Expr | None = None
    if isinstance(node, exp.Anonymous) and node.name.upper() == "TABLE":
        inner = next(iter(node.expressions), None)
    elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
        inner = node.expression if node.expression.name.lower() != "nodes" else None
    elif isinstance(node, _WRAPPERS):
        inner = node.this
    return inner


def _read_by(call: exp.Expr, item: exp.Expr, scope: QueryScope) -> Relation | None:
    """The rows of a function that reads tables. None for any other, and if they cannot be seen."""
    if isinstance(call, exp.SemanticView):
        return semantic_rows(call, scope)
    if not isinstance(call, exp.Func):
        return None
    context, name = scope.context, function_name(call)
    if functions := context.functions(name):
        return returned(functions, arguments_of(call, scope), scope, is_table=True)
    is_unknown = isinstance(call, exp.Anonymous)
    arguments = call.expressions if is_unknown else list(call.iter_expressions())
    if read := reader_of(name):
        if arguments and (relation := read(name, arguments, scope)):
            return relation
    elif not is_unknown or _is_self_contained(name) or item.args.get("view"):  # LATERAL VIEW
        return None
    elif context.rules.name == "clickhouse" and arguments and isinstance(arguments[0], exp.EQ):
        return scope.table(name)  # a view with parameters
    context.gaps.append(Gap(f"what {dotted(name)} reads cannot be seen"))
    return None


def _is_self_contained(name: Name) -> bool:
    lower = name[-1].lower()
    if len(name) > 1:
        return is_systems(name)
    return lower in _SELF_CONTAINED or lower.startswith(_ABOUT_THE_ENGINE)


def _arguments(call: exp.Expr, scope: QueryScope) -> Field:
    if isinstance(call, exp.DynamicIdentifier | exp.Parameter | exp.Placeholder):
        scope.context.doubts.append(NAMED_AT_RUN_TIME)
        return Field()
    for argument in call.iter_expressions():  # f(TABLE t): what it does with t cannot be seen
        if isinstance(argument, exp.Table):
            scope.context.query(exp.select("*").from_(argument.copy()), scope)
            scope.context.doubts.append("a table function reads a whole table")
        elif table := _marked_table(argument):
            scope.table(table)
            scope.context.doubts.append("a table function reads a whole table")
            return Field()
    if isinstance(call, exp.Anonymous):
        values = [value for _, value in arguments_of(call, scope)]
    else:
        values = [evaluate(call, scope)]
    return blend(values).called("").computed()._replace(members=())


def _marked_table(argument: exp.Expr) -> Name:
    """The t of `input => TABLE(t)`."""
    value = argument.expression if isinstance(argument, exp.Kwarg) else argument
    is_marked = isinstance(value, exp.Anonymous) and value.name.upper() == "TABLE"
    return named_table(value.expressions[0]) if is_marked and value.expressions else ()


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
