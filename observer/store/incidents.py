"""Incidents, each kept whole."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

import sqlalchemy as sa

from observer.model.errors import NotFoundError
from observer.model.incidents import Incident
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, Moment, metadata, upsert
from observer.store.state import get_value, set_value

incidents = sa.Table(
    "observer_incidents",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("resolved_at", Moment, index=True),
    sa.Column("incident", Document(Incident), nullable=False),
)

_ALL = sa.select(incidents.c.incident)
_UNRESOLVED = incidents.c.resolved_at.is_(None)


def lock(db: sa.Connection) -> None:
    """Call before reading incidents that the same transaction will change."""
    lock_until_commit(db, "incidents")


def unresolved(db: sa.Connection, or_resolved_since: datetime | None = None) -> list[Incident]:
    wanted = (
        _UNRESOLVED | (incidents.c.resolved_at >= or_resolved_since)
        if or_resolved_since
        else _UNRESOLVED
    )
    return list(db.scalars(_ALL.where(wanted).order_by(incidents.c.id)))


def recent(db: sa.Connection, limit: int | None = None) -> list[Incident]:
    """Resolved ones too, the newest first."""
    return list(db.scalars(_ALL.order_by(incidents.c.id.desc()).limit(limit)))


def last_resolved(db: sa.Connection, most: int) -> list[Incident]:
    """The latest first, leaving out merged ones."""
    rows = db.scalars(_ALL.where(~_UNRESOLVED).order_by(incidents.c.resolved_at.desc()))
    with rows:
        return list(islice((each for each in rows if not each.merged_into), most))


def get(db: sa.Connection, incident_id: int) -> Incident | None:
    if not 0 < incident_id < 2**63:
        return None
    found: Incident | None = db.scalar(_ALL.where(incidents.c.id == incident_id))
    return found


def survivor(db: sa.Connection, incident_id: int) -> Incident:
    """The incident with that id, or the one that it was merged into."""
    incident = get(db, incident_id)
    if incident is None:
        raise NotFoundError(f"there is no incident {incident_id}; `observer incidents` lists them")
    return survivor(db, incident.merged_into) if incident.merged_into else incident


def next_id(db: sa.Connection) -> int:
    """Counted apart from the rows, so that pruning never frees an id."""
    return int(get_value(db, "last_incident_id") or 0) + 1


def save(db: sa.Connection, changed: Iterable[Incident]) -> None:
    latest = {incident.id: incident for incident in changed}
    rows = [{"id": i.id, "resolved_at": i.resolved_at, "incident": i} for i in latest.values()]
    upsert(db, incidents, rows)
    if latest and max(latest) >= next_id(db):
        set_value(db, "last_incident_id", str(max(latest)))


def prune(db: sa.Connection, before: datetime) -> None:
    db.execute(incidents.delete().where(incidents.c.resolved_at < before))
