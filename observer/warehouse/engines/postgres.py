"""PostgreSQL 12 and later."""

import math
import os
import re
import socket
from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy.engine import URL

from observer.model.errors import WarehouseError
from observer.model.scans import Cost, LoggedQuery
from observer.model.tables import Column, Defaults, Family, Table
from observer.warehouse.engines.base import NUMBER, Engine, Session
from observer.warehouse.engines.digests import as_sql
from observer.warehouse.engines.documents import JsonSyntax, arguments

_RELATIONS = """
    pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|_?timescaledb_|information_schema$)'
"""
# A deadlock is looked for after a second, and whoever looks is aborted: we must be gone by then.
# With the default work_mem, grouping a day's rows would spill to temporary files.
_SETTINGS = (
    "SET LOCAL lock_timeout = 100; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO';"
    " SET LOCAL jit = off; SELECT /* observer */ set_config('work_mem', '32MB', true)"
    " WHERE current_setting('work_mem') = '4MB';"
)
_BUSY = {"55P03", "40P01", "40001"}  # a lock's time-out, a deadlock, a conflict with replication
_DAYS = "(0[1-9]|1[0-2])-(0[1-9]|[12][0-9])|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31"
_EXTENSION = """
    SELECT CAST(CAST(extnamespace AS regnamespace) AS text) FROM pg_catalog.pg_extension
    WHERE extname = 'pg_stat_statements'
"""
_SIZES = """
    SELECT SUM(GREATEST(CAST(reltuples AS bigint), kept)) FROM (VALUES {tables}) planned(name, kept)
    JOIN pg_catalog.pg_class ON oid = CAST(name AS regclass)
"""
_LOG = r"""
    SELECT query, pg_get_userbyid(userid), calls FROM {schema}.pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
      AND query ~* '\m(select|into|update|create|alter|drop)\M'
"""
_JSON_DEPTH = 8


