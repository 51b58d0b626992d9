"""Statements that put values from tables into variables."""

from collections.abc import Sequence
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    comma_separated,
    joined,
    outermost,
    statement_tokens,
)

Tokens = Sequence[Token]


class Assignment(NamedTuple):
    names: tuple[str, ...]  # in lower case, without @ or :
    query: Tokens  # with a column for each


class Variables:
    """Keeps up with the cursors of a script, and with the variables that may hold data."""

    def __init__(self, rules: DialectRules) -> None:
        self._rules = rules
        self._cursors: dict[str, Tokens] = {}
        self._filled: set[str] = set()

    def assignment(self, tokens: Tokens, sets_variable: bool) -> Assignment | None:
        """`sets_variable` tells `SELECT ... INTO v` from a statement that makes a table."""
        cursor, found = Cursor(tokens, self._rules), None
        head = tokens[0].word
        if head == "FETCH":
            found = self._fetch(cursor)
        elif head in ("SELECT", "WITH"):
            found = self._into(cursor) if sets_variable else self._select_list(cursor)
        elif head in ("DECLARE", "OPEN") and self._is_cursor(cursor):
            return None
        elif head in ("SET", "DECLARE", "LET") or sets_variable:
            found = self._set(Cursor(tokens, self._rules, int(head in ("SET", "DECLARE", "LET"))))
        if found is None or not any(
            t.word == "FROM" or _name(t) in self._filled for t in found.query
        ):
            return None
        self._filled.update(found.names)
        return found

    def _is_cursor(self, cursor: Cursor) -> bool:
        words = [token.word for token in cursor.tokens[:5]]
        if ("CURSOR" not in words and words[0] != "OPEN") or not cursor.seek("FOR", "IS"):
            return False
        self._cursors[_name(cursor.tokens[1 + (words[1] == "CURSOR")])] = cursor.rest
        return True

    def _fetch(self, cursor: Cursor) -> Assignment | None:
        query = self._cursors.get(_name(cursor.peek(-2))) if cursor.seek("INTO") else None
        return Assignment(_names(cursor), query) if query else None

    def _into(self, cursor: Cursor) -> Assignment | None:
        if not cursor.seek("INTO"):
            return None
        head = cursor.tokens[: cursor.index - 1]
        return Assignment(_names(cursor), [*head, *cursor.rest])

    def _select_list(self, cursor: Cursor) -> Assignment | None:
        """T-SQL's `SELECT @a = x, @b = y FROM t`."""
        if not self._rules.transact:
            return None
        tokens = cursor.tokens
        end = cursor.index - 1 if cursor.seek("FROM") else len(tokens)
        places = [
            i for i, t in outermost(tokens[:end]) if t.word == "=" and tokens[i - 1].word[:1] == "@"
        ]
        query = [t for i, t in enumerate(tokens) if i not in places and i + 1 not in places]
        return Assignment(tuple(_name(tokens[i - 1]) for i in places), query) if places else None

    def _set(self, cursor: Cursor) -> Assignment | None:
        """`a = x`, `a := x` and `a int DEFAULT x`, perhaps several."""
        names, values = [], []
        for item in comma_separated(cursor.rest):
            value = Cursor(item, self._rules)
            if value.seek("=", "DEFAULT") and value.rest and item[0].word != "(":
                names.append(_name(item[0]))
                values.append(joined(value.rest))
        query = statement_tokens(f"SELECT {', '.join(values)}", self._rules)
        return Assignment(tuple(names), query) if names else None


def _name(token: Token) -> str:
    return token.text.lstrip("@").lower()


def _names(cursor: Cursor) -> tuple[str, ...]:
    names: list[str] = []
    while not names or cursor.take(","):
        cursor.skip("STRICT", ":")
        names.append(_name(cursor.peek()))
        cursor.index += 1
    return tuple(names)
