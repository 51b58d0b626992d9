"""What the tables of the store have in common."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import ConfigDict, TypeAdapter
from sqlalchemy.dialects import postgresql, sqlite

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class Moment(sa.TypeDecorator[datetime]):
    """An instant, kept as UTC whatever the zone of the host or the session."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Document(sa.TypeDecorator[Any]):
    """A value of the model, kept as JSON. A field added with a default needs no migration."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: Any, dialect: Any) -> str | None:
        return None if value is None else _adapter(self.shape).dump_json([value])[1:-1].decode()

    def process_result_value(self, value: str | None, dialect: Any) -> Any:
        return None if value is None else self.parse(value)

    def parse(self, text: str) -> Any:
        return _adapter(self.shape).validate_json(f"[{text}]")[0]


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    # Pydantic takes no settings for a bare dataclass, hence the list around it.
    return TypeAdapter(list[shape], config=ConfigDict(ser_json_inf_nan="strings"))


def upsert(db: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    """Inserts the rows. Where the primary key exists, overwrites just the columns given."""
    if rows:
        db.execute(_upsert(db.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: sa.Table, columns: tuple[str, ...]) -> sa.Executable:
    insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    keys = [column.name for column in table.primary_key]
    changes = {name: insert.excluded[name] for name in columns if name not in keys}
    if changes:
        return insert.on_conflict_do_update(index_elements=keys, set_=changes)
    return insert.on_conflict_do_nothing()
