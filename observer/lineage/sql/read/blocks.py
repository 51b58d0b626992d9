"""Finds the plain statements within procedures, functions and blocks, and their variables."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.clients import batch_ends, without_client_commands
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, outermost
from observer.lineage.sql.read.routines import BEFORE_VARIABLE, Routine, quoted_body, routine_of
from observer.lineage.sql.read.split import (
    BLOCKS,
    WRITES,
    Tokens,
    at_alterations,
    at_keywords,
    at_semicolons,
)

_DECLARATIONS = {"DECLARE", "LET"}
# In the others, each variable has a DECLARE of its own.
_WITH_DECLARE_SECTIONS = {"", "oracle", "postgres", "redshift", "snowflake"}
_CONTROL = {"FOR", "FORALL", *_DECLARATIONS, *BLOCKS}
# No variable is called so.
_VERBS = {
    "ALTER", "CALL", "COPY", "CREATE", "DROP", "END", "EXECUTE", "RENAME", "SELECT", "SET", "USE",
    "WITH", "(", *WRITES, *_CONTROL,
}  # fmt: skip
_TRANSACTIONS = {"TRAN", "TRANSACTION", "WORK", "DISTRIBUTED"}
# Put before tokens that are to be read as a declaration.
_DECLARE = Token(TokenKind.WORD, "DECLARE", "DECLARE", 0, 0)


class Plain(NamedTuple):
    tokens: Tokens
    variables: frozenset[str]  # in lower case: names that are no columns here
    routine: Routine | None = None  # the one that it stands in
    is_control: bool = False  # it declares, branches or sets a variable, and touches no table


def plain_statements(sql: str, rules: DialectRules) -> tuple[list[Plain], list[Routine]]:
    blocks = _Blocks(rules, batch_ends(sql, rules))
    sql = without_client_commands(sql, rules)
    return list(blocks.read(sql, at_semicolons(sql, rules))), blocks.routines


class _Blocks:
    """Semicolons cut through a routine's body, so this keeps track from one piece to the next."""

    def __init__(self, rules: DialectRules, batch_ends: Iterable[int] = ()) -> None:
        self.rules = rules
        self.batch_ends = sorted(batch_ends, reverse=True)
        self.sql = ""
        self.routines: list[Routine] = []
        self.routine: Routine | None = None  # the one that is being defined
        self.depth = 0  # of its BEGINs
        self.is_declaring = False  # between DECLARE and BEGIN, where each piece is a variable
        self.variables: frozenset[str] = frozenset()
        self.outside: frozenset[str] = frozenset()  # the script's own, while a routine lasts

    def read(self, sql: str, pieces: Iterable[Tokens]) -> Iterator[Plain]:
        self.sql = sql
        for tokens in pieces:
            while self.batch_ends and self.batch_ends[-1] < tokens[0].start:
                self.batch_ends.pop()
                self._leave()
            found = routine_of(tokens, self.rules)
            if found and found[0].kind == "PACKAGE":  # only a list of variables and routines
                self.is_declaring, tokens = True, found[1]
                found = routine_of(tokens, self.rules) if tokens else None
            yield from self._routine(*found, tokens) if found else self._piece(tokens)
            if not (self.depth or self.is_declaring):
                self._leave()

    def _leave(self) -> None:
        if self.routine:
            self.routine, self.variables, self.depth = None, self.outside, 0

    def _routine(self, routine: Routine, body: Tokens, whole: Tokens) -> Iterator[Plain]:
        self.routines.append(routine)
        # Snowflake's SQL has a colon before each variable.
        parameters = frozenset(() if self.rules.name == "snowflake" else routine.parameters)
        if not routine.is_sql:
            if routine.kind != "FUNCTION":
                # Its language is reported as unresolved.
                yield Plain([t for t in whole if t.word == "LANGUAGE"], parameters)
        elif quoted := quoted_body(whole):
            yield from self._quoted(routine, quoted, parameters)
        elif routine.kind == "DO":  # of SQL that is built at run time
            yield Plain(whole, self.variables)
        else:
            self.outside = self.outside if self.routine else self.variables
            self.routine, self.variables = routine, self.outside | parameters
            self.depth = int(self._fills_its_batch(routine, body))
            self.is_declaring = self.rules.name == "oracle" and bool(body)  # without a DECLARE
            yield from self._piece(body)

    def _fills_its_batch(self, routine: Routine, body: Tokens) -> bool:
        """T-SQL needs no BEGIN and END around a procedure."""
        words = [token.word for token in body[:2]]
        is_block = words[:1] == ["BEGIN"] and not {"TRY", *_TRANSACTIONS}.intersection(words)
        return self.rules.transact and routine.kind != "FUNCTION" and not is_block

    def _quoted(self, routine: Routine, body: Token, parameters: frozenset[str]) -> Iterator[Plain]:
        quote = body.text.index("$", 1) + 1 if body.text[0] == "$" else 1
        text = body.text[quote:-quote]
        if body.text[0] == "'":
            text = text.replace("''", "' ").replace("\\'", "' ")  # each keeps its length
        inner = _Blocks(self.rules)
        inner.sql, inner.routine, inner.variables = text, routine, parameters
        shift, end = body.start + quote, routine.end
        for piece in at_semicolons(text, self.rules):
            for plain in inner._piece(piece):
                moved = [t._replace(start=t.start + shift, end=t.end + shift) for t in plain.tokens]
                yield plain._replace(tokens=moved)
        routine.end = end

    def _piece(self, tokens: Tokens) -> Iterator[Plain]:
        if not tokens:
            return
        tokens = _without_label(tokens)
        if routine := self.routine:
            routine.pieces.append(tokens)
            routine.end = tokens[-1].end
        if self.is_declaring and tokens[0].word not in _VERBS:
            tokens = [_DECLARE, *tokens]
        if tokens[0].word in _CONTROL or self.rules.transact:
            parts: Iterable[Tokens] = at_keywords(tokens, self.rules)
        else:
            parts = at_alterations(self.sql, tokens)
        for part in parts:
            is_control = self._is_control(part)
            if routine:
                routine.variables = self.variables
            if is_control or self._sets_variable(part):
                yield Plain(part, self.variables, routine, is_control=True)
            # A function's queries are only what it returns, and defining it drops nothing.
            elif not routine or routine.kind != "FUNCTION" or _copies_rows(part, routine):
                yield Plain(part, self.variables, routine)

    def _is_control(self, part: Tokens) -> bool:
        """Whether it only declares, opens, branches or closes. Takes note of what it does."""
        head = part[0].word
        self.is_declaring = False
        if head != "END" and head not in _CONTROL:
            return False
        if head == "DECLARE" and part[1:] and part[1].text.startswith("@"):
            return False  # T-SQL: it may be a table, and is never taken for a column
        words = [token.word for _, token in outermost(part)]
        if head == "DECLARE" and self.rules.name in _WITH_DECLARE_SECTIONS:
            self.is_declaring = "BEGIN" not in words
        if head in _DECLARATIONS:
            self.variables |= _declared(part[1:], self.rules)
        elif head == "END":
            closes_block = not {"IF", "LOOP", "WHILE", "FOR", "CASE", "REPEAT"} & set(words[1:2])
            self.depth = max(self.depth - closes_block, 0)
        if self.routine and not _TRANSACTIONS.intersection(words[1:2]):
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


