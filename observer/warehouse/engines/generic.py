"""Any other database that SQLAlchemy can reach: its catalog is reflected, its SQL standard."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import sqlalchemy as sa
import sqlglot
from sqlalchemy.engine import Inspector, ObjectKind
from sqlalchemy.exc import CompileError

from observer.config.settings import ConnectionSettings
from observer.model.tables import Defaults, Family
from observer.warehouse.engines.base import Engine, Row, Session, TableRow

_DIALECTS = {"mssql": "tsql", "awsathena": "athena", "cockroachdb": "postgres"}
_BASE_TYPES = (
    (sa.Boolean, "boolean"),
    (sa.Integer, "integer"),
    (sa.Float, "float"),
    (sa.Numeric, "numeric"),
    (sa.String, "text"),
    (sa.DateTime, "timestamp"),
    (sa.Date, "date"),
)


class Generic(Engine):
    autocommits = False  # so each query is rolled back
    stops_queries = False
    names_catalog = False
    max_aggregates = 900

    matches = None
    to_number = None
    system_schemas = frozenset({"information_schema", "pg_catalog", "sys", "system"})

    def __init__(self, settings: ConnectionSettings) -> None:
        super().__init__(settings)
        url = settings.url
        name = _DIALECTS.get(url.get_backend_name(), url.get_backend_name())
        self.dialect = name if sqlglot.Dialect.get(name) else None
        self.as_text = self._translate("CAST(x AS VARCHAR(4000))")
        self.as_float = self._translate("CAST(x AS DOUBLE)", "CAST({0} AS DOUBLE PRECISION)")
        self.length = self._translate("LENGTH(x)")
        self.substring = (
            self._translate("SUBSTRING(x, 1, 2)").replace("1", "{1}").replace("2", "{2}")
        )
        self.logarithm = self._translate("LN(x)")
        self.utc_text = self._translate(
            "CAST(CAST(x AS TIMESTAMPTZ) AT TIME ZONE 'UTC' AS VARCHAR(40))"
        )
        zoned = "TIMESTAMP WITH TIME ZONE '{0}+00:00'"
        self.constants = {**Engine.constants, Family.TIMESTAMPTZ: zoned}
        if self.dialect == "oracle":
            self.constants = {**Engine.constants, Family.TIMESTAMPTZ: "TIMESTAMP '{0} +00:00'"}
        elif self.dialect:
            self.constants = {
                Family.DATE: self._translate("CAST('{0}' AS DATE)"),
                Family.TIMESTAMP: self._translate("CAST('{0}' AS TIMESTAMP)"),
                Family.TIMESTAMPTZ: self._translate("CAST('{0}+00:00' AS TIMESTAMPTZ)"),
            }

    def _translate(self, sql: str, standard: str | None = None) -> str:
        """A fragment in this dialect, with {0} in place of the column x."""
        if standard and not self.dialect:
            return standard
        tree = sqlglot.parse_one(sql)
        for column in list(tree.find_all(sqlglot.exp.Column)):
            column.replace(sqlglot.exp.var("{0}"))
        return tree.sql(self.dialect)

    def ask_defaults(self, session: Session) -> Defaults:
        schema = session.reflect(lambda found: _stored(found, found.default_schema_name or ""))
        return Defaults(self.defaults().catalog, schema or self.defaults().schema, self.dialect)

    def defaults(self) -> Defaults:
        stated = super().defaults()
        usual = {"tsql": "dbo", "oracle": (self.url.username or "").upper()}
        schema = usual.get(self.dialect or "", stated.schema)
        return Defaults(stated.catalog or "default", schema, self.dialect)

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        tables: list[Row] = []
        columns: list[Row] = []
        for schema in session.reflect(Inspector.get_schema_names):
            if not self.is_system(schema):
                more_tables, more_columns = session.reflect(partial(_reflect, schema))
                tables += more_tables
                columns += more_columns
        return tables, columns


def _reflect(schema: str, found: Inspector) -> tuple[list[Row], list[Row]]:
    tables: list[Row] = []
    columns: list[Row] = []
    views = set(found.get_view_names(schema))
    for (_, name), described in found.get_multi_columns(schema, kind=ObjectKind.ANY).items():
        key = _stored(found, schema), _stored(found, name)
        definition = _definition(found, name, schema) if name in views else None
        tables.append(TableRow(*key, name in views, definition))
        columns += [(*key, _stored(found, c["name"]), *_types(found, c["type"])) for c in described]
    return tables, columns


def _definition(found: Inspector, view: str, schema: str) -> str | None:
    try:
        return found.get_view_definition(view, schema)
    except NotImplementedError:
        return None


def _stored(found: Inspector, name: str) -> str:
    """SQLAlchemy shows in lower case what Oracle and its like keep in upper case."""
    dialect = found.dialect
    return str(dialect.denormalize_name(name)) if dialect.requires_name_normalize else name


def _types(found: Inspector, kind: Any) -> tuple[str, str]:
    base = next((name for known, name in _BASE_TYPES if isinstance(kind, known)), "other")
    if base == "timestamp" and kind.timezone:
        base = "timestamptz"
    try:
        return kind.compile(found.dialect), base
    except CompileError:  # a type that the dialect does not know
        return "unknown", base


ENGINE = Generic
