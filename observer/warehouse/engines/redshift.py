"""Amazon Redshift, through psycopg."""

import math
import re
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.engine import URL, Connection

from observer.model.scans import Cost, LoggedQuery
from observer.model.tables import Column, Table
from observer.warehouse.engines.base import NUMBER, Engine, Session
from observer.warehouse.engines.documents import JsonSyntax, arguments
from observer.warehouse.engines.postgres import Postgres

# The history keeps only the start of a statement. The whole text comes in numbered pieces.
_LOG = """
    SELECT h.query_id, TRIM(h.username), h.end_time, TRIM(h.database_name), t.text
    FROM sys_query_history h JOIN sys_query_text t ON t.query_id = h.query_id
    WHERE h.query_id IN (
      SELECT MAX(query_id) FROM sys_query_history
      WHERE end_time >= {since} AND status = 'success'
        AND query_text NOT LIKE '%/* observer */%'
        AND query_type IN ('SELECT', 'INSERT', 'UPDATE', 'CTAS', 'DDL')
      GROUP BY query_text, query_type, user_id, database_name
      ORDER BY query_type = 'SELECT', MAX(query_id) DESC LIMIT 50000
    )
    ORDER BY h.query_id, t.sequence
"""
_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}


class Unprobed(PGDialect_psycopg):
    """SQLAlchemy starts by asking PostgreSQL for settings that Redshift does not have."""

    def initialize(self, connection: Connection) -> None:
        pass


registry.register("observer_redshift", __name__, "Unprobed")


class Redshift(Postgres):
    dialect = "redshift"
    max_aggregates = 1_500
    holds_up_writers = False  # it does, but has no time-out for locks with which to find out
    hides_tables = True
    spools_rows = False
    groups_as_text = False
    counts_cheaply = True

    as_text = "CAST({0} AS VARCHAR(65535))"
    size = Engine.size
    once = Engine.once
    string = Engine.string  # its backslashes escape
    to_number = (
        f"CASE WHEN LENGTH({{0}}) < 200 AND {{0}} ~ '{NUMBER}' THEN CAST({{0}} AS FLOAT8) END"
    )
    seconds = "EXTRACT(EPOCH FROM {0})"
    json = JsonSyntax(
        from_text="CASE WHEN IS_VALID_JSON({0}) THEN {0} END",
        from_nested="JSON_SERIALIZE({0})",
        to_text="{0}",
        field="NULLIF(JSON_EXTRACT_PATH_TEXT({0}, {path}, TRUE), '')",
        path=lambda keys, quote: arguments(keys, quote) if len(keys) <= 5 else None,
    )
    float_types = Engine.float_types
    matches = "REGEXP_INSTR({0}, {1}, 1, 1, 0, 'p') > 0"
    code_point = r"\x{{{0:04X}}}"
    substring = "SUBSTRING({0}, {1}, {2})"

    hidden_log = None
    lag_sql = None

    system_schemas = frozenset(
        {"information_schema", "pg_catalog", "pg_internal", "pg_automv", "pg_auto_copy", "pg_mv"}
    )
    # Unlike PostgreSQL's catalog, these include external tables and late-binding views.
    tables_sql = """
        SELECT table_schema, table_name, table_type = 'VIEW', v.definition
        FROM svv_tables
        LEFT JOIN pg_catalog.pg_views v ON v.schemaname = table_schema AND v.viewname = table_name
    """
    columns_sql = """
        SELECT table_schema, table_name, column_name, data_type FROM svv_columns
        ORDER BY ordinal_position
    """
    keys_sql = """
        SELECT n.nspname, c.relname, k.conname, a.attname FROM pg_catalog.pg_constraint k
        JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY(k.conkey)
        WHERE k.contype IN ('p', 'u') ORDER BY a.attnum
    """

    def number(self, column: Column) -> str:
        return self.quote(column.name)

    def driver_url(self) -> URL:
        return self.url.set(drivername="observer_redshift", port=self.url.port or 5439)

    def prepare(self, connection: Any) -> None:
        super().prepare(connection)
        connection.execute(f"SET statement_timeout TO {math.ceil(self.timeout * 1000)}")
        connection.execute("SET timezone TO 'UTC'")
        connection.execute("SET datestyle TO 'ISO'")
        connection.execute("SET enable_case_sensitive_identifier TO true")

    def execute(self, cursor: Any, sql: str) -> None:
        cursor.connection.execute("BEGIN READ ONLY")
        try:
            cursor.execute(sql)
        finally:
            cursor.connection.rollback()

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        return Cost()

    def read_log(self, session: Session, since: datetime) -> list[LoggedQuery]:
        rows = session.ask(_LOG.format(since=self.instant(since)))
        return [
            LoggedQuery(_unescaped("".join(row[4] for row in pieces)), user, at, catalog)
            for (_, user, at, catalog), pieces in groupby(rows, key=lambda row: tuple(row[:4]))
        ]


def _unescaped(text: str) -> str:
    return re.sub(r"\\[nrt]", lambda found: _ESCAPES[found[0]], text)


ENGINE = Redshift
