"""Announced backfills. A silence of several tables has a row for each."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from datetime import datetime

import sqlalchemy as sa

from observer.model.findings import Silence
from observer.store.locks import lock_until_commit
from observer.store.schema import Moment, metadata, upsert
from observer.store.state import get_value, set_value

silences = sa.Table(
    "observer_silences",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("start", Moment, nullable=False),
    sa.Column("end", Moment, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("pattern", sa.Text),
    sa.Column("actor", sa.Text),
)


def take_id(db: sa.Connection) -> int:
    """Counted apart from the rows, so that ending a silence never frees its id."""
    lock_until_commit(db, "silences")
    taken = int(get_value(db, "last_silence_id") or 0) + 1
    set_value(db, "last_silence_id", str(taken))
    return taken


def add_silences(db: sa.Connection, added: Iterable[Silence]) -> None:
    upsert(db, silences, [asdict(silence) for silence in added])


def all_silences(db: sa.Connection) -> list[Silence]:
    query = sa.select(*(silences.c[field.name] for field in fields(Silence)))
    return [Silence(*row) for row in db.execute(query.order_by("start", "id", "asset"))]


def remove(db: sa.Connection, silence_id: int) -> None:
    db.execute(silences.delete().where(silences.c.id == silence_id))


def prune(db: sa.Connection, before: datetime) -> None:
    db.execute(silences.delete().where(silences.c.end < before))
