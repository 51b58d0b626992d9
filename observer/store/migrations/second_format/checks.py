"""Series get an identity, anomalies a table of their own, and tables a profile."""

import json
import struct
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

Json = dict[str, Any]

_TABLES = sa.table("observer_table_states", *map(sa.column, ("asset", "state", "series")))
_JOBS = sa.table("observer_jobs", sa.column("name"), sa.column("state"))
_INCIDENTS = sa.table("observer_incidents", sa.column("id"), sa.column("incident"))
_BUCKETS = sa.table(
    "observer_buckets", sa.column("asset"), sa.column("start"), sa.column("figures")
)


def upgrade() -> None:
    anomalies = _change_tables()
    db, found = op.get_bind(), {}
    for asset, state, series in db.execute(sa.select(_TABLES)).all():
        old, names = json.loads(state), json.loads(series)
        found[asset] = old.pop("anomalies")
        old["watched_since"] = _watched_since(old["scanned_at"], found[asset])
        new = _table_state(db, asset, old, names)
        columns = {"state": json.dumps(new), "series": json.dumps([_series(n, old) for n in names])}
        db.execute(_TABLES.update().where(_TABLES.c.asset == asset), columns)
    for name, state in db.execute(sa.select(_JOBS).where(_JOBS.c.state.is_not(None))).all():
        old = json.loads(state)
        found[f"job {name}"] = old.pop("anomalies")
        new = old | {"watched_since": _watched_since(old["last_run_at"], found[f"job {name}"])}
        db.execute(_JOBS.update().where(_JOBS.c.name == name), {"state": json.dumps(new)})
    rows = [
        {"holder": holder, "position": position, "anomaly": json.dumps(_anomaly(each))}
        for holder, own in found.items()
        for position, each in enumerate(own)
    ]
    op.bulk_insert(anomalies, rows)
    for number, text in db.execute(sa.select(_INCIDENTS)).all():
        incident = json.loads(text)
        diagnosis = incident["diagnosis"]
        diagnosis["root"] = _anomaly(diagnosis["root"])
        diagnosis["symptoms"] = list(map(_anomaly, diagnosis["symptoms"]))
        db.execute(
            _INCIDENTS.update().where(_INCIDENTS.c.id == number), {"incident": json.dumps(incident)}
        )


def _change_tables() -> sa.Table:
    tables = op.create_table(
        "observer_table_states",
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.Column("has_findings", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("series", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("asset", name=op.f("pk_observer_table_states")),
    )
    op.create_index(
        op.f("ix_observer_table_states_has_findings"), "observer_table_states", ["has_findings"]
    )
    names = [column.name for column in tables.columns]
    op.execute(
        tables.insert().from_select(
            names, sa.table("observer_watches", *map(sa.column, names)).select()
        )
    )
    op.drop_table("observer_watches")
    op.add_column("observer_buckets", sa.Column("limits", sa.LargeBinary()))
    return op.create_table(
        "observer_anomalies",
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("anomaly", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("holder", "position", name=op.f("pk_observer_anomalies")),
    )


def _series(name: str, state: Json) -> str | list[Any]:
    """`nulls:price` becomes a metric. `left` held only the counts that had changed."""
    stat, colon, columns = name.partition(":")
    if not colon:
        return "current_rows" if name == "left" else name
    is_one = stat != "duplicates" or any(column[0] == columns for column in state["columns"])
    return [stat, [columns] if is_one else columns.split(","), None, None, None]


def _table_state(db: sa.Connection, asset: str, old: Json, names: list[str]) -> Json:
    kept = ("checked_at", "notices", "health", "scanned_at", "basis", "columns", "snapshots")
    profile = {key: old[key] for key in ("timestamp", "bucket_seconds", "keeps_past", "maturing")}
    shape = "events" if old["timestamp"] else "dimension"
    return {key: old[key] for key in kept} | {
        "profile": profile
        | {"rejected": old["undated"], "shape": shape if old["scanned_at"] else None},
        "watched_since": old["watched_since"],
        "feedback": [_accepted(db, asset, old, names, *each) for each in old["accepted"]],
        "arrivals": {
            "last_at": old["arrived_at"],
            "resting": old["resting"],
            "quick": old["quick_arrivals"],
            "pauses": old["pauses"],
        },
        "baseline": [[_series(name, old), value] for name, value in old["baseline"]],
    }


def _accepted(
    db: sa.Connection, asset: str, old: Json, names: list[str], name: str, start: int
) -> list[Any]:
    """The level was not kept, only its bucket."""
    one = (_BUCKETS.c.asset == asset) & (_BUCKETS.c.start == start)
    figures = bytes(db.scalar(sa.select(_BUCKETS.c.figures).where(one)) or b"")
    offset = 8 * names.index(name) if name in names else len(figures)
    value = struct.unpack_from("<d", figures, offset)[0] if offset < len(figures) else 0.0
    at = datetime.fromtimestamp(start, UTC).isoformat()
    return ["level", _series(name, old), start, value if value == value else 0.0, 0.0, at]


def _watched_since(last_checked: str | None, anomalies: list[Json]) -> str | None:
    """What has become normal by now stays so. A fault that is open does not become so."""
    return min(filter(None, (last_checked, *(each["since"] for each in anomalies))), default=None)


def _anomaly(old: Json) -> Json:
    aspect = "reformatted" if old["aspect"] == "respelt" else old["aspect"]
    renamed = {"healthy_at" if key == "sound_at" else key: value for key, value in old.items()}
    return renamed | {"aspect": aspect, "check": _check(old)}


def _check(old: Json) -> str:
    """It is part of an anomaly's identity, so the next check must find the same."""
    if old["kind"] == "values" and old["aspect"] in ("low", "high"):
        return "scale"
    if old["kind"] != "volume" or old["aspect"] == "changed":
        return ""
    if old["summary"].startswith("older rows"):
        return "history"
    if old["summary"].startswith(("gained", "lost")):
        return "growth"
    return "" if old["bucket"] else "size"
