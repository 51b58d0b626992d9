"""Puts a statement more plainly for the parser, leaving out what has no bearing on lineage."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    joined,
    outermost,
    statement_tokens,
)

_TYPED_LITERALS = {
    "BIGNUMERIC", "DATE", "DATETIME", "DECIMAL", "JSON", "JSONB", "NUMERIC", "TIME", "TIMESTAMP",
    "TIMESTAMPTZ", "UUID", "ZONE",
}  # fmt: skip
_UNITS = {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}
_TAILS = {
    ("WITH", "NO"), ("WITH", "DATA"), ("WITH", "CHECK"), ("WITH", "LOCAL"), ("WITH", "CASCADED"),
    ("WITH", "READ"), ("DISTRIBUTED", "BY"), ("DISTRIBUTED", "RANDOMLY"), ("LOG", "ERRORS"),
}  # fmt: skip
_OPTIONS = {  # how each begins, and how many tokens it has
    ("OVERRIDING", "SYSTEM"): 3,
    ("OVERRIDING", "USER"): 3,
    ("WITH", "SCHEMA"): 3,
    ("TOP", "("): 4,
    ("IF", "NOT"): 3,
    ("(", "TITLE"): 4,
    ("(", "FORMAT"): 4,
}
_COPIES = (
    ("CLONE",),
    ("ON", "TABLE"),
    ("ON", "VIEW"),
    ("ON", "EXTERNAL", "TABLE"),
    ("REPLICA", "OF"),
)
_QUERY_STARTS = {"SELECT", "WITH", "(", "FROM", "PIVOT", "UNPIVOT"}
_BEFORE_NAME = {".", "FROM", "JOIN", "INTO", "TABLE", "VIEW", "EXISTS", "UPDATE", "USING", "AS"}
TEMPORARY = {"TEMP", "TEMPORARY", "VOLATILE"}


def first_row_only(tokens: Sequence[Token]) -> Sequence[Token]:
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


def wordings(tokens: Sequence[Token], rules: DialectRules) -> Iterator[str]:
    """The statement as it stands, then put more plainly."""
    tokens = _filled(tokens, None)
    text = joined(tokens)
    if "${" in text:
        tokens = list(_without_variables(tokens, rules))
        text = joined(tokens)
    yield text
    # A parameter may stand where only a literal will parse.
    if any(token.kind is TokenKind.PARAMETER for token in tokens[1:]):
        for literal in ("1", "'1'"):
            yield from wordings(_filled(tokens, literal), rules)
        return
    if (plain := _plain_table_arguments(tokens, rules)) is not None:
        yield from wordings(statement_tokens(plain, rules), rules)
    elif tokens[0].word in ("CREATE", "ALTER", "REPLACE") and (
        plain := _plain_create(tokens, rules)
    ):
        yield plain
    elif tokens[0].word in ("REPLACE", "UPSERT"):
        yield "INSERT " + joined(tokens[1:])
    else:
        tokens = _plain_clauses(_plain_assignments(_set_first(tokens)), rules)
        if (plain := joined(_without_options(tokens))) != text:
            yield plain


def _filled(tokens: Sequence[Token], literal: str | None) -> list[Token]:
    """Puts a literal in the place of each parameter, or with None of each in `date $1`."""
    filled = list(tokens)
    for index, (before, token) in enumerate(pairwise(tokens), 1):
        text = "'1'" if before.word in _TYPED_LITERALS else literal
        if before.word == "INTERVAL":
            after = tokens[index + 1].word if index + 1 < len(tokens) else ""
            text = "'1'" if after.removesuffix("S") in _UNITS else "'1 day'"
        if text and token.kind is TokenKind.PARAMETER:
            filled[index] = token._replace(kind=TokenKind.STRING, text=text)
    return filled


def _without_variables(tokens: Sequence[Token], rules: DialectRules) -> Iterator[Token]:
    """A `${variable}` stays as written within a table's name, and is a constant anywhere else."""
    for index, token in enumerate(tokens):
        if token.kind is TokenKind.WORD and "${" in token.text:
            cursor = Cursor(tokens, rules, index)
            is_whole = token.text.startswith("${") and token.text.endswith("}")
            is_name = cursor.peek(-1).word in _BEFORE_NAME or cursor.peek(1).word == "."
            name = exp.to_identifier(token.text, quoted=True).sql(rules.sqlglot)
            token = token._replace(text=name if is_name or not is_whole else "1")
        yield token


def _plain_table_arguments(tokens: Sequence[Token], rules: DialectRules) -> str | None:
    """`f(TABLE t)` as `f((SELECT * FROM t))`. None if there is no such argument."""
    plain: list[Token] = []
    cursor = Cursor(tokens, rules)
    while not cursor.done:
        token, before, start = cursor.peek(), cursor.peek(-1).word, cursor.index
        cursor.index += 1
        is_marked = token.word in ("TABLE", "CHANGES") and before in ("(", ",", "=>")
        if is_marked and cursor.name() and cursor.peek().word in (",", ")"):
            query = f"(SELECT * FROM {joined(tokens[start + 1 : cursor.index])})"
            plain.append(token._replace(text=query))
        elif token.word == "OPENROWSET" and cursor.peek(1).word == "BULK":  # only its path matters
            path = next((t.text for t in cursor.group() if t.kind is TokenKind.STRING), "NULL")
            plain.append(token._replace(text=f"OPENROWSET({path})"))
            if cursor.take("WITH"):
                cursor.group()
        else:
            plain.append(token)
            cursor.index = start + 1
    return joined(plain) if len(plain) < len(tokens) else None


