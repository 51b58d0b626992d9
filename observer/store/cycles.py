"""When cycles ran."""

from datetime import datetime

import sqlalchemy as sa

from observer.store.state import get_moment, set_value

_FIRST, _LAST, _REPLAYED = "first_cycle_at", "last_cycle_at", "replayed_at"


def record_cycle(db: sa.Connection, moment: datetime) -> None:
    if last_cycle(db) is None:
        set_value(db, _FIRST, moment.isoformat())
    set_value(db, _LAST, moment.isoformat())


def record_replay(db: sa.Connection) -> None:
    """The last cycle was given its time, with `check --at`."""
    if last := last_cycle(db):
        set_value(db, _REPLAYED, last.isoformat())


def first_cycle(db: sa.Connection) -> datetime | None:
    return get_moment(db, _FIRST)


def last_cycle(db: sa.Connection) -> datetime | None:
    return get_moment(db, _LAST)


def present(db: sa.Connection, now: datetime) -> datetime:
    """The time to judge the store at. After a replay, that is the time that it was given."""
    last = last_cycle(db)
    return last if last and last == get_moment(db, _REPLAYED) else now
