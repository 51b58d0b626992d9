"""The header of a procedure, function, macro, trigger, task or pipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, comma_separated, outermost
from observer.lineage.sql.read.split import WRITES, Tokens

BEFORE_VARIABLE = ("IN", "OUT", "INOUT", "VARIADIC", "OR", "REPLACE", "VARIABLE", "CURSOR")

_KINDS = {
    kind: kind for kind in ("PROCEDURE", "FUNCTION", "PACKAGE", "TASK", "PIPE", "EVENT", "TRIGGER")
} | {"PROC": "PROCEDURE", "MACRO": "FUNCTION", "RULE": "TRIGGER"}
_MODIFIERS = (
    "OR", "REPLACE", "ALTER", "SECURE", "TEMP", "TEMPORARY", "EDITIONABLE", "NONEDITIONABLE",
    "CONSTRAINT",
)  # fmt: skip
_LANGUAGES = ("SQL", "PLPGSQL")
_ROW_NAMES = ("new", "old", "inserted", "deleted")


@dataclass(frozen=True, slots=True)
class Trigger:
    table: Name
    aliases: tuple[str, ...]  # what its body calls the rows that set it off


@dataclass(eq=False)
class Routine:
    kind: str  # such as PROCEDURE, or DO for an anonymous one
    name: Name
    header: Tokens
    parameters: tuple[str, ...]  # in lower case; empty for one that is only a type
    start: int
    end: int
    pieces: list[Tokens] = field(default_factory=list)  # of its body, between the semicolons
    variables: frozenset[str] = frozenset()
    trigger: Trigger | None = None

    @property
    def is_sql(self) -> bool:
        stated = (b for a, b in self._pairs() if a.word == "LANGUAGE")
        return all(language.text.strip("'").upper() in _LANGUAGES for language in stated)

    @property
    def awaits_trigger(self) -> bool:
        """A function that means nothing until a trigger ties it to a table."""
        return any((a.word, b.word) == ("RETURNS", "TRIGGER") for a, b in self._pairs())

    def _pairs(self) -> Iterator[tuple[Token, Token]]:
        return pairwise(token for _, token in outermost(self.header))


def routine_of(tokens: Tokens, rules: DialectRules) -> tuple[Routine, Tokens] | None:
    """The routine that the tokens begin to define, and those of them that belong to its body."""
    cursor = Cursor(tokens, rules)
    if not (kind := _kind(cursor)):
        return None
    cursor.skip_if_exists()
    cursor.skip("BODY")
    name = cursor.name() if kind != "DO" else ()
    listed = cursor.group()
    routine = Routine(kind, name, tokens, (), tokens[0].start, tokens[-1].end)
    after_name = cursor.index
    if kind == "TRIGGER":
        routine.trigger = _trigger(Cursor(tokens, rules, after_name))
    body = _body_start(kind, cursor)
    if not listed and kind == "PROCEDURE" and rules.transact:
        listed = tokens[after_name:body]
    if rules.name == "clickhouse":  # AS (a, b) -> ...
        arrow = next((i for i, token in enumerate(tokens) if token.word == "->"), body - 1)
        listed, body = [t for t in tokens[body:arrow] if t.word not in ("(", ")")], arrow + 1
    if not quoted_body(tokens):
        routine.header = tokens[:body]
    routine.parameters = tuple(_parameters(listed, rules))
    is_stripped = [token.kind for token in tokens[body : body + 1]] == [TokenKind.PARAMETER]
    return routine, [] if is_stripped else tokens[body:]  # a log keeps no quoted body


def _kind(cursor: Cursor) -> str:
    rules = cursor.rules
    if cursor.take("DO") or cursor.take("EXECUTE", "IMMEDIATE"):
        is_block = cursor.tokens[0].word == "DO" or cursor.peek().text.startswith("$")
        return "DO" if is_block else ""
    if cursor.take("CREATE") or cursor.take("REPLACE") or (rules.transact and cursor.take("ALTER")):
        cursor.skip(*_MODIFIERS)
        if cursor.take("DEFINER"):  # followed by = user@host
            while not cursor.done and cursor.peek().word not in {"VIEW", *_KINDS}:
                cursor.index += 1
        cursor.index += cursor.peek(1).word == "FUNCTION" and cursor.peek(2).word not in ("(", "AS")
    elif rules.name != "oracle" or cursor.peek().word not in ("PROCEDURE", "FUNCTION"):
        return ""  # within a package they need no CREATE
    cursor.index += 1
    kind = cursor.peek(-1).word
    return "PROCEDURE" if (kind, rules.name) == ("MACRO", "teradata") else _KINDS.get(kind, "")


def _body_start(kind: str, cursor: Cursor) -> int:
    """Where the options end. MySQL and Databricks have no word between them and the body."""
    opens_block = {"BEGIN", "DECLARE", "SELECT", "CALL", "IF", *WRITES}
    if kind == "TRIGGER":  # its events are INSERT, UPDATE and DELETE too
        if cursor.rules.transact:
            opens_block = set()
        elif "RULE" in (token.word for token in cursor.tokens[:4]):
            cursor.seek("DO")
            cursor.skip("ALSO", "INSTEAD", "NOTHING")
            return cursor.index
        elif cursor.seek("ON"):
            opens_block |= {"EXECUTE", "SET"}
    elif kind == "FUNCTION" and cursor.rules.name != "oracle":
        opens_block.add("RETURN")
    for offset, token in outermost(cursor.rest):
        index = cursor.index + offset
        before = cursor.tokens[index - 1]
        if token.word in opens_block and before.word != ".":
            return index
        is_option = before.word in ("EXECUTE", "EXEC") or before.text.startswith("@")
        is_option |= kind == "TRIGGER" and before.word in ("NEW", "OLD", "TABLE", "ROW")
        if token.word in ("AS", "IS", "DO") and not is_option:
            return index + 1
    return len(cursor.tokens)


def _trigger(cursor: Cursor) -> Trigger:
    cursor.seek("ON")
    if cursor.peek(1).word == "TO":  # a rule's ON INSERT TO t
        cursor.index += 2
    table = cursor.name()
    aliases = list(_ROW_NAMES)
    if cursor.take("REFERENCING"):
        while cursor.take("NEW") or cursor.take("OLD"):
            cursor.skip("TABLE", "ROW", "AS")
            aliases += [part.lower() for part in cursor.name()]
    return Trigger(table, tuple(aliases))


def _parameters(tokens: Sequence[Token], rules: DialectRules) -> Iterator[str]:
    for parameter in comma_separated(tokens):
        named = [token for token in parameter if token.word not in BEFORE_VARIABLE]
        if (named and parameter[0].word != "OUT") or len(named) > 1:
            # Elsewhere a lone word is a type.
            is_named = len(named) > 1 or rules.name in ("clickhouse", "duckdb")
            yield named[0].text.strip('"`').lower() if is_named else ""


def quoted_body(tokens: Tokens) -> Token | None:
    for before, token in pairwise(token for _, token in outermost(tokens)):
        if before.word in {"BEGIN", "DECLARE", "SELECT", *WRITES}:  # a body without quotes
            return None
        opens = before.word in ("AS", "DO", "IMMEDIATE", "PLPGSQL")
        if opens and token.kind is TokenKind.STRING and token.text[0] in "$'":
            return token
    return None
