"""One fault, all that follows from it, and what people have done about it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from observer.model.catalog import Catalog
from observer.model.charts import Chart
from observer.model.findings import Anomaly, Silence
from observer.model.wording import and_more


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
    LASTING = "lasting"  # for so long that people are asked whether it is the new normal
    MERGED = "merged"  # this incident was folded into another
    ACKNOWLEDGED = "acknowledged"
    MUTED = "muted"
    UNMUTED = "unmuted"
    RESOLVED = "resolved"
    RECURRED = "recurred"  # it came back soon after it had resolved
    REOPENED = "reopened"  # someone took back an acknowledgement, a mute or a resolve


class Resolution(StrEnum):
    RECOVERED = "recovered"  # a check no longer found the fault
    MANUAL = "manual"  # someone closed it, which says nothing about the data
    EXPECTED = "expected"
    NOISE = "noise"
    MERGED = "merged"


@dataclass(frozen=True, slots=True)
class TimelineEvent:
    at: datetime
    news: News
    text: str
    actor: str | None = None
    resolution: Resolution | None = None
    detail: str = ""  # what follows from it
    merged_from: int | None = None  # it happened to that incident, which is now part of this one

    @property
    def in_full(self) -> str:
        origin = f"Incident {self.merged_from}: " if self.merged_from else ""
        return origin + ": ".join(filter(None, (self.text, self.detail)))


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
    recovered_at: datetime | None = None  # the root is healthy again; its symptoms await a rebuild
    chart: Chart | None = None  # the root's series as it was judged, which a repair would hide

    @property
    def anomalies(self) -> tuple[Anomaly, ...]:
        return (self.root, *self.symptoms)

    @property
    def query(self) -> str | None:
        """For the bad rows. A job has none, so then it is that of the nearest symptom."""
        return next((each.query for each in self.anomalies if each.query), None)

    @property
    def assets(self) -> set[str]:
        """Where the fault is, and all that it reaches."""
        seen = (asset for each in self.anomalies for asset in (each.asset, *each.outputs))
        return {*filter(None, seen), *(each.asset for each in self.blast_radius)}


@dataclass(frozen=True, slots=True)
class Incident:
    id: int
    status: Status
    opened_at: datetime
    diagnosis: Diagnosis
    timeline: tuple[TimelineEvent, ...] = ()
    resolved_at: datetime | None = None
    muted_until: datetime | None = None
    merged_into: int | None = None
    peak: Anomaly | None = None  # the root at its worst, if it has eased since

    @property
    def worst(self) -> Anomaly:
        return self.peak or self.diagnosis.root

    @property
    def own_events(self) -> tuple[TimelineEvent, ...]:
        return tuple(event for event in self.timeline if event.merged_from is None)

    @property
    def history(self) -> list[TimelineEvent]:
        """By time. The timeline is in the order of recording, which a merge makes another."""
        is_merged = len(self.own_events) < len(self.timeline)
        return sorted(self.timeline, key=lambda event: event.at if is_merged else self.opened_at)

    @property
    def resolution(self) -> Resolution | None:
        if self.status is not Status.RESOLVED:
            return None
        last = self.latest(News.RESOLVED)
        how = last.resolution if last else None
        return Resolution.MERGED if self.merged_into else how or Resolution.RECOVERED

    def latest(self, *news: News) -> TimelineEvent | None:
        return next((event for event in reversed(self.own_events) if event.news in news), None)

    def needs_attention(self, least: Severity = Severity.LOW) -> bool:
        quiet = self.status in (Status.MUTED, Status.RESOLVED)
        return not quiet and self.diagnosis.severity.rank >= least.rank


@dataclass(frozen=True, slots=True)
class Change:
    """An incident before and after a cycle or an action."""

    before: Incident | None
    after: Incident

    @property
    def events(self) -> tuple[TimelineEvent, ...]:
        return self.after.own_events[len(self.before.own_events) if self.before else 0 :]


@dataclass(frozen=True, slots=True)
class SilenceGroup:
    """A silence as people know it: under one id, for all the tables that a name matched."""

    terms: Silence
    assets: tuple[str, ...]

    def name(self, catalog: Catalog) -> str:
        first, others = catalog.display(self.assets[0]), len(self.assets) - 1
        return self.terms.pattern if others and self.terms.pattern else first + and_more(others)
