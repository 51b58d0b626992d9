"""Each table's state, and its history as one row per bucket."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from observer.model.states import History, TableState
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, Moment, metadata, upsert

states = sa.Table(
    "observer_watches",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("saved_at", Moment, nullable=False),
    sa.Column("has_findings", sa.Boolean, nullable=False, index=True),
    sa.Column("state", Document(TableState), nullable=False),
    sa.Column("series", Document(tuple[str, ...]), nullable=False),
)
# `figures` holds a little-endian double for each series, and `faulty` a bit. Series are only ever
# appended, and a row ends after its last known figure, so a new column rewrites no old row.
buckets = sa.Table(
    "observer_buckets",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("figures", sa.LargeBinary, nullable=False),
    sa.Column("faulty", sa.LargeBinary, nullable=False),
)

_ASSET = sa.bindparam("wanted", type_=sa.Text)
_STATE = sa.select(states.c.revision, states.c.state, states.c.series).where(
    states.c.asset == _ASSET
)
_BUCKETS = (
    sa.select(buckets.c.start, buckets.c.figures, buckets.c.faulty)
    .where(buckets.c.asset == _ASSET)
    .order_by(buckets.c.start)
)


@dataclass(frozen=True, slots=True)
class Record:
    """What is stored of one table. The revision guards against overwriting a newer state."""

    asset: str
    revision: int = 0
    state: TableState = field(default_factory=TableState)
    history: History = field(default_factory=History)


@dataclass(frozen=True, slots=True)
class Revision:
    stored: Record
    state: TableState
    history: History


def load_record(db: sa.Connection, asset: str) -> Record:
    row = db.execute(_STATE, {"wanted": asset}).first()
    if row is None:
        return Record(asset)
    rows = db.execute(_BUCKETS, {"wanted": asset}).all()
    return Record(asset, row.revision, row.state, _decode(row.series, rows))


def load_record_for_update(db: sa.Connection, asset: str) -> Record:
    lock_until_commit(db, "watches")
    return load_record(db, asset)


def all_states(db: sa.Connection, *, with_findings: bool = False) -> dict[str, TableState]:
    query = sa.select(states.c.asset, states.c.state)
    rows = db.execute(query.where(states.c.has_findings) if with_findings else query)
    return dict(rows.all())


def states_of(db: sa.Connection, assets: Collection[str]) -> dict[str, TableState]:
    query = sa.select(states.c.asset, states.c.state).where(states.c.asset.in_(assets))
    return dict(db.execute(query).all())


def save(db: sa.Connection, revisions: Sequence[Revision], now: datetime) -> set[str]:
    """Returns the assets saved. One that someone else has changed meanwhile is left as it is."""
    lock_until_commit(db, "watches")
    assets = [each.stored.asset for each in revisions]
    query = sa.select(states.c.asset, states.c.revision).where(states.c.asset.in_(assets))
    current = dict(db.execute(query).all())
    valid = [r for r in revisions if current.get(r.stored.asset, 0) == r.stored.revision]
    upsert(db, states, [_state_row(each, now) for each in valid])
    upsert(db, buckets, [row for each in valid for row in _changed_rows(each)])
    dropped = [
        {"wanted": each.stored.asset, "dropped": start}
        for each in valid
        for start in set(each.stored.history.starts.tolist()) - set(each.history.starts.tolist())
    ]
    if dropped:
        one = (buckets.c.asset == _ASSET) & (buckets.c.start == sa.bindparam("dropped"))
        db.execute(buckets.delete().where(one), dropped)
    return {each.stored.asset for each in valid}


def prune(db: sa.Connection, before: datetime) -> None:
    """Forgets the tables that have not been checked since `before`."""
    old = states.c.saved_at < before
    db.execute(buckets.delete().where(buckets.c.asset.in_(sa.select(states.c.asset).where(old))))
    db.execute(states.delete().where(old))


def _state_row(revision: Revision, now: datetime) -> dict[str, object]:
    return {
        "asset": revision.stored.asset,
        "revision": revision.stored.revision + 1,
        "saved_at": now,
        "has_findings": bool(revision.state.anomalies or revision.state.notices),
        "state": revision.state,
        "series": revision.history.series,
    }


def _changed_rows(revision: Revision) -> Iterator[dict[str, object]]:
    history = revision.history
    if history is revision.stored.history or not history.starts.size:
        return
    changed = ~_unchanged(revision.stored.history, history)
    figures = np.ascontiguousarray(history.values.T[changed], "<f8")
    widths = (~np.isnan(figures) * np.arange(1, figures.shape[1] + 1)).max(axis=1, initial=0)
    faulty = np.packbits(history.faulty.T[changed], axis=1)
    for i, start in enumerate(history.starts[changed].tolist()):
        yield {
            "asset": revision.stored.asset,
            "start": start,
            "figures": figures[i, : widths[i]].tobytes(),
            "faulty": faulty[i].tobytes().rstrip(b"\0"),
        }


def _unchanged(old: History, new: History) -> NDArray[np.bool_]:
    """Which buckets of the new history are stored as they are."""
    width = len(old.series)
    if not old.starts.size or width > len(new.series):
        return np.zeros(len(new.starts), np.bool_)
    places = np.minimum(np.searchsorted(old.starts, new.starts), len(old.starts) - 1)
    values, faulty = np.full(new.values.shape, np.nan), np.zeros(new.faulty.shape, np.bool_)
    values[:width], faulty[:width] = old.values[:, places], old.faulty[:, places]
    same = (values == new.values) | (np.isnan(values) & np.isnan(new.values))
    same &= faulty == new.faulty
    return np.asarray(same.all(axis=0) & (old.starts[places] == new.starts))


def _decode(series: tuple[str, ...], rows: Sequence[Sequence[object]]) -> History:
    width, mask_width = len(series), (len(series) + 7) // 8
    starts, figures, faulty = zip(*rows, strict=True) if rows else ((), (), ())
    unknown = np.full(width, np.nan, "<f8").tobytes()
    values = np.frombuffer(b"".join([row + unknown[len(row) :] for row in figures]), "<f8")
    bits = np.frombuffer(b"".join([row.ljust(mask_width, b"\0") for row in faulty]), np.uint8)
    return History(
        series=series,
        starts=np.array(starts, np.int64),
        values=values.reshape(len(rows), width).T.astype(np.float64, order="C"),
        faulty=np.unpackbits(bits.reshape(len(rows), mask_width), axis=1, count=width).T > 0,
    )
