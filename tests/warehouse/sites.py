"""A scratch schema on each engine, which tests fill as the warehouse's own writer would."""

import math
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import partial
from itertools import count
from pathlib import Path

import sqlalchemy as sa
from sqlglot import exp

from observer.config.settings import ConnectionSettings
from observer.config.urls import parse_url
from observer.warehouse.connection import connect
from observer.warehouse.engines import duckdb_driver

# Tests name types as in these keys.
TYPES = {
    "int": "BIGINT",
    "float": "DOUBLE PRECISION",
    "decimal": "DECIMAL(12, 2)",
    "text": "VARCHAR(200)",
    "bool": "BOOLEAN",
    "date": "DATE",
    "naive": "TIMESTAMP",
    "zoned": "TIMESTAMP WITH TIME ZONE",
}
_OWN_TYPES = {
    "mysql": {"naive": "DATETIME(6)", "zoned": "TIMESTAMP(6) NULL"},
    "trino": {"naive": "TIMESTAMP(6)", "zoned": "TIMESTAMP(6) WITH TIME ZONE"},
    "snowflake": {"naive": "TIMESTAMP_NTZ", "zoned": "TIMESTAMP_TZ", "float": "FLOAT"},
    "clickhouse": {"naive": None, "zoned": "DateTime64(6, 'Asia/Tokyo')", "date": "Date32"},
}
_numbers = count(1)


def warehouse_at(url, **settings):
    return connect("wh", ConnectionSettings(url=url, **settings))


@dataclass
class Site:
    kind: str
    url: str
    dialect: str | None
    schema: str
    server: object = None
    opened: list = field(default_factory=list)

    def __post_init__(self):
        self.types = TYPES | _OWN_TYPES.get(self.kind, {})
        self.warehouse = self.connect()
        url = parse_url(self.url, Path())
        url = url.set(drivername=duckdb_driver.NAME) if self.kind == "duckdb" else url
        self.writer = sa.create_engine(url, poolclass=sa.NullPool)

    def connect(self, **settings):
        self.opened.append(warehouse_at(self.url, **settings))
        return self.opened[-1]

    def execute(self, *statements):
        with self.writer.begin() as connection:
            cursor = connection.connection.cursor()
            if self.kind == "mysql":
                cursor.execute("SET time_zone = '+00:00'")
            for sql in statements:
                cursor.execute(sql.replace("%", "%%") if self.kind == "clickhouse" else sql)
            return cursor.fetchall() if cursor.description else None

    def paste(self, sql):
        """Runs a query as a person would, in a session whose time zone is not ours."""
        zones = {"mysql": "SET time_zone = '+09:00'", "duckdb": "SET TimeZone = 'Asia/Tokyo'"}
        if self.kind == "duckdb":  # its driver would need pytz to fetch a zoned timestamp
            sql = f"SELECT COLUMNS(lambda c: c <> 'at') FROM ({sql})"
        return self.execute(*filter(None, [zones.get(self.kind), sql]))

    def quote(self, name):
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def path(self, name):
        return f"{self.quote(self.schema)}.{self.quote(name)}"

    def create(self, columns, rows=(), name="t"):
        """`columns` maps names to keys of TYPES, or to the engine's own. None for a shard."""
        types = [self.types.get(kind, kind) for kind in columns.values()]
        shape = "{} Nullable({})" if self.kind == "clickhouse" else "{} {}"
        listed = ", ".join(map(shape.format, map(self.quote, columns), types))
        statements = [f"CREATE TABLE {self.path(name)} ({listed})"]
        if self.kind == "clickhouse":
            statements[0] += " ENGINE = MergeTree ORDER BY tuple()"
        if rows:
            values = ", ".join(f"({', '.join(map(self._constant, row))})" for row in rows)
            statements.append(f"INSERT INTO {self.path(name)} VALUES {values}")
        self.execute(*statements)
        return next((t for t in self.tables() if t.name.table.lower() == name.lower()), None)

    def tables(self, warehouse=None):
        """Those of this site's schema: other tests may have left theirs on the server."""
        listed = (warehouse or self.warehouse).tables()
        return [table for table in listed if table.name.schema == self.schema]

    def table(self, name):
        (found,) = (table for table in self.tables() if table.name.table.lower() == name.lower())
        return found

    def _constant(self, value):
        if isinstance(value, float) and not math.isfinite(value):
            if self.kind == "sqlite":
                return "NULL" if math.isnan(value) else str(value).replace("inf", "9e999")
            name = str(value).replace("inf", "Infinity").replace("nan", "NaN")
            return f"CAST('{name}' AS {self.types['float']})"
        if isinstance(value, date):
            return self._moment(value)
        return exp.convert(value).sql(self.dialect)

    def _moment(self, value):
        if not isinstance(value, datetime):
            return f"'{value}'" if self.kind == "sqlite" else f"DATE '{value}'"
        if self.kind == "sqlite":
            return f"'{value}'"
        if value.tzinfo is None:
            return f"TIMESTAMP '{value}'"
        utc = value.astimezone(UTC).replace(tzinfo=None)
        own = {"mysql": f"'{utc}'", "clickhouse": f"toDateTime64('{utc}', 6, 'UTC')"}
        return own.get(self.kind, f"CAST('{value}' AS {self.types['zoned']})")


