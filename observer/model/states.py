"""What is remembered about a table or job from one check to the next."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from observer.model.findings import Anomaly, Notice
from observer.model.profiles import Profile
from observer.model.scans import Series
from observer.model.tables import Family


@dataclass(frozen=True, eq=False)
class History:
    """A table's series over its buckets, and the verdicts on them. Arrays are [series, bucket].

    A value of NaN is unknown. Limits of NaN were never judged, and infinite ones rule nothing out.
    """

    series: tuple[Series, ...] = ()
    starts: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # epoch
    values: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    faulty: NDArray[np.bool_] = field(default_factory=lambda: np.empty((0, 0), np.bool_))
    low: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    high: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))

    def until(self, count: int) -> "History":
        """Its first buckets."""
        at = np.s_[:, :count]
        arrays = self.values[at], self.faulty[at], self.low[at], self.high[at]
        return History(self.series, self.starts[:count], *arrays)


@dataclass(frozen=True, slots=True)
class Health:
    """The latest figures of a table, for metrics and pages."""

    rows: float | None = None  # in the latest judged bucket, or the whole table
    rows_low: float | None = None
    rows_high: float | None = None
    newest_at: datetime | None = None  # the newest row, or the last change seen
    due_at: datetime | None = None  # when it counts as stale if nothing more arrives
    null_rates: tuple[tuple[str, float], ...] = ()  # by column
    value_shares: tuple[tuple[str, str, float], ...] = ()  # column, aspect, share; none of zero
    learning: tuple[str, ...] = ()  # monitors with too little history


@dataclass(frozen=True, slots=True)
class ExpectedRows:
    """In a table's latest buckets. Kept only to save working it out again."""

    basis: str = ""  # a digest of all that it rests on
    buckets: tuple[tuple[float, float, float] | None, ...] = ()  # expected, low, high
    learning: bool = True
    drift: tuple[float, int] | None = None  # a slow change, and how many buckets it took


@dataclass(frozen=True, slots=True)
class Arrivals:
    """What checks have seen of when new data comes."""

    last_at: datetime | None = None  # the last check that saw some
    resting: bool = False  # none is awaited, until some comes
    quick: int = 0  # how often it came within hours of the last
    pauses: tuple[float, ...] = ()  # the longest such waits of late, by part of the day


class Teaching(StrEnum):
    EXCUSED = "excused"  # this value is no fault in this bucket
    LEVEL = "level"  # and it is the usual one from then on
    NOISE = "noise"  # such a value is no fault in any bucket


class Feedback(NamedTuple):
    """What a person has said of one value of one series."""

    teaches: Teaching
    series: Series
    start: int  # of its bucket
    value: float
    expected: float  # until then
    at: datetime  # when it was said


class LastRecount(NamedTuple):
    at: datetime
    first: int  # the starts of the first and last bucket
    last: int
    row_estimate: int | None  # the catalog's, at the last recount of all buckets


class LastRead(NamedTuple):
    """The last scan that the warehouse answered, of a table whose changes the catalog shows."""

    mark: str
    at: datetime
    steady_until: datetime | None  # no verdict can change before then unless the table does


class Figure(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None
    segment: str = ""


@dataclass(frozen=True, slots=True)
class StatedResult:
    """How a rule or a business metric last came out."""

    check: str  # RULE or METRIC
    name: str
    digest: str = ""  # of its series
    error: str | None = None
    figures: tuple[Figure, ...] = ()


SchemaColumns = tuple[tuple[str, str, Family], ...]  # name, type, family


@dataclass(frozen=True, slots=True)
class TableState:
    """Stored as JSON, so a new field needs a default."""

    checked_at: datetime | None = None
    anomalies: tuple[Anomaly, ...] = ()
    notices: tuple[Notice, ...] = ()
    health: Health = Health()
    profile: Profile = field(default_factory=Profile)
    scanned_at: datetime | None = None  # the last check that added to the history
    scan_interval: float | None = None  # seconds from the one before
    watched_since: datetime | None = None  # the first such check
    basis: str = ""  # a digest of the settings that the history was measured under
    judged_under: str = ""  # likewise, of those that it was last judged under
    backfill: bool = False  # there are new series, whose past is yet to be read
    recount: LastRecount | None = None
    last_read: LastRead | None = None
    columns: SchemaColumns = ()  # the accepted schema
    former_columns: SchemaColumns = ()  # before a change was last accepted, to take that back
    feedback: tuple[Feedback, ...] = ()
    arrivals: Arrivals = Arrivals()
    loaded_at: datetime | None = None  # as the SQL of a dbt source last gave it
    snapshots: int = 0  # how often it was measured whole
    baseline: tuple[tuple[Series, float], ...] = ()  # the last healthy figures of such a table
    expected_rows: ExpectedRows = ExpectedRows()
    stated: tuple[StatedResult, ...] = ()
    week_read_at: datetime | None = None  # when its rules last looked at a whole week of rows

    @property
    def alarms(self) -> set[str]:
        """The keys of its anomalies, suspects aside."""
        return {anomaly.key for anomaly in self.anomalies if not anomaly.suspect}

    @property
    def is_busy(self) -> bool:
        """Whether new data kept coming for days, as it does not to a scratch table."""
        first, last = self.watched_since, self.arrivals.last_at
        was_fed = bool(first and last and (last - first).days >= 3)
        return (self.profile.keeps_past or was_fed) and not self.arrivals.resting


@dataclass(frozen=True, slots=True)
class JobState:
    """Stored as JSON, so a new field needs a default."""

    anomalies: tuple[Anomaly, ...] = ()
    notices: tuple[Notice, ...] = ()
    review_at: datetime | None = None  # when the verdict may change without any new event
    watched_since: datetime | None = None  # its first review
    last_run_at: datetime | None = None
    last_seconds: float | None = None
    usual_seconds: float | None = None
    limit_seconds: float | None = None
    failed: bool = False
    level_from: datetime | None = None  # durations are judged by the runs from this one on
    excused_until: datetime | None = None  # faults of runs begun or due by then were accepted
    tolerated_seconds: float = 0.0  # a run this long was called a false alarm
    tolerated_delay: float = 0.0  # likewise, a start this late
    before_teaching: "JobState | None" = None  # to take the last of these back
