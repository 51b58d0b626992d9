"""Snowflake's catalog, by SHOW commands: unlike INFORMATION_SCHEMA, they wake no warehouse."""

import json
from functools import cached_property

from observer.warehouse.engines.base import Engine, Record, Row, Session, TableRow, unless_refused

MOST_SHOWN = 10_000  # beyond this a command fails, or is cut short


class ShownCatalog:
    """Asks for a whole database, and then for ever smaller parts while the answer is too long."""

    def __init__(self, engine: Engine, session: Session, database: str) -> None:
        self._engine = engine
        self._session = session
        self._database = database

    def tables(self) -> tuple[list[Row], list[Row]]:
        tables = [*map(_table, self._objects("TABLES")), *map(_view, self._objects("VIEWS"))]
        columns = self._whole("COLUMNS", "DATABASE")
        if columns is None:
            columns = [row for schema in self._schemas for row in self._columns(schema, tables)]
        return list(tables), [_column(row) for row in columns]

    def keys(self) -> list[Row]:
        shown = [*self._keys("PRIMARY KEYS"), *self._keys("UNIQUE KEYS")]
        return [
            (row["schema_name"], row["table_name"], row["constraint_name"], row["column_name"])
            for row in sorted(shown, key=lambda row: row["key_sequence"])
        ]

    @cached_property
    def _schemas(self) -> list[str]:
        names = (row["name"] for row in self._show("SCHEMAS", "DATABASE"))
        return [name for name in names if not self._engine.is_system(name)]

    def _keys(self, kind: str) -> list[Record]:
        found = self._whole(kind, "DATABASE")
        if found is None:
            found = [row for s in self._schemas for row in self._whole(kind, "SCHEMA", s) or ()]
        return found

    def _objects(self, kind: str) -> list[Record]:
        found = self._whole(kind, "DATABASE")
        if found is None:
            found = [row for schema in self._schemas for row in self._paged(kind, schema)]
        return found

    def _paged(self, kind: str, schema: str) -> list[Record]:
        page = self._show(kind, "SCHEMA", schema, end=f" LIMIT {MOST_SHOWN}")
        found = list(page)
        while len(page) == MOST_SHOWN:
            end = f" LIMIT {MOST_SHOWN} FROM {self._engine.string(page[-1]['name'])}"
            page = self._show(kind, "SCHEMA", schema, end=end)
            found += page
        return found

    def _columns(self, schema: str, tables: list[TableRow]) -> list[Record]:
        found = self._whole("COLUMNS", "SCHEMA", schema)
        if found is not None:
            return found
        return [
            row
            for table in tables
            if table.schema == schema
            for row in (
                self._whole("COLUMNS", "VIEW", schema, table.table) or ()  # it may be broken
                if table.is_view
                else self._show("COLUMNS", "TABLE", schema, table.table)
            )
        ]

    def _whole(self, kind: str, scope: str, *path: str) -> list[Record] | None:
        """None if the answer is refused, or may have been cut short."""
        found = unless_refused(lambda: self._show(kind, scope, *path))
        return found if found is not None and len(found) != MOST_SHOWN else None

    def _show(self, kind: str, scope: str, *path: str, end: str = "") -> list[Record]:
        place = self._engine.quote(self._database, *path)
        return self._session.ask_records(f"SHOW {kind} IN {scope} {place}{end}")


def _table(row: Record) -> TableRow:
    is_counted = row["bytes"] and "Y" not in (row.get("is_external"), row.get("is_hybrid"))
    mark = f"{row['created_on']} {row['rows']} {row['bytes']}" if is_counted else None
    return TableRow(row["schema_name"], row["name"], False, None, row["rows"], None, mark)


def _view(row: Record) -> TableRow:
    is_stored = str(row["is_materialized"]).lower() == "true"
    return TableRow(row["schema_name"], row["name"], not is_stored, row["text"] or None)


def _column(row: Record) -> Row:
    """With its type spelled as in INFORMATION_SCHEMA."""
    place, kind = (row["schema_name"], row["table_name"]), json.loads(row["data_type"])
    if kind["type"] != "FIXED":
        return *place, row["column_name"], "FLOAT" if kind["type"] == "REAL" else kind["type"]
    name = f"NUMBER({kind['precision']},{kind['scale']})"
    return *place, row["column_name"], name, None if kind["scale"] else "INTEGER"
