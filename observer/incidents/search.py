"""Finding incidents, for the command, the API and the pages alike."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from observer.model.catalog import Catalog
from observer.model.incidents import Incident, Severity, Status
from observer.store import incidents


@dataclass(frozen=True, slots=True)
class IncidentFilter:
    """What is left empty lets everything through."""

    asset: str | None = None  # a name or a glob: the root cause, or anything that it reaches
    job: str | None = None
    owner: str | None = None  # of the root cause
    statuses: Collection[Status] = ()
    severities: Collection[Severity] = ()
    since: datetime | None = None  # opened from then on
    until: datetime | None = None
    include_resolved: bool = False  # also implied by asking for that status


UNRESOLVED = IncidentFilter()


def find_incidents(db: sa.Connection, catalog: Catalog, wanted: IncidentFilter) -> list[Incident]:
    """With resolved ones, the newest first. Otherwise the oldest."""
    everything = wanted.include_resolved or Status.RESOLVED in wanted.statuses
    found = incidents.recent(db) if everything else incidents.unresolved(db)
    assets = {each.asset for each in catalog.expand(wanted.asset)} if wanted.asset else None
    return [
        each
        for each in found
        if _passes(each, wanted) and not (assets and assets.isdisjoint(each.diagnosis.assets))
    ]


def _passes(incident: Incident, wanted: IncidentFilter) -> bool:
    diagnosis = incident.diagnosis
    return (
        (not wanted.owner or wanted.owner.casefold() in map(str.casefold, diagnosis.owners))
        and (not wanted.job or any(each.job == wanted.job for each in diagnosis.anomalies))
        and (not wanted.statuses or incident.status in wanted.statuses)
        and (not wanted.severities or diagnosis.severity in wanted.severities)
        and (not wanted.since or incident.opened_at >= wanted.since)
        and (not wanted.until or incident.opened_at < wanted.until)
    )
