"""Each table's state, and its history as one row per bucket."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from observer.model.findings import Anomaly
from observer.model.scans import Series
from observer.model.states import History, TableState
from observer.store.anomalies import load_anomalies, replace_anomalies
from observer.store.history_cache import LIMIT_TYPE, HistoryCache
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, Moment, metadata, upsert

_SERIES = Document(tuple[Series, ...])
states = sa.Table(
    "observer_table_states",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("saved_at", Moment, nullable=False),
    sa.Column("has_findings", sa.Boolean, nullable=False, index=True),
    sa.Column("state", Document(TableState), nullable=False),
    sa.Column("series", _SERIES, nullable=False),
)
# `figures` holds a little-endian double for each series, and `faulty` a bit. `limits` holds two
# floats for each, if the bucket was judged. New series are appended, and a row ends after its last
# known figure, so a new column rewrites no old row.
buckets = sa.Table(
    "observer_buckets",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("figures", sa.LargeBinary, nullable=False),
    sa.Column("faulty", sa.LargeBinary, nullable=False),
    sa.Column("limits", sa.LargeBinary),
)

_ASSET = sa.bindparam("wanted", type_=sa.Text)
_STATE = sa.select(
    states.c.revision,
    states.c.saved_at,
    states.c.state,
    states.c.has_findings,
    sa.type_coerce(states.c.series, sa.Text),  # not yet parsed
).where(states.c.asset == _ASSET)
_UPDATE = states.update().where(states.c.asset == _ASSET)
_BUCKETS = (
    sa.select(buckets.c.start, buckets.c.figures, buckets.c.faulty, buckets.c.limits)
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


def load_record(
    db: sa.Connection,
    asset: str,
    needs_history: Callable[[TableState], bool] = lambda state: True,
    cache: HistoryCache | None = None,
) -> Record:
    """One that is loaded without its history, and saved so, leaves that as it is."""
    row = db.execute(_STATE, {"wanted": asset}).first()
    if row is None:
        return Record(asset)
    revision, saved_at, state, has_findings, series = row
    cached = cache and cache.take(asset, (revision, saved_at))
    if has_findings:
        state = _joined({asset: state}, load_anomalies(db, [asset]))[asset]
    if not needs_history(state):
        return Record(asset, revision, state)
    if cached:
        return Record(asset, revision, state, cached)
    rows = db.execute(_BUCKETS, {"wanted": asset}).all()
    return Record(asset, revision, state, _decode(_SERIES.parse(series), rows))


def load_record_for_update(db: sa.Connection, asset: str) -> Record:
    lock_until_commit(db, "table states")
    return load_record(db, asset)


def all_states(db: sa.Connection, *, with_findings: bool = False) -> dict[str, TableState]:
    query = sa.select(states.c.asset, states.c.state)
    rows = db.execute(query.where(states.c.has_findings) if with_findings else query)
    return _joined(dict(rows.all()), load_anomalies(db))


def states_of(db: sa.Connection, assets: Collection[str]) -> dict[str, TableState]:
    query = sa.select(states.c.asset, states.c.state).where(states.c.asset.in_(assets))
    return _joined(dict(db.execute(query).all()), load_anomalies(db, assets))


def save(db: sa.Connection, revisions: Sequence[Revision], now: datetime) -> set[str]:
    """Returns the assets saved. One that someone else has changed meanwhile is left as it is."""
    lock_until_commit(db, "table states")
    assets = [each.stored.asset for each in revisions]
    query = sa.select(states.c.asset, states.c.revision).where(states.c.asset.in_(assets))
    current = dict(db.execute(query).all())
    valid = [r for r in revisions if current.get(r.stored.asset, 0) == r.stored.revision]
    _save_states(db, valid, now)
    changed = (r for r in valid if r.state.anomalies != r.stored.state.anomalies)
    replace_anomalies(db, {each.stored.asset: each.state.anomalies for each in changed})
    upsert(db, buckets, [row for each in valid for row in _changed_rows(each)])
    dropped = [
        {"wanted": each.stored.asset, "dropped": start}
        for each in valid
        for start in _dropped_starts(each.stored.history, each.history)
    ]
    if dropped:
        one = (buckets.c.asset == _ASSET) & (buckets.c.start == sa.bindparam("dropped"))
        db.execute(buckets.delete().where(one), dropped)
    return {each.stored.asset for each in valid}


def prune(db: sa.Connection, before: datetime) -> None:
    """Forgets the tables that have not been checked since `before`."""
    old = states.c.saved_at < before
    db.execute(buckets.delete().where(buckets.c.asset.in_(sa.select(states.c.asset).where(old))))
    replace_anomalies(db, dict.fromkeys(db.scalars(sa.select(states.c.asset).where(old)), ()))
    db.execute(states.delete().where(old))


def _joined(
    stored: Mapping[str, TableState], anomalies: Mapping[str, tuple[Anomaly, ...]]
) -> dict[str, TableState]:
    return {
        asset: replace(state, anomalies=anomalies[asset]) if asset in anomalies else state
        for asset, state in stored.items()
    }


def _save_states(db: sa.Connection, revisions: Sequence[Revision], now: datetime) -> None:
    """The list of series is long, and seldom changes."""
    whole, updates = [], []
    for each in revisions:
        asset, state, series = each.stored.asset, each.state, each.history.series
        row = {
            "revision": each.stored.revision + 1,
            "saved_at": now,
            "has_findings": bool(state.anomalies or state.notices),
            "state": replace(state, anomalies=()) if state.anomalies else state,
        }
        if each.stored.revision and series == each.stored.history.series:
            updates.append(row | {"wanted": asset})
        else:
            whole.append(row | {"asset": asset, "series": series})
    upsert(db, states, whole)
    if updates:
        db.execute(_UPDATE, updates)


def _dropped_starts(old: History, new: History) -> set[int]:
    is_continued = new.starts.tobytes().startswith(old.starts.tobytes())
    return set() if is_continued else set(old.starts.tolist()) - set(new.starts.tolist())


def _changed_rows(revision: Revision) -> Iterator[dict[str, object]]:
    history = revision.history
    if history is revision.stored.history or not history.starts.size:
        return
    changed = np.flatnonzero(~_unchanged(revision.stored.history, history))
    figures = _packed(history.values.T[changed].astype("<f8"))
    limits = _packed(_limits(history.low.T[changed], history.high.T[changed]))
    faulty = np.packbits(history.faulty.T[changed], axis=1)
    for i, start in enumerate(history.starts[changed].tolist()):
        yield {
            "asset": revision.stored.asset,
            "start": start,
            "figures": figures[i],
            "faulty": faulty[i].tobytes().rstrip(b"\0"),
            "limits": limits[i],
        }


def _limits(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float32]:
    """For each bucket, each series' low and high in turn."""
    limits = np.empty((len(low), 2 * low.shape[1]), LIMIT_TYPE)
    with np.errstate(over="ignore"):  # a limit that large rules nothing out
        limits[:, 0::2], limits[:, 1::2] = low, high
    return limits


