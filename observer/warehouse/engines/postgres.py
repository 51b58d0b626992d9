"""PostgreSQL 12 and later."""

import math
import os
import re
import socket
from datetime import datetime
from typing import Any

from sqlalchemy.engine import URL

from observer.model.errors import WarehouseError
from observer.model.scans import LoggedQuery
from observer.model.tables import Defaults
from observer.warehouse.engines.base import Engine, Session
from observer.warehouse.engines.digests import as_sql

_RELATIONS = """
    pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|_?timescaledb_|information_schema$)'
"""
_EXTENSION = """
    SELECT CAST(CAST(extnamespace AS regnamespace) AS text) FROM pg_catalog.pg_extension
    WHERE extname = 'pg_stat_statements'
"""
_LOG = r"""
    SELECT query, pg_get_userbyid(userid), calls FROM {schema}.pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
      AND query ~* '\m(select|into|update|create|alter|drop)\M'
"""


class Postgres(Engine):
    dialect = "postgres"
    names_catalog = False
    max_aggregates = 1_600

    # Regular expressions refuse some collations, and "C" is the fastest.
    as_text = 'CAST({0} AS TEXT) COLLATE "C"'
    as_float = "CAST({0} AS DOUBLE PRECISION)"
    # Casting a numeric to a float is slow, and fails beyond 1e308.
    magnitude = "AVG(CASE WHEN ABS({0}) < 1e100 THEN ABS({0}) END)"
    matches = "{0} ~ {1}"
    code_point = r"\u{0:04X}"
    fetched_time = "CAST({0} AS TEXT)"
    utc_text = "CAST(CAST({0} AS TIMESTAMPTZ) AS TEXT)"

    defaults_sql = "SELECT current_database(), current_schema()"
    # This must not wait for a table that is being reloaded. So it avoids pg_partition_tree, and
    # leaves out the definitions that such a lock guards. With an empty search path, the others
    # name the schema of every table.
    tables_sql = f"""
        WITH RECURSIVE part(root, relation) AS (
          SELECT oid, oid FROM pg_catalog.pg_class WHERE relkind = 'p' AND NOT relispartition
          UNION ALL
          SELECT root, inhrelid FROM part JOIN pg_catalog.pg_inherits ON inhparent = relation
        ), partitioned AS (
          SELECT root, SUM(CAST(reltuples AS bigint)) AS estimate
          FROM part JOIN pg_catalog.pg_class ON oid = relation
          WHERE relkind <> 'p' AND reltuples > 0 GROUP BY root
        ), locked AS (
          SELECT relation FROM pg_catalog.pg_locks
          WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
        ), guarded AS (
          SELECT relation FROM locked
          UNION
          SELECT ev_class FROM locked JOIN pg_catalog.pg_depend ON refobjid = relation
          JOIN pg_catalog.pg_rewrite r ON r.oid = objid
        )
        SELECT n.nspname, c.relname, c.relkind = 'v',
          CASE WHEN c.relkind NOT IN ('v', 'm') THEN NULL
            WHEN c.oid IN (SELECT relation FROM guarded) THEN ''
            WHEN set_config('search_path', '', true) IS NOT NULL THEN pg_get_viewdef(c.oid)
          END,
          COALESCE(estimate, CASE WHEN c.reltuples > 0 THEN CAST(c.reltuples AS bigint) END)
        FROM {_RELATIONS}
        LEFT JOIN partitioned ON root = c.oid
        WHERE c.oid NOT IN (
          SELECT objid FROM pg_catalog.pg_depend
          WHERE deptype = 'e' AND classid = CAST('pg_catalog.pg_class' AS regclass)
        )
    """
    columns_sql = f"""
        SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod),
          CASE t.typtype WHEN 'e' THEN 'enum' WHEN 'd' THEN format_type(t.typbasetype, NULL) END
        FROM {_RELATIONS}
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
        ORDER BY a.attnum
    """

    def defaults(self) -> Defaults:
        path = re.search(r'search_path=("?)([^,\s"]+)', str(self.url.query.get("options", "")))
        schema = "public" if not path or "$" in path[2] else path[2] if path[1] else path[2].lower()
        catalog = self.url.database or self.url.query.get("dbname") or self.url.username or ""
        return Defaults(str(catalog), schema, self.dialect)

    def driver_url(self) -> URL:
        return self.url.set(drivername="postgresql+psycopg")

    def connect_args(self) -> dict[str, Any]:
        wanted = {
            "application_name": "observer",
            "client_encoding": "utf8",
            "connect_timeout": math.ceil(min(self.timeout, 20)),
        }
        return {name: value for name, value in wanted.items() if name not in self.url.query}

    def prepare(self, connection: Any) -> None:
        connection.autocommit = True
        connection.prepare_threshold = None

    def execute(self, cursor: Any, sql: str) -> None:
        # One message is one transaction and one round trip. Session-wide settings would leak to
        # other clients behind a pooler such as PgBouncer.
        cursor.execute(
            "SET TRANSACTION READ ONLY;"
            f" SET LOCAL statement_timeout = {min(math.ceil(self.timeout * 1000), 2**31 - 1)};"
            f" SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; SET LOCAL jit = off; {sql}"
        )
        while cursor.nextset():
            pass

    def interrupt(self, connection: Any, cursor: Any) -> None:
        connection.cancel_safe(timeout=5)  # plain cancel() holds the GIL while it waits

    def abandon(self, connection: Any) -> None:
        with socket.socket(fileno=os.dup(connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    def read_log(self, session: Session, since: datetime) -> list[LoggedQuery]:
        """The log has no times, so all of it is read."""
        installed = session.ask(_EXTENSION)
        if not installed:
            raise WarehouseError("the query log needs CREATE EXTENSION pg_stat_statements")
        rows = session.ask(_LOG.format(schema=installed[0][0]))
        return [LoggedQuery(as_sql(sql), user, calls=calls) for sql, user, calls in rows]


ENGINE = Postgres
