"""How an incident was resolved stood only in the words of its timeline. It is now a field."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    db = op.get_bind()
    for number, stored in db.execute(sa.text("SELECT id, incident FROM observer_incidents")).all():
        incident = json.loads(stored)
        for event in incident["timeline"]:
            if event["news"] == "resolved":
                event |= _resolution(event)
        db.execute(
            sa.text("UPDATE observer_incidents SET incident = :incident WHERE id = :id"),
            {"id": number, "incident": json.dumps(incident)},
        )


def _resolution(event: dict[str, Any]) -> dict[str, str]:
    if event["actor"] is None:
        return {"resolution": "recovered"}
    text, _, detail = event["text"].partition(": ")
    return {"resolution": "expected" if detail else "manual", "text": text, "detail": detail}
