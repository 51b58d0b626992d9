"""Announced backfills."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa

from observer.model.findings import Silence
from observer.store.schema import Moment, metadata, upsert

silences = sa.Table(
    "observer_silences",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("start", Moment, primary_key=True),
    sa.Column("end", Moment, nullable=False),
    sa.Column("reason", sa.Text),
)


def add_silences(db: sa.Connection, added: Iterable[Silence]) -> None:
    upsert(db, silences, [asdict(silence) for silence in added])


def all_silences(db: sa.Connection) -> list[Silence]:
    return [Silence(*row) for row in db.execute(sa.select(silences).order_by(silences.c.start))]


def prune(db: sa.Connection, before: datetime) -> None:
    db.execute(silences.delete().where(silences.c.end < before))
