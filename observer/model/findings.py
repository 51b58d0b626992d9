"""What the monitors find."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from observer.model.scans import Segment, Series

TEST = "test"  # the check of all that dbt or another tool has found
RULE, METRIC = "rule", "metric"  # and those of what a team has stated


class Kind(StrEnum):
    """What is wrong. With its aspect, this is all that diagnosis knows of a check."""

    FRESHNESS = "freshness"
    VOLUME = "volume"
    NULLS = "nulls"
    SCHEMA = "schema"
    VALUES = "values"
    DUPLICATES = "duplicates"
    DURATION = "duration"
    JOB_FAILURE = "job_failure"


class Aspect(StrEnum):
    """Which way a fault of some kind goes."""

    STALE = "stale"  # freshness
    LOW = "low"  # volume, nulls, and the scale of values
    HIGH = "high"  # the same, and duplicates
    NEGATIVES = "negatives"  # values
    ZEROS = "zeros"
    EMPTIES = "empties"
    CORRUPTED = "corrupted"
    NON_FINITE = "non_finite"
    FROZEN = "frozen"  # one value is taking over, or the rows are those of the day before
    RELABELLED = "relabelled"  # rows have moved from one category to another
    ORPHANED = "orphaned"  # keys that match nothing
    DISPLACED = "displaced"  # timestamps from another clock
    INVALID = "invalid"  # wrong in some other way
    UNSPECIFIED = "unspecified"  # a rule is broken by wrong values, or by the wrong rows
    DIVERGED = "diverged"  # a copy differs from its original
    MISSHAPEN = "misshapen"  # its columns are not those that a rule lists
    REFORMATTED = "reformatted"  # keys, flags or signs are written in a new way
    DROPPED = "dropped"  # schema: a column, or the table itself
    RENAMED = "renamed"
    RETYPED = "retyped"
    SLOW = "slow"  # duration
    OVERRUNNING = "overrunning"
    FAILED = "failed"  # job_failure
    MISSED = "missed"
    CHANGED = "changed"  # values or volume: no monitor saw it, but the SQL was edited


@dataclass(frozen=True, slots=True)
class Anomaly:
    """One thing that is wrong now. It lasts until a later measurement no longer finds it."""

    asset: str | None  # None only for a job that does not write exactly one table
    kind: Kind
    aspect: Aspect
    summary: str  # reads on after the name and stands alone: "15% null, usually 1%"
    since: datetime  # where the bad data begins: its bucket, or its run's start
    bad_at: datetime  # the check that first saw it
    healthy_at: datetime | None = None  # the last check that saw it healthy
    column: str | None = None
    job: str | None = None
    outputs: tuple[str, ...] = ()  # all that the job writes
    bucket: tuple[datetime, datetime] | None = None  # the latest bad one, if the table has a clock
    observed: float | None = None  # rows, a rate from 0 to 1, a mean, or seconds
    expected: float | None = None
    size: float = 1.0  # from 0 to 1: the share of the data that is wrong, or the like
    evidence: tuple[str, ...] = ()
    suspect: bool = False  # just under its threshold: may explain others, never alerts alone
    silenced: bool = False  # its bucket lies in an announced backfill: explains, and never alerts
    check: str = ""  # the id of the check that found it, if that is not just its kind
    name: str | None = None  # of the user's own rule, metric or test
    series: Series | None = None  # what was judged
    judged: tuple[float, float] | None = None  # its value, and the expected one, in its own unit
    field: str | None = None  # within `column`
    segment: Segment | None = None
    partial: bool = False  # its figures are of some of the rows, and `size` of them all
    relative_to: str | None = None  # the input that it was measured against
    lasting: bool = False  # for so long that it may be the new normal, which a person must say
    query: str | None = None  # for people to run: it returns the bad rows, or shows the gap
    blocks: bool = False  # the tables downstream were not built because of it
    severity: str | None = None  # as its rule or metric states
    traced_from: str | None = None  # the key of a broken rule downstream, which was tried here

    @property
    def shown_kind(self) -> str:
        return self.check if self.check in (TEST, RULE, METRIC) else self.kind.value

    @property
    def key(self) -> str:
        """The same for as long as the fault lasts."""
        subject = f"job:{self.job}" if self.job else self.asset
        segment = self.segment and (*self.segment.dimension, self.segment.value)
        target = (self.name, self.column, self.field, *(segment or ()))
        return f"{subject}|{self.check or self.kind}|{self.aspect}|{target}"


SKIPPED = "skipped"  # the topic of the notice that says why a table was not scanned


@dataclass(frozen=True, slots=True)
class Notice:
    """Worth knowing and not worth a page: drift, an added column, a skipped scan."""

    asset: str | None
    topic: str  # identifies it among the notices of its asset or job
    summary: str
    job: str | None = None
    until: datetime | None = None  # it stands until then, even if no later check repeats it


@dataclass(frozen=True, slots=True)
class OperationalError:
    """The observer could not look. That says nothing about the data."""

    asset: str | None
    message: str
    connection: str | None = None


@dataclass(frozen=True, slots=True)
class Silence:
    """A planned backfill: no alerts from the asset, downstream either, and no training."""

    asset: str
    start: datetime
    end: datetime
    reason: str | None = None
    id: int = 0  # shared by all the assets that one name or glob matched
    pattern: str | None = None  # that name or glob
    actor: str | None = None
