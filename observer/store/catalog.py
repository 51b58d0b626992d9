"""Each warehouse's tables as last listed, so that names resolve without contacting it."""

from collections.abc import Iterable, Mapping
from uuid import uuid4

import sqlalchemy as sa

from observer.model.tables import Defaults, Table
from observer.store.schema import Document, metadata, upsert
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
)


def catalog_version(db: sa.Connection) -> str | None:
    return get_value(db, "catalog_version")


def load_tables(db: sa.Connection) -> list[Table]:
    return list(db.scalars(sa.select(tables.c.description)))


def load_defaults(db: sa.Connection) -> Mapping[str, Defaults]:
    return {row.name: row.defaults for row in db.execute(sa.select(connections))}


def save_listing(
    db: sa.Connection, name: str, defaults: Defaults, changed: Iterable[Table], gone: Iterable[str]
) -> None:
    upsert(db, connections, [{"name": name, "defaults": defaults}])
    upsert(db, tables, [{"asset": table.id, "description": table} for table in changed])
    if rows := [{"gone": asset} for asset in gone]:
        db.execute(tables.delete().where(tables.c.asset == sa.bindparam("gone")), rows)
    set_value(db, "catalog_version", uuid4().hex)
