"""DuckDB files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy.engine import URL

from observer.model.tables import Defaults
from observer.warehouse.engines import duckdb_driver
from observer.warehouse.engines.base import Engine, Row, Session, ask_each
from observer.warehouse.engines.documents import JsonSyntax, Quote
from observer.warehouse.engines.files import change_mark


def _pointer(keys: Sequence[str], quote: Quote) -> str:
    return quote("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


class DuckDB(Engine):
    dialect = "duckdb"
    in_a_file = True
    counts_cheaply = True
    grouping_sets = True

    matches = "REGEXP_MATCHES({0}, {1})"
    fetched_time = "CAST({0} AS VARCHAR)"
    utc_text = "CAST(TRY_CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' AS VARCHAR)"
    seconds = "EPOCH_US({0}) // 1000000"
    hour = "CAST(FLOOR(({0}) / 3600) AS BIGINT) % 24"
    read_again = "NOT MATERIALIZED "  # or it would hold them in our own memory
    json = JsonSyntax(
        from_text="TRY_CAST({0} AS JSON)",
        from_nested="CAST({0} AS JSON)",
        to_text="CAST({0} AS VARCHAR)",
        field="JSON_EXTRACT_STRING({0}, {path})",
        path=_pointer,
    )

    catalogs_sql = "SELECT database_name FROM duckdb_databases() WHERE NOT internal"
    # These functions report a view as it was created, even if it no longer binds.
    tables_sql = """
        SELECT schema_name, table_name, false, NULL, estimated_size, NULL, {mark}
        FROM duckdb_tables() WHERE database_name = {name} AND NOT internal
        UNION ALL
        SELECT schema_name, view_name, true, sql, NULL, NULL, NULL FROM duckdb_views()
        WHERE database_name = {name} AND NOT internal
    """
    columns_sql = """
        SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()
        WHERE database_name = {name} AND NOT internal AND column_name IS NOT NULL
        ORDER BY column_index
    """
    defaults_sql = "SELECT current_database(), current_schema()"

    @property
    def _path(self) -> str:
        return self.url.database or ":memory:"

    def defaults(self) -> Defaults:
        file = Path(self._path.removeprefix("md:").strip(":")).name
        catalog = file.lstrip(".").partition(".")[0]
        reserved = catalog in ("main", "temp", "system")
        return Defaults(f"{catalog}_db" if reserved else catalog, "main", self.dialect)

    def driver_url(self) -> URL:
        return self.url.set(drivername=duckdb_driver.NAME)

    def driver_options(self) -> dict[str, Any]:
        """The URL's options and the user's are settings of the database."""
        config = {**self.url.query, **self.options}
        config.pop("read_only", None)
        return {"read_only": not self._path.startswith(":memory:"), "config": config}

    def prepare(self, connection: Any) -> None:
        # Views over Parquet or CSV files often name them relative to the database.
        folder = self.string(str(Path(self._path).parent))
        connection.execute(f"SET TimeZone = 'UTC'; SET file_search_path = {folder}")

    def catalog_parts(self, catalog: str) -> dict[str, str]:
        mark = change_mark(self._path, ".wal") if catalog == self.defaults().catalog else None
        return super().catalog_parts(catalog) | {"mark": self.string(mark) if mark else "NULL"}

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        """A view's listed columns go stale when its inputs change, so it is bound afresh."""
        tables, columns = map(list, super().list_tables(session, catalog))
        selects = [
            f"SELECT {self.string(schema)}, {self.string(name)}, column_name, column_type"
            f" FROM (DESCRIBE {self.quote(catalog, schema, name)})"
            for schema, name, is_view, *_ in tables
            if is_view
        ]
        fresh = ask_each(session, selects)
        bound = {row[:2] for row in fresh}
        return tables, [*fresh, *(row for row in columns if row[:2] not in bound)]

    def is_locked(self, error: Exception) -> bool:
        signs = ("Could not set lock", "already open", "with a different configuration")
        return any(sign in str(error) for sign in signs)


ENGINE = DuckDB
