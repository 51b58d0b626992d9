"""Cuts SQL into words. Unlike sqlglot's tokenizer it never fails, so broken SQL can be read too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules, rules_for
from observer.lineage.sql.names import Name


class TokenKind(StrEnum):
    WORD = "word"
    QUOTED = "quoted"  # a quoted name
    STRING = "string"
    NUMBER = "number"
    PARAMETER = "parameter"
    SYMBOL = "symbol"
    BROKEN = "broken"  # a quote or comment that never closes, and all that follows it


class Token(NamedTuple):
    kind: TokenKind
    text: str
    word: str  # upper case for a word, the text of a symbol, otherwise empty
    start: int
    end: int


_KINDS = {kind.value: kind for kind in TokenKind}
_DECIMAL = r"""(?:\d[\d_]*+(?:\.\d*+)?|(?<![\w)\]"`])\.\d++)"""
_VARIABLE = r"\$\{[\w:.-]{1,100}\}"  # as Hive, Spark and Flyway fill in
_COMMENT_MARK = re.compile(r"/\*|\*/")
_END = Token(TokenKind.SYMBOL, "", "", 0, 0)


def _quoted(opening: str, closing: str, backslash: bool) -> str:
    start, end = re.escape(opening), re.escape(closing)
    if len(closing) > 1:
        return rf"{start}(?:\\.|(?!{end})[^\\])*+{end}"
    if backslash:
        return rf"{start}(?:[^{end}\\]++|\\.|{end}{end})*+{end}"
    return rf"{start}(?:[^{end}]++|{end}{end})*+{end}"


@cache
def _pattern(rules: DialectRules) -> re.Pattern[str]:
    tokenizer = rules.sqlglot.tokenizer_class
    backslash = "\\" in tokenizer.STRING_ESCAPES
    quotes = sorted((q for q in tokenizer.QUOTES if isinstance(q, str)), key=len, reverse=True)
    names = [(q, q) if isinstance(q, str) else q for q in tokenizer.IDENTIFIERS]
    if not rules.name:
        names.append(("`", "`"))
    comments = "|".join(re.escape(mark) for mark in tokenizer.COMMENTS if isinstance(mark, str))
    strings = [
        "[eE]" + _quoted("'", "'", backslash=True),
        *(r"(?i:[nxbr]|rb|br|u&|_utf8\w*)?" + _quoted(q, q, backslash) for q in quotes),
        r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)",
    ]
    if rules.name in ("oracle", ""):
        strings.insert(
            0, r"(?i:n?q)'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<mark>[!#|]).*?(?P=mark))'"
        )
    money = r"\$?" if rules.transact else ""
    openings = "|".join(re.escape(q) for q in [*quotes, *(start for start, _ in names)])
    return re.compile(
        rf"[\s\ufeff]*+(?:(?P<comment>(?:{comments})[^\n\r]*)|(?P<block>/\*)"
        rf"|(?P<string>{'|'.join(strings)})"
        rf"|(?P<number>{money}(?:0[xX][0-9a-fA-F]+|0b[01]+|{_DECIMAL}(?:[eE][+-]?\d+)?)"
        r"(?i:bd|[lsydf])?(?!\w))"
        rf"|(?P<word>[@#]{{0,2}}(?:\w|{_VARIABLE})(?:[\w#]++|{_VARIABLE}|\$)*+)"
        rf"|(?P<quoted>{'|'.join(_quoted(start, end, False) for start, end in names)})"
        r"|(?P<parameter>\$\d+|\?)"
        rf"|(?P<broken>(?:{openings}|\$(?:[^\W\d]\w*)?\$).*)"
        r"|(?P<symbol><>|!=|<=|>=|::|\|\||->>|->|=>|.))",
        re.DOTALL,
    )


def tokens_of(
    sql: str, rules: DialectRules, start: int = 0, end: int | None = None
) -> Iterator[Token]:
    """Every token between two offsets, without comments."""
    match_at, end = _pattern(rules).match, len(sql) if end is None else end
    while match := match_at(sql, start, end):
        group = match.lastgroup or ""
        first, start = match.span(group)
        if group == "block":
            start = _comment_end(sql, start, end, rules.sqlglot.tokenizer_class.NESTED_COMMENTS)
            if start < 0:
                yield Token(TokenKind.BROKEN, sql[first:end], "", first, end)
                return
        elif group != "comment":
            text = sql[first:start]
            word = text.upper() if group in ("word", "symbol") else ""
            yield Token(_KINDS[group], text, word, first, start)


