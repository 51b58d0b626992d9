"""Trino."""

import json
import math
from typing import Any

from observer.model.tables import Defaults, Family
from observer.warehouse.engines.base import Engine


class Trino(Engine):
    dialect = "trino"
    extra = "trino"
    max_aggregates = 500  # queries are compiled to Java methods, whose size is limited

    utc_text = (
        "CAST(CAST(TRY(FROM_ISO8601_TIMESTAMP(REPLACE({0}, ' ', 'T'))) AT TIME ZONE 'UTC'"
        " AS TIMESTAMP) AS VARCHAR)"
    )
    search = (
        "ELEMENT_AT(CAST(JSON '{buckets}' AS ARRAY(INTEGER)),"
        " WIDTH_BUCKET({0}, CAST(JSON '{edges}' AS ARRAY(DOUBLE))))"
    )
    as_seconds = "TO_UNIXTIME(TRY_CAST({0} AS TIMESTAMP(6) WITH TIME ZONE))"
    constants = {**Engine.constants, Family.TIMESTAMPTZ: "TIMESTAMP '{0} UTC'"}

    catalogs_sql = (
        "SELECT catalog_name FROM system.metadata.catalogs WHERE catalog_name <> 'system'"
    )
    tables_sql = """
        SELECT table_schema, table_name, table_type = 'VIEW', view_definition
        FROM {catalog}.information_schema.tables
        LEFT JOIN {catalog}.information_schema.views USING (table_schema, table_name)
    """
    columns_sql = """
        SELECT table_schema, table_name, column_name, data_type
        FROM {catalog}.information_schema.columns ORDER BY ordinal_position
    """
    log_sql = r"""
        SELECT query, "user", "end" FROM system.runtime.queries
        WHERE state = 'FINISHED' AND "end" >= {since}
          AND REGEXP_LIKE(query, '(?i)\b(select|into|update|create|alter|drop)\b')
    """

    def defaults(self) -> Defaults:
        catalog, _, schema = (self.url.database or "").lower().partition("/")
        return Defaults(catalog, schema or "default", self.dialect)

    def connect_args(self) -> dict[str, Any]:
        stated = json.loads(str(self.url.query.get("session_properties", "{}")))
        limit = {"query_max_run_time": f"{math.ceil(self.timeout * 1000)}ms"}
        return {
            "user": self.url.username or "observer",
            "source": self.url.query.get("source", "observer"),
            "session_properties": stated | limit,
            "timezone": "UTC",
        }

    def is_outage(self, error: Exception) -> bool:
        from trino.exceptions import HttpError, TrinoAuthError, TrinoConnectionError

        starting = getattr(error, "error_name", None) == "SERVER_STARTING_UP"
        lost = isinstance(error, HttpError | TrinoAuthError | TrinoConnectionError)
        return starting or lost or super().is_outage(error)

    def describe(self, error: Exception) -> str:
        return str(getattr(error, "message", error))


ENGINE = Trino
