"""Loads and exports.

They are read from tokens: every engine has a grammar of its own for them, made mostly of options.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, whole_name
from observer.lineage.sql.read.forms.backing import engine_sources
from observer.lineage.sql.read.forms.ddl import UnreadableError
from observer.lineage.sql.read.forms.locations import (
    AT_RUN_TIME,
    location,
    location_option,
    locations,
)
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    joined,
    statement_tokens,
    string_value,
)

_STREAMS = ("STDIN", "STDOUT", "PSTDIN", "PSTDOUT", "PROGRAM")


class Transfer(NamedTuple):
    """Rows go into `target`: all those of `sources`, or else those of the statement `sql`."""

    target: Name  # empty if `sql` names it
    sources: tuple[Name, ...] = ()
    sql: Sequence[Token] = ()


def transfer_of(tokens: Sequence[Token], rules: DialectRules) -> Transfer | None:
    read = _READERS.get(tokens[0].word)
    return read(Cursor(tokens, rules, 1)) if read else None


def _copy(cursor: Cursor) -> Transfer | None:
    if cursor.take("FROM", "DATABASE"):
        raise UnreadableError("it copies a whole database")
    cursor.skip("INTO", "FILES")
    if target := location(cursor):
        cursor.seek("FROM")
        source = location(cursor)
        return Transfer(target, (source,)) if source else Transfer(target, sql=_rows(cursor))
    start = cursor.index
    table = whole_name(cursor.name(), cursor.rules)
    cursor.group()
    end = cursor.index
    if not cursor.seek("FROM", "TO") or cursor.peek().word in _STREAMS:
        return None
    if cursor.peek(-1).word == "TO":
        rows = _rows(Cursor(cursor.tokens[:end], cursor.rules, start))
        return Transfer(locations(cursor)[0], sql=rows)
    if cursor.peek().word == "(":
        into = joined(cursor.tokens[start:end])
        return Transfer(
            (), sql=statement_tokens(f"INSERT INTO {into} {joined(cursor.group())}", cursor.rules)
        )
    return Transfer(table, locations(cursor))


def _unload(cursor: Cursor) -> Transfer:
    query = cursor.group()
    if query and all(token.kind is TokenKind.STRING for token in query):
        query = statement_tokens("".join(map(string_value, query)), cursor.rules)
    if not query or not cursor.take("TO"):
        raise UnreadableError("UNLOAD needs a query and TO")
    return Transfer(locations(cursor)[0], sql=query)


def _export(cursor: Cursor) -> Transfer | None:
    if cursor.take("TABLE"):
        table = cursor.name()
        cursor.seek("TO")
        return Transfer(locations(cursor)[0], (table,))
    if cursor.take("DATABASE"):
        raise UnreadableError("it copies a whole database")
    if not cursor.take("DATA") or not cursor.seek("AS"):
        return None
    places = location_option(cursor.tokens[: cursor.index], cursor.rules)
    if not places:
        raise UnreadableError(AT_RUN_TIME)
    return Transfer(places[0], sql=cursor.rest)


def _import(cursor: Cursor) -> Transfer:
    cursor.skip("EXTERNAL")
    table = cursor.name() if cursor.take("TABLE") else ()
    if not table or not cursor.seek("FROM"):
        raise UnreadableError("it does not name the tables that it imports")
    return Transfer(table, locations(cursor))


def _load(cursor: Cursor) -> Transfer | None:
    if not (cursor.take("DATA") or cursor.take("XML")):
        return None  # an extension
    first = Cursor(cursor.tokens, cursor.rules, cursor.index)
    cursor.seek("INTO", "OVERWRITE")
    cursor.skip("INTO", "TEMP", "TABLE")
    table = whole_name(cursor.name(), cursor.rules)
    if first.seek("INFILE", "INPATH", "S3"):
        first.skip("FILE", "PREFIX", "MANIFEST")
        return Transfer(table, locations(first))
    return Transfer(table, location_option(cursor.rest, cursor.rules) or locations(cursor))


def _bulk(cursor: Cursor) -> Transfer | None:
    table = cursor.name() if cursor.take("INSERT") else ()
    return Transfer(table, locations(cursor)) if table and cursor.take("FROM") else None


def _outfile(cursor: Cursor) -> Transfer | None:
    """`SELECT ... INTO OUTFILE 'path'`, before the FROM or at the end."""
    if cursor.rules.name not in ("", "mysql", "clickhouse", "doris", "starrocks", "singlestore"):
        return None
    cursor.index = 0
    if not cursor.seek("INTO") or cursor.peek().word not in ("OUTFILE", "DUMPFILE"):
        return None
    head = cursor.tokens[: cursor.index - 1]
    cursor.skip("OUTFILE", "DUMPFILE", "S3")
    target = locations(cursor)[0]
    tail = cursor.tokens[cursor.index - 1 :] if cursor.seek("FROM") else []
    return Transfer(target, sql=[*head, *tail])


def _insert(cursor: Cursor) -> Transfer | None:
    """ClickHouse's `INSERT INTO FUNCTION s3(...)` and `INSERT INTO t FROM INFILE`."""
    if cursor.rules.name != "clickhouse":
        return None
    cursor.skip("INTO", "TABLE")
    if cursor.take("FUNCTION"):
        places = engine_sources(cursor)
        if not places:
            raise UnreadableError(AT_RUN_TIME)
        if cursor.seek("SELECT", "WITH"):
            return Transfer(places[0], sql=cursor.tokens[cursor.index - 1 :])
        return None
    table = cursor.name()
    cursor.group()
    return Transfer(table, locations(cursor)) if cursor.take("FROM", "INFILE") else None


_READERS: dict[str, Callable[[Cursor], Transfer | None]] = {
    "BULK": _bulk,
    "COPY": _copy,
    "EXPORT": _export,
    "IMPORT": _import,
    "INSERT": _insert,
    "LOAD": _load,
    "SELECT": _outfile,
    "UNLOAD": _unload,
    "WITH": _outfile,
}


def _rows(cursor: Cursor) -> Sequence[Token]:
    """A query in parentheses, or a table with perhaps a list of its columns, as a query."""
    if query := cursor.group():
        return query
    start = cursor.index
    if not cursor.name():
        raise UnreadableError("it does not say what it copies")
    table = joined(cursor.tokens[start : cursor.index])
    return statement_tokens(f"SELECT {joined(cursor.group()) or '*'} FROM {table}", cursor.rules)
