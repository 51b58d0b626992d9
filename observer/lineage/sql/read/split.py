"""Finds where each statement of a script begins and ends, even where a semicolon is missing."""

import re
from collections.abc import Iterator

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, outermost, tokens_of

Tokens = list[Token]

WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
BLOCKS = {"BEGIN", "IF", "ELSE", "ELSEIF", "ELSIF", "WHILE", "LOOP", "REPEAT", "EXCEPTION", "WHEN"}
_COMMANDS = {
    "CREATE", "DROP", "ALTER", "TRUNCATE", "DECLARE", "EXEC", "EXECUTE", "GRANT", "REVOKE", "USE",
}  # fmt: skip
_TRANSACT_COMMANDS = {
    "PRINT", "RETURN", "COMMIT", "ROLLBACK", "RAISERROR", "THROW", "OPEN", "CLOSE", "DEALLOCATE",
    "BULK", "WAITFOR", "REVERT", "COPY", "DBCC", "GOTO", "BREAK", "CONTINUE",
}  # fmt: skip
_OPEN_BLOCK = {"BEGIN", "THEN", "ELSE", "LOOP", "DO", "ATOMIC"}
_OBJECTS = {"TABLE", "VIEW", "SCHEMA", "DATABASE", "PROC", "PROCEDURE", "INDEX", "FUNCTION"}
# After one of these, a keyword goes on with the statement instead of starting another.
_CONTINUES = {
    ".", ",", "AFTER", "ALL", "BEFORE", "BULK", "DISTINCT", "EXCEPT", "FOR", "GRANT", "IN",
    "INTERSECT", "IS", "KEY", "MINUS", "OF", "OR", "REVOKE", "UNION",
}  # fmt: skip


def at_semicolons(sql: str, rules: DialectRules) -> Iterator[Tokens]:
    tokens = list(tokens_of(sql, rules))
    if tokens and tokens[-1].kind is TokenKind.BROKEN:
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


def _piecewise(sql: str, rules: DialectRules) -> Iterator[Token]:
    start = 0
    for end in [*(m.end() for m in re.finditer(r";(?=[ \t]*(?:--.*)?[\r\n])", sql)), len(sql)]:
        tokens = list(tokens_of(sql, rules, start, end))
        if tokens and tokens[-1].kind is TokenKind.BROKEN:
            tokens = []
            for piece in re.compile(r"[^;]+").finditer(sql, start, end):
                tokens += tokens_of(sql, rules, *piece.span())
                tokens.append(Token(TokenKind.SYMBOL, ";", ";", piece.end(), piece.end() + 1))
        yield from tokens
        start = end


def at_alterations(sql: str, tokens: Tokens) -> Iterator[Tokens]:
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


def at_keywords(tokens: Tokens, rules: DialectRules) -> list[Tokens]:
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


def _is_command(cursor: Cursor) -> bool:
    """Words that are common as names too, and Oracle's calls, which need no CALL."""
    word = cursor.peek().word
    if word in ("CALL", "COPY", "EXPORT", "LOAD", "PERFORM", "UNLOAD"):
        return True
    if cursor.rules.name != "oracle" or word in BLOCKS:
        return False
    call = Cursor(cursor.tokens, cursor.rules, cursor.index)
    name, _ = call.name(), call.group()
    return bool(name) and call.done


def _starts(cursor: Cursor, head: str, seen: set[str]) -> bool:
    before, word, after = (cursor.peek(ahead).word for ahead in (-1, 0, 1))
    if before in _CONTINUES or "MERGE" in seen or "TRIGGER" in seen:
        return False
    if (before == "DO" and head not in {"FOR", *BLOCKS}) or (word, after) == ("EXECUTE", "AS"):
        return False
    if head == "CREATE" and (before, word) == ("AS", "EXECUTE"):
        return False
    if head in {"FOR", *BLOCKS} and before in _OPEN_BLOCK and _is_command(cursor):
        return True
    awaits_query = not seen & {"SELECT", "VALUES", "UPDATE", "DELETE", "EXEC", "EXECUTE"} and (
        head in ("WITH", "INSERT") or (head in ("CREATE", "ALTER") and "AS" in seen)
    )
    if word == "SELECT" or (word in ("EXEC", "EXECUTE") and head == "INSERT"):
        return not awaits_query
    if word == "WITH":
        is_option = after == "(" or ("VIEW" in seen and "AS" not in seen)  # WITH SCHEMABINDING AS
        return not awaits_query and not is_option and cursor.peek(2).word in ("AS", "(")
    if word == "FETCH":
        return before not in ("ROW", "ROWS") and cursor.rules.transact
    if word in WRITES:
        is_clause = after in ("(", "JOIN", "CASCADE", "NO", "RESTRICT", "SET")
        return not is_clause and not (head == "WITH" and awaits_query)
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
    transact = cursor.rules.transact and word in {"END", *_TRANSACT_COMMANDS, *BLOCKS}
    return transact or word in _COMMANDS
