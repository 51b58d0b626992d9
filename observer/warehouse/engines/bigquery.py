"""BigQuery. A connection sees the datasets of one location."""

import math
from collections.abc import Collection, Iterable
from datetime import datetime
from importlib import import_module
from typing import Any
from uuid import uuid4

from sqlalchemy.engine import URL

from observer.model.names import TableName
from observer.model.scans import Cost, LoggedQuery
from observer.model.tables import Defaults, Family, Table
from observer.warehouse.engines.base import Engine, Row, Session, TableRow, unless_refused
from observer.warehouse.engines.documents import JsonSyntax, subscripts

# A row's time of loading, cut to its month or year, is too old to filter on unless it must be.
_TABLES = """
    SELECT table_schema, table_name, table_type = 'VIEW', IF(table_type LIKE '%VIEW', ddl, NULL),
      NULL, IF(demanded OR NOT REGEXP_CONTAINS(ddl, '_PARTITIONTIME, (MONTH|YEAR)'), divider, NULL)
    FROM {views}.TABLES
    LEFT JOIN (
      SELECT table_schema, table_name, LOWER(option_value) = 'true' AS demanded
      FROM {views}.TABLE_OPTIONS WHERE option_name = 'require_partition_filter'
    ) USING (table_schema, table_name)
    LEFT JOIN (
      SELECT table_schema, table_name, MAX(column_name) AS divider
      FROM {views}.COLUMNS WHERE is_partitioning_column = 'YES' GROUP BY table_schema, table_name
    ) USING (table_schema, table_name)
"""
_STORAGE = """
    SELECT table_schema, table_name, total_rows, CAST(storage_last_modified_time AS STRING)
    FROM {views}.TABLE_STORAGE WHERE NOT deleted AND table_type = 'BASE TABLE'
"""
# Every SELECT has a destination; those in datasets that start with _ are only cached results.
_LOG = """
    SELECT query, user_email, end_time,
      statement_type = 'SELECT' AND NOT STARTS_WITH(destination_table.dataset_id, '_'),
      destination_table.project_id, destination_table.dataset_id, destination_table.table_id
    FROM {views}.JOBS
    WHERE creation_time >= TIMESTAMP_SUB({since}, INTERVAL 1 DAY) AND end_time >= {since}
      AND creation_time >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY)
      AND job_type = 'QUERY' AND error_result IS NULL AND statement_type <> 'SCRIPT'
      AND query NOT LIKE '%/* observer */%'
    ORDER BY STARTS_WITH(destination_table.dataset_id, '_'), end_time DESC LIMIT 50000
"""


class BigQuery(Engine):
    dialect = "bigquery"
    extra = "bigquery"
    stops_queries = False  # its time-out is best effort
    max_aggregates = 1_000  # a query may be 1 MB long
    max_keys = 20
    max_shards = 100  # each may count four times towards 1,000 tables
    grouping_sets = True
    table_hides_column = True

    as_text = "COLLATE(CAST({0} AS STRING), '')"
    as_float = "CAST({0} AS FLOAT64)"
    matches = "REGEXP_CONTAINS({0}, {1})"
    to_number = "SAFE_CAST({0} AS FLOAT64)"
    seconds = "UNIX_SECONDS(CAST({0} AS TIMESTAMP))"
    hour = "MOD(CAST(FLOOR(({0}) / 3600) AS INT64), 24)"
    member = "{0}.{name}"
    json = JsonSyntax(
        from_text="SAFE.PARSE_JSON({0}, wide_number_mode => 'round')",
        from_nested="TO_JSON({0})",
        to_text="TO_JSON_STRING({0})",
        field="COALESCE(JSON_VALUE({0}{path}), NULLIF(TO_JSON_STRING({0}{path}), 'null'))",
        path=subscripts,
    )
    utc_text = "CAST(SAFE_CAST({0} AS TIMESTAMP) AS STRING)"
    constants = {
        **Engine.constants,
        Family.TIMESTAMP: "DATETIME '{0}'",
        Family.TIMESTAMPTZ: "TIMESTAMP '{0}+00:00'",
    }
    families = {"timestamp": Family.TIMESTAMPTZ}

    defaults_sql = "SELECT @@project_id, NULL"
    tables_sql = _TABLES
    columns_sql = """
        SELECT table_schema, table_name, column_name, data_type FROM {views}.COLUMNS
        WHERE is_hidden = 'NO' ORDER BY ordinal_position
    """
    keys_sql = """
        SELECT table_schema, table_name, constraint_name, column_name FROM {views}.KEY_COLUMN_USAGE
        WHERE position_in_unique_constraint IS NULL ORDER BY ordinal_position
    """

    def defaults(self) -> Defaults:
        return Defaults(self.url.host or "", self.url.database or "", self.dialect)

    def driver_url(self) -> URL:
        """Its dialect builds the client, from the URL alone."""
        return self.url.update_query_dict({name: str(v) for name, v in self.options.items()})

    def driver_options(self) -> dict[str, Any]:
        return {}

    def execute(self, cursor: Any, sql: str) -> None:
        limit = self.driver_url().query.get("maximum_bytes_billed", self.settings.max_scan_bytes)
        config = _job_config(job_timeout_ms=math.ceil(self.timeout * 1000))
        if limit is not None:
            config.maximum_bytes_billed = limit
        cursor.job_id = f"observer_{uuid4().hex}"  # so that it can be cancelled
        # The driver undoes the doubling.
        cursor.execute(sql.replace("%", "%%"), job_id=cursor.job_id, job_config=config)

    def interrupt(self, connection: Any, cursor: Any) -> None:
        connection._client.cancel_job(cursor.job_id)

    def describe(self, error: Exception) -> str:
        is_capped = "limit for bytes billed" in str(error)
        return (
            "one query would exceed `max_scan_bytes`, the cap on bytes billed"
            if is_capped
            else str(error)
        )

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        """A dry run is free."""
        config = _job_config(dry_run=True, use_query_cache=False)
        job = session.call(lambda connection: connection._client.query(sql, job_config=config))
        return Cost(bytes=job.total_bytes_processed)

    def other_catalogs(self, session: Session, patterns: Collection[str]) -> list[str]:
        """SQL cannot list projects, so only those that are named in full are read."""
        return [pattern for pattern in patterns if not {"*", "?"} & set(pattern)]

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        rows, columns = super().list_tables(session, catalog)
        stored = unless_refused(lambda: session.ask(_STORAGE.format(views=self._views(catalog))))
        sizes = {(row[0], row[1]): (row[2], row[3]) for row in stored or ()}
        tables = []
        for table in (TableRow(*row) for row in rows):
            estimate, mark = sizes.get(table[:2], (None, None))
            tables.append(table._replace(row_estimate=estimate, change_mark=mark))
        return tables, columns

    def catalog_parts(self, catalog: str) -> dict[str, str]:
        return {"views": self._views(catalog)}

    def read_log(self, session: Session, since: datetime) -> list[LoggedQuery]:
        project = self.ask_defaults(session).catalog
        rows = session.ask(_LOG.format(views=self._views(project), since=self.instant(since)))
        return [
            LoggedQuery(sql, user, at, project, None, TableName("", *target) if saved else None)
            for sql, user, at, saved, *target in rows
        ]

    def _views(self, project: str) -> str:
        region = f"region-{self.driver_url().query.get('location', 'us')}".lower()
        return f"{self.quote(project, region)}.INFORMATION_SCHEMA"


def _job_config(**settings: Any) -> Any:
    bigquery = import_module("google.cloud.bigquery")
    return bigquery.QueryJobConfig(labels={"application": "observer"}, **settings)


ENGINE = BigQuery
