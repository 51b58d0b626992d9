"""Messages that are owed to Slack, and where the delivered ones can be found again."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from observer.store.schema import Document, Moment, metadata, upsert

outbox = sa.Table(
    "observer_outbox",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("payload", Document(dict[str, Any]), nullable=False),
    sa.Column("queued_at", Moment, nullable=False),
    sa.Column("is_edit", sa.Boolean, nullable=False),
    sa.Column("post", sa.Text, index=True),
    sa.Column("under", sa.Text),
    sa.Column("link_to", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("not_before", Moment),
)

posts = sa.Table(
    "observer_posts",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("shown", sa.Text, nullable=False),
    sa.Column("shown_ageless", sa.Text, nullable=False),
    sa.Column("shown_at", Moment, nullable=False),
    sa.Column("channel_id", sa.Text),
    sa.Column("ts", sa.Text),
    sa.Column("detour", sa.Text),
)


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    """One call that is owed. `post`, `under` and `link_to` are keys of posts."""

    channel: str  # empty: the default channel, or the webhook
    payload: dict[str, Any]
    queued_at: datetime
    is_edit: bool = False
    post: str | None = None  # the post that this creates or edits
    under: str | None = None  # the post that this replies to
    link_to: str | None = None
    not_before: datetime | None = None  # as Slack asked
    id: int = 0


@dataclass(frozen=True, slots=True)
class Shown:
    """Fingerprints of what a post says once the outbox is drained."""

    exact: str
    ageless: str
    at: datetime


@dataclass(frozen=True, slots=True)
class Address:
    channel_id: str
    ts: str
    detour: str | None = None  # why it is not in the channel that it was meant for


@dataclass(frozen=True, slots=True)
class Backlog:
    count: int
    oldest: datetime | None
    error: str | None


def add(db: sa.Connection, letter: OutboxEntry) -> None:
    """An edit replaces the edits of the same post that are still waiting."""
    row = {name: value for name, value in asdict(letter).items() if name != "id"}
    added = db.scalar(outbox.insert().values(row).returning(outbox.c.id))
    if letter.is_edit:
        # Deleting last keeps SQLite from reusing the id of an edit that is being sent.
        same_post = outbox.c.is_edit & (outbox.c.post == letter.post)
        db.execute(outbox.delete().where(same_post & (outbox.c.id < added)))


def next_letters(db: sa.Connection) -> list[OutboxEntry]:
    """Each channel's oldest post and oldest edit, less those that need a post not yet made."""
    other = outbox.alias()
    needed = (other.c.post == outbox.c.link_to) | (
        outbox.c.is_edit & (other.c.post == outbox.c.post)
    )
    oldest = (
        sa.select(sa.func.min(outbox.c.id))
        .where(~sa.exists().where(~other.c.is_edit & needed))
        .group_by(outbox.c.channel, outbox.c.is_edit)
    )
    columns = (column for column in outbox.c if column.name != "error")
    rows = db.execute(sa.select(*columns).where(outbox.c.id.in_(oldest)).order_by(outbox.c.id))
    return [OutboxEntry(**row._asdict()) for row in rows]


def is_waiting(db: sa.Connection, key: str) -> bool:
    """Whether the post, or a reply to it, has yet to go out."""
    about = (outbox.c.post == key) | (outbox.c.under == key)
    return bool(db.scalar(sa.select(sa.exists().where(about & ~outbox.c.is_edit))))


def delivered(db: sa.Connection, letter: OutboxEntry, address: Address | None) -> None:
    db.execute(outbox.delete().where(outbox.c.id == letter.id))
    if letter.post and address:
        db.execute(posts.update().where(posts.c.key == letter.post).values(asdict(address)))


def failed(db: sa.Connection, letter: OutboxEntry, error: str, not_before: datetime | None) -> None:
    change = outbox.update().values(error=error, not_before=not_before)
    db.execute(change.where(outbox.c.id == letter.id))


def undelivered(db: sa.Connection) -> Backlog:
    count, oldest = db.execute(sa.select(sa.func.count(), sa.func.min(outbox.c.queued_at))).one()
    errors = sa.select(outbox.c.error).where(outbox.c.error.is_not(None))
    return Backlog(count, oldest, db.scalar(errors.order_by(outbox.c.id).limit(1)))


def shown(db: sa.Connection, key: str) -> Shown | None:
    query = sa.select(posts.c.shown, posts.c.shown_ageless, posts.c.shown_at)
    row = db.execute(query.where(posts.c.key == key)).first()
    return Shown(*row) if row else None


def set_shown(db: sa.Connection, key: str, now: Shown) -> None:
    row = {"key": key, "shown": now.exact, "shown_ageless": now.ageless, "shown_at": now.at}
    upsert(db, posts, [row])


def address_of(db: sa.Connection, key: str | None) -> Address | None:
    """None for a post that is not yet made, or that went through a webhook."""
    query = sa.select(posts.c.channel_id, posts.c.ts, posts.c.detour)
    row = db.execute(query.where(posts.c.key == key, posts.c.ts.is_not(None))).first()
    return Address(*row) if row else None


def forget(db: sa.Connection, keys: set[str]) -> None:
    if keys:
        gone = posts.delete().where(posts.c.key == sa.bindparam("gone"))
        db.execute(gone, [{"gone": key} for key in keys])
