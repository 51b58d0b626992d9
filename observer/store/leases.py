"""When each table was last attempted, and which daemon is working on it.

Leases run on the database's clock, so replicas need not agree on the time.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from observer.store.locks import lock_until_commit
from observer.store.schema import Moment, metadata, upsert

LEASE_SECONDS = 15

leases = sa.Table(
    "observer_leases",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("attempted_at", Moment),
    sa.Column("setbacks", sa.Integer),  # attempts in a row that failed, or found no table
    sa.Column("holder", sa.Text, index=True),
    sa.Column("expires", sa.Double),  # epoch seconds
)


class Attempt(NamedTuple):
    at: datetime | None = None
    held: bool = False
    setbacks: int = 0


def attempts(db: sa.Connection) -> dict[str, Attempt]:
    """The daemon asks every few seconds, so the tables of one cycle come as one row."""
    clock = _clock(db)
    expires = sa.case((leases.c.holder.is_not(None), leases.c.expires))
    alike = leases.c.attempted_at, leases.c.setbacks, expires
    gather = sa.func.json_agg if db.dialect.name == "postgresql" else sa.func.json_group_array
    query = sa.select(gather(leases.c.asset, type_=sa.JSON), *alike).group_by(*alike)
    found = {}
    for assets, at, setbacks, until in db.execute(query):
        held = until is not None and _lasts(until, clock)
        found.update(dict.fromkeys(assets, Attempt(at, held, setbacks or 0)))
    return found


def claim(db: sa.Connection, wanted: Mapping[str, datetime | None], holder: str) -> list[str]:
    """Takes those that nobody holds and whose last attempt is still the one given."""
    lock_until_commit(db, "leases")
    clock = _clock(db)
    lost = {
        row.asset
        for row in db.execute(sa.select(leases).where(leases.c.asset.in_(wanted)))
        if row.attempted_at != wanted[row.asset] or (row.holder and _lasts(row.expires, clock))
    }
    won = [asset for asset in wanted if asset not in lost]
    expires = clock + LEASE_SECONDS
    upsert(db, leases, [{"asset": asset, "holder": holder, "expires": expires} for asset in won])
    return won


def renew(db: sa.Connection, holder: str) -> None:
    lock_until_commit(db, "leases")
    held = leases.c.holder == holder
    db.execute(leases.update().where(held).values(expires=_clock(db) + LEASE_SECONDS))


def release(db: sa.Connection, holder: str | None = None) -> None:
    """Frees the leases of one holder, or of all."""
    lock_until_commit(db, "leases")
    held = leases.c.holder == holder if holder else leases.c.holder.is_not(None)
    db.execute(leases.update().where(held).values(holder=None))


def finish(
    db: sa.Connection, assets: Collection[str], now: datetime | None, setbacks: Collection[str] = ()
) -> None:
    """Records the attempts and frees the leases. With no time, the tables are due at once."""
    lock_until_commit(db, "leases")
    so_far = sa.select(leases.c.asset, leases.c.setbacks).where(leases.c.asset.in_(setbacks))
    before = dict(db.execute(so_far).all()) if setbacks else {}
    counts = {asset: (before.get(asset) or 0) + 1 for asset in setbacks}
    rows = [
        {"asset": asset, "attempted_at": now, "setbacks": counts.get(asset, 0), "holder": None}
        for asset in assets
    ]
    upsert(db, leases, rows)


def prune(db: sa.Connection, before: datetime) -> None:
    lock_until_commit(db, "leases")
    db.execute(leases.delete().where(leases.c.attempted_at < before))


def _lasts(expires: float, clock: float) -> bool:
    # The upper bound frees a lease that was taken before the clock stepped back.
    return clock < expires <= clock + 2 * LEASE_SECONDS


def _clock(db: sa.Connection) -> float:
    moment = sa.func.clock_timestamp() if db.dialect.name == "postgresql" else sa.func.now()
    return float(db.execute(sa.select(sa.extract("epoch", moment))).scalar_one())
