"""What the monitors ask of a warehouse, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from observer.model.names import TableName
from observer.model.tables import Table

# For a timestamp that is kept in a number or text column.
TimestampFormat = Literal["epoch_s", "epoch_ms", "epoch_us", "iso", "yyyymmdd"]


class Stat(StrEnum):
    """An aggregate over the rows of one bucket."""

    NULLS = "nulls"  # this and the next four count rows
    NEGATIVES = "negatives"
    ZEROS = "zeros"
    EMPTIES = "empties"
    CORRUPTED = "corrupted"  # U+FFFD, control characters, UTF-8 read as Latin-1
    MAGNITUDE = "magnitude"  # mean absolute value, NaN and infinity aside
    DUPLICATES = "duplicates"  # rows beyond the first for each key; null keys aside
    LENGTH = "length"  # the mean, in characters
    CAPITALS = "capitals"  # the share of the values that have a capital letter
    TRUES = "trues"  # the share of the values that are true
    LEVEL = "level"  # as MAGNITUDE, of numbers that are names and not amounts

    @property
    def counts_rows(self) -> bool:
        """If not it is a mean, which a bucket with no values lacks."""
        return self not in (Stat.MAGNITUDE, Stat.LENGTH, Stat.CAPITALS, Stat.TRUES, Stat.LEVEL)


class Metric(NamedTuple):
    stat: Stat
    columns: tuple[str, ...]  # one, except for the key of DUPLICATES


@dataclass(frozen=True, slots=True)
class Window:
    """Bucket i holds the rows with `edges[i] <= column < edges[i + 1]`. Edges are zoned."""

    column: str
    edges: tuple[datetime, ...]
    zone: ZoneInfo  # of naive timestamps and dates
    format: TimestampFormat | None = None


@dataclass(frozen=True, slots=True)
class Scan:
    table: Table
    metrics: tuple[Metric, ...]
    window: Window | None  # None: the whole table is one bucket
    where: str | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """One bucket. A metric with no value, such as the mean of no rows, is left out."""

    rows: int
    newest: datetime | None  # the latest timestamp in it, zoned
    values: Mapping[Metric, float]


@dataclass(frozen=True, slots=True)
class Segment:
    """The rows of one bucket that share a value, and how many of them a metric counts."""

    bucket: int
    column: str
    value: str | None
    rows: int
    hits: int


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
