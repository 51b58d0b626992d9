"""What is measured: a column, or a field within one, seen as text or as a number."""

from functools import lru_cache
from typing import NamedTuple

from observer.model.errors import InputError
from observer.model.tables import Column, Family, Table
from observer.warehouse.engines.base import Engine


class Operand(NamedTuple):
    value: str
    family: Family
    text: str | None  # None: the engine cannot show it
    number: str | None  # null in the rows where it is no number; None if it never is one
    key: str | None  # for grouping. Text is told apart by case


def column_of(table: Table, name: str) -> Column:
    if column := table.column(name):
        return column
    raise InputError(f"{table.name.schema}.{table.name.table} has no column {name}")


@lru_cache(maxsize=16_384)
def column_operand(engine: Engine, column: Column) -> Operand:
    name = engine.quote(column.name)
    text = engine.as_text.format(name)
    if column.is_nested:
        whole = document(engine, column)
        shown = engine.json.to_text.format(whole) if engine.json and whole else None
        return Operand(name, column.family, shown, None, shown)
    if column.family is Family.TEXT:
        return text_operand(engine, name)
    if column.family is Family.BOOLEAN:
        return Operand(name, column.family, engine.flag_text(name), None, name)
    if column.family in (Family.INTEGER, Family.NUMBER):
        return Operand(name, column.family, text, engine.number(column), name)
    key = text if column.family is Family.OTHER and engine.groups_as_text else name
    return Operand(name, column.family, text, None, key)


def text_operand(engine: Engine, sql: str, number: str | None = None) -> Operand:
    text = engine.as_text.format(sql)
    number = number or (engine.to_number and engine.to_number.format(sql))
    return Operand(sql, Family.TEXT, text, number, text)


def operand_of(engine: Engine, column: Column, field: str | None) -> Operand | None:
    """In terms of the table's own columns. None if the engine cannot reach the field."""
    if field is None:
        return column_operand(engine, column)
    text = member(engine, column, field) or json_field(engine, document(engine, column), field)
    return text_operand(engine, text) if text else None


def segment_value(engine: Engine, operand: Operand) -> str | None:
    return operand.text and engine.shortened.format(operand.text)


def document(engine: Engine, column: Column) -> str | None:
    name = engine.quote(column.name)
    if engine.json is None:
        return None
    if column.is_nested:
        return engine.json.from_nested.format(name) if engine.converts(column.type) else None
    return engine.json.from_text.format(name) if column.family is Family.TEXT else None


def json_field(engine: Engine, document: str | None, field: str) -> str | None:
    if not engine.json or not document:
        return None
    path = engine.json.path(field.split("."), engine.string)
    return path and engine.json.field.format(document, path=path)


def member(engine: Engine, column: Column, field: str) -> str | None:
    if not column.is_nested:
        return None
    from observer.warehouse.sql import structs  # sqlglot is slow to import

    return structs.member(engine, column, field)