def _set_first(tokens: Sequence[Token]) -> Sequence[Token]:
    """Teradata's `UPDATE t FROM s SET ...` in the usual order."""
    places = {token.word: index for index, token in reversed(list(outermost(tokens)))}
    from_, set_ = places.get("FROM", len(tokens)), places.get("SET", 0)
    if tokens[0].word != "UPDATE" or from_ > set_:
        return tokens
    end = places.get("WHERE", len(tokens))
    return [*tokens[:from_], *tokens[set_:end], *tokens[from_:set_], *tokens[end:]]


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


def _plain_clauses(tokens: list[Token], rules: DialectRules) -> list[Token]:
    """Clauses of one engine or another, as the usual ones that read the same columns."""
    words = [token.word for token in tokens]
    for index, token in outermost(tokens):
        rest = Cursor(tokens, rules, index + 1)
        if words[index : index + 3] == ["REMOVE", "DUPLICATES"]:
            plain = "WHEN NOT MATCHED THEN INSERT ROW"
        elif words[0] == "MERGE" and words[index : index + 2] == ["DELETE", "WHERE"]:
            plain = f"WHEN MATCHED AND {_until_when(rest)} THEN DELETE {joined(rest.rest)}"
        elif token.word in ("MAP", "REDUCE") and rest.peek().word != "(" and rest.seek("USING"):
            arguments = joined(tokens[index + 1 : rest.index - 1])
            plain = f"SELECT TRANSFORM({arguments}) USING {joined(rest.rest)}"
        else:
            continue
        return statement_tokens(f"{joined(tokens[:index])} {plain}", rules)
    return tokens


def _until_when(cursor: Cursor) -> str:
    start = cursor.index + 1
    cursor.index = cursor.index - 1 if cursor.seek("WHEN") else len(cursor.tokens)
    return joined(cursor.tokens[start : cursor.index])


def _without_options(tokens: Sequence[Token]) -> list[Token]:
    """Leaves out trailing options, OUTPUT clauses and the like."""
    kept, dropped = list(tokens), set[int]()
    output = None
    for index, token in outermost(tokens):
        pair = tuple(t.word for t in tokens[index : index + 2])
        if pair in _TAILS or token.word == "RETURNING":
            kept = kept[:index]
            break
        if pair in _OPTIONS:
            dropped.update(range(index, index + _OPTIONS[pair]))
        elif pair == ("WITH", "(") and tokens[0].word == "INSERT":  # table hints
            ends = (end for end in range(index, len(tokens)) if tokens[end].word == ")")
            dropped.update(range(index, next(ends, index) + 1))
        elif token.word == "OUTPUT" and tokens[0].word != "SELECT":
            output = index
        elif output and token.word in ("FROM", "WHERE", "SELECT", "VALUES"):
            dropped.update(range(output, index))
            output = None
    return [token for index, token in enumerate(kept[:output]) if index not in dropped]


def _plain_create(tokens: Sequence[Token], rules: DialectRules) -> str | None:
    """`CREATE TABLE name (columns) AS query`, whatever storage options stood around these."""
    outer = list(outermost(tokens))
    kind = next(
        (index for index, token in outer if token.word in ("TABLE", "VIEW", "STREAM")), None
    )
    if kind is None:
        return None
    cursor = Cursor(tokens, rules, kind + 1)
    cursor.skip_if_exists()
    start = cursor.index
    if not cursor.name():
        return None
    routed = Cursor(tokens, rules, cursor.index)
    if rules.name == "clickhouse" and routed.seek("TO", "AS") and routed.peek(-1).word == "TO":
        start = routed.index  # the view only feeds this table, whose columns it fills by name
        routed.name()
        query = _defining_query(routed.rest, rules)
        return query and f"CREATE TABLE {joined(tokens[start : routed.index])} AS {query}"
    temporary = "TEMPORARY " if any(t.word in TEMPORARY for t in tokens[:kind]) else ""
    head = f"CREATE {temporary}TABLE {joined(tokens[start : cursor.index])}"
    listed = _column_names(tokens[cursor.index :]) if cursor.peek().word == "(" else []
    head += f" ({', '.join(listed)})" if listed else ""
    if query := _defining_query(tokens[cursor.index :], rules):
        return f"{head} AS {query}"
    return head if listed and not any(t.word in ("SELECT", "FROM") for t in tokens) else None


def _defining_query(tokens: Sequence[Token], rules: DialectRules) -> str | None:
    for index, _ in outermost(tokens):
        cursor = Cursor(tokens, rules, index)
        if any(cursor.take(*words) for words in _COPIES):
            start = cursor.index
            return (
                f"SELECT * FROM {joined(tokens[start : cursor.index])}" if cursor.name() else None
            )
        if cursor.take("AS") and cursor.peek().word in _QUERY_STARTS:
            query = joined(_without_options(tokens[cursor.index :]))
            return f"SELECT * FROM ({query})" if "PIVOT" in cursor.peek().word else query
    return None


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