@contextmanager
def site_of(kind, request, folder):
    site = _BUILDERS[kind](request, folder, f"s{next(_numbers)}")
    yield site
    for warehouse in site.opened:
        warehouse.close()
    if site.kind in ("postgres", "generic", "mysql"):
        site.execute(f"DROP SCHEMA {site.schema} {'' if site.kind == 'mysql' else 'CASCADE'}")


def _file(kind):
    def build(request, folder, name):
        site = Site(kind, f"{kind}:///{folder}/my shop.db", kind, "main")
        site.execute("SELECT 1")
        return site

    return build


def _with_schema(site, word="SCHEMA"):
    site.execute(f"CREATE {word} {site.quote(site.schema)}")
    return site


def _postgres(request, folder, name):
    return _with_schema(Site("postgres", request.getfixturevalue("far_postgres"), "postgres", name))


def _generic(request, folder, name):
    """PostgreSQL under a name that the observer does not know."""
    sa.dialects.registry.register("other", "sqlalchemy.dialects.postgresql.psycopg", "dialect")
    url = request.getfixturevalue("far_postgres").replace("postgresql:", "other:")
    return _with_schema(Site("generic", url, None, name))


def _mysql(request, folder, name, fixture="mysql_server"):
    server = request.getfixturevalue(fixture)
    server.execute("SET GLOBAL time_zone = '+09:00'")
    server.execute(f"CREATE DATABASE {name}")
    return Site("mysql", server.url(name), "mysql", name, server)


def _trino(request, folder, name):
    url = request.getfixturevalue("trino_server").url(schema=name)
    return _with_schema(Site("trino", url, "trino", name))


def _snowflake(request, folder, name):
    request.getfixturevalue("fakesnow_session")
    return _with_schema(
        Site("snowflake", "snowflake://u:pw@x/shop/home", "snowflake", name.upper())
    )


def _clickhouse(request, folder, name):
    site = Site("clickhouse", "clickhousedb:///default?interface=chdb", "clickhouse", name)
    site.opened.append(site.writer.connect())  # the database lasts as long as a connection
    return _with_schema(site, "DATABASE")


_BUILDERS = {
    "duckdb": _file("duckdb"),
    "sqlite": _file("sqlite"),
    "postgres": _postgres,
    "generic": _generic,
    "mysql": _mysql,
    "mariadb": partial(_mysql, fixture="mariadb_server"),
    "trino": _trino,
    "snowflake": _snowflake,
    "clickhouse": _clickhouse,
}


def on(*kinds):
    return _suiting(lambda kind: kind in kinds)


def but(*kinds):
    return _suiting(lambda kind: kind not in kinds)


def _suiting(suits):
    def mark(test):
        test.suits = suits
        return test

    return mark
