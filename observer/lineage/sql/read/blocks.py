"""Finds the plain statements within procedures, functions and blocks, and their variables."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.clients import without_client_commands
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, comma_separated, outermost
from observer.lineage.sql.read.split import (
    BLOCKS,
    WRITES,
    Tokens,
    at_alterations,
    at_keywords,
    at_semicolons,
)

_ROUTINES = {"PROCEDURE", "PROC", "FUNCTION", "PACKAGE", "TASK", "PIPE", "EVENT"}
_MODIFIERS = ("OR", "REPLACE", "ALTER", "SECURE", "TEMP", "TEMPORARY", "EDITIONABLE")
_LANGUAGES = ("SQL", "PLPGSQL")
_DECLARATIONS = {"DECLARE", "LET"}
# In the others, each variable has a DECLARE of its own.
_WITH_DECLARE_SECTIONS = {"", "oracle", "postgres", "redshift", "snowflake"}
_CONTROL = {"FOR", "FORALL", *_DECLARATIONS, *BLOCKS}
# No variable is called so.
_VERBS = {
    "ALTER", "CALL", "COPY", "CREATE", "DROP", "END", "EXECUTE", "RENAME", "SELECT", "SET", "USE",
    "WITH", "(", *WRITES, *_CONTROL,
}  # fmt: skip
_BEFORE_VARIABLE = ("IN", "OUT", "INOUT", "VARIADIC", "OR", "REPLACE", "VARIABLE", "CURSOR")
# Put before tokens that are to be read as the start of a block, or as a declaration.
_BEGIN = Token(TokenKind.WORD, "BEGIN", "BEGIN", 0, 0)
_DECLARE = Token(TokenKind.WORD, "DECLARE", "DECLARE", 0, 0)


class Plain(NamedTuple):
    tokens: Tokens
    variables: frozenset[str]  # in lower case: names that are no columns here


def plain_statements(sql: str, rules: DialectRules) -> Iterator[Plain]:
    sql = without_client_commands(sql, rules)
    return _Blocks(sql, rules).read(at_semicolons(sql, rules))


class _Blocks:
    """Semicolons cut through a routine's body, so this keeps track from one piece to the next."""

    def __init__(self, sql: str, rules: DialectRules, is_quoted: bool = False) -> None:
        self.sql = sql
        self.rules = rules
        self.is_quoted = is_quoted  # all of the text is one routine's body
        self.routine = ""  # the kind that is being defined
        self.depth = 0  # of its BEGINs
        self.is_declaring = False  # between DECLARE and BEGIN, where each piece is a variable
        self.variables: frozenset[str] = frozenset()
        self.outside: frozenset[str] = frozenset()  # the script's own, while a routine lasts

    def read(self, pieces: Iterable[Tokens]) -> Iterator[Plain]:
        for tokens in pieces:
            kind = "" if self.is_quoted else _routine_kind(tokens, self.rules)
            if kind == "PACKAGE":  # only a list of variables and routines
                self.is_declaring, tokens = True, _after_header(tokens) or [_BEGIN]
                kind = _routine_kind(tokens, self.rules)
            yield from self._routine(kind, tokens) if kind else self._piece(tokens)
            if self.routine and not (self.is_quoted or self.depth or self.is_declaring):
                self.routine, self.variables = "", self.outside

    def _routine(self, kind: str, tokens: Tokens) -> Iterator[Plain]:
        # Snowflake's SQL has a colon before each variable.
        parameters = frozenset(() if self.rules.name == "snowflake" else _parameters(tokens))
        outer = [token for _, token in outermost(tokens)]
        if body := _quoted_body(outer):
            yield from self._quoted(kind, outer, body, parameters)
        elif kind == "DO":  # of SQL that is built at run time
            yield Plain(tokens, self.variables)
        else:
            self.outside = self.outside if self.routine else self.variables
            self.routine, self.variables, self.depth = kind, self.outside | parameters, 0
            declarations = _after_header(tokens) if self.rules.name == "oracle" else []
            self.is_declaring = bool(declarations)  # Oracle needs no DECLARE here
            yield from self._piece(declarations or [_BEGIN, *tokens[1:]])

    def _quoted(
        self, kind: str, header: Tokens, body: Token, parameters: frozenset[str]
    ) -> Iterator[Plain]:
        for first, second in pairwise(header):
            if (first.word, second.word) == ("RETURNS", "TRIGGER"):  # it names no table of its own
                return
            if first.word == "LANGUAGE" and second.text.strip("'").upper() not in _LANGUAGES:
                if kind != "FUNCTION":
                    yield Plain([first, second], parameters)  # to be reported
                return
        quote = body.text.index("$", 1) + 1 if body.text[0] == "$" else 1
        text = body.text[quote:-quote]
        if body.text[0] == "'":
            text = text.replace("''", "' ").replace("\\'", "' ")  # each keeps its length
        inner = _Blocks(text, self.rules, is_quoted=True)
        inner.routine, inner.variables = kind, parameters
        shift = body.start + quote
        for tokens, variables in inner.read(at_semicolons(text, self.rules)):
            moved = [t._replace(start=t.start + shift, end=t.end + shift) for t in tokens]
            yield Plain(moved, variables)

    def _piece(self, tokens: Tokens) -> Iterator[Plain]:
        tokens = _without_label(tokens)
        if self.is_declaring and tokens[0].word not in _VERBS:
            tokens = [_DECLARE, *tokens]
        if tokens[0].word in _CONTROL or self.rules.transact:
            parts: Iterable[Tokens] = at_keywords(tokens, self.rules)
        else:
            parts = at_alterations(self.sql, tokens)
        for part in parts:
            if self._is_control(part) or self._sets_variable(part):
                continue
            # A function's queries are only what it returns, and defining it drops nothing.
            if self.routine != "FUNCTION" or _copies_rows(part):
                yield Plain(part, self.variables)

    def _is_control(self, part: Tokens) -> bool:
        """Whether it only declares, opens, branches or closes. Takes note of what it does."""
        head = part[0].word
        self.is_declaring = False
        if head != "END" and head not in _CONTROL:
            return False
        if head == "DECLARE" and part[1:] and part[1].text.startswith("@"):
            return False  # T-SQL: it may be a table, and is never taken for a column
        words = [token.word for _, token in outermost(part) if token is not _BEGIN]
        if head == "DECLARE" and self.rules.name in _WITH_DECLARE_SECTIONS:
            self.is_declaring = "BEGIN" not in words
        if head in _DECLARATIONS:
            self.variables |= _declared(part[1:], self.rules)
        elif head == "END":
            closes_block = not {"IF", "LOOP", "WHILE", "FOR", "CASE", "REPEAT"} & set(words[1:2])
            self.depth = max(self.depth - closes_block, 0)
        if self.routine and words[-1:] != ["TRANSACTION"]:
            self.depth += words.count("BEGIN")
        loops = zip(words, words[1:], words[2:], strict=False)
        self.variables |= {name.lower() for a, name, b in loops if (a, b) == ("FOR", "IN")}
        return True

    def _sets_variable(self, part: Tokens) -> bool:
        """`v := 1`, and `SELECT ... INTO v`, which outside a routine would make a table."""
        cursor = Cursor(part, self.rules)
        if cursor.name() and (cursor.take(":", "=") or (self.routine and cursor.take("="))):
            return True
        if part[0].word not in ("SELECT", "WITH"):
            return False
        outer = [token for _, token in outermost(part)]
        into = next((after for token, after in pairwise(outer) if token.word == "INTO"), None)
        if into is None or self.rules.transact or any(token.word in WRITES for token in outer):
            return False
        if into.word in ("TEMP", "TEMPORARY", "TABLE") or into.text.startswith("#"):
            return False
        is_named_so = into.text.lower() in self.variables or into.text[0] in ":@"
        return is_named_so or bool(self.routine) or self.rules.name == "oracle"


