"""Bounds the store. A table's own history is bounded by its `history` setting."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.store import catalog, incidents, jobs, leases, silences
from observer.store import tables as stored_tables
from observer.store.state import get_moment, set_value

# In the order in which other transactions take these subjects' locks.
_KEPT_DAYS = (
    (incidents.prune, 400),  # after they resolved
    (stored_tables.prune, 400),  # tables that are no longer checked
    (leases.prune, 400),
    (jobs.prune, 120),
    (silences.prune, 120),
    (catalog.prune, 30),  # dropped tables
)


def prune_daily(db: sa.Connection, now: datetime) -> None:
    last = get_moment(db, "pruned_at")
    set_value(db, "pruned_at", now.isoformat())
    # A leap of months is more likely a wrong clock than a reason to forget everything.
    if last and 0 < (now.date() - last.date()).days < 30:
        for prune, days in _KEPT_DAYS:
            prune(db, now - timedelta(days=days))
