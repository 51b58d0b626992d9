"""SQL as text: without its literals, and compared without its formatting."""

import re
from collections.abc import Iterator

from observer.lineage.parts import whole_address
from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.clients import without_client_commands
from observer.lineage.sql.read.lexer import (
    Token,
    TokenKind,
    joined,
    rules_of,
    string_value,
    tokens_of,
)

_SIZED_TYPES = {
    "BINARY", "BIT", "CHAR", "CHARACTER", "DATETIME", "DATETIME2", "DATETIME64", "DECIMAL",
    "FLOAT", "NCHAR", "NUMBER", "NUMERIC", "NVARCHAR", "TIMESTAMP", "VARBINARY", "VARCHAR",
    "VARCHAR2", "VARYING",
}  # fmt: skip
_REST_OF_PROJECT = re.compile(r"\w+(?:-\w+)+\.[A-Za-z_`]")
_ENDS_KEYS = {"SELECT", "FROM", "HAVING", "LIMIT", "OFFSET", "QUALIFY", "UNION", "WINDOW", ";"}
_ENDS_KEY = {",", ")", "ASC", "DESC", "NULLS", "ORDER", "EXCEPT", "INTERSECT", "FETCH", *_ENDS_KEYS}


def strip_literals(sql: str, dialect: str | None = None) -> str:
    """The SQL on one line without comments, and with ? for every string and number.

    It can still be parsed. The positions in `GROUP BY 1` and the sizes of types are kept.
    """
    rules = rules_of(sql, dialect)
    tokens = list(tokens_of(without_client_commands(sql, rules), rules))
    return joined(without_literals(tokens, rules))


def without_literals(tokens: list[Token], rules: DialectRules) -> Iterator[Token]:
    structural = set(_structural_numbers(tokens))
    moves_files = bool(tokens) and tokens[0].word in ("COPY", "EXPORT", "LOAD", "UNLOAD")
    for index, token in enumerate(tokens):
        before = tokens[index - 1].word if index else ""
        names_table = before == "(" and index > 1 and tokens[index - 2].word == "IDENTIFIER"
        if moves_files and token.kind is TokenKind.STRING and (kept := _kept(tokens, index, rules)):
            yield token._replace(text="'" + kept.replace("'", "''") + "'")
        elif token.kind is TokenKind.BROKEN or (token.kind is TokenKind.STRING and not names_table):
            yield token._replace(text="?")
        elif token.kind is TokenKind.NUMBER and index not in structural:
            is_name = rules.name == "bigquery" and before == "-" and _in_project(tokens, index)
            yield token if is_name else token._replace(text="?")
        else:
            yield token


def _kept(tokens: list[Token], index: int, rules: DialectRules) -> str | None:
    """What a load or export needs of a string: its dataset's address, or the query of an UNLOAD."""
    text = string_value(tokens[index])
    before = [token.word for token in tokens[max(index - 3, 0) : index]]
    if before == ["UNLOAD", "("]:
        return strip_literals(text, rules.name)
    if any(token.word == "SELECT" for token in tokens[:index]) and before[-1] not in ("FROM", "TO"):
        return None
    words = [word for word in before if word not in ("=", "[")]
    is_place = bool(words) and words[-1] in (
        "FROM",
        "TO",
        "INTO",
        "INFILE",
        "INPATH",
        "URI",
        "URIS",
    )
    if not is_place or "/" not in text:
        return None
    return text.partition("/")[0] if text.startswith("@") else whole_address(text)


def _in_project(tokens: list[Token], index: int) -> bool:
    """Whether the number is part of an unquoted name such as `shop-1-eu.dataset.table`."""
    return bool(_REST_OF_PROJECT.match(joined(tokens[max(index - 2, 0) : index + 12])))


def _structural_numbers(tokens: list[Token]) -> Iterator[int]:
    lists = [""]  # what the list at each depth of parentheses holds
    for index, token in enumerate(tokens):
        before = tokens[index - 1].word if index else ""
        if token.word == "(":
            lists.append("sizes" if before in _SIZED_TYPES else "")
        elif token.word == ")" and len(lists) > 1:
            lists.pop()
        elif token.word == "BY" and before in ("GROUP", "ORDER"):
            lists[-1] = "keys"
        elif token.word in _ENDS_KEYS:
            lists[-1] = ""
        elif lists[-1] and before in ("BY", ",", "(") and token.text.isdecimal():
            ends = index + 1 == len(tokens) or tokens[index + 1].word in _ENDS_KEY
            if ends and len(token.text) < 5:
                yield index


def significant(sql: str, rules: DialectRules) -> list[Token]:
    """The tokens, without the semicolons that end no statement or the last one."""
    tokens = list(tokens_of(sql, rules))
    following = [*(token.word for token in tokens[1:]), ";"]
    return [t for t, after in zip(tokens, following, strict=False) if not t.word == after == ";"]


def meaning(token: Token) -> str:
    return "<>" if token.word == "!=" else token.word or token.text


def same_sql(a: str, b: str, dialect: str | None = None) -> bool:
    """Whether two texts differ only in spacing, comments and the case of unquoted words."""
    if a == b:
        return True
    rules = rules_of(a, dialect)
    return list(map(meaning, significant(a, rules))) == list(map(meaning, significant(b, rules)))
