"""What is remembered about a table or job from one check to the next."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from observer.model.findings import Anomaly, Notice
from observer.model.tables import Family


@dataclass(frozen=True, eq=False)
class History:
    """A table's series over its buckets. Arrays are [series, bucket]."""

    series: tuple[str, ...] = ()  # names; new ones are only ever appended
    starts: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # epoch
    values: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))  # NaN: unknown
    faulty: NDArray[np.bool_] = field(default_factory=lambda: np.empty((0, 0), np.bool_))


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
    learning: tuple[str, ...] = ()  # kinds of monitor with too little history


@dataclass(frozen=True, slots=True)
class Outlook:
    """The rows expected in a table's latest buckets. It holds until what it rests on changes."""

    basis: str = ""  # a digest of that
    buckets: tuple[tuple[float, float, float] | None, ...] = ()  # expected, low, high
    learning: bool = True
    drift: tuple[float, int] | None = None


@dataclass(frozen=True, slots=True)
class TableState:
    """A table's state. Stored as JSON, so a new field needs a default."""

    checked_at: datetime | None = None
    anomalies: tuple[Anomaly, ...] = ()
    notices: tuple[Notice, ...] = ()
    health: Health = Health()
    timestamp: str | None = None  # the column in use
    bucket_seconds: int | None = None
    scanned_at: datetime | None = None  # the last check that added to the history
    basis: str = ""  # a digest of the settings that the history was measured under
    undated: str | None = None  # an inferred timestamp that proved too sparse to use
    columns: tuple[tuple[str, str, Family], ...] = ()  # the accepted schema: name, type, family
    accepted: tuple[tuple[str, int], ...] = ()  # a series, and the bucket where its level begins
    maturing: tuple[tuple[str, int], ...] = ()  # columns found to be filled in late, and when
    keeps_past: bool = False  # its old rows have been seen to stay
    resting: bool = False  # its silence was accepted, until data comes again
    quick_arrivals: int = 0  # how often new data came within hours of the last
    pauses: tuple[float, ...] = ()  # the longest such waits of late, by part of the day
    arrived_at: datetime | None = None  # the last check that saw new data
    snapshots: int = 0  # how often it was measured whole
    baseline: tuple[tuple[str, float], ...] = ()  # the last sound figures of such a table
    outlook: Outlook = Outlook()  # kept only to save working it out again


@dataclass(frozen=True, slots=True)
class JobState:
    """A job's state. Stored as JSON, so a new field needs a default."""

    anomalies: tuple[Anomaly, ...] = ()
    notices: tuple[Notice, ...] = ()
    review_at: datetime | None = None  # when the verdict may change without any new event
    last_run_at: datetime | None = None
    last_seconds: float | None = None
    usual_seconds: float | None = None
    limit_seconds: float | None = None
    failed: bool = False
    level_from: datetime | None = None  # durations are judged by the runs from this one on
    excused_until: datetime | None = None  # faults of runs begun or due by then were accepted
