"""ClickHouse, over HTTP. Its databases are schemas of the catalog `default`."""

import math
import re
from typing import Any

from sqlalchemy.engine import URL

from observer.model.scans import Cost
from observer.model.tables import Defaults, Family, Table
from observer.warehouse.engines.base import Engine, Session
from observer.warehouse.engines.documents import JsonSyntax, arguments

_WRAPPER = re.compile(r"(?:Nullable|LowCardinality)\((.*)\)", re.DOTALL)


class ClickHouse(Engine):
    dialect = "clickhouse"
    extra = "clickhouse"
    names_catalog = False
    stops_queries = False  # its time-out is checked only between blocks
    max_aggregates = 250  # a query may be 256 KB long
    max_keys = 20
    max_shards = 50
    counts_cheaply = True

    length = "lengthUTF8({0})"
    as_text = "toValidUTF8(toString({0}))"
    as_float = "toFloat64({0})"
    matches = "match({0}, {1})"
    substring = "substringUTF8({0}, {1}, {2})"
    to_number = "toFloat64OrNull(toString({0}))"
    figure = "toFloat64({0})"
    seconds = "toUnixTimestamp({0})"
    hour = "toInt64(floor(({0}) / 3600)) % 24"
    member = "tupleElement({0}, {string})"
    json = JsonSyntax(
        from_text="if(isValidJSON(toString({0})), toString({0}), NULL)",
        from_nested="toJSONString({0})",
        to_text="{0}",
        field="if(startsWith(JSONExtractRaw({0}, {path}), '\"'), JSONExtractString({0}, {path}),"
        " nullIf(nullIf(JSONExtractRaw({0}, {path}), ''), 'null'))",
        path=arguments,
    )
    latest = "maxOrNull({0})"  # the plain maximum of no rows is 1970
    fetched_time = "toString(toDateTime64({0}, 6, 'UTC'))"
    utc_text = "toString(parseDateTime64BestEffortOrNull({0}, 6, 'UTC'))"
    search = (
        "transform(toInt64(roundDown({0}, CAST({edges}, 'Array(Float64)'))), {edges}, {buckets}, 0)"
    )
    as_seconds = "toFloat64(CAST({0}, 'Nullable(DateTime64(6, \\'UTC\\'))'))"
    constants = {
        Family.DATE: "toDate('{0}')",
        Family.TIMESTAMPTZ: "toDateTime64('{0}', 6, 'UTC')",
    }
    families = {"datetime": Family.TIMESTAMPTZ, "datetime64": Family.TIMESTAMPTZ}

    system_schemas = frozenset({"information_schema", "system"})
    # Reading from a queue would consume its messages, and a parameterized view needs arguments.
    tables_sql = """
        SELECT database, name, engine = 'View', nullIf(as_select, ''), total_rows, NULL,
          if(engine LIKE '%MergeTree', toString((uuid, total_rows, total_bytes)), NULL)
        FROM system.tables
        WHERE NOT is_temporary AND NOT startsWith(name, '.inner')
          AND engine NOT IN ('Kafka', 'RabbitMQ', 'NATS', 'S3Queue', 'AzureQueue', 'FileLog')
          AND NOT (engine = 'View' AND match(as_select, '[{{][A-Za-z0-9_]+:[A-Z][^{{}}]*[}}]'))
    """
    columns_sql = """
        SELECT database, table, name, type FROM system.columns
        WHERE default_kind <> 'EPHEMERAL' ORDER BY position
    """
    log_sql = """
        SELECT any(query), user, max(event_time) AS ended, 'default', current_database
        FROM system.query_log
        WHERE event_date >= today() - 30 AND event_time >= {since} AND type = 'QueryFinish'
          AND is_initial_query
          AND query_kind IN ('Select', 'Insert', 'Create', 'Alter', 'Drop', 'Rename')
        GROUP BY normalized_query_hash, query_kind, user, current_database
        ORDER BY query_kind = 'Select', ended DESC LIMIT 50000
    """

    def defaults(self) -> Defaults:
        return Defaults("default", self.url.database or "default", self.dialect)

    def bare_type(self, type_name: str) -> str:
        wrapped = _WRAPPER.fullmatch(type_name)
        return self.bare_type(wrapped[1]) if wrapped else super().bare_type(type_name)

    def driver_url(self) -> URL:
        return self.url.set(drivername="clickhousedb")

    def connect_args(self) -> dict[str, Any]:
        # Without a host it is embedded, and has no socket to time out.
        return {"send_receive_timeout": math.ceil(self.timeout) + 5} if self.url.host else {}

    def prepare(self, connection: Any) -> None:
        client = connection.client
        wanted = {
            "max_execution_time": math.ceil(self.timeout),
            "cancel_http_readonly_queries_on_client_close": 1,
            "readonly": 2,
        }
        for name, value in wanted.items():
            # A user who is read-only already may not change these.
            if name in client.server_settings and not client.server_settings[name].readonly:
                client.set_client_setting(name, value)

    def execute(self, cursor: Any, sql: str) -> None:
        cursor.execute(sql.replace("%", "%%"))  # the driver undoes this

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        parts = session.ask_records(f"EXPLAIN ESTIMATE {sql}")
        return Cost(sum(int(part["rows"]) for part in parts))

    def is_outage(self, error: Exception) -> bool:
        return type(error.__cause__).__module__.startswith("urllib3") or super().is_outage(error)


ENGINE = ClickHouse
