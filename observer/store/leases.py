"""When each table was last attempted, and which daemon is working on it.

Leases run on the database's clock, so replicas need not agree on the time.
"""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from observer.store.locks import lock_until_commit
from observer.store.schema import Moment, metadata, upsert

LEASE_SECONDS = 15

leases = sa.Table(
    "observer_leases",
    metadata,
    sa.Column("asset", sa.Text, primary_key=True),
    sa.Column("attempted_at", Moment),
    sa.Column("holder", sa.Text, index=True),
    sa.Column("expires", sa.Double),  # epoch seconds
)


class Attempt(NamedTuple):
    at: datetime | None = None
    held: bool = False


def attempts(db: sa.Connection) -> dict[str, Attempt]:
    clock = _clock(db)
    rows = db.execute(sa.select(leases))
    return {row.asset: Attempt(row.attempted_at, _is_held(row, clock)) for row in rows}


def claim(db: sa.Connection, wanted: Mapping[str, datetime | None], holder: str) -> list[str]:
    """Takes those that nobody holds and whose last attempt is still the one given."""
    lock_until_commit(db, "leases")
    clock = _clock(db)
    lost = {
        row.asset
        for row in db.execute(sa.select(leases).where(leases.c.asset.in_(wanted)))
        if row.attempted_at != wanted[row.asset] or _is_held(row, clock)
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


def finish(db: sa.Connection, assets: Collection[str], now: datetime | None) -> None:
    """Records the attempt and frees the lease. With no time, the tables are due at once."""
    lock_until_commit(db, "leases")
    upsert(db, leases, [{"asset": asset, "attempted_at": now, "holder": None} for asset in assets])


def prune(db: sa.Connection, before: datetime) -> None:
    lock_until_commit(db, "leases")
    db.execute(leases.delete().where(leases.c.attempted_at < before))


def _is_held(row: Any, clock: float) -> bool:
    # The upper bound frees a lease that was taken before the clock stepped back.
    return row.holder is not None and clock < row.expires <= clock + 2 * LEASE_SECONDS


def _clock(db: sa.Connection) -> float:
    moment = sa.func.clock_timestamp() if db.dialect.name == "postgresql" else sa.func.now()
    return float(db.execute(sa.select(sa.extract("epoch", moment))).scalar_one())
