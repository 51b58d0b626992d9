"""Each warehouse's tables as last listed, so that names resolve without contacting it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from uuid import uuid4

import sqlalchemy as sa

from observer.model.tables import Defaults, Table
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, Moment, metadata, upsert
from observer.store.state import get_value, set_value

connections = sa.Table(
    "observer_connections",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("defaults", Document(Defaults), nullable=False),
)
tables = sa.Table(
    "observer_tables",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("description", Document(Table), nullable=False),
    sa.Column("dropped_at", Moment),
)


def catalog_version(db: sa.Connection) -> str | None:
    return get_value(db, "catalog_version")


def load_tables(db: sa.Connection, *, dropped: bool = False) -> list[Table]:
    wanted = tables.c.dropped_at.is_not(None) if dropped else tables.c.dropped_at.is_(None)
    return list(db.scalars(sa.select(tables.c.description).where(wanted)))


def load_defaults(db: sa.Connection) -> Mapping[str, Defaults]:
    return {row.name: row.defaults for row in db.execute(sa.select(connections))}


def save_listing(
    db: sa.Connection,
    name: str,
    defaults: Defaults,
    changed: Iterable[Table],
    dropped: Iterable[Table],
    now: datetime,
) -> None:
    lock_until_commit(db, "catalog")
    upsert(db, connections, [{"name": name, "defaults": defaults}])
    rows = [
        {"asset": table.id, "description": table, "dropped_at": dropped_at}
        for group, dropped_at in ((changed, None), (dropped, now))
        for table in group
    ]
    upsert(db, tables, rows)
    set_value(db, "catalog_version", uuid4().hex)


def forget(db: sa.Connection, assets: Iterable[str]) -> None:
    """For tables that have become parts of another, and so were not dropped."""
    lock_until_commit(db, "catalog")
    for asset in assets:
        db.execute(tables.delete().where(tables.c.asset == asset))
    set_value(db, "catalog_version", uuid4().hex)


def prune(db: sa.Connection, before: datetime) -> None:
    lock_until_commit(db, "catalog")
    if db.execute(tables.delete().where(tables.c.dropped_at < before)).rowcount:
        set_value(db, "catalog_version", uuid4().hex)