def _declared(tokens: Tokens, rules: DialectRules) -> set[str]:
    """The `a` and `b` of `a, b INT DEFAULT 0`."""
    cursor = Cursor(tokens, rules)
    cursor.skip(*BEFORE_VARIABLE)
    names = {cursor.peek().text.lower()}
    while cursor.peek(1).word == ",":
        cursor.index += 2
        names.add(cursor.peek().text.lower())
    return names


def _without_label(tokens: Tokens) -> Tokens:
    """`main: BEGIN` and `<<main>> BEGIN`."""
    words = [token.word for token in tokens[:6]]
    if words[:2] == ["<", "<"] and len(words) == 6:
        return tokens[5:]
    return tokens[2:] if words[1:2] == [":"] and BLOCKS.intersection(words[2:3]) else tokens


def _copies_rows(tokens: Tokens, function: Routine) -> bool:
    """Whether it makes a table, or writes one from other tables rather than from arguments."""
    words = [token.word for token in tokens]
    if words[0] in WRITES or (words[0] == "WITH" and WRITES.intersection(words)):
        if function.awaits_trigger:
            return True
        return any(w in ("FROM", "USING") and before != "DELETE" for before, w in pairwise(words))
    return words[0] in ("CREATE", "COPY", "CALL", "PERFORM")