def _routine_kind(tokens: Tokens, rules: DialectRules) -> str:
    """Such as PROCEDURE, or DO for an anonymous one. Empty if the tokens define no routine."""
    cursor = Cursor(tokens, rules)
    if cursor.take("DO") or cursor.take("EXECUTE", "IMMEDIATE"):
        is_block = tokens[0].word == "DO" or cursor.peek().text.startswith("$")
        return "DO" if is_block else ""
    if cursor.take("CREATE") or cursor.take("REPLACE") or (rules.transact and cursor.take("ALTER")):
        cursor.skip(*_MODIFIERS)
        if cursor.take("DEFINER"):  # followed by = user@host
            while not cursor.done and cursor.peek().word not in {"VIEW", "TRIGGER", *_ROUTINES}:
                cursor.index += 1
        return cursor.peek().word if cursor.peek().word in _ROUTINES else ""
    is_in_package = rules.name == "oracle" and tokens[0].word in ("PROCEDURE", "FUNCTION")
    return tokens[0].word if is_in_package else ""


def _after_header(tokens: Tokens) -> Tokens:
    ends = (index for index, token in outermost(tokens) if token.word in ("IS", "AS"))
    return tokens[next(ends, len(tokens)) + 1 :]


def _parameters(header: Tokens) -> Iterator[str]:
    outer = [(index, token.word) for index, token in outermost(header)]
    for (start, word), (end, _) in pairwise(outer):
        if word in ("AS", "IS", "BEGIN", "RETURNS"):
            return
        if word == "(":
            for parameter in comma_separated(header[start + 1 : end]):
                named = [token for token in parameter if token.word not in _BEFORE_VARIABLE]
                if len(named) > 1:  # or else it is only a type
                    yield named[0].text.lower()
            return


def _declared(tokens: Tokens, rules: DialectRules) -> set[str]:
    """The `a` and `b` of `a, b INT DEFAULT 0`."""
    cursor = Cursor(tokens, rules)
    cursor.skip(*_BEFORE_VARIABLE)
    names = {cursor.peek().text.lower()}
    while cursor.peek(1).word == ",":
        cursor.index += 2
        names.add(cursor.peek().text.lower())
    return names


def _quoted_body(header: Tokens) -> Token | None:
    for before, token in pairwise(header):
        if before.word in {"BEGIN", "DECLARE", "SELECT", *WRITES}:  # a body without quotes
            return None
        opens = before.word in ("AS", "DO", "IMMEDIATE", "PLPGSQL")
        if opens and token.kind is TokenKind.STRING and token.text[0] in "$'":
            return token
    return None


def _without_label(tokens: Tokens) -> Tokens:
    """`main: BEGIN` and `<<main>> BEGIN`."""
    words = [token.word for token in tokens[:6]]
    if words[:2] == ["<", "<"] and len(words) == 6:
        return tokens[5:]
    return tokens[2:] if words[1:2] == [":"] and BLOCKS.intersection(words[2:3]) else tokens


def _copies_rows(tokens: Tokens) -> bool:
    """Whether it makes a table, or writes one from other tables rather than from arguments."""
    words = [token.word for token in tokens]
    if words[0] in WRITES or (words[0] == "WITH" and WRITES.intersection(words)):
        return any(w in ("FROM", "USING") and before != "DELETE" for before, w in pairwise(words))
    return words[0] == "CREATE"
