"""Reads the statements that drop, rename, retype or swap.

They are read from tokens because their grammar is small, and because sqlglot passes over many
forms and misreads some (`RENAME a TO b` as a new name for the table).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.names import Name, undotted
from observer.lineage.sql.read.lexer import Cursor, Token, TokenKind, comma_separated


@dataclass(frozen=True, slots=True)
class Alteration:
    action: Literal["drop", "rename", "retype", "add", "swap", "receive"]
    table: Name  # ends in "*" for every table of a schema
    column: str | None = None
    other: Name = ()  # the new name, or the table that rows are swapped with or received from


class UnreadableError(Exception):
    """The statement may alter something, and we cannot tell what."""


_MODIFIERS = (
    "MATERIALIZED", "EXTERNAL", "FOREIGN", "TEMPORARY", "TEMP", "DYNAMIC", "ICEBERG", "TRANSIENT",
    "SNAPSHOT", "ONLINE", "IGNORE",
)  # fmt: skip
_NOT_COLUMNS = {
    "CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "INDEX", "KEY", "CHECK", "PARTITION", "FULLTEXT",
}  # fmt: skip
_TWO_WORD_OBJECTS = {
    "CLUSTERING", "ROW", "SEARCH", "ALL", "SYSTEM", "PERIOD", "PROJECTION", "FEATURE", "TTL",
    "ORDER",
}  # fmt: skip
_VERBS = {"DROP", "RENAME", "ALTER", "MODIFY", "CHANGE", "ADD", "SWAP", "EXCHANGE"}
_HARMLESS_ACTIONS = {
    "ALGORITHM", "ANALYZE", "ATTACH", "AUTO_INCREMENT", "CHARACTER", "CHARSET", "CHECK", "CLUSTER",
    "COLLATE", "COMMENT", "CONVERT", "DEFAULT", "DELETE", "DETACH", "DISABLE", "ENABLE", "ENGINE",
    "EXECUTE", "FORCE", "INHERIT", "LOCK", "MATERIALIZE", "MOVE", "NO", "NOCHECK", "OWNER",
    "PARTITION", "REBUILD", "RECLUSTER", "RECOVER", "REFRESH", "REORGANIZE", "REPLICA", "RESET",
    "RESUME", "ROW_FORMAT", "SET", "SUSPEND", "TRUNCATE", "UNSET", "UPDATE", "VALIDATE", "WITH",
}  # fmt: skip
_COLUMN_SETTINGS = {
    "SET", "UNSET", "DROP", "ADD", "RESET", "RESTART", "COMMENT", "NULL", "NOT", "DEFAULT",
    "FIRST", "AFTER", "ENCODE", "OPTIONS", "REMOVE", "WITH",
}  # fmt: skip
_OTHER_OBJECTS = {
    "AGGREGATE", "DEFAULT", "DOMAIN", "EVENT", "EXTENSION", "FILE", "FUNCTION", "GROUP", "INDEX",
    "MACRO", "MASKING", "PIPE", "POLICY", "PROC", "PROCEDURE", "PUBLICATION", "ROLE", "ROUTINE",
    "ROW", "RULE", "SEQUENCE", "SERVER", "SESSION", "STAGE", "STATISTICS", "STREAM",
    "SUBSCRIPTION", "SYNONYM", "SYSTEM", "TAG", "TASK", "TRIGGER", "TYPE", "USER", "WAREHOUSE",
    "CAST", "OPERATOR", "PACKAGE", "AUTHORIZATION", "SECURITY", "PARTITION", "LOGIN", "FULLTEXT",
    "ASSEMBLY", "CERTIFICATE", "MASTER", "COLLATION", "TABLESPACE", "SECRET", "ACCOUNT", "SHARE",
}  # fmt: skip


def alterations(tokens: Sequence[Token], rules: DialectRules) -> tuple[Alteration, ...] | None:
    """What the statement alters, or None if it is of another kind."""
    cursor = Cursor(tokens, rules)
    if any(token.word == "SP_RENAME" for token in tokens[:6]):
        return tuple(_sp_rename(tokens))
    if cursor.take("DROP"):
        return tuple(_drop(cursor))
    if cursor.take("RENAME"):
        cursor.skip("TABLE", "TABLES", "VIEW", "OBJECT")
        return tuple(_pairs(cursor, "rename", "TO"))
    if cursor.take("EXCHANGE", "TABLES"):
        return tuple(_pairs(cursor, "swap", "AND"))
    if cursor.take("ALTER"):
        return tuple(_alter(cursor))
    return None


def _name(cursor: Cursor) -> Name:
    cursor.skip_if_exists()
    cursor.skip("ONLY")
    name = cursor.name()
    if not name or cursor.peek(-1).word == ".":
        raise UnreadableError(f"a name is missing after {cursor.peek(-1).word or 'a name'}")
    return name


def _object(cursor: Cursor) -> Name | None:
    """What to append to the names that follow; None for an object that holds no rows."""
    cursor.skip(*_MODIFIERS)
    if cursor.take("TABLE") or cursor.take("VIEW"):
        return ()
    if cursor.take("SCHEMA") or cursor.take("DATABASE"):
        return ("*",)
    if cursor.peek().word in _OTHER_OBJECTS:
        if cursor.tokens[-1].word == "CASCADE" and cursor.peek().word in ("TYPE", "DOMAIN"):
            raise UnreadableError("CASCADE drops the columns of this type, which it does not name")
        return None
    raise UnreadableError(f"{cursor.tokens[0].word} {cursor.peek().word} is not understood")


def _drop(cursor: Cursor) -> Iterator[Alteration]:
    if (suffix := _object(cursor)) is None:
        return
    yield Alteration("drop", _name(cursor) + suffix)
    while cursor.take(","):
        yield Alteration("drop", _name(cursor) + suffix)
    cursor.skip("CASCADE", "RESTRICT", "CONSTRAINTS", "PURGE", "SYNC", "FORCE")
    _finish(cursor)


def _finish(cursor: Cursor) -> None:
    if not cursor.done and not cursor.take("ON", "CLUSTER"):
        raise UnreadableError(f"unexpected {cursor.peek().word or cursor.peek().kind}")


def _pairs(cursor: Cursor, action: Literal["rename", "swap"], link: str) -> Iterator[Alteration]:
    while True:
        table = _name(cursor)
        if not cursor.take(link):
            raise UnreadableError(f"{link} is missing")
        yield Alteration(action, table, other=_name(cursor))
        if not cursor.take(","):
            return _finish(cursor)


def _sp_rename(tokens: Sequence[Token]) -> Iterator[Alteration]:
    values, order = {}, ["@OBJNAME", "@NEWNAME", "@OBJTYPE"]
    for index, token in enumerate(tokens):
        if token.kind is TokenKind.STRING and order:
            named = tokens[index - 2].word
            order.remove(key := named if named in order else order[0])
            values[key] = token.text.lstrip("Nn")[1:-1]
    old, new = (undotted(values.get(key, "")) for key in ("@OBJNAME", "@NEWNAME"))
    kind = values.get("@OBJTYPE", "COLUMN" if len(old) > 2 else "OBJECT").upper()
    if not old or not new or (kind == "COLUMN" and len(old) < 2):
        raise UnreadableError("sp_rename needs its old and new names as literals")
    if kind == "COLUMN":
        yield Alteration("rename", old[:-1], old[-1], new)
    elif kind == "OBJECT":
        yield Alteration("rename", old, other=old[:-1] + new[-1:])


def _alter(cursor: Cursor) -> Iterator[Alteration]:
    if (suffix := _object(cursor)) is None:
        return
    table = _name(cursor)
    cursor.skip("*")
    if cursor.take("ON", "CLUSTER"):
        cursor.index += 1
    if suffix:
        if cursor.take("RENAME") or cursor.take("SWAP"):
            yield Alteration("rename", table + suffix)
        elif cursor.take("TRANSFER"):
            cursor.take("OBJECT", "::")
            moved = _name(cursor)
            yield Alteration("rename", moved, other=table + moved[-1:])
        return
    verb = ""
    for action in comma_separated(cursor.tokens[cursor.index :]):
        cursor = Cursor(action, cursor.rules)
        word = cursor.peek().word
        # In `DROP COLUMN a, comment` the second is a column, and in `DROP a, COMMENT 'x'` not.
        is_verb = cursor.peek(1).word == "COLUMN" or (word in _HARMLESS_ACTIONS and len(action) > 1)
        if word in _VERBS or not verb or is_verb:
            verb = word
            cursor.index += 1
        yield from _action(verb, cursor, table)
        if verb in ("DROP", "ALTER", "MODIFY") and action[1:2] and action[1].word in _NOT_COLUMNS:
            verb = "SET"  # further names are constraints too


def _action(verb: str, cursor: Cursor, table: Name) -> Iterator[Alteration]:
    words = [token.word for token in cursor.tokens]
    if verb == "SET" and cursor.take("SCHEMA"):
        yield Alteration("rename", table, other=table[:-2] + _name(cursor) + table[-1:])
    elif verb == "SET" and cursor.take("UNUSED"):
        yield from _column_action("DROP", cursor, table)
    elif verb == "SWAP" and cursor.take("WITH"):
        yield Alteration("swap", table, other=_name(cursor))
    elif verb == "RENAME" and (cursor.take("TO") or cursor.take("AS") or "TO" not in words):
        yield from _rename_table(cursor, table)
    elif _moves_rows(verb, words):
        link = next((word for word in ("TABLE", "FROM", "TO") if word in words), None)
        cursor.index = words.index(link) + 1 if link else len(words)
        other = _name(cursor)
        receiver, giver = (other, table) if verb in ("SWITCH", "MOVE") else (table, other)
        yield Alteration("receive", receiver, other=giver)
    elif verb in _VERBS:
        yield from _column_action(verb, cursor, table)
    elif verb not in _HARMLESS_ACTIONS:
        raise UnreadableError(f"ALTER TABLE ... {verb or 'without an action'} is not understood")


def _moves_rows(verb: str, words: Sequence[str]) -> bool:
    if verb in ("ATTACH", "MOVE"):  # also between the disks of one table
        return "PARTITION" in words and ("TABLE" in words or "FROM" in words) and "FOR" not in words
    return verb in ("EXCHANGE", "APPEND", "SWITCH", "REPLACE") and "COLUMNS" not in words


def _rename_table(cursor: Cursor, table: Name) -> Iterator[Alteration]:
    if cursor.take("COLUMN"):  # the form without TO
        yield Alteration("rename", table, _name(cursor)[0], _name(cursor))
        return
    new = _name(cursor)
    yield Alteration("rename", table, other=table[: -len(new)] + new)
    _finish(cursor)


def _column_action(verb: str, cursor: Cursor, table: Name) -> Iterator[Alteration]:
    explicit = cursor.take("COLUMN") or cursor.take("COLUMNS")
    cursor.skip_if_exists()
    if cursor.take("("):
        for item in comma_separated(cursor.tokens[cursor.index : -1]):
            yield from _column_action(verb, Cursor(item, cursor.rules), table)
        return
    word, more = cursor.peek().word, cursor.peek(1).word not in ("CASCADE", "RESTRICT")
    more = more and cursor.index + 1 < len(cursor.tokens)
    if (
        not explicit
        and more
        and (word in _NOT_COLUMNS or (verb == "DROP" and word in _TWO_WORD_OBJECTS))
    ):
        return
    column, *member = _name(cursor)
    if verb == "ADD":
        yield Alteration("add", table, column)
    elif member and verb in ("DROP", "RENAME"):  # a member of a struct changes the column's type
        yield Alteration("retype", table, column)
    elif verb == "DROP":
        yield Alteration("drop", table, column)
        cursor.skip("CASCADE", "RESTRICT", "CONSTRAINTS")
        _finish(cursor)
    else:
        yield from _column_change(verb, cursor, table, column)


def _column_change(verb: str, cursor: Cursor, table: Name, column: str) -> Iterator[Alteration]:
    if cursor.take("TO") or cursor.take("RENAME", "TO"):
        yield Alteration("rename", table, column, _name(cursor))
    elif cursor.done or verb not in ("ALTER", "MODIFY", "CHANGE"):
        raise UnreadableError(f"{verb} {column} is not complete")
    elif cursor.take("SET", "DATA", "TYPE") or cursor.take("SET", "TYPE") or cursor.take("TYPE"):
        yield Alteration("retype", table, column)
    elif verb == "CHANGE" and (new := _name(cursor))[0].lower() != column.lower():
        yield Alteration("rename", table, column, new)
    elif cursor.peek().word not in _COLUMN_SETTINGS:
        yield Alteration("retype", table, column)
