"""The local hour of a row's timestamp, by arithmetic: no engine needs to know the time zone."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from observer.model.tables import Column, Family
from observer.warehouse.engines.base import Engine
from observer.warehouse.timestamps import Moments, Scale, Ticks

_SECOND = timedelta(seconds=1)
_DAY = 86_400


def of_column(
    engine: Engine, column: Column, scale: Scale, edges: Sequence[datetime], zone: tzinfo
) -> str | None:
    """None for dates, which have no hours."""
    name = engine.quote(column.name)
    if engine.seconds is None or engine.to_number is None:
        return None
    if isinstance(scale, Ticks):
        ticks = (engine.to_number if column.family is Family.TEXT else engine.as_float).format(name)
        seconds = f"{ticks} / {_SECOND // scale.tick}"
    elif isinstance(scale, Moments):
        own = engine.zoned_seconds if column.family is Family.TIMESTAMPTZ else None
        seconds = (own or engine.seconds).format(name)
    else:
        return None
    if isinstance(scale, Ticks) or column.family is Family.TIMESTAMPTZ:
        seconds += f" + {_offset(name, scale, edges, zone)}"
    return engine.hour.format(seconds)


def of_text(
    engine: Engine, utc: str, wall: str, scale: Scale, edges: Sequence[datetime], zone: tzinfo
) -> str | None:
    """`utc` and `wall` are ISO text, of which one is null."""
    if engine.seconds is None or (number := engine.to_number) is None:
        return None

    def digits(name: str, start: int) -> str:
        return number.format(engine.substring.format(name, start, 2))

    seconds = f"{digits(utc, 12)} * 3600 + {digits(utc, 15)} * 60"
    shifted = engine.hour.format(f"{seconds} + {_offset(utc, scale, edges, zone)}")
    return f"CASE WHEN {wall} IS NULL THEN {shifted} ELSE {digits(wall, 12)} END"


def _offset(name: str, scale: Scale, edges: Sequence[datetime], zone: tzinfo) -> str:
    """The seconds by which the zone is ahead of UTC, give or take a day: never negative."""
    changes = _changes(edges[0], edges[-1], zone)
    steps = [
        f"WHEN {name} < {scale.write(scale.position(at))} THEN {_ahead(at - _SECOND, zone)}"
        for at in changes
    ]
    last = _ahead(edges[-1], zone)
    return f"CASE {' '.join(steps)} ELSE {last} END" if steps else str(last)


@lru_cache(maxsize=64)
def _changes(start: datetime, end: datetime, zone: tzinfo) -> list[datetime]:
    """The moments at which the clocks change."""
    start = start.replace(microsecond=0)
    days = (start + timedelta(days=n) for n in range((end - start).days + 1))
    return [at for day in days if (at := _change_within(day, zone)) and at <= end]


def _change_within(day: datetime, zone: tzinfo) -> datetime | None:
    was = _ahead(day, zone)
    if _ahead(day + _DAY * _SECOND, zone) == was:
        return None
    second = bisect_left(range(_DAY), True, key=lambda s: _ahead(day + s * _SECOND, zone) != was)
    return day + second * _SECOND


def _ahead(moment: datetime, zone: tzinfo) -> int:
    return (moment.astimezone(zone).utcoffset() or timedelta()).seconds
