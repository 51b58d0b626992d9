"""Snowflake."""

import json
import math
from collections.abc import Iterable
from datetime import timedelta
from importlib import import_module
from typing import Any

from sqlalchemy.engine import URL

from observer.model.scans import Cost
from observer.model.tables import Defaults, Family, Table
from observer.warehouse.engines.base import Engine, Row, Session
from observer.warehouse.engines.documents import JsonSyntax, subscripts
from observer.warehouse.engines.snowflake_catalog import ShownCatalog

# The dialect refuses these in a URL, or passes them on in a form that the driver does not take.
_KEY_OPTIONS = ("private_key", "private_key_file", "private_key_file_pwd", "token_file_path")


class Snowflake(Engine):
    dialect = "snowflake"
    extra = "snowflake"
    counts_cheaply = True

    as_text = "COLLATE(CAST({0} AS VARCHAR), '')"  # regular expressions refuse a collation
    matches = "REGEXP_INSTR({0}, {1}) > 0"  # REGEXP_LIKE would have to match the whole text
    code_point = None
    seconds = "DATE_PART(EPOCH_SECOND, {0})"
    json = JsonSyntax(
        from_text="TRY_PARSE_JSON({0})",
        from_nested="CAST({0} AS VARIANT)",
        to_text="TO_JSON({0})",
        field="CAST({0}{path} AS VARCHAR)",
        path=subscripts,
    )
    utc_text = (
        "TO_VARCHAR(CONVERT_TIMEZONE('UTC', TRY_CAST({0} AS TIMESTAMP_TZ)),"
        " 'YYYY-MM-DD HH24:MI:SS.FF6')"
    )
    # What plain TIMESTAMP means is a setting of the account.
    constants = {
        **Engine.constants,
        Family.TIMESTAMP: "CAST('{0}' AS TIMESTAMP_NTZ)",
        Family.TIMESTAMPTZ: "CAST('{0}+00:00' AS TIMESTAMP_TZ)",
    }

    defaults_sql = "SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()"
    log_lag = timedelta(hours=1)
    log_sql = """
        SELECT ANY_VALUE(query_text), user_name, MAX(end_time) AS ended, database_name, schema_name
        FROM snowflake.account_usage.query_history
        WHERE end_time >= {since} AND start_time >= DATEADD(DAY, -30, CURRENT_TIMESTAMP())
          AND execution_status = 'SUCCESS' AND query_tag <> 'observer'
          AND REGEXP_LIKE(query_type,
            '(SELECT|.*INSERT|MERGE|UPDATE|COPY|(CREATE|ALTER|DROP|RENAME).*(TABLE|VIEW)).*')
        GROUP BY query_parameterized_hash, query_type, user_name, database_name, schema_name
        ORDER BY query_type = 'SELECT', ended DESC LIMIT 50000
    """

    def defaults(self) -> Defaults:
        stated = super().defaults()
        catalog = str(self.url.query.get("database", stated.catalog))
        schema = str(self.url.query.get("schema", stated.schema))
        return Defaults(_as_stored(catalog), _as_stored(schema), self.dialect)

    def driver_url(self) -> URL:
        return self.url.difference_update_query(_KEY_OPTIONS)

    def driver_options(self) -> dict[str, Any]:
        in_url = {name: value for name, value in self.url.query.items() if name in _KEY_OPTIONS}
        options: dict[str, Any] = {"autocommit": True, **in_url, **self.options}
        if "-----BEGIN" in str(options.get("private_key")):
            password = options.pop("private_key_file_pwd", None)
            options["private_key"] = _key_from_pem(options["private_key"], password)
        options["session_parameters"] = {
            "QUERY_TAG": "observer",
            "STATEMENT_TIMEOUT_IN_SECONDS": min(math.ceil(self.timeout), 604_800),
            **options.get("session_parameters", {}),
            "TIMEZONE": "UTC",
            "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
        }
        return options

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        """EXPLAIN wakes no warehouse. It counts the partitions that are left after pruning."""
        plan = json.loads(session.ask(f"EXPLAIN USING JSON {sql}")[0][0])["GlobalStats"]
        share = plan["partitionsAssigned"] / max(plan["partitionsTotal"], 1)
        rows = None if table.row_estimate is None else int(table.row_estimate * share)
        return Cost(rows, plan["bytesAssigned"])

    def list_catalogs(self, session: Session) -> Iterable[str]:
        names = (row["name"] for row in session.ask_records("SHOW DATABASES"))
        return [name for name in names if name != "SNOWFLAKE"]

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        return ShownCatalog(self, session, catalog).tables()

    def list_keys(self, session: Session, catalog: str) -> Iterable[Row]:
        return ShownCatalog(self, session, catalog).keys()

    def kill_sql(self, connection: Any) -> str:
        return f"SELECT SYSTEM$CANCEL_ALL_QUERIES({connection.session_id})"

    def is_outage(self, error: Exception) -> bool:
        # An idle session expires after four hours. SQLSTATE class 08 is for connections.
        expired = getattr(error, "errno", None) in (390111, 390112, 390114)
        lost = str(getattr(error, "sqlstate", "")).startswith("08")
        return expired or lost or super().is_outage(error)

    def describe(self, error: Exception) -> str:
        return " ".join(str(error).split())  # the cause is on the second line


def _key_from_pem(text: str, password: str | None) -> Any:
    keys = import_module("cryptography.hazmat.primitives.serialization")
    return keys.load_pem_private_key(text.encode(), str(password).encode() if password else None)


def _as_stored(name: str) -> str:
    return name[1:-1] if name.startswith('"') else name.upper()


ENGINE = Snowflake
