"""What the store holds for diagnosis, and how it differs from what the last conclusion saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from observer.findings import Findings, load_findings
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly
from observer.runtime import Runtime
from observer.store.conclusions import alarms_seen, latest_news


@dataclass(frozen=True)
class Pending:
    findings: Findings
    news: str
    seen: Mapping[str, str]  # the table of each alarm that the last conclusion saw, by its key

    @cached_property
    def alarms(self) -> dict[str, str]:
        return alarms_among(self.findings.anomalies)

    @property
    def new_alarms(self) -> list[Anomaly]:
        keys = self.alarms.keys() - self.seen.keys()
        return [anomaly for anomaly in self.findings.anomalies if anomaly.key in keys]

    @property
    def recovered(self) -> set[str]:
        """The tables in which an alarm has ended."""
        return {self.seen[key] for key in self.seen.keys() - self.alarms.keys()}


def load_pending(runtime: Runtime, metadata: Metadata) -> Pending:
    with runtime.store.read() as db:
        return Pending(load_findings(db, metadata), latest_news(db), alarms_seen(db))


def alarms_among(anomalies: Iterable[Anomaly]) -> dict[str, str]:
    """The table of each, by its key."""
    return {a.key: a.asset for a in anomalies if a.asset and not a.job and not a.suspect}
