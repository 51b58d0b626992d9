"""Which connection an OpenLineage namespace means."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from sqlalchemy.engine import URL

from observer.config.settings import ConnectionSettings
from observer.model.claims import DBT
from observer.model.names import join_name

_ENGINES = {
    "arn": "athena",  # Glue's catalog
    "awsathena": "athena",
    "clickhousedb": "clickhouse",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sqlserver": "tsql",
    "unitycatalog": "databricks",
}
_PORTS = {
    "postgres": 5432,
    "mysql": 3306,
    "redshift": 5439,
    "trino": 8080,
    "tsql": 1433,
    "oracle": 1521,
}
_CLICKHOUSE_PORTS = {8123, 8443, 9000, 9440, 443}  # one server, over HTTP or its own protocol
_REDSHIFT = re.compile(
    r"([^.]+)\.[^.]+\.([^.]+)\.redshift(?:-serverless)?\.amazonaws\.com(?:\.cn)?"
)
_GLUE_TABLE = re.compile(r"table/([^/]+)/([^/]+)")
_THIS_HOST = ("", "localhost", "127.0.0.1", "[::1]", "::1")
_ADDRESS = re.compile(r"(?:[^/@]*@)?(?P<host>\[[^\]]*\]|[^:/]*)(?::(?P<port>[0-9]{1,5}))?")


def engine_of(namespace: str) -> str:
    """As sqlglot names it, where it is a database at all."""
    scheme = namespace.removeprefix(DBT).partition(":")[0].partition("+")[0].lower()
    return _ENGINES.get(scheme, scheme)


def connections_of(namespace: str, connections: Mapping[str, ConnectionSettings]) -> list[str]:
    """Those that list the namespace, or else those whose URL plainly is it."""
    if namespace.startswith(DBT):
        engine = engine_of(namespace)
        alike = [name for name, c in connections.items() if engine_of(c.url.drivername) == engine]
        return alike or list(connections)
    listed = [
        name
        for name, connection in connections.items()
        if _plain(namespace) in map(_plain, connection.namespaces)
    ]
    return listed or [name for name, c in connections.items() if _is_address_of(namespace, c.url)]


def dotted_name(namespace: str, name: str) -> str:
    """Glue's `table/db/name` as `db.name`. The others need no change."""
    found = _GLUE_TABLE.fullmatch(name) if namespace.startswith("arn:") else None
    return join_name(*found.groups()) if found else name


def outside_id(namespace: str, name: str) -> str:
    """A dataset of no connection. With its `://` it can never be taken for a table's id."""
    scheme, _, rest = namespace.partition(":")
    address = rest.removeprefix("//").rstrip("/")
    return f"{scheme}://{address}/{name.lstrip('/')}" if address else f"{scheme}://{name}"


def _plain(namespace: str) -> tuple[str, str]:
    return engine_of(namespace), namespace.partition(":")[2].rstrip("/").casefold()


def _is_address_of(namespace: str, url: URL) -> bool:
    engine, address = engine_of(namespace), namespace.partition("://")[2].casefold()
    ours = engine_of(url.drivername)
    if engine != ours and {engine, ours} != {"redshift", "postgres"}:  # one driver serves both
        return False
    if engine == "athena":
        region = re.search(r"\b[a-z]{2}(?:-[a-z]+)+-\d\b", namespace)
        return region is not None and region[0] in (url.host or "")
    if engine == "bigquery":
        return True
    if engine in ("duckdb", "sqlite"):
        return PurePosixPath(address).name == PurePosixPath(url.database or "").name.casefold()
    found = _ADDRESS.match(address)
    if found is None:
        return False
    hosts = {_host(found["host"]), _host(url.host or "")}
    usual = _PORTS.get(engine, 443)
    if engine == "snowflake":  # producers add a region and a cloud to an account's locator
        return len({host.partition(".")[0].replace("_", "-") for host in hosts}) == 1
    ports = {int(found["port"] or usual), url.port or usual}
    is_one_server = len(ports) == 1 or (engine == "clickhouse" and ports <= _CLICKHOUSE_PORTS)
    return len(hosts) == 1 and is_one_server


def _host(host: str) -> str:
    host = host.casefold().removesuffix(".snowflakecomputing.com")
    if cluster := _REDSHIFT.fullmatch(host):
        return f"{cluster[1]}.{cluster[2]}"
    return "localhost" if host in _THIS_HOST else host
