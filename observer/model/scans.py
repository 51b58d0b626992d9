"""What the monitors ask of a warehouse, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from observer.model.names import TableName
from observer.model.tables import Table

# For a timestamp that is kept in a number or text column.
TimestampFormat = Literal["epoch_s", "epoch_ms", "epoch_us", "iso", "yyyymmdd"]


MOST_VALUES = 40  # of one segment column in one bucket: those with the most rows
_LONGEST_LABEL = 60


class Stat(StrEnum):
    """An aggregate over the rows of one bucket."""

    # Counts of rows.
    ROWS = "rows"  # all of them. A scan always counts these, so it is never asked to
    NULLS = "nulls"  # a field that is absent is null
    NEGATIVES = "negatives"
    ZEROS = "zeros"
    EMPTIES = "empties"
    CORRUPTED = "corrupted"  # U+FFFD, control characters, UTF-8 read as Latin-1
    NON_FINITE = "non_finite"  # NaN and infinity
    DUPLICATES = "duplicates"  # beyond the first for each key in the bucket; null keys aside
    REPEATS = "repeats"  # the same, but the first may lie in an earlier bucket of the scan
    TOP = "top"  # with the most frequent value, nulls aside
    DISTINCT = "distinct"  # one for each value, nulls aside
    HOUR = "hour"  # whose timestamp is in the local hour of the day that `detail` gives, 0 to 23
    PERSONAL = "personal"  # that look like an email address, a phone or card number, or an IP
    DOCUMENTS = "documents"  # text that begins as a JSON object does
    MATCHING = "matching"  # that meet the SQL condition in `detail`, where {0} is the column
    # Figures, which a bucket with no values lacks.
    MAGNITUDE = "magnitude"  # mean absolute value, NaN and infinity aside
    LEVEL = "level"  # the same, of numbers that are names and not amounts
    LOG_SIZE = (
        "log_size"  # geometric mean of the absolute values, zeros aside: outliers move it little
    )
    LENGTH = "length"  # the mean, in characters
    CAPITALS = "capitals"  # the share of the values that have a capital letter
    TRUES = "trues"  # the share of the values that are true
    # What a team has stated, with its SQL in `detail`.
    VIOLATIONS = "violations"  # the number of rows that meet a condition
    AGGREGATE = "aggregate"
    BASE = "base"  # the number of rows behind one of these two. No scan is asked for it

    @property
    def counts_rows(self) -> bool:
        return self not in _FIGURES


_FIGURES = frozenset(
    {Stat.MAGNITUDE, Stat.LEVEL, Stat.LOG_SIZE, Stat.LENGTH, Stat.CAPITALS, Stat.TRUES}
    | {Stat.VIOLATIONS, Stat.AGGREGATE, Stat.BASE}
)


class Dimension(NamedTuple):
    """What divides rows into segments: a column, or a field within one."""

    column: str
    field: str | None = None

    @property
    def name(self) -> str:
        return ".".join(filter(None, self))


class Segment(NamedTuple):
    """The rows that share a value. It is text whatever the type: a flag is `true` or `false`."""

    dimension: Dimension
    value: str
    hidden: bool = False  # `value` is only a digest, since the real one may not be kept

    @property
    def label(self) -> str:
        """Its value, for a message."""
        value = " ".join(self.value.split()) or self.value
        shown = value if len(value) <= _LONGEST_LABEL else f"{value[: _LONGEST_LABEL - 1]}…"
        return "a hidden value" if self.hidden else f"'{shown}'"

    @property
    def condition(self) -> str:
        return f"{self.dimension.name} = {self.label}"


class Metric(NamedTuple):
    stat: Stat
    columns: tuple[str, ...] = ()  # one, except for a key or what a team has stated
    field: str | None = None  # a dotted path within a JSON or struct column
    detail: str | None = None
    segment: Segment | None = None  # only of a series in the history, never of a scan
    name: str | None = None  # of the rule or business metric that it measures

    @property
    def dimension(self) -> Dimension:
        return Dimension(self.columns[0], self.field)

    @property
    def unsegmented(self) -> "Metric":
        """The same of the whole table. Spelt out, since `_replace` is slow for a loop."""
        return Metric(self.stat, self.columns, self.field, self.detail, None, self.name)


Series = Metric | str  # one that is not measured by a scan of its own goes by a name


@dataclass(frozen=True, slots=True)
class Window:
    """Bucket i holds the rows with `edges[i] <= column < edges[i + 1]`. Edges are zoned."""

    column: str
    edges: tuple[datetime, ...]
    zone: ZoneInfo  # of naive timestamps and dates
    format: TimestampFormat | None = None

    def halves(self) -> tuple["Window", "Window"]:
        middle = len(self.edges) // 2
        return replace(self, edges=self.edges[: middle + 1]), replace(
            self, edges=self.edges[middle:]
        )


@dataclass(frozen=True, slots=True)
class Scan:
    table: Table
    metrics: tuple[Metric, ...]
    window: Window | None  # None: the whole table is one bucket
    where: str | None = None
    dimensions: tuple[Dimension, ...] = ()
    segment_metrics: tuple[Metric, ...] = ()  # measured within each segment; of single rows only
    sample: int | None = None  # stop after this many rows, whichever come first

    @property
    def timestamp(self) -> str | None:
        return self.window.column if self.window else None


@dataclass(frozen=True, slots=True)
class Reading:
    """One bucket. A metric with no value, such as the mean of no rows, is left out."""

    rows: int
    newest: datetime | None  # the latest timestamp in it, zoned
    values: Mapping[Metric, float]
    segments: Mapping[Segment, "Reading"] = field(default_factory=dict)  # null is no segment


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    parent: Table
    parent_columns: tuple[str, ...]


class Cost(NamedTuple):
    """What the engine expects a scan to read. None where it does not say."""

    rows: int | None = None
    bytes: int | None = None


class Recount(NamedTuple):
    rows: tuple[int, ...]  # in each bucket of a window
    # In all the table: rows whose timestamp is null, or lies before 1971. None if not counted.
    undated: int | None


@dataclass(frozen=True, slots=True)
class LoggedQuery:
    """A statement from a warehouse's own log. What the log does not keep is None."""

    sql: str
    user: str | None = None
    at: datetime | None = None  # zoned
    catalog: str | None = None  # this and `schema` complete the names in `sql`
    schema: str | None = None
    destination: TableName | None = None  # of a bare SELECT whose result was saved
    calls: int | None = None  # how often it has run, from a log that has no times