def statement_tokens(sql: str, rules: DialectRules) -> list[Token]:
    """Of one statement, without the semicolon after it."""
    return [token for token in tokens_of(sql, rules) if token.word != ";"]


def rules_of(sql: str, dialect: str | None) -> DialectRules:
    """Without a dialect, a backslash before a quote escapes it, if all strings then close."""
    rules = rules_for(dialect)
    if rules.name or "\\'" not in sql:
        return rules
    escaping = rules_for("spark" if "`" in sql else "snowflake")
    return rules if any(t.kind is TokenKind.BROKEN for t in tokens_of(sql, escaping)) else escaping


def _comment_end(sql: str, start: int, end: int, nested: bool) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, start, end):
        depth += -1 if mark.group() == "*/" else nested
        if not depth:
            return mark.end()
    return -1


def joined(tokens: Iterable[Token]) -> str:
    """One space wherever anything stood between two tokens."""
    pieces, end = [], None
    for token in tokens:
        pieces += [" ", token.text] if end not in (None, token.start) else [token.text]
        end = token.end
    return "".join(pieces)


def outermost(tokens: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """The tokens that no parentheses enclose, with their places."""
    depth = 0
    for index, token in enumerate(tokens):
        if token.word == ")":
            depth = max(depth - 1, 0)
        if not depth:
            yield index, token
        if token.word == "(":
            depth += 1


def comma_separated(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    ends = [-1, *(index for index, token in outermost(tokens) if token.word == ","), len(tokens)]
    return [tokens[before + 1 : after] for before, after in pairwise(ends)]


def string_value(token: Token) -> str:
    """The text between a string's quotes."""
    text = token.text
    if text[0] == "$":
        quote = text.index("$", 1) + 1
        return text[quote:-quote]
    text = re.sub(r"^[\w&]+", "", text)  # the N of N'text'
    quote = 3 if len(text) >= 6 and text[:3] in ("'''", '"""') and text[3] != text[0] else 1
    return text[quote:-quote].replace(text[0] * 2, text[0]).replace("\\" + text[0], text[0])


class Cursor:
    """Reads tokens from left to right."""

    def __init__(self, tokens: Sequence[Token], rules: DialectRules, index: int = 0) -> None:
        self.tokens = tokens
        self.rules = rules
        self.index = index

    @property
    def done(self) -> bool:
        return self.index >= len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        index = self.index + ahead
        return self.tokens[index] if 0 <= index < len(self.tokens) else _END

    def take(self, *words: str) -> bool:
        """Steps over these words if they all come next."""
        found = all(self.peek(ahead).word == word for ahead, word in enumerate(words))
        self.index += len(words) * found
        return found

    def skip(self, *words: str) -> None:
        while self.peek().word in words:
            self.index += 1

    def group(self) -> Sequence[Token]:
        """Steps over the parentheses that come next, and returns what they hold."""
        if self.peek().word != "(":
            return []
        start, depth = self.index + 1, 0
        while not self.done:
            depth += (self.peek().word == "(") - (self.peek().word == ")")
            self.index += 1
            if not depth:
                return self.tokens[start : self.index - 1]
        return self.tokens[start:]

    def seek(self, *words: str) -> bool:
        """Steps past the next of these words outside parentheses, if there is one."""
        for index, token in outermost(self.tokens[self.index :]):
            if token.word in words:
                self.index += index + 1
                return True
        return False

    @property
    def rest(self) -> Sequence[Token]:
        return self.tokens[self.index :]

    def skip_if_exists(self) -> None:
        if not self.take("IF", "EXISTS"):
            self.take("IF", "NOT", "EXISTS")

    def name(self) -> Name:
        """Reads a dotted name, or returns () where none stands."""
        parts: list[str] = []
        while (token := self.peek()).kind in (TokenKind.WORD, TokenKind.QUOTED):
            self.index += 1
            parts += self._parts(token)
            if not self.take("."):
                break
            if self.take("."):
                parts.append("dbo" if self.rules.transact else "public")
        return tuple(parts)

    def _parts(self, token: Token) -> list[str]:
        bigquery = self.rules.name == "bigquery"
        if token.kind is TokenKind.QUOTED:
            closing = token.text[-1]
            text = token.text[1:-1].replace(closing * 2, closing)
            return text.split(".") if bigquery else [text]
        text = token.text
        while bigquery and self.peek().word == "-" and self.peek().start == self.peek(-1).end:
            text += "-" + self.peek(1).text  # my-project-1.dataset.table
            self.index += 2
            if text.endswith("."):
                return [text[:-1], *self.name()]
        return [self.rules.spell(text)]
