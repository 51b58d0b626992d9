"""Parses one statement, within limits on its size and nesting."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from observer.lineage.sql.dialects import DialectRules, rules_for
from observer.lineage.sql.read.lexer import Token
from observer.lineage.sql.read.rewording import first_row_only, wordings

MAX_STATEMENT_CHARACTERS = 2_000_000
MAX_NESTING = 100
MAX_CONSTRUCTOR_NESTING = 12

# The parser backtracks, on some nestings exponentially. This bounds the nodes that it may try.
_NODES = 50_000
_NODES_PER_CHARACTER = 5
_MAX_TOKENS_TO_GUESS = 50_000
_GUESSES = ("spark", "snowflake", "postgres", "tsql", "bigquery", "mysql", "duckdb", "oracle")

# sqlglot warns, quoting the SQL and its literals, of statements that we report ourselves.
_parsing = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


class UnparsableError(Exception):
    """The message is the reason, and quotes no literal."""


def parse(tokens: Sequence[Token], rules: DialectRules) -> exp.Expr:
    tokens = first_row_only(tokens)
    _check(tokens)
    failures = []
    for reader in _readers(tokens, rules):
        for text in wordings(tokens, rules):
            try:
                return _tree(text, reader)
            except UnparsableError as error:
                failures.append(error)
        if len(tokens) > _MAX_TOKENS_TO_GUESS:
            break
    raise failures[0]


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


def _readers(tokens: Sequence[Token], rules: DialectRules) -> Iterator[DialectRules]:
    if not rules.name and _converts_type_first(tokens):
        yield rules_for("tsql")
    yield rules
    if not rules.name:
        yield from map(rules_for, _GUESSES)
    elif '"' not in rules.sqlglot.tokenizer_class.QUOTES:  # its quotes mean the same there
        yield rules_for(None)


def _converts_type_first(tokens: Sequence[Token]) -> bool:
    """The others would take the type in `CONVERT(varchar, a)` for a column."""
    pairs = zip(tokens, tokens[2:], strict=False)
    return any(a.word == "CONVERT" and b.word in exp.DType.__members__ for a, b in pairs)


def _tree(text: str, rules: DialectRules) -> exp.Expr:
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
