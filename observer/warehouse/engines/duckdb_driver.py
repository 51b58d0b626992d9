"""Lets SQLAlchemy pool DuckDB's connections, which is all that is asked of it."""

from typing import Any

from sqlalchemy.dialects import registry
from sqlalchemy.engine import URL, Connection
from sqlalchemy.engine.default import DefaultDialect

NAME = "observer_duckdb"


class SharedCursor:
    """DuckDB's own cursor is a second connection, without the first one's settings."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        pass


class PooledConnection(SharedCursor):
    def cursor(self) -> SharedCursor:
        return SharedCursor(self._connection)

    def rollback(self) -> None:
        """Each statement commits itself."""

    def close(self) -> None:
        self._connection.close()


class DuckDBDialect(DefaultDialect):
    name = "duckdb"
    supports_statement_cache = False

    @classmethod
    def import_dbapi(cls) -> Any:
        import duckdb

        return duckdb

    def create_connect_args(self, url: URL) -> tuple[list[Any], dict[str, Any]]:
        return [url.database or ":memory:"], {}

    def connect(self, *arguments: Any, **options: Any) -> Any:
        return PooledConnection(self.loaded_dbapi.connect(*arguments, **options))

    def initialize(self, connection: Connection) -> None:
        pass


registry.register(NAME, __name__, "DuckDBDialect")
