"""Turns an engine's catalog rows into tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache

from observer.model.fingerprints import fingerprint
from observer.model.names import TableName
from observer.model.tables import SHARD_DAY, Column, Family, Part, Table
from observer.warehouse.engines.base import Engine, Row, Session, TableRow

Named = Callable[[TableName], bool]  # whether the user asked for this very table
_Key = tuple[str, str]  # schema and table
_SHARD = re.compile(r"(.+_)((?:19|20)[0-9]{6})")
_FEWEST_SHARDS = 3  # one or two tables named for a day are more often backups


def read_tables(
    engine: Engine, session: Session, connection: str, catalog: str, is_named: Named
) -> list[Table]:
    """A view whose columns cannot be read is listed with none.

    Shards and children are listed as parts of their table, and alone only if they are named.
    """
    table_rows, column_rows = engine.list_tables(session, catalog)
    rows = [TableRow(*row) for row in table_rows]
    columns: dict[_Key, list[Column]] = defaultdict(list)
    for row in column_rows:
        columns[row[0], row[1]].append(_column(engine, *row[2:]))
    keys = _keys(engine.list_keys(session, catalog))
    children: dict[tuple[str | None, str | None], list[Part]] = defaultdict(list)
    for child in sorted((row for row in rows if row.parent), key=lambda row: row[:2]):
        children[child.parent_schema, child.parent].append(Part(child.schema, child.table))
    tables = [
        Table(
            TableName(connection, catalog, row.schema, row.table),
            tuple(columns[row[:2]]),
            is_view=bool(row.is_view),
            definition=row.definition,
            row_estimate=None if row.is_view or row.row_estimate is None else int(row.row_estimate),
            partition_column=row.partition_column,
            keys=keys.get(row[:2], ()),
            parts=tuple(children.get(row[:2], ())),
            change_mark=None if row.is_view else row.change_mark,
        )
        for row in rows
        if not engine.is_system(row.schema) and (row.is_view or columns[row[:2]])
    ]
    inherited = {part[:2] for table in tables for part in table.parts}
    tables += _sharded(table for table in tables if table.name[2:] not in inherited)
    parts = {part[:2] for table in tables for part in table.parts}
    listed = (table for table in tables if table.name[2:] not in parts or is_named(table.name))
    return sorted(listed, key=lambda table: table.name)


def _keys(rows: Iterable[Row]) -> dict[_Key, tuple[tuple[str, ...], ...]]:
    constraints: dict[_Key, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for schema, table, constraint, column in rows:
        constraints[schema, table][constraint].append(column)
    return {key: tuple(sorted(set(map(tuple, own.values())))) for key, own in constraints.items()}


def _sharded(tables: Iterable[Table]) -> list[Table]:
    """`events_*` for `events_20250301` and its like."""
    families: dict[TableName, dict[date, Table]] = defaultdict(dict)
    for table in tables:
        found = None if table.is_view else _SHARD.fullmatch(table.name.table)
        if found and (day := _day(found[2])):
            families[table.name._replace(table=f"{found[1]}*")][day] = table
    return [
        _united(name, sorted(shards.items()))
        for name, shards in families.items()
        if len(shards) >= _FEWEST_SHARDS
    ]


def _day(digits: str) -> date | None:
    try:
        return date.fromisoformat(digits)
    except ValueError:  # a number, and no date
        return None


def _united(name: TableName, shards: Sequence[tuple[date, Table]]) -> Table:
    newest = shards[-1][1]
    estimates = [shard.row_estimate for _, shard in shards if shard.row_estimate is not None]
    marks = [shard.change_mark for _, shard in shards]
    return replace(
        newest,
        name=name,
        columns=(*(c for c in newest.columns if c.name != SHARD_DAY.name), SHARD_DAY),
        definition=None,
        row_estimate=sum(estimates) if estimates else None,
        partition_column=SHARD_DAY.name,
        keys=(),
        parts=tuple(Part(*shard.name[2:], day, _lacking(newest, shard)) for day, shard in shards),
        change_mark=fingerprint(marks) if all(marks) else None,
    )


def _lacking(newest: Table, shard: Table) -> tuple[str, ...]:
    """The columns that the shard does not have, or has in a type that would not unite."""
    if shard.columns == newest.columns:
        return ()
    kinds = {column.name: _kind(column) for column in shard.columns}
    return tuple(c.name for c in newest.columns if kinds.get(c.name) != _kind(c))


def _kind(column: Column) -> str:
    if column.family is Family.OTHER:
        return column.type
    return Family.NUMBER if column.family is Family.INTEGER else column.family


@lru_cache(maxsize=65_536)  # thousands of tables share their column objects
def _column(engine: Engine, name: str, type_name: str, base_type: str | None = None) -> Column:
    return Column(name, type_name, *_traits(engine, base_type or type_name))


@lru_cache(maxsize=1_024)
def _traits(engine: Engine, type_name: str) -> tuple[Family, bool, bool]:
    bare = engine.bare_type(type_name)
    is_nested, is_float = (
        bool(re.fullmatch(names, bare)) for names in (engine.nested_types, engine.float_types)
    )
    return engine.family(type_name), is_nested, is_float
