"""Undelivered messages, and where the delivered ones can be found again."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

import sqlalchemy as sa

from observer.model.messages import Destination, Message, StateChange
from observer.store.schema import Document, Moment, metadata, upsert

Receipt: TypeAlias = dict[str, str]  # where a post is, in terms that only its channel reads


class Hold(StrEnum):
    """What a lasting refusal holds back, until the channel's settings change."""

    MESSAGE = "message"
    CHANNEL = "channel"


outbox = sa.Table(
    "observer_outbox",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("room", sa.Text, nullable=False),
    sa.Column("message", Document(Message), nullable=False),
    sa.Column("change", Document(StateChange)),
    sa.Column("queued_at", Moment, nullable=False),
    sa.Column("is_edit", sa.Boolean, nullable=False),
    sa.Column("post", sa.Text, index=True),
    sa.Column("under", sa.Text),
    sa.Column("link_to", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("not_before", Moment),
    sa.Column("hold", sa.Text),
    sa.Column("tried_with", sa.Text),
)

posts = sa.Table(
    "observer_posts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("shown", sa.Text, nullable=False),
    sa.Column("shown_ageless", sa.Text, nullable=False),
    sa.Column("shown_at", Moment, nullable=False),
    sa.Column("receipt", Document(Receipt)),
)


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    """One call that has yet to be made. `post`, `under` and `link_to` are keys of posts."""

    channel: str
    room: str
    message: Message
    queued_at: datetime
    is_edit: bool = False
    post: str | None = None  # the post that this creates or edits
    under: str | None = None  # the post that this replies to
    link_to: str | None = None
    change: StateChange | None = None
    not_before: datetime | None = None  # as the channel asked
    id: int = 0

    @property
    def to(self) -> Destination:
        return Destination(self.channel, self.room)


@dataclass(frozen=True, slots=True)
class FailedAttempt:
    error: str
    tried_with: str  # a fingerprint of the channel's settings
    not_before: datetime | None = None
    hold: Hold | None = None


@dataclass(frozen=True, slots=True)
class Shown:
    """Fingerprints of what a post says once the outbox is drained."""

    exact: str
    ageless: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Backlog:
    count: int
    oldest: datetime | None
    error: str | None


_ENTRY = [outbox.c[field.name] for field in fields(OutboxEntry)]
_IS_PASSED_OVER = outbox.c.hold.is_not_distinct_from(Hold.MESSAGE)


def add(db: sa.Connection, entry: OutboxEntry) -> None:
    """An edit replaces the edits of the same post that are still waiting."""
    row = {column.name: getattr(entry, column.name) for column in _ENTRY if column.name != "id"}
    added = db.scalar(outbox.insert().values(row).returning(outbox.c.id))
    if entry.is_edit:
        # Deleting last keeps SQLite from reusing the id of an edit that is being sent.
        same_post = outbox.c.is_edit & (outbox.c.post == entry.post)
        db.execute(outbox.delete().where(same_post & (outbox.c.id < added)))


def next_entries(db: sa.Connection) -> list[OutboxEntry]:
    """Each room's oldest post and oldest edit, less those that need a post not yet made."""
    other = outbox.alias()
    needed = (other.c.post == outbox.c.link_to) | (
        outbox.c.is_edit & (other.c.post == outbox.c.post)
    )
    oldest = (
        sa.select(sa.func.min(outbox.c.id))
        .where(~_IS_PASSED_OVER, ~sa.exists().where(~other.c.is_edit & needed))
        .group_by(outbox.c.channel, outbox.c.room, outbox.c.is_edit)
    )
    query = sa.select(*_ENTRY).where(outbox.c.id.in_(oldest), outbox.c.hold.is_(None))
    return [OutboxEntry(*row) for row in db.execute(query.order_by(outbox.c.id))]


def is_waiting(db: sa.Connection, key: str) -> bool:
    """Whether the post, or a reply to it, has yet to go out."""
    about = (outbox.c.post == key) | (outbox.c.under == key)
    return bool(db.scalar(sa.select(sa.exists().where(about & ~outbox.c.is_edit))))


def delivered(db: sa.Connection, entry: OutboxEntry, receipt: Receipt | None) -> None:
    """The messages that the channel refused before it are given up, or they would come late."""
    overtaken = _IS_PASSED_OVER & (outbox.c.channel == entry.channel)
    db.execute(outbox.delete().where((outbox.c.id == entry.id) | overtaken))
    if entry.post and receipt:
        db.execute(posts.update().where(posts.c.key == entry.post).values(receipt=receipt))


def failed(db: sa.Connection, entry: OutboxEntry, attempt: FailedAttempt) -> None:
    values = {field.name: getattr(attempt, field.name) for field in fields(attempt)}
    db.execute(outbox.update().where(outbox.c.id == entry.id).values(values))


def release(db: sa.Connection, channel: str, settings: str) -> None:
    """What was refused under other settings than those with this fingerprint is due at once."""
    outdated = (outbox.c.channel == channel) & (outbox.c.tried_with != settings)
    db.execute(outbox.update().where(outdated).values(hold=None, not_before=None))


def undelivered(db: sa.Connection, channel: str | None = None) -> Backlog:
    own = outbox.c.channel == channel if channel else sa.true()
    totals = sa.select(sa.func.count(outbox.c.id), sa.func.min(outbox.c.queued_at))
    count, oldest = db.execute(totals.where(own)).one()
    errors = sa.select(outbox.c.error).where(own, outbox.c.error.is_not(None))
    return Backlog(count, oldest, db.scalar(errors.order_by(outbox.c.id).limit(1)))


def drop_orphans(db: sa.Connection, channels: Collection[str], before: datetime) -> None:
    """Gives up on old messages for any channel but these."""
    db.execute(
        outbox.delete().where(outbox.c.channel.not_in(channels), outbox.c.queued_at < before)
    )


def shown(db: sa.Connection, key: str) -> Shown | None:
    query = sa.select(posts.c.shown, posts.c.shown_ageless, posts.c.shown_at)
    row = db.execute(query.where(posts.c.key == key)).first()
    return Shown(*row) if row else None


def set_shown(db: sa.Connection, key: str, now: Shown) -> None:
    row = {"key": key, "shown": now.exact, "shown_ageless": now.ageless, "shown_at": now.at}
    upsert(db, posts, [row])


def receipt_of(db: sa.Connection, key: str | None) -> Receipt | None:
    """None for a post that is not yet made, or whose channel does not say where it is."""
    query = sa.select(posts.c.receipt).where(posts.c.key == key)
    found: Receipt | None = db.scalar(query) if key else None
    return found


def forget(db: sa.Connection, keys: set[str]) -> None:
    if keys:
        gone = posts.delete().where(posts.c.key == sa.bindparam("gone"))
        db.execute(gone, [{"gone": key} for key in keys])
