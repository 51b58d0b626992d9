"""The outbox held Slack's payloads. It now holds neutral messages, each for a named channel."""

import json
import re
from html import unescape
from typing import Any

import sqlalchemy as sa
from alembic import op

_MENTION = re.compile(r" ?(<[@!][^<>]+>)")
_OLD_POST, _NEW_POST = "trouble:", "errors:slack:"


def upgrade() -> None:
    db = op.get_bind()
    _outbox(db)
    _posts(db)
    _announcements(db)
    _state(db)


def _outbox(db: sa.Connection) -> None:
    op.alter_column("observer_outbox", "payload", new_column_name="message")
    for name in ("room", "change", "hold", "tried_with"):
        op.add_column("observer_outbox", sa.Column(name, sa.Text()))
    op.execute("UPDATE observer_outbox SET room = channel, channel = 'slack'")
    with op.batch_alter_table("observer_outbox") as table:
        table.alter_column("room", nullable=False)
    for number, payload in db.execute(sa.text("SELECT id, message FROM observer_outbox")).all():
        db.execute(
            sa.text("UPDATE observer_outbox SET message = :message WHERE id = :id"),
            {"id": number, "message": json.dumps(_message(json.loads(payload)["text"]))},
        )
    for column in ("post", "under"):
        _rename_posts(db, "observer_outbox", column)


def _message(text: str) -> dict[str, Any]:
    """From the payload's plain text. The next cycle edits a post back into its full layout."""
    first, *others = text.split("\n")
    mark, _, title = first.partition(" ")
    rows = [{"label": "", "lines": [_line(line) for line in others]}] if others else []
    return {"mark": mark, "title": _line(title), "rows": rows}


def _line(text: str) -> list[Any]:
    return [
        {"name": "", "mentions": [part]} if index % 2 else unescape(part)
        for index, part in enumerate(_MENTION.split(text))
        if part
    ]


def _posts(db: sa.Connection) -> None:
    op.add_column("observer_posts", sa.Column("receipt", sa.Text()))
    made = "SELECT key, channel_id, ts, detour FROM observer_posts WHERE ts IS NOT NULL"
    for key, channel_id, ts, detour in db.execute(sa.text(made)).all():
        receipt = {"channel_id": channel_id, "ts": ts, "detour": detour or ""}
        db.execute(
            sa.text("UPDATE observer_posts SET receipt = :receipt WHERE key = :key"),
            {"key": key, "receipt": json.dumps(receipt)},
        )
    # Fingerprints are now taken otherwise. Those of waiting posts stay, so that these are edited.
    op.execute(
        "UPDATE observer_posts SET shown = '', shown_ageless = ''"
        " WHERE key NOT IN (SELECT post FROM observer_outbox WHERE post IS NOT NULL)"
    )
    with op.batch_alter_table("observer_posts") as table:
        for name in ("channel_id", "ts", "detour"):
            table.drop_column(name)
    _rename_posts(db, "observer_posts", "key")


def _rename_posts(db: sa.Connection, table: str, column: str) -> None:
    renamed = f'UPDATE {table} SET "{column}" = replace("{column}", :old, :new)'
    db.execute(sa.text(renamed), {"old": _OLD_POST, "new": _NEW_POST})


def _announcements(db: sa.Connection) -> None:
    query = sa.text("SELECT incident, number, announcement FROM observer_announcements")
    for incident, number, stored in db.execute(query).all():
        announcement = json.loads(stored)
        announcement["to"] = {"channel": "slack", "room": announcement.pop("channel")}
        db.execute(
            sa.text(
                "UPDATE observer_announcements SET announcement = :announcement"
                " WHERE incident = :incident AND number = :number"
            ),
            {"incident": incident, "number": number, "announcement": json.dumps(announcement)},
        )


def _state(db: sa.Connection) -> None:
    def take(key: str) -> Any:
        value = db.scalar(sa.text("SELECT value FROM observer_state WHERE key = :k"), {"k": key})
        db.execute(sa.text("DELETE FROM observer_state WHERE key = :k"), {"k": key})
        return value

    def put(key: str, value: dict[str, Any]) -> None:
        row = {"key": key, "value": json.dumps(value)}
        db.execute(sa.text("INSERT INTO observer_state (key, value) VALUES (:key, :value)"), row)

    if stored := take("slack_trouble"):
        episode = json.loads(stored)
        episode["to"] = {"channel": "slack", "room": episode.pop("channel")}
        put("errors:slack", episode)
    told = (take("slack_digest_told") or "").split()
    if at := take("slack_digest_at"):
        put("digest:slack", {"at": at, "told": told})
