"""Which channel has been told of which incident, and how much."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from observer.model.incidents import Status
from observer.model.messages import Destination
from observer.store.schema import Document, metadata, upsert


class AnnouncementRole(StrEnum):
    LEAD = "lead"  # the whole story, for the owners of the root cause
    NOTICE = "notice"  # the short form, for a team downstream
    FORMER = "former"  # the incident has a newer lead, or is no longer this channel's


@dataclass(frozen=True, slots=True)
class Announcement:
    incident: int
    number: int  # among those of its incident
    role: AnnouncementRole
    to: Destination
    owners: tuple[str, ...]
    post: str
    made_at: datetime
    told: int  # how many events of the timeline have been dealt with
    storm: str | None = None  # the first page of the summary that holds it
    reminded_at: datetime | None = None
    closed_at: datetime | None = None  # when the resolution was dealt with
    status: Status | None = None  # as last told to a channel that keeps a state

    @property
    def query_post(self) -> str:
        return f"{self.post}:query"

    @property
    def posts(self) -> set[str]:
        return {self.post, self.query_post, self.storm or self.post}


announcements = sa.Table(
    "observer_announcements",
    metadata,
    sa.Column("incident", sa.BigInteger, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("announcement", Document(Announcement), nullable=False),
)


def load(db: sa.Connection) -> list[Announcement]:
    query = sa.select(announcements.c.announcement)
    return list(db.scalars(query.order_by(announcements.c.incident, announcements.c.number)))


def save(db: sa.Connection, changed: Iterable[Announcement]) -> None:
    rows = [{"incident": a.incident, "number": a.number, "announcement": a} for a in changed]
    upsert(db, announcements, rows)


def forget(db: sa.Connection, incidents: set[int]) -> None:
    if incidents:
        gone = announcements.delete().where(announcements.c.incident == sa.bindparam("gone"))
        db.execute(gone, [{"gone": incident} for incident in incidents])
