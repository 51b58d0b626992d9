"""One fault, all that follows from it, and what people have done about it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from observer.model.findings import Anomaly


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Status(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    MUTED = "muted"
    RESOLVED = "resolved"


class News(StrEnum):
    OPENED = "opened"
    ROOT_MOVED = "root_moved"
    WIDENED = "widened"
    MERGED = "merged"  # this incident was folded into another
    ACKNOWLEDGED = "acknowledged"
    MUTED = "muted"
    UNMUTED = "unmuted"
    RESOLVED = "resolved"
    RECURRED = "recurred"  # it came back soon after it had resolved


@dataclass(frozen=True, slots=True)
class Event:
    at: datetime
    news: News
    text: str
    actor: str | None = None


@dataclass(frozen=True, slots=True)
class Affected:
    """One asset in a blast radius."""

    asset: str
    type: str  # table, view, or the type of an exposure
    columns: tuple[str, ...]  # empty: the whole asset
    owners: tuple[str, ...]
    hops: int
    path: tuple[str, ...]  # from the origin to this asset, both included
    url: str | None = None
    assumed: bool = False  # reached through unresolved lineage


@dataclass(frozen=True, slots=True)
class Probe:
    """Evidence that cost a query, kept so that the query runs once."""

    text: str
    reveals: str | None = None  # the column of the root table whose value the text holds
    copies: bool = False  # it found the extra rows to be copies of others


@dataclass(frozen=True, slots=True)
class Diagnosis:
    root: Anomaly
    severity: Severity
    owners: tuple[str, ...] = ()
    symptoms: tuple[Anomaly, ...] = ()  # downstream, and the root table's other anomalies
    evidence: tuple[str, ...] = ()
    blast_radius: tuple[Affected, ...] = ()
    path: tuple[str, ...] = ()  # from the root to its farthest symptom or most telling reader
    runner_up: str | None = None  # another asset that may be to blame, when that is unsettled
    probes: tuple[Probe, ...] | None = None  # also in `evidence`. None: not probed yet
    recovered_at: datetime | None = None  # the root is sound again; its symptoms await a rebuild

    @property
    def anomalies(self) -> tuple[Anomaly, ...]:
        return (self.root, *self.symptoms)


@dataclass(frozen=True, slots=True)
class Incident:
    id: int
    status: Status
    opened_at: datetime
    diagnosis: Diagnosis
    timeline: tuple[Event, ...] = ()
    resolved_at: datetime | None = None
    muted_until: datetime | None = None
    merged_into: int | None = None

    def needs_attention(self, least: Severity = Severity.LOW) -> bool:
        quiet = self.status in (Status.MUTED, Status.RESOLVED)
        return not quiet and self.diagnosis.severity.rank >= least.rank


@dataclass(frozen=True, slots=True)
class Change:
    """An incident before and after a cycle or an action."""

    before: Incident | None
    after: Incident

    @property
    def events(self) -> tuple[Event, ...]:
        return self.after.timeline[len(self.before.timeline) if self.before else 0 :]
