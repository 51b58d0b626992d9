"""Tables whose rows are kept elsewhere: external and foreign tables, engines and dictionaries."""

from collections.abc import Sequence
from itertools import pairwise

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, outside, remote, undotted
from observer.lineage.sql.read.forms.ddl import UnreadableError
from observer.lineage.sql.read.forms.locations import location_option
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    comma_separated,
    joined,
    statement_tokens,
    string_value,
)

_FILE_ENGINES = {"S3", "S3QUEUE", "URL", "HDFS", "DELTALAKE", "ICEBERG", "HUDI"}
_REMOTE_ENGINES = {"MYSQL": "mysql", "POSTGRESQL": "postgres", "MONGODB": "mongodb"}


def backing_of(tokens: Sequence[Token], rules: DialectRules) -> tuple[Name, ...]:
    """Where the table or dictionary that a CREATE statement declares has its rows from."""
    cursor = Cursor(tokens, rules)
    if not cursor.take("CREATE") or not cursor.seek("TABLE", "DICTIONARY", "VIEW"):
        return ()
    kind = cursor.peek(-1).word
    cursor.skip_if_exists()
    table = cursor.name()
    cursor.group()
    options = cursor.rest
    if kind == "VIEW" or any(token.word == "SELECT" for token in options):
        return ()
    if kind == "DICTIONARY":
        return _dictionary_source(cursor, table)
    if rules.name == "clickhouse":
        return engine_sources(cursor, table) if cursor.seek("ENGINE") else ()
    if cursor.seek("SERVER"):  # a foreign table
        server, stated = cursor.name(), _settings(options)
        name = (*stated.get("SCHEMA_NAME", ()), *stated.get("TABLE_NAME", table[-1:]))
        return location_option(options, rules) or (remote(".".join(server), name),)
    return location_option(options, rules)


def _dictionary_source(cursor: Cursor, table: Name) -> tuple[Name, ...]:
    source = cursor.group() if cursor.seek("SOURCE") else []
    stated = _settings(source)
    kind = source[0].word if source else "NULL"
    if "TABLE" in stated:
        name = (*stated.get("DB", table[:-1]), *stated["TABLE"])
        host = ":".join((*stated.get("HOST", ("server",)), *stated.get("PORT", ())))
        return (name if kind == "CLICKHOUSE" else on_server(kind, host, name),)
    if places := (*stated.get("URL", ()), *stated.get("PATH", ())):
        return (outside(places[0]),)
    if (kind == "CLICKHOUSE" and "QUERY" in stated) or kind == "NULL":
        return ()
    raise UnreadableError("the source of the dictionary cannot be seen")


def dictionary_query(tokens: Sequence[Token], rules: DialectRules) -> Sequence[Token]:
    """A dictionary as the table that its query builds, or else as one of its columns alone."""
    cursor = Cursor(tokens, rules)
    cursor.seek("DICTIONARY")
    cursor.skip_if_exists()
    start = cursor.index
    cursor.name()
    name = joined(tokens[start : cursor.index])
    cursor.index += 3 * (cursor.peek().word == "ON")
    cursor.index += 2 * (cursor.peek().word == "UUID")
    columns = ", ".join(column[0].text for column in comma_separated(cursor.group()) if column)
    source = cursor.group() if cursor.seek("SOURCE") else []
    query = _settings(source).get("QUERY") if source and source[0].word == "CLICKHOUSE" else None
    return statement_tokens(
        f"CREATE TABLE {name} ({columns}){f' AS {query[0]}' if query else ''}", cursor.rules
    )


def engine_sources(cursor: Cursor, table: Name = ()) -> tuple[Name, ...]:
    """What a ClickHouse table engine, or the function of the same name, reads."""
    cursor.skip("=")
    engine = cursor.peek().word
    cursor.index += 1
    values = [_value(each[0]) if len(each) == 1 else "" for each in comma_separated(cursor.group())]
    if (engine in _FILE_ENGINES or (engine in ("FILE", "GCS") and not table)) and values[0]:
        return (outside(values[0]),)
    if engine in _REMOTE_ENGINES and len(values) > 2:
        return (on_server(engine, values[0], tuple(values[1:3])),)
    if engine == "DISTRIBUTED" and len(values) > 2:
        return ((*((values[1],) if values[1] else table[:-1]), values[2]),)
    if engine == "DICTIONARY":
        return (undotted(values[0]),)
    if engine == "MERGE":
        raise UnreadableError("a pattern chooses the tables that it merges")
    if engine == "KAFKA":
        stated = _settings(cursor.rest)
        broker = values[0] or stated.get("KAFKA_BROKER_LIST", ("",))[0]
        topics = values[1] if values[1:] else stated.get("KAFKA_TOPIC_LIST", ("",))[0]
        return tuple((f"kafka://{broker.split(',')[0]}/{t.strip()}",) for t in topics.split(","))
    return ()


def on_server(engine: str, host: str, name: Name) -> Name:
    """As OpenLineage names it, so that it is found among the connections."""
    if engine == "POSTGRESQL":
        name = (*name[:-1], "public", name[-1])
    return remote(host, name, _REMOTE_ENGINES.get(engine, "external"))


def _settings(tokens: Sequence[Token]) -> dict[str, tuple[str]]:
    """Each `name 'value'` and `name = 'value'`."""
    plain = [token for token in tokens if token.word not in ("=", "(")]
    pairs = pairwise(plain)
    return {name.word: (_value(value),) for name, value in reversed(list(pairs)) if name.word}


def _value(token: Token) -> str:
    return string_value(token) if token.kind is TokenKind.STRING else token.text.strip('`"')
