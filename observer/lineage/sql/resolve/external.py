"""Table functions that read a file, another server, or a table that an argument names."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from observer.lineage.sql.dialects import rules_for
from observer.lineage.sql.names import Name, outside, remote, table_name
from observer.lineage.sql.read.forms.backing import on_server
from observer.lineage.sql.read.lexer import statement_tokens
from observer.lineage.sql.read.parse import UnparsableError, parse
from observer.lineage.sql.resolve.conditions import restricted
from observer.lineage.sql.resolve.projections import projected
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.sets import stacked
from observer.lineage.sql.resolve.values.lookups import named_table
from observer.model.lineage import Role

Arguments = Sequence[exp.Expr]
# None: what it reads is only known when it runs.
Reader = Callable[[Name, Arguments, QueryScope], Relation | None]


def reader_of(name: Name) -> Reader | None:
    return _READERS.get(name[-1].lower())


def semantic_rows(call: exp.SemanticView, scope: QueryScope) -> Relation:
    """The members that `SEMANTIC_VIEW(v METRICS a.x DIMENSIONS b.y)` asks for."""
    inner = scope.child(scope.table(table_name(call.this, scope.context.rules)))
    call = call.copy()
    for column in call.find_all(exp.Column):
        column.set("table", None)
    items = (
        item for key in ("dimensions", "facts", "metrics") for item in call.args.get(key) or ()
    )
    plain = (item.this if isinstance(item, exp.Column) and item.is_star else item for item in items)
    relation = inner.joined.having(field for item in plain for field in projected(item, inner))
    where = call.args.get("where")
    return restricted(relation, where, inner, Role.FILTER) if where else relation


def _value(argument: exp.Expr) -> exp.Expr:
    return argument.expression if isinstance(argument, exp.Kwarg | exp.PropertyEQ) else argument


def _text(argument: exp.Expr) -> str:
    value = _value(argument)
    is_text = value.is_string or isinstance(value, exp.National | exp.RawString)
    return value.name if is_text or isinstance(value, exp.Column) else ""


def _files(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    first = _value(arguments[name[-1].lower().endswith("cluster") and len(arguments) > 1])
    paths = first.expressions if isinstance(first, exp.Array) else [first]
    if not paths or not all(path.is_string for path in paths):
        return None
    tables = [scope.table(place) for place in dict.fromkeys(outside(path.name) for path in paths)]
    return tables[0] if len(tables) == 1 else stacked(tables, by_name=True)


def _table(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    """All the rows of the first argument, perhaps with columns about them."""
    first = _value(arguments[0])
    if isinstance(first, exp.Query | exp.Table):
        relation = scope.context.query(first, scope)
    elif (table := named_table(first)) and table[0].lower() not in scope.context.variables:
        relation = scope.table(table)
    else:
        return None
    added = (Field().called(column) for column in _ADDED_COLUMNS.get(name[-1].lower(), "").split())
    return relation.having([*relation.fields, *added])


def _on_cluster(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    """`cluster('c', db.t)` and `remote('host', 'db', 't')`."""
    table = named_table(arguments[1]) if arguments[1:] else ()
    if len(table) == 1 and arguments[2:]:
        table += named_table(arguments[2])
    if table and name[-1].lower().startswith("remote"):
        table = remote(_text(arguments[0]), table)
    return scope.table(table) if table else None


def _scan(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    """`mysql('host', 'db', 't', ...)`, `postgres_scan('...', 'schema', 't')` and the like."""
    server, *table = map(_text, arguments[:3])
    if not table or not all(table):
        return None
    if name[-1].lower().endswith("_scan"):
        return scope.table(remote(server, tuple(table)))
    return scope.table(on_server(name[-1].upper(), server, tuple(table)))


def _query(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    """`query('SELECT ...')` runs here, unless a connector's name comes before it."""
    return _run(arguments[0], name[0] if len(name) > 2 else None, scope)


def _remote_query(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    texts = [each for each in arguments[1:] if "select" in _text(each).lower()]
    if not texts:
        return None
    return _run(texts[0], _text(arguments[arguments.index(texts[0]) - 1]) or "server", scope)


def _crosstab(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    rows = _run(arguments[0], None, scope)
    return rows and rows.having([blend(rows.fields).called(STAR).computed()]).marked(grouped=True)


def _rowset(name: Name, arguments: Arguments, scope: QueryScope) -> Relation | None:
    read = _remote_query if len(arguments) > 1 else _files
    return read(name, arguments, scope)


def _run(argument: exp.Expr, server: str | None, scope: QueryScope) -> Relation | None:
    context = scope.context
    rules = rules_for(None) if server else context.rules
    if isinstance(_value(argument), exp.Column) or not (
        sql := statement_tokens(_text(argument), rules)
    ):
        return None
    try:
        tree = parse(sql, rules)
    except UnparsableError:
        return None  # the caller lists it
    local = context.table
    if server:
        context.table = lambda table: local(remote(server, table))
    try:
        return context.query(tree, QueryScope(context)) if isinstance(tree, exp.Query) else None
    finally:
        context.table = local


_ADDED_COLUMNS = {
    "appends": "_CHANGE_TYPE _CHANGE_TIMESTAMP",
    "changes": "_CHANGE_TYPE _CHANGE_TIMESTAMP",
    "table_changes": "_change_type _commit_version _commit_timestamp",
    "changetable": "SYS_CHANGE_VERSION SYS_CHANGE_OPERATION",
}
_SPELLINGS: dict[Reader, str] = {
    _files: """read_csv read_csv_auto readcsv read_parquet readparquet parquet_scan read_json
        read_json_auto read_json_objects read_ndjson read_ndjson_auto read_ndjson_objects read_text
        read_blob read_xlsx read_avro st_read delta_scan iceberg_scan read_files cloud_files s3 gcs
        s3cluster url urlcluster file hdfs hdfscluster deltalake iceberg icebergs3 hudi""",
    _table: f"{' '.join(_ADDED_COLUMNS)} view loop dictionary query_table stream",
    _on_cluster: "cluster clusterallreplicas remote remotesecure",
    _scan: "mysql postgresql mongodb postgres_scan mysql_scan sqlite_scan",
    _rowset: "openrowset",
    _crosstab: "crosstab crosstab2 crosstab3 crosstab4",
    _query: "query to_query",
    _remote_query: "external_query openquery dblink postgres_query mysql_query sqlite_query",
}
_READERS = {name: reader for reader, names in _SPELLINGS.items() for name in names.split()}