def _packed(rows: NDArray[Any]) -> list[bytes]:
    widths = (~np.isnan(rows) * np.arange(1, rows.shape[1] + 1)).max(axis=1, initial=0)
    return [row[:width].tobytes() for row, width in zip(rows, widths.tolist(), strict=True)]


def _unpacked(rows: Sequence[bytes | None], width: int, kind: str) -> NDArray[np.float64]:
    unknown = np.full(width, np.nan, kind).tobytes()
    joined = b"".join([(row or b"") + unknown[len(row or b"") :] for row in rows])
    return np.frombuffer(joined, kind).reshape(len(rows), width).T.astype(np.float64, order="C")


def _unchanged(old: History, new: History) -> NDArray[np.bool_]:
    """Which buckets of the new history are stored as they are."""
    width = len(old.series)
    if not old.starts.size or old.series != new.series[:width]:
        return np.zeros(len(new.starts), np.bool_)
    places = np.minimum(old.starts.searchsorted(new.starts), len(old.starts) - 1)
    same = old.faulty.take(places, axis=1) == new.faulty[:width]
    for before, after in ((old.values, new.values), (old.low, new.low), (old.high, new.high)):
        # As bits, since NaN is not equal to itself.
        same &= before.take(places, axis=1).view(np.int64) == after[:width].view(np.int64)
    # A new series may have a verdict where it has no value.
    has_no_more = (np.isnan(new.values[width:]) & np.isnan(new.low[width:])).all(axis=0)
    return np.asarray(same.all(axis=0) & (old.starts[places] == new.starts) & has_no_more)


def _decode(series: tuple[Series, ...], rows: Sequence[Sequence[Any]]) -> History:
    width, mask_width = len(series), (len(series) + 7) // 8
    starts, figures, faulty, limits = zip(*rows, strict=True) if rows else ((), (), (), ())
    bits = np.frombuffer(b"".join([row.ljust(mask_width, b"\0") for row in faulty]), np.uint8)
    ranges = _unpacked(limits, 2 * width, LIMIT_TYPE)
    return History(
        series=series,
        starts=np.array(starts, np.int64),
        values=_unpacked(figures, width, "<f8"),
        faulty=np.unpackbits(bits.reshape(len(rows), mask_width), axis=1, count=width).T > 0,
        low=ranges[0::2],
        high=ranges[1::2],
    )
