"""Statements that run something else: a procedure, or SQL that is held in a string."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, dotted
from observer.lineage.sql.read.lexer import (
    Cursor,
    Token,
    TokenKind,
    comma_separated,
    outermost,
    string_value,
)

UNKNOWN = "${unknown}"  # stands for a part of a string that is only known when it runs

_LONGEST_STRING = 100_000
# The engines' own procedures that keep house, and move no rows from one table to another.
_HOUSEKEEPING = re.compile(
    r"""(?ix) (?:.*\.)? (?:
        sp_(?:add|update|drop)extendedproperty
        | sp_(?:add|drop)(?:srv)?(?:role|rolemember|user|login)
        | sp_(?:configure|recompile|refreshview|refreshsqlmodule|updatestats|spaceused|who2?)
        | sp_(?:get|release)applock | sp_set_session_context | sp_(?:table|db|proc|server)option
        | sp_(?:un)?bind(?:efault|rule) | sp_help\w* | sp_fulltext_\w+ | sp_changedbowner
        | sp_settriggerorder | sp_xml_\w+ | sp_(?:cdc|xtp|db|query_store)_\w+ | sp_addmessage
        | xp_(?:logevent|fileexist|instance_regread|regread) | raise_application_error
        | system\$\w+ | dbms_(?:output|stats|lock|application_info|session|mview)\.\w+
        | system\.(?:rewrite_\w+|expire_snapshots|remove_orphan_files|sync_partition_metadata)
        | bq\.(?:refresh_\w+|abort_session|jobs\.cancel) | msdb\.dbo\.sp_add_\w+
    )"""
)


class Call(NamedTuple):
    name: Name
    tables: tuple[tuple[str, str], ...] = ()  # (parameter or position, variable) of each argument
    into: Name = ()  # the table that takes its result
    columns: tuple[str, ...] = ()  # of that table

    @property
    def keeps_house(self) -> bool:
        return bool(_HOUSEKEEPING.fullmatch(dotted(self.name)))


def call_of(tokens: Sequence[Token], rules: DialectRules) -> Call | None:
    cursor = Cursor(tokens, rules)
    into, columns = _receiver(cursor)
    if cursor.peek().word in ("CALL", "PERFORM", "EXEC", "EXECUTE"):
        cursor.index += 1
        cursor.skip("FUNCTION", "PROCEDURE")
        if cursor.peek(1).word == "=":  # EXEC @status = p
            cursor.index += 2
        name = cursor.name()
        is_run = tokens[0].word != "PERFORM" or cursor.peek().word == "("
    else:
        name, _ = cursor.name(), cursor.group()
        is_run = rules.name == "oracle" and cursor.done
    if not name or not is_run or name[0].startswith("@") or name[-1].upper() == "IMMEDIATE":
        return None
    tables = (
        (argument[0].text.lower() if len(argument) > 1 else str(position), argument[-1].text)
        for position, argument in enumerate(comma_separated(cursor.rest))
        if argument and argument[-1].text.startswith("@")
    )
    return Call(name, tuple(tables), into, columns)


def _receiver(cursor: Cursor) -> tuple[Name, tuple[str, ...]]:
    """Steps over the start of T-SQL's `INSERT INTO t (a, b) EXEC p`."""
    if cursor.rules.transact and cursor.take("INSERT"):
        cursor.skip("INTO")
        table = cursor.name()
        listed = comma_separated(cursor.group())
        if cursor.peek().word in ("EXEC", "EXECUTE"):
            return table, tuple(part for c in listed for part in Cursor(c, cursor.rules).name())
    cursor.index = 0
    return (), ()


def dynamic_sql(
    tokens: Sequence[Token], rules: DialectRules, strings: Mapping[str, str]
) -> str | None:
    """The SQL that an EXECUTE runs, as far as it is known. `strings` are the variables' values."""
    cursor = Cursor(tokens, rules)
    if not (cursor.take("EXEC") or cursor.take("EXECUTE")):
        return None
    start = cursor.index
    if [part.lower() for part in cursor.name()[-1:]] not in (["sp_executesql"], ["immediate"]):
        cursor.index = start
    cursor.index += 2 * (cursor.peek(1).word == "=")  # @stmt = ...
    argument = cursor.group() or cursor.rest
    if cursor.peek().word == "AT":  # on another server
        return None
    ends = (i for i, token in outermost(argument) if token.word in (",", "USING", "INTO"))
    text = _text(argument[: next(ends, len(argument))], strings)
    return None if text.startswith(UNKNOWN) or not text.strip() else text


def note_assignment(tokens: Sequence[Token], strings: dict[str, str]) -> None:
    """Keeps up with `SET @sql = '...' + @name`. Only T-SQL marks its variables so clearly."""
    if tokens[0].word not in ("SET", "DECLARE", "SELECT"):
        return
    for item in comma_separated(tokens[1:]):
        equals = next((i for i, token in outermost(item) if token.word == "="), None)
        if equals and item[0].word.startswith("@"):
            appends = item[equals - 1].word == "+"
            before = strings.get(item[0].word, UNKNOWN) if appends else ""
            text = before + _text(item[equals + 1 :], strings)
            strings[item[0].word] = text if len(text) < _LONGEST_STRING else UNKNOWN


def _text(expression: Sequence[Token], strings: Mapping[str, str]) -> str:
    joints = [i for i, token in outermost(expression) if token.word in ("+", "||")]
    text = ""
    for before, after in zip([-1, *joints], [*joints, len(expression)], strict=True):
        term = expression[before + 1 : after]
        if len(term) != 1:
            text += UNKNOWN
        elif term[0].kind is TokenKind.STRING:
            text += string_value(term[0])
        else:
            text += strings.get(term[0].word, UNKNOWN)
    return text
