"""What most engines have in common. An engine overrides what it does differently."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from sqlalchemy.engine import URL, Inspector

from observer.config.settings import ConnectionSettings
from observer.model.errors import BusyError, UnreachableError, WarehouseError
from observer.model.names import TableName, glob_matches
from observer.model.scans import Cost, LoggedQuery
from observer.model.tables import Column, Defaults, Family, Table
from observer.warehouse.engines.documents import JsonSyntax

log = logging.getLogger(__name__)

T = TypeVar("T")
Row = Sequence[Any]
Record = Mapping[str, Any]  # a row, by the names of its columns in lower case

_TYPE_NAMES = {
    Family.INTEGER: r"u?(tiny|small|medium|big|huge|byte)?int(eger)?\d*|long|short|byte",
    Family.NUMBER: r"(big)?(decimal|numeric)\d*|number|real|float\d*|double( precision)?",
    Family.TEXT: r"n?(var|bp)?char(acter)?2?( varying)?|(tiny|medium|long|ci)?text"
    r"|(fixed)?string|enum\d*",
    Family.BOOLEAN: r"bool(ean)?",
    Family.DATE: r"date(32)?",
    Family.TIMESTAMP: r"datetime2?|timestamp(_ntz|_s|_ms|_ns| without time zone)?",
    Family.TIMESTAMPTZ: r"timestamp(tz|_tz|_ltz| with (local )?time zone)|datetimeoffset",
}
# For `to_number`, where a cast cannot be tried. No text under 200 characters overflows a float.
NUMBER = "^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{{1,2}})? *$"
_UNION_SIZE = 50
_TYPE_DETAILS = re.compile(r"\(.*\)|<.*>| unsigned| zerofill| collate .*", re.DOTALL)


class TableRow(NamedTuple):
    """A row of `Engine.tables_sql`."""

    schema: str
    table: str
    is_view: bool
    definition: str | None = None
    row_estimate: int | None = None
    partition_column: str | None = None
    change_mark: str | None = None
    parent_schema: str | None = None
    parent: str | None = None  # the table whose queries also read this one's rows


class Session(Protocol):
    """How an engine runs queries of its own, within the connection's limits."""

    def ask(self, sql: str) -> Sequence[Row]: ...

    def ask_records(self, sql: str) -> list[Record]: ...

    def call(self, work: Callable[[Any], T]) -> T:
        """`work` is given the driver's connection."""

    def reflect(self, work: Callable[[Inspector], T]) -> T: ...