def _json_from_text() -> str:
    """A failed cast fails the query, and only version 16 can ask first. So the text is reduced:
    strings to "", other values to 0, and then, level by level, valid objects and arrays to 0.
    """
    digit = "[0-9a-fA-F]"
    single = f"(?!0000|[dD][89a-fA-F]){digit}{{4}}"
    code = rf"{single}|[dD][89abAB]{digit}{{2}}\\u[dD][c-fC-F]{digit}{{2}}"
    value = '(?:0|"")'
    steps = [
        (rf'"(?:[^"\\\x01-\x1f]|\\["\\/bfnrt]|\\u(?:{code}))*"', '""'),
        (r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?|true|false|null", "0"),
        (r"[ \t\r\n]+", ""),
        *[(rf'\{{(?:"":{value}(?:,"":{value})*)?\}}|\[(?:{value}(?:,{value})*)?\]', "0")]
        * _JSON_DEPTH,
    ]
    sql = 'CAST({0} AS TEXT) COLLATE "C"'
    for pattern, replacement in steps:
        escaped = pattern.replace("{", "{{").replace("}", "}}")
        sql = f"REGEXP_REPLACE({sql}, '{escaped}', '{replacement}', 'g')"
    return f"CASE WHEN {sql} = '0' THEN CAST(CAST({{0}} AS TEXT) AS JSONB) END"


class Postgres(Engine):
    dialect = "postgres"
    names_catalog = False
    max_aggregates = 1_400  # of 1,664 columns, and keys and segments take some
    can_be_cut_off = True
    holds_up_writers = True
    hides_tables = False
    spools_rows = True
    groups_as_text = True

    # Regular expressions refuse some collations, and "C" is the fastest.
    as_text = 'CAST({0} AS TEXT) COLLATE "C"'
    as_float = "CAST({0} AS DOUBLE PRECISION)"
    # Casting a numeric to a float is slow, and fails beyond 1e308.
    size = "ABS({0})"
    to_number = (
        f"CASE WHEN LENGTH({{0}}) < 200 AND {as_text} ~ '{NUMBER}'"
        " THEN CAST({0} AS DOUBLE PRECISION) END"
    )
    figure: str | None = "CAST({0} AS FLOAT8)"  # a union would make all numeric, slow to fetch
    once = "{0} OFFSET 0"
    seconds = "DATE_PART('epoch', {0})"
    hour = "CAST(FLOOR(({0}) / 3600) AS BIGINT) % 24"
    json: JsonSyntax | None = JsonSyntax(
        from_text=_json_from_text(),
        from_nested="TO_JSONB({0})",
        to_text="CAST({0} AS TEXT)",
        field="JSONB_EXTRACT_PATH_TEXT({0}, {path})",
        path=arguments,
    )
    families = {"money": Family.NUMBER}
    float_types = "real|double precision|numeric"
    matches = "{0} ~ {1}"
    code_point = r"\u{0:04X}"
    fetched_time = "CAST({0} AS TEXT)"
    utc_text = (
        f"CASE WHEN {as_text} ~ '^....-({_DAYS})[T ]([01][0-9]|2[0-3]):[0-5]'"
        " THEN CAST(CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' AS TEXT) END"
    )

    unfilled: str | None = "has not been populated"
    hidden_log: ClassVar[tuple[str, str] | None] = (
        "SELECT 1 WHERE NOT pg_has_role('pg_read_all_stats', 'USAGE')",
        "the role pg_read_all_stats",
    )

    defaults_sql = "SELECT current_database(), current_schema()"
    # This must not wait for a table that is being reloaded. So it avoids pg_partition_tree, and
    # leaves out the sizes and definitions that such a lock guards. With an empty search path, the
    # definitions name the schema of every table.
    # The counters of a change mark lag by some seconds, which the size mostly makes up for. They
    # miss TRUNCATE, which gives a new file, and they stand still on a replica.
    tables_sql = f"""
        WITH RECURSIVE part(root, relation) AS (
          SELECT oid, oid FROM pg_catalog.pg_class
          WHERE relkind IN ('r', 'p', 'f', 'm') AND NOT relispartition
          UNION ALL
          SELECT root, inhrelid FROM part JOIN pg_catalog.pg_inherits ON inhparent = relation
        ), locked AS (
          SELECT relation FROM pg_catalog.pg_locks
          WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
        ), guarded AS (
          SELECT relation FROM locked
          UNION
          SELECT ev_class FROM locked JOIN pg_catalog.pg_depend ON refobjid = relation
          JOIN pg_catalog.pg_rewrite r ON r.oid = objid
        ), whole AS (
          SELECT root,
            SUM(CAST(reltuples AS bigint)) FILTER (WHERE relkind <> 'p' AND reltuples > 0) AS size,
            CASE WHEN BOOL_AND(relkind <> 'f' AND NOT relrowsecurity) THEN CONCAT_WS(' ',
              SUM(CAST(CAST(relfilenode AS text) AS bigint)),
              SUM(pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid)
                + pg_stat_get_tuples_deleted(oid)),
              SUM(CASE WHEN oid NOT IN (SELECT relation FROM locked) THEN pg_relation_size(oid) END)
            ) END AS mark
          FROM part JOIN pg_catalog.pg_class ON oid = relation
          WHERE relpersistence <> 't' GROUP BY root
        ), inheriting AS (
          SELECT relation, MIN(root) AS root FROM part
          WHERE root NOT IN (SELECT inhrelid FROM pg_catalog.pg_inherits) AND root <> relation
          GROUP BY relation
        )
        SELECT n.nspname, c.relname, c.relkind = 'v',
          CASE WHEN c.relkind NOT IN ('v', 'm') THEN NULL
            WHEN c.oid IN (SELECT relation FROM guarded) THEN ''
            WHEN set_config('search_path', '', true) IS NOT NULL THEN pg_get_viewdef(c.oid)
          END,
          size, NULL,
          CASE WHEN current_setting('track_counts') = 'on' AND NOT pg_is_in_recovery()
            THEN mark END,
          pn.nspname, p.relname
        FROM {_RELATIONS}
        LEFT JOIN whole ON whole.root = c.oid
        LEFT JOIN inheriting ON inheriting.relation = c.oid
        LEFT JOIN pg_catalog.pg_class p ON p.oid = inheriting.root
        LEFT JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
        WHERE c.oid NOT IN (
          SELECT objid FROM pg_catalog.pg_depend
          WHERE deptype = 'e' AND classid = CAST('pg_catalog.pg_class' AS regclass)
        )
    """
    # A session that stays connected reports its counters within ten seconds of its last statement.
    lag_sql: ClassVar[str | None] = """
        SELECT 1 FROM pg_catalog.pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend'
          AND application_name <> current_setting('application_name')
          AND state_change > now() - INTERVAL '12 seconds'
    """
    # Only built-in types are known by their names: a user's may be called anything.
    columns_sql = f"""
        WITH RECURSIVE based(type, base) AS (
          SELECT oid, oid FROM pg_catalog.pg_type WHERE typtype = 'd'
          UNION ALL
          SELECT type, typbasetype FROM based JOIN pg_catalog.pg_type ON oid = base
          WHERE typtype = 'd'
        ), domains AS (
          SELECT type, base FROM based JOIN pg_catalog.pg_type ON oid = base WHERE typtype <> 'd'
        )
        SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod),
          CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typtype = 'c' THEN 'struct'
            WHEN t.typnamespace = CAST('pg_catalog' AS regnamespace) THEN format_type(t.oid, NULL)
            WHEN t.typcategory = 'S' THEN 'text' ELSE 'other'
          END
        FROM {_RELATIONS}
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        LEFT JOIN domains d ON d.type = a.atttypid
        JOIN pg_catalog.pg_type t ON t.oid = COALESCE(d.base, a.atttypid)
        ORDER BY a.attnum
    """

    def defaults(self) -> Defaults:
        path = re.search(r'search_path=("?)([^,\s"]+)', str(self.url.query.get("options", "")))
        schema = "public" if not path or "$" in path[2] else path[2] if path[1] else path[2].lower()
        catalog = self.url.database or self.url.query.get("dbname") or self.url.username or ""
        return Defaults(str(catalog), schema, self.dialect)

    def quote(self, *parts: str) -> str:
        return ".".join(['"' + part.replace('"', '""') + '"' for part in parts])

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def number(self, column: Column) -> str:
        name = self.quote(column.name)
        may_be_money = column.family is Family.NUMBER and not column.is_float
        return f"CAST({name} AS NUMERIC)" if may_be_money else name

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
            f" {_SETTINGS} {sql}"
        )
        while cursor.nextset():
            pass

    def is_busy(self, error: Exception) -> bool:
        was_swapped = "could not open relation with OID" in str(error)
        return was_swapped or getattr(error, "sqlstate", None) in _BUSY

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        """A plan gives the rows that a step keeps. One that no index bounds reads them all."""
        ((plans,),) = session.ask(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}")
        steps = list(_steps(plans[0]["Plan"]))
        found = sum(step["Plan Rows"] for step in steps if "Index Cond" in step)
        whole = [
            f"({self.string(self.quote(s['Schema'], s['Relation Name']))}, {s['Plan Rows']})"
            for s in steps
            if "Relation Name" in s and not {"Index Cond", "Recheck Cond"} & s.keys()
        ]
        sizes = session.ask(_SIZES.format(tables=", ".join(whole)))[0][0] if whole else 0
        return Cost(int(found + sizes))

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


def _steps(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield plan
    for step in plan.get("Plans", ()):
        yield from _steps(step)


ENGINE = Postgres
