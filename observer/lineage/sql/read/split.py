"""Finds where each statement of a script begins and ends, also inside procedures and blocks."""

import re
from collections.abc import Iterator
from itertools import pairwise

from observer.lineage.sql.dialects import Rules
from observer.lineage.sql.read.clients import without_client_commands
from observer.lineage.sql.read.lexer import Cursor, Kind, Token, outermost, tokens_of

Tokens = list[Token]

_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
_BLOCKS = {"BEGIN", "IF", "ELSE", "ELSEIF", "ELSIF", "WHILE", "LOOP", "REPEAT", "EXCEPTION", "WHEN"}
_COMMANDS = {
    "CREATE", "DROP", "ALTER", "TRUNCATE", "DECLARE", "EXEC", "EXECUTE", "GRANT", "REVOKE", "USE",
}  # fmt: skip
_TRANSACT_COMMANDS = {
    "PRINT", "RETURN", "COMMIT", "ROLLBACK", "RAISERROR", "THROW", "OPEN", "CLOSE",
}  # fmt: skip
_OBJECTS = {"TABLE", "VIEW", "SCHEMA", "DATABASE", "PROC", "PROCEDURE", "INDEX", "FUNCTION"}
# After one of these, a keyword goes on with the statement instead of starting another.
_CONTINUES = {
    ".", ",", "AFTER", "ALL", "BEFORE", "DISTINCT", "DO", "EXCEPT", "FOR", "GRANT", "INTERSECT",
    "KEY", "MINUS", "OF", "OR", "REVOKE", "UNION",
}  # fmt: skip


def split(sql: str, rules: Rules) -> Iterator[Tokens]:
    sql = without_client_commands(sql, rules)
    for tokens in _between_semicolons(sql, rules):
        yield from _unwrapped(sql, tokens, rules)


def _between_semicolons(sql: str, rules: Rules) -> Iterator[Tokens]:
    tokens = list(tokens_of(sql, rules))
    if tokens and tokens[-1].kind is Kind.BROKEN:
        # One stray quote pairs up with every later one, so only the semicolons can be trusted.
        tokens = list(_piecewise(sql, rules))
    statement: Tokens = []
    for token in tokens:
        if token.word != ";":
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        yield statement


def _piecewise(sql: str, rules: Rules) -> Iterator[Token]:
    start = 0
    for end in [*(m.end() for m in re.finditer(r";(?=[ \t]*(?:--.*)?[\r\n])", sql)), len(sql)]:
        tokens = list(tokens_of(sql, rules, start, end))
        if tokens and tokens[-1].kind is Kind.BROKEN:
            tokens = []
            for piece in re.compile(r"[^;]+").finditer(sql, start, end):
                tokens += tokens_of(sql, rules, *piece.span())
                tokens.append(Token(Kind.SYMBOL, ";", ";", piece.end(), piece.end() + 1))
        yield from tokens
        start = end


def _unwrapped(sql: str, tokens: Tokens, rules: Rules, nested: bool = False) -> Iterator[Tokens]:
    """The plain statements in what may be a procedure, a block or a run without semicolons."""
    cursor = Cursor(tokens, rules)
    if cursor.take("CREATE") or cursor.take("ALTER"):
        cursor.skip("OR", "REPLACE", "ALTER")
    routine = cursor.peek().word in ("PROCEDURE", "PROC", "TASK", "DO")
    quoted = cursor.take("EXECUTE", "IMMEDIATE")
    body = next((t for t in tokens if t.kind is Kind.STRING and t.text[0] == "$"), None)
    if (routine or quoted) and body and not nested:
        tag = body.text.index("$", 1) + 1
        inner = list(tokens_of(sql, rules, body.start + tag, body.end - tag))
        ends = [-1, *(i for i, token in enumerate(inner) if token.word == ";"), len(inner)]
        for before, after in pairwise(ends):
            if statement := _without_variables(inner[before + 1 : after]):
                yield from _unwrapped(sql, statement, rules, nested=True)
    elif routine or rules.transact or tokens[0].word in {"FOR", "DECLARE", *_BLOCKS}:
        pieces = at_keywords([_BEGIN, *tokens[cursor.index :]] if routine else tokens, rules)
        yield from (piece for piece in pieces if piece[0].word not in _BLOCKS)
    else:
        yield from _at_alterations(sql, tokens)


def _at_alterations(sql: str, tokens: Tokens) -> Iterator[Tokens]:
    """A forgotten semicolon must not hide a DROP in a statement that we do not parse."""
    start = 0
    for index, token in outermost(tokens[:-1]):
        if (
            index
            and token.word in ("DROP", "ALTER")
            and tokens[index + 1].word in ("TABLE", "VIEW")
        ):
            before = tokens[index - 1]
            if before.word not in _CONTINUES and "\n" in sql[before.end : token.start]:
                yield tokens[start:index]
                start = index
    yield tokens[start:]


_BEGIN = Token(Kind.WORD, "BEGIN", "BEGIN", 0, 0)


def _without_variables(tokens: Tokens) -> Tokens:
    """In a procedure, SELECT INTO fills a variable rather than a table."""
    words = {token.word for _, token in outermost(tokens)}
    return [] if {"SELECT", "INTO"} <= words and not words & _WRITES else tokens


def at_keywords(tokens: Tokens, rules: Rules) -> list[Tokens]:
    """Splits where a keyword can only be the start of another statement."""
    starts, seen, cases = [0], set[str](), 0
    for index, token in outermost(tokens):
        word = token.word
        if word == "CASE" or (cases and word == "END"):
            cases += 1 if word == "CASE" else -1
            continue
        head = tokens[starts[-1]].word
        if index and not cases and _starts(Cursor(tokens, rules, index), head, seen):
            starts.append(index)
            seen = set()
        seen.add(word)
    return [tokens[a:b] for a, b in zip(starts, [*starts[1:], len(tokens)], strict=True)]


def _starts(cursor: Cursor, head: str, seen: set[str]) -> bool:
    before, word, after = (cursor.peek(ahead).word for ahead in (-1, 0, 1))
    if before in _CONTINUES or "MERGE" in seen or "TRIGGER" in seen:
        return False
    awaits_query = not seen & {"SELECT", "VALUES", "UPDATE", "DELETE", "EXEC", "EXECUTE"} and (
        head in ("WITH", "INSERT") or (head in ("CREATE", "ALTER") and "AS" in seen)
    )
    if word == "SELECT":
        return not awaits_query
    if word == "WITH":
        return not awaits_query and after != "(" and cursor.peek(2).word in ("AS", "(")
    if word in _WRITES:
        return after not in ("(", "JOIN", "CASCADE", "NO", "RESTRICT", "SET") and not (
            head == "WITH" and awaits_query
        )
    if word == "SET":
        return (
            head != "ALTER"
            and after not in ("NULL", "DEFAULT")
            and ("UPDATE" not in seen or "SET" in seen)
        )
    if word in ("DROP", "ALTER"):
        return after in _OBJECTS
    if word == "IF":
        return cursor.rules.transact and before not in {"COLUMN", "CONSTRAINT", *_OBJECTS}
    transact = cursor.rules.transact and word in {"END", *_TRANSACT_COMMANDS, *_BLOCKS}
    return transact or word in _COMMANDS
