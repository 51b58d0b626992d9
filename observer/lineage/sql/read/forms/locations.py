"""The paths, URLs and stages that a statement names."""

from collections.abc import Iterator, Sequence

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, outside
from observer.lineage.sql.read.forms.ddl import UnreadableError
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    joined,
    string_value,
)

AT_RUN_TIME = "the place that it reads or writes is only known when it runs"

_LOCATION_OPTIONS = ("LOCATION", "EXTERNAL_LOCATION", "URI", "URIS", "PATH", "FILENAME")


def location_option(tokens: Sequence[Token], rules: DialectRules) -> tuple[Name, ...]:
    """The places that an option such as `LOCATION '...'` or `uris = [...]` gives."""
    for index, token in enumerate(tokens):
        if token.word in _LOCATION_OPTIONS:
            cursor = Cursor(tokens, rules, index + 1)
            cursor.skip("=", "[", "(")
            if found := tuple(_each_location(cursor)):
                return found
    return ()


def locations(cursor: Cursor) -> tuple[Name, ...]:
    if not (found := tuple(_each_location(cursor))):
        raise UnreadableError(AT_RUN_TIME)
    return found


def _each_location(cursor: Cursor) -> Iterator[Name]:
    while place := location(cursor):
        yield place
        if not cursor.take(","):
            return


def location(cursor: Cursor) -> Name:
    """Reads a quoted path or a stage, or returns () where none stands."""
    token, start = cursor.peek(), cursor.index
    if token.kind is TokenKind.STRING:
        cursor.index += 1
        return outside(string_value(token)) if cursor.peek().word not in ("||", "+") else ()
    if not token.text.startswith("@") or cursor.rules.name not in ("", "snowflake"):
        return ()
    cursor.index += 1
    while cursor.peek().start == cursor.peek(-1).end and cursor.peek().word not in ("(", ")", ","):
        cursor.index += 1
    return outside(joined(cursor.tokens[start : cursor.index]))
