"""The members of struct columns."""

from collections.abc import Sequence
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from observer.model.tables import Column, Family
from observer.warehouse.engines.base import Engine

_NO_FIELD = "NULLIF('', '')"  # a null of the type text, in every dialect


@lru_cache(maxsize=4_096)
def member(engine: Engine, column: Column, field: str) -> str | None:
    """A plain member of a struct, as text. The engine then reads, and bills, only that member."""
    kind = _parsed_type(column.type, engine.dialect)
    if kind is None or not kind.is_type("struct"):
        return None
    return _descend(engine, engine.quote(column.name), kind, field.split("."))


def _descend(engine: Engine, sql: str, kind: exp.Expr, keys: Sequence[str]) -> str | None:
    if not keys:
        family = engine.family(kind.sql(engine.dialect))
        if family is Family.BOOLEAN:
            return engine.flag_text(sql)
        return None if family is Family.OTHER else engine.as_text.format(sql)
    if kind.this is not exp.DataType.Type.STRUCT:
        return None
    for part in kind.expressions:
        if isinstance(part, exp.ColumnDef) and part.name.casefold() == keys[0].casefold():
            inner = engine.member.format(
                sql, name=engine.quote(part.name), string=engine.string(part.name)
            )
            return _descend(engine, inner, part.args["kind"], keys[1:])
    return _NO_FIELD


def _parsed_type(name: str, dialect: str | None) -> exp.DataType | None:
    try:
        return exp.DataType.build(name, dialect=dialect)
    except SqlglotError:  # a type of the user's own, which is then read as JSON
        return None
