"""Small named values, such as the time of the last cycle."""

from datetime import datetime

import sqlalchemy as sa

from observer.store.schema import metadata, upsert

state = sa.Table(
    "observer_state",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
_VALUE = sa.select(state.c.value).where(state.c.key == sa.bindparam("key"))


def get_value(db: sa.Connection, key: str) -> str | None:
    value: str | None = db.scalar(_VALUE, {"key": key})
    return value


def set_value(db: sa.Connection, key: str, value: str) -> None:
    upsert(db, state, [{"key": key, "value": value}])


def get_moment(db: sa.Connection, key: str) -> datetime | None:
    value = get_value(db, key)
    return datetime.fromisoformat(value) if value else None
