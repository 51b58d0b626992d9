"""Parses one statement, within limits, leaving out the options that sqlglot does not know."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from observer.lineage.sql.dialects import Rules, rules_for
from observer.lineage.sql.read.lexer import Cursor, Kind, Token, outermost

MAX_STATEMENT_CHARACTERS = 2_000_000
MAX_NESTING = 100

_GUESSES = ("spark", "snowflake", "postgres", "tsql", "bigquery", "mysql", "duckdb", "oracle")
_TYPED_LITERALS = {"DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "ZONE", "JSON", "UUID"}
_TAILS = {
    ("WITH", "NO"), ("WITH", "DATA"), ("WITH", "CHECK"), ("WITH", "LOCAL"), ("WITH", "CASCADED"),
    ("WITH", "READ"), ("DISTRIBUTED", "BY"), ("DISTRIBUTED", "RANDOMLY"), ("LOG", "ERRORS"),
}  # fmt: skip
_TEMPORARY = {"TEMP", "TEMPORARY", "VOLATILE"}

# sqlglot warns, quoting the SQL and its literals, of statements that we report ourselves.
_parsing = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


class UnparsableError(Exception):
    """The message is the reason, and quotes no literal."""


def parse(tokens: Sequence[Token], rules: Rules) -> exp.Expr:
    _check(tokens)
    failures = []
    for reader in _readers(rules):
        for text in _wordings(tokens, rules):
            try:
                return _tree(text, reader)
            except UnparsableError as error:
                failures.append(error)
    raise failures[0]


def _check(tokens: Sequence[Token]) -> None:
    if tokens[-1].end - tokens[0].start > MAX_STATEMENT_CHARACTERS:
        raise UnparsableError(f"the statement has over {MAX_STATEMENT_CHARACTERS:,} characters")
    if tokens[-1].kind is Kind.BROKEN:
        raise UnparsableError("a quote or comment is never closed")
    depth = prefixes = 0
    before = ""
    for token in tokens:
        word = token.word
        if before == "{" and word in ("{", "%"):
            raise UnparsableError("it holds a template; point at the compiled SQL instead")
        depth += (word in ("(", "[", "{", "CASE")) - (word in (")", "]", "}", "END") and depth > 0)
        prefixes = prefixes + 1 if word in ("NOT", "-", "+", "~", "!") else 0
        if depth + prefixes > MAX_NESTING:
            raise UnparsableError(f"it is nested more than {MAX_NESTING} levels deep")
        before = word


def _readers(rules: Rules) -> Iterator[Rules]:
    yield rules
    if not rules.name:
        yield from map(rules_for, _GUESSES)


def _tree(text: str, rules: Rules) -> exp.Expr:
    mark = _parsing.set(True)
    try:
        trees = rules.sqlglot.parse(text)
    except ParseError as error:
        raise UnparsableError(_reason(error)) from None
    except RecursionError:
        raise UnparsableError("it is nested too deeply") from None
    except (SqlglotError, AttributeError, AssertionError, LookupError, TypeError, ValueError):
        raise UnparsableError("it does not parse") from None  # sqlglot trips over some bad input
    finally:
        _parsing.reset(mark)
    if not trees or trees[0] is None or isinstance(trees[0], exp.Command):
        raise UnparsableError("this form of statement is not understood")
    return trees[0]


def _reason(error: ParseError) -> str:
    near = str(error.errors[0].get("highlight") or "") if error.errors else ""
    quotable = re.fullmatch(r"[A-Za-z_]\w{0,40}|[(),*=.]", near)
    return f"it does not parse near {near!r}" if quotable else "it does not parse"


def _wordings(tokens: Sequence[Token], rules: Rules) -> Iterator[str]:
    """The statement as it stands, then put more plainly."""
    text = _text(tokens)
    yield text
    if tokens[0].word in ("CREATE", "ALTER", "REPLACE") and (plain := _plain_create(tokens, rules)):
        yield plain
    elif tokens[0].word in ("REPLACE", "UPSERT"):
        yield "INSERT " + _text(tokens[1:])
    elif (plain := _text(_without_options(tokens))) != text:
        yield plain


def _text(tokens: Sequence[Token]) -> str:
    """The tokens as they were spaced, with a literal for each parameter where SQL demands one."""
    pieces, before = [], None
    for token in tokens:
        if before and token.start != before.end:
            pieces.append(" ")
        typed = token.kind is Kind.PARAMETER and before and before.word in _TYPED_LITERALS
        pieces.append("'1'" if typed else token.text)
        before = token
    return "".join(pieces)


def _without_options(tokens: Sequence[Token]) -> list[Token]:
    """Leaves out trailing options, OUTPUT clauses, and the + of `SET a += b`."""
    kept, dropped = list(tokens), set[int]()
    output = None
    for index, token in outermost(tokens):
        pair = tuple(t.word for t in tokens[index : index + 2])
        if pair in _TAILS:
            kept = kept[:index]
            break
        if pair == ("OVERRIDING", "SYSTEM") or pair == ("OVERRIDING", "USER"):
            dropped.update(range(index, index + 3))
        elif pair in (("(", "TITLE"), ("(", "FORMAT")):  # Teradata's attributes of a column
            dropped.update(range(index, index + 4))
        elif pair[1:] == ("=",) and token.word in ("+", "-", "*", "/"):
            dropped.add(index)
        elif token.word == "OUTPUT" and tokens[0].word != "SELECT":
            output = index
        elif output and token.word in ("FROM", "WHERE", "SELECT", "VALUES"):
            dropped.update(range(output, index))
            output = None
    return [token for index, token in enumerate(kept[:output]) if index not in dropped]


def _plain_create(tokens: Sequence[Token], rules: Rules) -> str | None:
    """`CREATE TABLE name (columns) AS query`, whatever storage options stood around these."""
    outer = list(outermost(tokens))
    kind = next((index for index, token in outer if token.word in ("TABLE", "VIEW")), None)
    if kind is None:
        return None
    cursor = Cursor(tokens, rules, kind + 1)
    cursor.take("IF", "NOT", "EXISTS")
    start = cursor.index
    if not cursor.name():
        return None
    temporary = "TEMPORARY " if any(t.word in _TEMPORARY for t in tokens[:kind]) else ""
    head = f"CREATE {temporary}TABLE {_text(tokens[start : cursor.index])}"
    listed = _column_names(tokens[cursor.index :]) if cursor.peek().word == "(" else []
    head += f" ({', '.join(listed)})" if listed else ""
    for index, token in outer:
        after = Cursor(tokens, rules, index + 1).peek().word
        if (
            index >= cursor.index
            and token.word == "AS"
            and after in ("SELECT", "WITH", "(", "FROM")
        ):
            return f"{head} AS {_text(_without_options(tokens[index + 1 :]))}"
    return head if listed and not any(t.word in ("SELECT", "FROM") for t in tokens) else None


def _column_names(tokens: Sequence[Token]) -> list[str]:
    names, depth = [], 0
    for token, after in pairwise(tokens):
        depth += (token.word in ("(", "<")) - (token.word in (")", ">"))
        if not depth:
            break
        constraint = after.word in ("CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "INDEX")
        if depth == 1 and token.word in ("(", ",") and not constraint:
            names.append(after.text)
    return names
