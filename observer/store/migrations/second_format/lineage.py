"""Lineage that is unresolved was called dark."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

_DOCUMENTS = (
    ("observer_lineage_claims", "claim"),
    ("observer_lineage_claims", "reports"),
    ("observer_lineage_facts", "facts"),
)


def upgrade() -> None:
    db = op.get_bind()
    for name, column in _DOCUMENTS:
        table = sa.table(name, sa.column("source"), sa.column("key"), sa.column(column))
        rows = db.execute(sa.select(table).where(table.c[column].is_not(None))).all()
        one = sa.and_(table.c.source == sa.bindparam("of"), table.c.key == sa.bindparam("at"))
        changes = [
            {"of": source, "at": key, column: json.dumps(json.loads(text, object_hook=_renamed))}
            for source, key, text in rows
        ]
        if changes:
            db.execute(table.update().where(one), changes)


def _renamed(fields: dict[str, Any]) -> dict[str, Any]:
    return {"unresolved" if name == "dark" else name: value for name, value in fields.items()}
