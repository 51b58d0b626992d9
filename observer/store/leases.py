"""When each table was last attempted, and which daemon is working on it.

Leases run on the database's clock, so replicas need not agree on the time.
"""

from collections.abc import Collection, Mapping
from datetime import datetime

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


def attempts(db: sa.Connection) -> dict[str, datetime | None]:
    return dict(db.execute(sa.select(leases.c.asset, leases.c.attempted_at)).all())


def claim(db: sa.Connection, wanted: Mapping[str, datetime | None], holder: str) -> list[str]:
    """Takes those that nobody holds and whose last attempt is still the one given."""
    lock_until_commit(db, "leases")
    clock = _clock(db)
    lost = {
        row.asset
        for row in db.execute(sa.select(leases).where(leases.c.asset.in_(wanted)))
        if row.attempted_at != wanted[row.asset] or (row.holder and row.expires > clock)
    }
    won = [asset for asset in wanted if asset not in lost]
    expires = clock + LEASE_SECONDS
    upsert(db, leases, [{"asset": asset, "holder": holder, "expires": expires} for asset in won])
    return won


def renew(db: sa.Connection, holder: str, assets: Collection[str]) -> None:
    lock_until_commit(db, "leases")
    held = (leases.c.holder == holder) & leases.c.asset.in_(assets)
    db.execute(leases.update().where(held).values(expires=_clock(db) + LEASE_SECONDS))


def finish(db: sa.Connection, assets: Collection[str], now: datetime | None) -> None:
    """Records the attempt and frees the lease. With no time, the tables are due at once."""
    lock_until_commit(db, "leases")
    upsert(db, leases, [{"asset": asset, "attempted_at": now, "holder": None} for asset in assets])


def prune(db: sa.Connection, before: datetime) -> None:
    lock_until_commit(db, "leases")
    db.execute(leases.delete().where(leases.c.attempted_at < before))


def _clock(db: sa.Connection) -> float:
    return float(db.execute(sa.select(sa.extract("epoch", sa.func.clock_timestamp()))).scalar_one())
