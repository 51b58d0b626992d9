"""Turns an engine's catalog rows into tables."""

import re
from collections import defaultdict
from functools import lru_cache

from observer.model.names import TableName
from observer.model.tables import Column, Family, Table
from observer.warehouse.engines.base import Engine, Session, TableRow


def read_tables(engine: Engine, session: Session, connection: str, catalog: str) -> list[Table]:
    """A view whose columns cannot be read is listed with none."""
    table_rows, column_rows = engine.list_tables(session, catalog)
    rows = sorted((TableRow(*row) for row in table_rows), key=lambda row: row[:2])
    columns: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for row in column_rows:
        columns[row[0], row[1]].append(_column(engine, *row[2:]))
    return [
        Table(
            TableName(connection, catalog, row.schema, row.table),
            tuple(columns[row.schema, row.table]),
            is_view=bool(row.is_view),
            definition=row.definition,
            row_estimate=None if row.is_view or row.row_estimate is None else int(row.row_estimate),
            partition_column=row.partition_column,
        )
        for row in rows
        if not engine.is_system(row.schema) and (row.is_view or columns[row.schema, row.table])
    ]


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
