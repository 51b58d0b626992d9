"""Trino."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from observer.model.scans import Cost
from observer.model.tables import Defaults, Family, Table
from observer.warehouse.engines.base import Engine, Session
from observer.warehouse.engines.documents import JsonSyntax, Quote, quoted_key

_NOT_IN_JSON = re.compile(r"\b(time zone|varbinary|uuid|ipaddress|char|time|interval)\s*[(),]")


def _path(keys: Sequence[str], quote: Quote) -> str | None:
    is_plain = all(key.isprintable() for key in keys)
    return quote("$" + "".join(f"[{quoted_key(key)}]" for key in keys)) if is_plain else None


class Trino(Engine):
    dialect = "trino"
    extra = "trino"
    max_aggregates = 500  # queries are compiled to Java methods, whose size is limited
    max_keys = 20
    max_shards = 20  # each may take four of a query's 150 stages
    grouping_sets = True

    seconds = "HOUR({0}) * 3600"
    zoned_seconds = "TO_UNIXTIME({0})"
    json = JsonSyntax(
        from_text="TRY(JSON_PARSE(CAST({0} AS VARCHAR)))",
        from_nested="CAST({0} AS JSON)",
        to_text="JSON_FORMAT({0})",
        field="COALESCE(JSON_EXTRACT_SCALAR({0}, {path}),"
        " NULLIF(JSON_FORMAT(JSON_EXTRACT({0}, {path})), 'null'))",
        path=_path,
    )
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

    def converts(self, type_name: str) -> bool:
        return not _NOT_IN_JSON.search(type_name)

    def connect_args(self) -> dict[str, Any]:
        stated = json.loads(str(self.url.query.get("session_properties", "{}")))
        limit = {"query_max_run_time": f"{math.ceil(self.timeout * 1000)}ms"}
        return {
            "user": self.url.username or "observer",
            "source": self.url.query.get("source", "observer"),
            "session_properties": stated | limit,
            "timezone": "UTC",
        }

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        """Only a connector that keeps statistics has one."""
        ((plan,),) = session.ask(f"EXPLAIN (TYPE IO, FORMAT JSON) {sql}")
        inputs = json.loads(plan).get("inputTableColumnInfos", ())
        rows = sum(float(each["estimate"]["outputRowCount"]) for each in inputs)
        return Cost(int(rows) if math.isfinite(rows) else None)

    def is_outage(self, error: Exception) -> bool:
        from trino.exceptions import HttpError, TrinoAuthError, TrinoConnectionError

        starting = getattr(error, "error_name", None) == "SERVER_STARTING_UP"
        lost = isinstance(error, HttpError | TrinoAuthError | TrinoConnectionError)
        return starting or lost or super().is_outage(error)

    def describe(self, error: Exception) -> str:
        return str(getattr(error, "message", error))


ENGINE = Trino
