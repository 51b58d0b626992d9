"""Statements that are a usual one in other words."""

from collections.abc import Sequence

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import Cursor, Token, joined, outermost, statement_tokens

_SHORT = {"SEL": "SELECT", "INS": "INSERT", "UPD": "UPDATE", "DEL": "DELETE"}  # Teradata's
_WRITES = ("INSERT", "REPLACE", "UPDATE", "DELETE")
_PRIORITIES = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE")  # MySQL's


def in_usual_words(tokens: Sequence[Token], rules: DialectRules) -> Sequence[Token]:
    cursor = Cursor(tokens, rules)
    if tokens[0].word == "LOCKING" and cursor.seek("SELECT", "MERGE", *_WRITES, *_SHORT):
        tokens = tokens[cursor.index - 1 :]
    if verb := _SHORT.get(tokens[0].word):
        tokens = [tokens[0]._replace(text=verb, word=verb), *tokens[1:]]
    if (
        tokens[0].word in _WRITES
        and rules.name in ("", "mysql")
        and tokens[1:]
        and tokens[1].word in _PRIORITIES
    ):
        cursor = Cursor(tokens, rules, 1)
        cursor.skip(*_PRIORITIES)
        return [tokens[0], *cursor.rest]
    if [token.word for token in tokens[:2]] == ["UPDATE", "OR"]:  # SQLite's OR REPLACE
        return [tokens[0], *tokens[3:]]
    if tokens[0].word == "ALTER" and rules.name == "clickhouse":
        return _mutation(Cursor(tokens, rules, 2)) or tokens
    return _as_create(tokens)


def _mutation(cursor: Cursor) -> Sequence[Token]:
    """ClickHouse changes rows, and the query of a view, with ALTER TABLE."""
    cursor.name()
    table = joined(cursor.tokens[2 : cursor.index])
    if cursor.take("ON", "CLUSTER"):
        cursor.index += 1
    for words, usual in (
        (("UPDATE",), f"UPDATE {table} SET"),
        (("DELETE",), f"DELETE FROM {table}"),
        (("MODIFY", "QUERY"), f"CREATE VIEW {table} AS"),
    ):
        if cursor.take(*words):
            return statement_tokens(f"{usual} {joined(cursor.rest)}", cursor.rules)
    return ()


def _as_create(tokens: Sequence[Token]) -> Sequence[Token]:
    """`ALTER VIEW v AS ...` and `DECLARE @t TABLE (...)` are CREATE in other words."""
    if tokens[0].word not in ("ALTER", "DECLARE"):
        return tokens
    create = tokens[0]._replace(text="CREATE", word="CREATE")
    words = [token.word for _, token in outermost(tokens)]
    if words[0] == "DECLARE" and "TABLE" in words[2:4]:
        table = words.index("TABLE", 2)
        return [create, tokens[table], tokens[1], *tokens[table + 1 :]]
    if "VIEW" in words[:3] and "AS" in words and any(t.word == "SELECT" for t in tokens):
        return [create, *tokens[1:]]
    return tokens
