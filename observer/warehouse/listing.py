"""Turns an engine's catalog rows into tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from observer.model.names import TableName, glob_matches
from observer.model.tables import Column, Table
from observer.warehouse.engines.base import Engine, Row, TableRow


def schema_condition(engine: Engine, schemas: Collection[str] | None) -> str:
    """Spares the warehouse work where that is simple. `build_tables` has the last word."""
    if not schemas or any(not s.isascii() or "*" in s or "?" in s for s in schemas):
        return "1 = 1"
    names = ", ".join(sorted({engine.string(schema.lower()) for schema in schemas}))
    return f"{engine.schema_column} IN ({names})"


def build_tables(
    engine: Engine,
    connection: str,
    catalog: str,
    listed: tuple[Iterable[Row], Iterable[Row]],
    schemas: Collection[str] | None,
) -> list[Table]:
    """A view whose columns cannot be read is listed with none."""
    rows = sorted((TableRow(*row) for row in listed[0]), key=lambda row: row[:2])
    columns: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for row in listed[1]:
        columns[row[0], row[1]].append(_column(engine, *row[2:]))
    wanted = {
        schema
        for schema in {row.schema for row in rows}
        if schema.lower() not in engine.system_schemas
        and (schemas is None or any(glob_matches(pattern, schema) for pattern in schemas))
    }
    return [
        Table(
            TableName(connection, catalog, row.schema, row.table),
            tuple(columns[row.schema, row.table]),
            is_view=bool(row.is_view),
            definition=row.definition or None,
            row_estimate=None if row.is_view or row.row_estimate is None else int(row.row_estimate),
            partition_column=row.partition_column,
        )
        for row in rows
        if row.schema in wanted and (row.is_view or columns[row.schema, row.table])
    ]


@lru_cache(maxsize=65_536)  # thousands of tables share their column objects
def _column(engine: Engine, name: str, type_name: str, base_type: str | None = None) -> Column:
    return Column(name, type_name, _family(engine, base_type or type_name))


_family = lru_cache(maxsize=1_024)(lambda engine, type_name: engine.family(type_name))
