"""Finds the tables of a statement that does not parse, from the keywords that precede them."""

from collections.abc import Sequence

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, folded, whole_name
from observer.lineage.sql.read.lexer import Cursor, Token, outermost

_NOT_NAMES = {
    "AS", "FROM", "GROUP", "JOIN", "LATERAL", "ON", "ORDER", "SELECT", "SET", "TABLE", "UNNEST",
    "VALUES", "WHERE", "WITH", "DIRECTORY", "LOCAL", "STDIN",
}  # fmt: skip
_ENDS_FROM = {
    "WHERE", "GROUP", "ORDER", "HAVING", "QUALIFY", "SELECT", "SET", "LIMIT", "WINDOW", "VIEW",
}  # fmt: skip
_FUNCTIONS_WITH_FROM = {"EXTRACT", "SUBSTRING", "TRIM", "OVERLAY", "POSITION", "SUBSTR"}
_BEFORE_TARGET = ("INTO", "OVERWRITE", "TABLE", "IGNORE", "ONLY", "OR", "REPLACE")


def salvaged_writes(tokens: Sequence[Token], rules: DialectRules) -> list[Name]:
    names: list[Name] = []
    for index, token in outermost(tokens):
        cursor = Cursor(tokens, rules, index + 1)
        if token.word == "ERRORS":  # Oracle's LOG ERRORS INTO
            break
        if (
            token.word in ("TABLE", "VIEW")
            and tokens[0].word in ("CREATE", "REPLACE")
            and not names
            and cursor.peek(-2).word != "ON"
        ):
            cursor.skip_if_exists()
        elif token.word in ("INSERT", "INTO") or (token.word in ("MERGE", "UPDATE") and not names):
            cursor.skip(*_BEFORE_TARGET)
        elif token.word == "DELETE" and not names:
            cursor.skip("FROM")
        else:
            continue
        if cursor.take("TOP"):
            cursor.group()
            cursor.skip("PERCENT", "FROM", *_BEFORE_TARGET)
        if cursor.peek().word not in {"ALL", "FIRST", "ROW", "TOP", *_NOT_NAMES} and (
            name := cursor.name()
        ):
            names.append(name if token.word in ("INSERT", "INTO") else _unaliased(name, cursor))
    return list(dict.fromkeys(names))


def _unaliased(name: Name, cursor: Cursor) -> Name:
    """The t of `UPDATE a ... FROM t AS a`."""
    for index, token in enumerate(cursor.rest, cursor.index + 1):
        if token.word in ("FROM", "JOIN", ",", "(") and cursor.tokens[0].word != "CREATE":
            item = Cursor(cursor.tokens, cursor.rules, index)
            item.skip("(")
            table = item.name() if item.peek().word not in _NOT_NAMES else ()
            item.skip("AS")
            if table and folded(item.name()) == folded(name):
                return table
    return name


def salvaged_reads(tokens: Sequence[Token], rules: DialectRules) -> list[Name]:
    names: list[Name] = []
    callers, in_from = [""], [False]  # for each open parenthesis
    cursor = Cursor(tokens, rules)
    for index, token in enumerate(tokens):
        cursor.index = index + 1
        word, before = token.word, cursor.peek(-2).word
        if word == "(":
            callers.append(before)
            in_from.append(False)
        elif word == ")" and len(callers) > 1:
            del callers[-1], in_from[-1]
        elif word in _ENDS_FROM:
            in_from[-1] = False
        elif word in ("FROM", "JOIN", "USING", "CLONE") or (word == "," and in_from[-1]):
            if callers[-1] in _FUNCTIONS_WITH_FROM or before in ("DISTINCT", "DELETE", "ARRAY"):
                continue
            if word == "USING" and tokens[0].word == "CREATE":  # a file format
                continue
            in_from[-1] = True
            cursor.skip("ONLY")
            name = () if cursor.peek().word in _NOT_NAMES else cursor.name()
            if name and cursor.peek().word != "(" and cursor.peek(-1).word != ".":
                names.append(whole_name(name, rules))
    ctes = _cte_names(tokens, rules)
    names = [name for name in names if rules.transact or not name[0].startswith("@")]  # stages
    return [name for name in dict.fromkeys(names) if folded(name) not in ctes]


def _cte_names(tokens: Sequence[Token], rules: DialectRules) -> set[Name]:
    names = set()
    for index, token in enumerate(tokens):
        if token.word in ("WITH", "RECURSIVE", ","):
            cursor = Cursor(tokens, rules, index + 1)
            name = cursor.name()
            if cursor.take("("):
                while cursor.name() and cursor.take(","):  # its columns
                    pass
                cursor.take(")")
            if cursor.take("AS") and cursor.peek().word in ("(", "MATERIALIZED", "NOT"):
                names.add(folded(name))
    return names
