"""MariaDB 10.2 and MySQL 8, and later. Their databases are schemas of the catalog `def`."""

import math
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy.engine import URL

from observer.model.errors import WarehouseError
from observer.model.scans import Cost, LoggedQuery
from observer.model.tables import Defaults, Family, Table
from observer.warehouse.engines.base import NUMBER, Engine, Session
from observer.warehouse.engines.digests import as_sql
from observer.warehouse.engines.documents import JsonSyntax, dotted_path

_OFFSET = "REGEXP_SUBSTR(REPLACE({0}, 'Z', '+00'), '[+-][0-9:]+$')"
_BUSY = (1205, 1213, 1412)  # a lock's time-out, a deadlock, a table rebuilt meanwhile


def _is_mariadb(connection: Any) -> bool:
    return "mariadb" in connection.get_server_info().lower()


class MySQL(Engine):
    dialect = "mysql"
    extra = "mysql"
    names_catalog = False
    holds_up_writers = True
    max_aggregates = 900  # grouping uses a temporary table, and InnoDB allows 1,017 columns

    # The usual collations take A for a and é for e, and ignore control characters.
    as_text = "CAST({0} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin"
    length = "CHAR_LENGTH({0})"
    as_float = "({0} + 0e0)"
    matches = "LEFT({0}, 2000) REGEXP {1}"  # MySQL fails a query whose search takes too long
    has_pattern = "{0} REGEXP {1}"
    to_number = f"CASE WHEN LENGTH({{0}}) < 200 AND {{0}} REGEXP '{NUMBER}' THEN {{0}} + 0e0 END"
    non_finite = "1 = 0"
    once = "{0} LIMIT 18446744073709551615"
    seconds = "TO_SECONDS({0})"
    hour = "({0}) DIV 3600 % 24"
    json = JsonSyntax(
        from_text="CASE WHEN JSON_VALID({0}) THEN {0} END",
        from_nested="{0}",
        to_text=as_text,
        field="JSON_UNQUOTE(NULLIF(CAST(JSON_EXTRACT({0}, {path}) AS CHAR), 'null'))",
        path=dotted_path,
    )
    float_types = "(?!)"  # it stores neither NaN nor infinity
    utc_text = (
        "CAST(CONVERT_TZ(CAST(REGEXP_REPLACE({0}, ' ?(Z|[+-][0-9:]+)$', '') AS DATETIME(6)),"
        f" CONCAT(LEFT({_OFFSET}, 3), ':', RPAD(SUBSTR(REPLACE({_OFFSET}, ':', ''), 4), 2, '0')),"
        " '+00:00') AS CHAR)"
    )
    constants = {**Engine.constants, Family.TIMESTAMPTZ: "TIMESTAMP '{0}'"}
    families = {"timestamp": Family.TIMESTAMPTZ}

    system_schemas = frozenset({"information_schema", "mysql", "performance_schema", "sys"})
    # The time of a change is kept to the second, so within that second there may be another.
    tables_sql = """
        SELECT table_schema, table_name, 0, NULL, table_rows, NULL,
          CASE WHEN update_time < NOW() - INTERVAL 2 SECOND
            THEN CONCAT(create_time, update_time) END
        FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
        UNION ALL
        SELECT table_schema, table_name, 1, view_definition, NULL, NULL, NULL
        FROM information_schema.views
    """
    columns_sql = """
        SELECT table_schema, table_name, column_name, column_type FROM information_schema.columns
        WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
        ORDER BY ordinal_position
    """
    # Digests have no comments, so our own queries are known by their aliases.
    log_sql = """
        SELECT digest_text, NULL, last_seen, 'def', schema_name
        FROM performance_schema.events_statements_summary_by_digest
        WHERE last_seen >= {since} AND count_star > sum_errors
          AND digest_text REGEXP '^(SELECT|WITH|INSERT|REPLACE|UPDATE|CREATE|ALTER|DROP|RENAME) '
          AND digest_text NOT REGEXP 'observer_(bucket|probe|rows)'
          AND digest_text NOT REGEXP '(information|performance)_schema|@@'
    """

    @cached_property
    def in_any_session(self) -> Engine:
        """A TIMESTAMP column is shown, and compared, in the session's time zone."""
        engine = copy(self)
        zoned = "CONVERT_TZ('{0}', '+00:00', @@time_zone)"
        engine.constants = {**self.constants, Family.TIMESTAMPTZ: zoned}
        engine.zoned_seconds = "UNIX_TIMESTAMP({0})"
        return engine

    def defaults(self) -> Defaults:
        return Defaults("def", self.url.database or "", self.dialect)

    def driver_url(self) -> URL:
        return self.url.set(drivername="mysql+pymysql")

    def connect_args(self) -> dict[str, Any]:
        return {
            "autocommit": True,
            "charset": "utf8mb4",
            "program_name": "observer",
            "connect_timeout": min(self.timeout, 20),
            "read_timeout": self.timeout + 5,
        }

    def prepare(self, connection: Any) -> None:
        if _is_mariadb(connection):
            limit = f"max_statement_time = {self.timeout}"
        else:
            limit = f"max_execution_time = {math.ceil(self.timeout * 1000)}"
            limit += ", information_schema_stats_expiry = 0"  # or they are a day old
        with connection.cursor() as cursor:
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute(
                f"SET SESSION {limit}, lock_wait_timeout = 1, time_zone = '+00:00',"
                " sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')"
            )

    def kill_sql(self, connection: Any) -> str:
        return f"KILL QUERY {connection.thread_id()}"

    def is_busy(self, error: Exception) -> bool:
        return bool(error.args) and error.args[0] in _BUSY

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        style = "" if session.call(_is_mariadb) else "FORMAT=TRADITIONAL "
        steps = session.ask_records(f"EXPLAIN {style}{sql}")
        # A name in angle brackets is a result that another step has made.
        return Cost(sum(int(s["rows"] or 0) for s in steps if not str(s["table"]).startswith("<")))

    def describe(self, error: Exception) -> str:
        return str(error.args[-1]) if error.args else ""

    def read_log(self, session: Session, since: datetime) -> list[LoggedQuery]:
        if not session.ask("SELECT @@performance_schema")[0][0]:
            raise WarehouseError("the query log needs the server option performance_schema = ON")
        return [replace(query, sql=as_sql(query.sql)) for query in super().read_log(session, since)]


ENGINE = MySQL
