"""What a function or macro that is written in SQL returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    comma_separated,
    joined,
    outermost,
    statement_tokens,
)
from observer.lineage.sql.read.parse import UnparsableError, parse
from observer.lineage.sql.read.routines import Routine
from observer.lineage.sql.read.split import Tokens, at_keywords

_QUERY_STARTS = ("SELECT", "WITH", "FROM", "VALUES", "PIVOT", "UNPIVOT")
_PROCEDURAL = ("BEGIN", "DECLARE")


@dataclass
class Function:
    name: str
    parameters: tuple[str, ...]
    columns: tuple[str, ...] = ()  # of its result, where it declares them
    variables: frozenset[str] = frozenset()
    results: list[tuple[exp.Expr, tuple[str, ...]]] = field(default_factory=list)  # and columns
    others: list[exp.Expr] = field(default_factory=list)  # queries whose rows go into variables
    error: str | None = None  # why some of it cannot be seen
    is_sql: bool = True


@lru_cache(maxsize=256)
def function_of(routine: Routine, rules: DialectRules) -> Function:
    variable, columns = _returned(Cursor(routine.header, rules), routine)
    function = Function(routine.name[-1], routine.parameters, columns, is_sql=routine.is_sql)
    function.variables = routine.variables | set(routine.parameters)
    pieces = routine.pieces
    if rules.transact:
        pieces = [part for piece in pieces for part in _with_returned(at_keywords(piece, rules))]
    is_procedural = any(piece[0].word in _PROCEDURAL for piece in pieces)
    is_atomic = bool(pieces) and [token.word for token in pieces[0][:2]] == ["BEGIN", "ATOMIC"]
    for piece in pieces:
        cursor = Cursor(piece, rules)
        listed: tuple[str, ...] = ()
        if is_atomic or not is_procedural:
            cursor.skip("BEGIN", "ATOMIC", "RETURN", "TABLE")
            is_result = piece is pieces[-1 - (is_atomic and len(pieces) > 1)]
        elif variable and cursor.take("INSERT"):
            cursor.skip("INTO")
            is_result = cursor.take(variable)
            listed = _names(cursor.group(), rules)
        else:
            is_result = cursor.seek("RETURN")
            cursor.skip("QUERY", "NEXT", "TABLE")
        _read(function, piece, cursor.rest if is_result else [], listed, rules)
    return function


def _with_returned(parts: list[Tokens]) -> Iterator[Tokens]:
    """Puts `RETURN SELECT ...` together again."""
    held: Tokens = []
    for part in parts:
        if [token.word for token in part] == ["RETURN"]:
            held = part
            continue
        yield held + part if part[0].word in _QUERY_STARTS else part
        held = []


def _read(
    function: Function,
    piece: Sequence[Token],
    result: Sequence[Token],
    listed: tuple[str, ...],
    rules: DialectRules,
) -> None:
    try:
        if any(token.word in ("EXECUTE", "EXEC") for _, token in outermost(piece)):
            raise UnparsableError("it builds SQL when it runs")
        if result:
            function.results.append((parse(_as_query(result, rules), rules), listed))
        else:
            function.others += [parse(query, rules) for query in _queries(piece, rules)]
    except UnparsableError as error:
        if any(token.word in ("FROM", "EXECUTE", "EXEC") for token in piece):
            function.error = str(error)


def _returned(cursor: Cursor, routine: Routine) -> tuple[str, tuple[str, ...]]:
    """The variable and the columns of `RETURNS @t TABLE (a int, b int)`, or the OUT parameters."""
    variable = ""
    if cursor.seek("RETURNS"):
        if cursor.peek().text.startswith("@"):
            variable = cursor.peek().word
            cursor.index += 1
        if cursor.take("TABLE"):
            if cursor.peek().word != "<":
                return variable, _names(cursor.group(), cursor.rules)
            return "", ()  # BigQuery, where the query has the same names
    cursor.index = next((i for i, token in enumerate(routine.header) if token.word == "("), 0)
    parameters = (each for each in comma_separated(cursor.group()) if len(each) > 2)
    outputs = [each[1:2] for each in parameters if each[0].word in ("OUT", "INOUT")]
    return "", tuple(name for each in outputs for name in _names(each, cursor.rules))


def _names(tokens: Sequence[Token], rules: DialectRules) -> tuple[str, ...]:
    items = (item for item in comma_separated(tokens) if item)
    columns = (
        item for item in items if item[0].word not in ("PRIMARY", "UNIQUE", "INDEX", "CHECK")
    )
    return tuple(name for column in columns for name in Cursor(column, rules).name()[-1:])


def _as_query(tokens: Sequence[Token], rules: DialectRules) -> Sequence[Token]:
    cursor = Cursor(tokens, rules)
    inner = cursor.group()
    if inner and cursor.done:
        return _as_query(inner, rules)
    is_union = bool(inner) and cursor.peek().word in ("UNION", "EXCEPT", "INTERSECT")
    if tokens[0].word in _QUERY_STARTS or is_union:
        return tokens
    return statement_tokens(f"SELECT {joined(tokens)}", rules)


def _queries(tokens: Sequence[Token], rules: DialectRules) -> Iterator[Sequence[Token]]:
    """The outermost queries in a statement of any kind, without their `INTO variable`."""
    cursor = Cursor(tokens, rules)
    while not cursor.done:
        word = cursor.peek().word
        if word in ("SELECT", "PERFORM") or (word == "WITH" and cursor.peek(1).word != "("):
            start = cursor.index
            end = cursor.index - 1 if cursor.seek("LOOP", "DO") else len(tokens)
            yield _without_into(tokens[start:end], rules)
            cursor.index = end
        elif word == "(":
            yield from _queries(cursor.group(), rules)
        else:
            cursor.index += 1


def _without_into(query: Sequence[Token], rules: DialectRules) -> Sequence[Token]:
    first = (
        query[0]._replace(text="SELECT", word="SELECT") if query[0].word == "PERFORM" else query[0]
    )
    cursor = Cursor([first, *query[1:]], rules)
    if not cursor.seek("INTO"):
        return cursor.tokens
    head = cursor.tokens[: cursor.index - 1]
    cursor.skip("STRICT", ":")
    while cursor.name() and cursor.take(","):
        cursor.skip(":")
    return [*head, *cursor.rest]
