"""Which engine serves which URL."""

from importlib import import_module

from observer.config.settings import ConnectionSettings
from observer.warehouse.engines.base import Engine

# A URL's scheme, less its +driver, to a module of this package that has an ENGINE.
MODULES = {
    "bigquery": "bigquery",
    "clickhouse": "clickhouse",
    "clickhousedb": "clickhouse",
    "databricks": "databricks",
    "duckdb": "duckdb",
    "mariadb": "mysql",
    "mysql": "mysql",
    "postgresql": "postgres",
    "redshift": "redshift",
    "snowflake": "snowflake",
    "sqlite": "sqlite",
    "trino": "trino",
}


def engine_for(settings: ConnectionSettings) -> Engine:
    module = MODULES.get(settings.url.get_backend_name(), "generic")
    kind: type[Engine] = import_module(f"{__package__}.{module}").ENGINE
    return kind(settings)
