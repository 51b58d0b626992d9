"""Parses one statement, within limits, leaving out the options that sqlglot does not know."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from observer.lineage.sql.dialects import Rules, rules_for
from observer.lineage.sql.read.lexer import Cursor, Kind, Token, joined, outermost

MAX_STATEMENT_CHARACTERS = 2_000_000
MAX_NESTING = 100
MAX_CONSTRUCTOR_NESTING = 12

# The parser backtracks, on some nestings exponentially. This bounds the nodes that it may try.
_NODES = 50_000
_NODES_PER_CHARACTER = 5
_MAX_TOKENS_TO_GUESS = 50_000
_GUESSES = ("spark", "snowflake", "postgres", "tsql", "bigquery", "mysql", "duckdb", "oracle")
_TYPED_LITERALS = {
    "BIGNUMERIC", "DATE", "DATETIME", "DECIMAL", "JSON", "JSONB", "NUMERIC", "TIME", "TIMESTAMP",
    "TIMESTAMPTZ", "UUID", "ZONE",
}  # fmt: skip
_UNITS = {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}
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
    tokens = _first_row_only(tokens)
    _check(tokens)
    failures = []
    for reader in _readers(rules):
        for text in _wordings(_filled(tokens, None), rules):
            try:
                return _tree(text, reader)
            except UnparsableError as error:
                failures.append(error)
        if len(tokens) > _MAX_TOKENS_TO_GUESS:
            break
    raise failures[0]


def _first_row_only(tokens: Sequence[Token]) -> Sequence[Token]:
    """Of the thousands of constant rows in a seed, one tells us all."""
    if tokens[0].word != "INSERT" or tokens[-1].word != ")":
        return tokens
    outer = list(outermost(tokens))
    words = [token.word for _, token in outer]
    if "VALUES" not in words or any(token.word == "SELECT" for token in tokens):
        return tokens
    start = words.index("VALUES") + 1
    only_rows = set(words[start:]) == {"(", ")", ","} and words[start + 1] == ")"
    return tokens[: outer[start + 1][0] + 1] if only_rows else tokens


def _check(tokens: Sequence[Token]) -> None:
    if tokens[-1].end - tokens[0].start > MAX_STATEMENT_CHARACTERS:
        raise UnparsableError(f"the statement has over {MAX_STATEMENT_CHARACTERS:,} characters")
    _check_constructors(tokens)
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


def _check_constructors(tokens: Sequence[Token]) -> None:
    """The parser tries each of these as a type first, which doubles its time at every level."""
    depths = [0]
    for before, token in pairwise(tokens):
        if token.word in ("(", "["):
            depths.append(depths[-1] + (before.word in ("STRUCT", "ARRAY", "MAP")))
            if depths[-1] > MAX_CONSTRUCTOR_NESTING:
                raise UnparsableError("it is nested too deeply")
        elif token.word in (")", "]") and len(depths) > 1:
            depths.pop()


def _readers(rules: Rules) -> Iterator[Rules]:
    yield rules
    if not rules.name:
        yield from map(rules_for, _GUESSES)


def _tree(text: str, rules: Rules) -> exp.Expr:
    mark = _parsing.set(True)
    try:
        trees = rules.sqlglot.parse(text, max_nodes=_NODES + _NODES_PER_CHARACTER * len(text))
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
    if "Maximum number of AST nodes" in str(error):
        return "it is nested too deeply"
    near = str(error.errors[0].get("highlight") or "") if error.errors else ""
    quotable = re.fullmatch(r"[A-Za-z_]\w{0,40}|[(),*=.]", near)
    return f"it does not parse near {near!r}" if quotable else "it does not parse"


def _wordings(tokens: Sequence[Token], rules: Rules) -> Iterator[str]:
    """The statement as it stands, then put more plainly."""
    text = joined(tokens)
    yield text
    if any(token.kind is Kind.PARAMETER for token in tokens[1:]):  # where only a literal will do
        for literal in ("1", "'1'"):
            yield from _wordings(_filled(tokens, literal), rules)
        return
    if tokens[0].word in ("CREATE", "ALTER", "REPLACE") and (plain := _plain_create(tokens, rules)):
        yield plain
    elif tokens[0].word in ("REPLACE", "UPSERT"):
        yield "INSERT " + joined(tokens[1:])
    elif (plain := joined(_without_options(_plain_assignments(tokens)))) != text:
        yield plain


def _filled(tokens: Sequence[Token], literal: str | None) -> list[Token]:
    """Puts a literal in the place of each parameter, or with None of each in `date $1`."""
    filled = list(tokens)
    for index, (before, token) in enumerate(pairwise(tokens), 1):
        text = "'1'" if before.word in _TYPED_LITERALS else literal
        if before.word == "INTERVAL":
            after = tokens[index + 1].word if index + 1 < len(tokens) else ""
            text = "'1'" if after.removesuffix("S") in _UNITS else "'1 day'"
        if text and token.kind is Kind.PARAMETER:
            filled[index] = token._replace(kind=Kind.STRING, text=text)
    return filled


def _plain_assignments(tokens: Sequence[Token]) -> list[Token]:
    """`SET a += b` as `SET a = a + b`."""
    plain: list[Token] = []
    start = 0
    for token in tokens:
        if token.word == "=" and start and plain[-1].word in ("+", "-", "*", "/", "|", "&"):
            plain[-1:] = [token, *plain[start:]]
        else:
            plain.append(token)
        if token.word in ("SET", ","):
            start = len(plain)
    return plain


def _without_options(tokens: Sequence[Token]) -> list[Token]:
    """Leaves out trailing options, OUTPUT clauses and the like."""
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
    head = f"CREATE {temporary}TABLE {joined(tokens[start : cursor.index])}"
    listed = _column_names(tokens[cursor.index :]) if cursor.peek().word == "(" else []
    head += f" ({', '.join(listed)})" if listed else ""
    for index, token in outer:
        if index >= cursor.index and token.word == "AS" and index + 1 < len(tokens):
            first, body = tokens[index + 1].word, joined(_without_options(tokens[index + 1 :]))
            if first in ("PIVOT", "UNPIVOT"):
                return f"{head} AS SELECT * FROM ({body})"
            if first in ("SELECT", "WITH", "(", "FROM"):
                return f"{head} AS {body}"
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