class Engine:
    dialect: str | None = None  # sqlglot's name for it
    extra: ClassVar[str | None] = None  # the extra that installs its driver
    in_a_file: ClassVar[bool] = False
    autocommits: ClassVar[bool] = True
    stops_queries: ClassVar[bool] = True  # so one that outlives its time-out means a hung server
    can_be_cut_off: ClassVar[bool] = False  # `abandon` frees the thread, and connecting times out
    names_catalog: ClassVar[bool] = True  # whether SQL has three-part names
    enforces_types: ClassVar[bool] = True  # if not, a column may hold anything, and dates are text
    holds_up_writers: ClassVar[bool] = False  # with its locks; see `Driver.is_wanted`
    hides_tables: ClassVar[bool] = True  # its catalog leaves out those that we may not read
    max_aggregates: ClassVar[int] = 1_500  # in one query
    max_keys: ClassVar[int] = 60  # groupings in one query
    max_shards: ClassVar[int] = 400  # in one query
    # For engines that read the table again for each mention of a common table expression.
    grouping_sets: ClassVar[bool] = False
    spools_rows: ClassVar[bool] = False  # it holds such an expression's rows whole, often on disk
    groups_as_text: ClassVar[bool] = False  # since some of its unusual types have no equality
    table_hides_column: ClassVar[bool] = False  # a column named like its table means the whole row
    counts_cheaply: ClassVar[bool] = False  # it stores columns, and does not bill by the byte

    # SQL fragments. {0} is a column, except in `constants`, where it is the constant's text.
    as_text = "CAST({0} AS VARCHAR)"
    as_float = "CAST({0} AS DOUBLE)"
    length = "LENGTH({0})"
    is_empty = "TRIM({0}) = ''"
    to_number: str | None = "TRY_CAST({0} AS DOUBLE)"  # from text; null if it is no number
    size = "ABS({float})"
    logarithm = "LN({0})"
    non_finite = "{0} - {0} <> 0"  # NaN differs from zero, wherever else an engine sorts it
    figure: str | None = None  # gives counts and means one type, in a union
    # A SELECT whose columns are worked out once, and not again wherever they are mentioned.
    once = "{0}"
    read_again = ""  # asks the engine not to hold the rows of a common table expression
    json: JsonSyntax | None = None
    member = "({0}).{name}"  # of a struct; {string} is the name as a string
    damaged = "{test}"  # may put a cheaper test before the regular expression's
    matches: str | None = "REGEXP_LIKE({0}, {1})"
    has_pattern: str | None = None  # the same for a rule, where that takes no shortcuts
    code_point: str | None = r"\x{{{0:04X}}}"  # within a regular expression; None: no such escape
    substring = "SUBSTR({0}, {1}, {2})"
    # Of a timestamp, since some midnight: in UTC if it is zoned, else on its own clock.
    seconds: str | None = None
    zoned_seconds: str | None = None  # where that takes another function
    hour = "MOD(FLOOR(({0}) / 3600), 24)"  # from such seconds
    latest = "MAX({0})"
    fetched_time = "{0}"  # in a form that the driver passes on unchanged
    # ISO text that has an offset, as ISO text in UTC.
    utc_text = "CAST(TRY_CAST({0} AS TIMESTAMPTZ) AS VARCHAR)"
    # For engines that take a long CASE badly: the item of {buckets} that goes with the last of
    # {edges} not above {0}. Times are given to it `as_seconds`, from any type, ISO text too.
    search: str | None = None
    as_seconds = "{0}"
    constants: Mapping[Family, str] = {
        Family.DATE: "DATE '{0}'",
        Family.TIMESTAMP: "TIMESTAMP '{0}'",
        Family.TIMESTAMPTZ: "TIMESTAMPTZ '{0}+00:00'",
    }
    families: Mapping[str, Family] = {}  # type names with a meaning of their own here
    nested_types = "jsonb?|variant|object|super|struct|row|tuple|map"
    float_types = r"real|float\d*|double( precision)?"

    # Catalog queries. {catalog} is the catalog as an identifier and {name} as a string.
    defaults_sql: ClassVar[str | None] = None  # catalog and schema
    catalogs_sql: ClassVar[str | None] = None  # None: a connection sees only one catalog
    tables_sql: ClassVar[str]
    # Schema, table, column, type and, optionally, the type behind a domain; in column order.
    columns_sql: ClassVar[str]
    # Schema, table, constraint and column, of the unique keys that the engine does not enforce.
    keys_sql: ClassVar[str | None] = None
    lag_sql: ClassVar[str | None] = None  # has a row while the change marks may be behind
    system_schemas: ClassVar[frozenset[str]] = frozenset({"information_schema"})
    log_sql: ClassVar[str | None] = None  # the fields of LoggedQuery, from {since} on
    # A query that has a row if the log hides statements from us, and the grant that shows them.
    hidden_log: ClassVar[tuple[str, str] | None] = None
    log_lag: ClassVar[timedelta] = timedelta(0)  # how late a statement may appear there

    # Regular expressions for the messages of errors.
    denied = "(?i)(permission|access|command) denied|insufficient.p|not enough privileges"
    over_limit = r"(?i)bytes billed|resources exceeded|out of memory|memory limit|temp_file_limit"
    unfilled: str | None = None  # text in the error for a materialized view that has no data yet

    def __init__(self, settings: ConnectionSettings) -> None:
        self.settings = settings
        self.url = settings.url
        self.options = settings.options
        self.timeout = settings.timeout.total_seconds()

    @property
    def shortened(self) -> str:
        return self.substring.format("{0}", 1, 200)

    @property
    def in_any_session(self) -> "Engine":
        """This engine, writing SQL that does not count on the settings of our own sessions."""
        return self

    def defaults(self) -> Defaults:
        """As far as the URL tells."""
        catalog, _, schema = (self.url.database or "").partition("/")
        return Defaults(catalog, schema or "public", self.dialect)

    def quote(self, *parts: str) -> str:
        return ".".join(identifier(part, self.dialect) for part in parts)

    def path(self, name: TableName) -> str:
        return self.quote(*name[1 if self.names_catalog else 2 :])

    def string(self, text: str) -> str:
        return _string(text, self.dialect)

    def instant(self, moment: datetime) -> str:
        utc = moment.astimezone(UTC).replace(tzinfo=None)
        return self.constants[Family.TIMESTAMPTZ].format(utc)

    def limited(self, columns: str, rest: str, limit: int) -> str:
        """`SELECT columns FROM rest`, stopping after `limit` rows."""
        from sqlglot import exp

        query = exp.select(exp.var(columns)).from_(exp.Table(this=exp.var(rest))).limit(limit)
        return query.sql(self.dialect)

    def flag_text(self, sql: str) -> str:
        return self.as_text.format(f"CASE WHEN {sql} THEN 'true' WHEN NOT {sql} THEN 'false' END")

    def number(self, column: Column) -> str:
        """A numeric column, as something that takes arithmetic."""
        return self.quote(column.name)

    def converts(self, type_name: str) -> bool:
        """Whether a nested type can be written as JSON."""
        return True

    def bare_type(self, type_name: str) -> str:
        return _TYPE_DETAILS.sub("", type_name.lower()).strip()

    def family(self, type_name: str) -> Family:
        name = self.bare_type(type_name)
        usual = (family for family, names in _TYPE_NAMES.items() if re.fullmatch(names, name))
        return self.families.get(name) or next(usual, Family.OTHER)

    def driver_url(self) -> URL:
        return self.url

    def connect_args(self) -> dict[str, Any]:
        return {}

    def driver_options(self) -> dict[str, Any]:
        """The user's `options`, as arguments of the driver's connect(). They overrule ours."""
        return dict(self.options)

    def prepare(self, connection: Any) -> None:
        """Sets up a new DB-API connection: read-only, in UTC, with a time-out."""

    def execute(self, cursor: Any, sql: str) -> None:
        cursor.execute(sql)

    def interrupt(self, connection: Any, cursor: Any) -> None:
        """Stops a running query, from another thread. The DB-API has no one name for this."""
        for target, name in ((cursor, "cancel"), (connection, "cancel"), (connection, "interrupt")):
            if method := getattr(target, name, None):
                method()
                return

    def kill_sql(self, connection: Any) -> str | None:
        """For an engine whose queries are instead stopped from a second connection."""
        return None

    def abandon(self, connection: Any) -> None:
        """Frees the thread that waits for a hung server, if the driver does not by itself."""

    def is_locked(self, error: Exception) -> bool:
        """Whether a writer holds the file, so that trying again may help."""
        return False

    def is_busy(self, error: Exception) -> bool:
        """Whether a query lost out to a writer of one of its tables."""
        return False

    def is_outage(self, error: Exception) -> bool:
        """Whether a query failed for want of a connection, beyond what SQLAlchemy can tell."""
        return isinstance(error, OSError) or isinstance(error.__cause__, OSError)

    def describe(self, error: Exception) -> str:
        return str(error)

    def ask_defaults(self, session: Session) -> Defaults:
        stated = self.defaults()
        catalog, schema = session.ask(self.defaults_sql)[0] if self.defaults_sql else (None, None)
        return Defaults(catalog or stated.catalog, schema or stated.schema, self.dialect)

    def other_catalogs(self, session: Session, patterns: Collection[str]) -> list[str]:
        names = self.list_catalogs(session)
        return [name for name in names if any(glob_matches(p, name) for p in patterns)]

    def list_catalogs(self, session: Session) -> Iterable[str]:
        return [name for (name,) in session.ask(self.catalogs_sql)] if self.catalogs_sql else []

    def is_system(self, schema: str) -> bool:
        return schema.lower() in self.system_schemas

    def list_tables(self, session: Session, catalog: str) -> tuple[Iterable[Row], Iterable[Row]]:
        """The rows of `tables_sql` and of `columns_sql`."""
        parts = self.catalog_parts(catalog)
        tables = session.ask(self.tables_sql.format(**parts))
        return tables, session.ask(self.columns_sql.format(**parts))

    def list_keys(self, session: Session, catalog: str) -> Iterable[Row]:
        """Keys are a help, so a user who may not read them still gets the tables."""
        sql = self.keys_sql and self.keys_sql.format(**self.catalog_parts(catalog))
        return (unless_refused(lambda: session.ask(sql)) or ()) if sql else ()

    def catalog_parts(self, catalog: str) -> dict[str, str]:
        return {"catalog": self.quote(catalog), "name": self.string(catalog)}

    def estimate(self, session: Session, sql: str, table: Table) -> Cost:
        return Cost()

    def read_log(self, session: Session, since: datetime) -> list[LoggedQuery]:
        if not self.log_sql:
            raise WarehouseError(f"{self.url.get_backend_name()} has no query log to read")
        return [
            LoggedQuery(*row)
            for row in session.ask(self.log_sql.format(since=self.instant(since - self.log_lag)))
        ]


def unless_refused(ask: Callable[[], T]) -> T | None:
    """For a question that the caller can do without, or can put in another way."""
    try:
        return ask()
    except (UnreachableError, BusyError):
        raise
    except WarehouseError as error:
        log.info("doing without a catalog query: %s", error)
        return None


def ask_each(session: Session, selects: Sequence[str]) -> list[Row]:
    """The rows of those that work, in few queries. For views, any of which may be broken."""
    rows: list[Row] = []
    for start in range(0, len(selects), _UNION_SIZE):
        some = selects[start : start + _UNION_SIZE]
        found = unless_refused(partial(session.ask, " UNION ALL ".join(some)))
        if found is None and len(some) > 1:  # a scan of the broken view reports the reason
            found = [row for select in some for row in ask_each(session, [select])]
        rows += found or ()
    return rows


@lru_cache(maxsize=16_384)
def identifier(name: str, dialect: str | None) -> str:
    from sqlglot import exp  # slow to import, and not every engine needs it

    return exp.to_identifier(name, quoted=True).sql(dialect)


@lru_cache(maxsize=256)
def _string(text: str, dialect: str | None) -> str:
    from sqlglot import exp

    return exp.Literal.string(text).sql(dialect)
