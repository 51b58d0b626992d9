"""Databricks SQL warehouses, with Unity Catalog."""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cached_property, partial
from importlib import import_module
from typing import Any

from observer.model.errors import InputError
from observer.model.tables import Defaults, Family
from observer.warehouse.engines.base import Engine, Row, Session, TableRow, unless_refused
from observer.warehouse.engines.documents import JsonSyntax, Quote

_OAUTH = ("client_id", "client_secret")


def service_principal(host: str | None, client: dict[str, Any]) -> Any:
    """What gives the driver its headers, and renews the token in them."""
    sdk = import_module("databricks.sdk.core")
    return sdk.Config(host=host, auth_type="oauth-m2m", **client).authenticate


def _path(keys: Sequence[str], quote: Quote) -> str | None:
    is_plain = all(key and key != "*" and not {"'", "?"} & set(key) for key in keys)
    return quote("$" + "".join(f"['{key}']" for key in keys)) if is_plain else None


class Databricks(Engine):
    dialect = "databricks"
    extra = "databricks"
    max_keys = 20  # a query may group by 64 columns
    grouping_sets = True
    counts_cheaply = True

    as_text = "CAST({0} AS STRING)"
    fetched_time = "CAST({0} AS STRING)"
    seconds = "HOUR({0}) * 3600"
    zoned_seconds = "UNIX_SECONDS({0})"
    member = "{0}.{name}"
    json = JsonSyntax(
        from_text="{0}",
        from_nested="TO_JSON({0})",
        to_text="{0}",
        field="GET_JSON_OBJECT({0}, {path})",
        path=_path,
    )
    utc_text = "CAST(TRY_CAST({0} AS TIMESTAMP) AS STRING)"
    constants = {
        **Engine.constants,
        Family.TIMESTAMP: "CAST('{0}' AS TIMESTAMP_NTZ)",
        Family.TIMESTAMPTZ: "TIMESTAMP '{0}+00:00'",
    }
    families = {"timestamp": Family.TIMESTAMPTZ}

    defaults_sql = "SELECT CURRENT_CATALOG(), CURRENT_SCHEMA()"
    catalogs_sql = """
        SELECT catalog_name FROM system.information_schema.catalogs WHERE catalog_name <> 'system'
    """
    tables_sql = """
        SELECT table_schema, table_name, table_type = 'VIEW', view_definition, last_altered
        FROM {catalog}.information_schema.tables
        LEFT JOIN {catalog}.information_schema.views USING (table_schema, table_name)
    """
    columns_sql = """
        SELECT table_schema, table_name, column_name, full_data_type
        FROM {catalog}.information_schema.columns ORDER BY ordinal_position
    """
    keys_sql = """
        SELECT k.table_schema, k.table_name, constraint_name, column_name
        FROM {catalog}.information_schema.key_column_usage k
        JOIN {catalog}.information_schema.table_constraints
          USING (constraint_schema, constraint_name)
        WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE') ORDER BY ordinal_position
    """
    hidden_log = (
        """
        SELECT 1 FROM system.query.history
        WHERE statement_text = '<REDACTED>' AND start_time >= CURRENT_DATE() - 1 LIMIT 1
        """,
        "membership of the group databricks_pii_access",
    )
    log_lag = timedelta(hours=2)
    log_sql = """
        SELECT statement_text, executed_by, MAX(end_time) AS ended FROM system.query.history
        WHERE end_time >= {since} AND start_time >= CURRENT_TIMESTAMP() - INTERVAL 30 DAYS
          AND execution_status = 'FINISHED' AND statement_text <> '<REDACTED>'
          AND statement_type IN
            ('SELECT', 'INSERT', 'MERGE', 'UPDATE', 'CREATE', 'REPLACE', 'ALTER', 'DROP')
        GROUP BY statement_text, statement_type, executed_by
        ORDER BY statement_type = 'SELECT', ended DESC LIMIT 50000
    """

    def defaults(self) -> Defaults:
        catalog, schema = self.url.query.get("catalog", ""), self.url.query.get("schema", "default")
        return Defaults(str(catalog).lower(), str(schema).lower(), self.dialect)

    def driver_options(self) -> dict[str, Any]:
        in_url = {name: value for name, value in self.url.query.items() if name in _OAUTH}
        options: dict[str, Any] = {**in_url, **self.options}
        if "client_secret" in options:
            client = {name: options.pop(name, None) for name in _OAUTH}
            options["credentials_provider"] = partial(service_principal, self.url.host, client)
        elif not self.url.password and not {"access_token", "auth_type"} & options.keys():
            # The driver would wait for someone to log in with a browser.
            raise InputError(
                "give a token in the URL, or `client_id` and `client_secret` in `options`"
            )
        options["session_configuration"] = {
            "STATEMENT_TIMEOUT": str(min(math.ceil(self.timeout), 172_800)),
            **options.get("session_configuration", {}),
            "TIMEZONE": "UTC",
        }
        return options

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        """The catalog shows a view's definition only to its owner. Any reader may ask for it."""
        rows, columns = super().list_tables(session, catalog)
        tables = []
        for schema, name, is_view, definition, altered in rows:
            if is_view and not definition:
                definition = self._shown(session, self.quote(catalog, schema, name), altered)
            tables.append(TableRow(schema, name, is_view, definition))
        return tables, columns

    def _shown(self, session: Session, view: str, altered: object) -> str | None:
        if view not in self._definitions or self._definitions[view][0] != altered:
            rows = unless_refused(lambda: session.ask(f"SHOW CREATE TABLE {view}"))
            self._definitions[view] = altered, rows[0][0] if rows else None
        return self._definitions[view][1]

    @cached_property
    def _definitions(self) -> dict[str, tuple[object, str | None]]:
        return {}

    def is_outage(self, error: Exception) -> bool:
        return type(error).__name__ == "RequestError" or "Invalid SessionHandle" in str(error)


ENGINE = Databricks
