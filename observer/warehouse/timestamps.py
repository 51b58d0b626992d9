"""The ways that a column can tell the time: how to write an edge for each, and read a value.

Edges are worked out here and sent as constants. So the column is compared bare, which lets
indexes and partitions prune, and no engine needs to know about time zones.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, Protocol

from observer.model.errors import InputError
from observer.model.scans import TimestampFormat
from observer.model.tables import Column, Family
from observer.warehouse.engines.base import Engine

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICKS: dict[TimestampFormat, timedelta] = {
    "epoch_s": timedelta(seconds=1),
    "epoch_ms": timedelta(milliseconds=1),
    "epoch_us": timedelta(microseconds=1),
}


class Scale(Protocol):
    def position(self, edge: datetime) -> Any:
        """The least value that is not before `edge`."""

    def write(self, position: Any) -> str: ...

    def read(self, value: Any) -> datetime: ...


@dataclass(frozen=True, slots=True)
class Moments:
    """Timestamps. Zoned ones are written in UTC, which is also the session's zone."""

    constant: str
    zone: tzinfo

    def position(self, edge: datetime) -> datetime:
        # Where the clock jumps at an edge, the skipped times (such as a midnight) come after it.
        tick = timedelta.resolution
        at, before = (t.astimezone(self.zone).replace(tzinfo=None) for t in (edge, edge - tick))
        return min(at, before + tick)

    def write(self, position: datetime) -> str:
        return self.constant.format(position)

    def read(self, value: Any) -> datetime:
        return zoned(value, self.zone)


@dataclass(frozen=True, slots=True)
class IsoText(Moments):
    def write(self, position: datetime) -> str:
        # Without trailing zeros, so that 2025-01-02 does not sort before its own midnight.
        text = str(position).removesuffix(":00").removesuffix(" 00:00")
        return self.constant.format(text.rstrip("0") if position.microsecond else text)


@dataclass(frozen=True, slots=True)
class Days:
    """A date stands for its first moment, so today's belongs to a bucket that ends at noon."""

    constant: str
    zone: tzinfo

    def position(self, edge: datetime) -> date:
        return first_day(edge, self.zone)

    def write(self, position: date) -> str:
        return self.constant.format(position)

    def read(self, value: Any) -> datetime:
        return zoned(value, self.zone)


@dataclass(frozen=True, slots=True)
class DayNumbers:
    """Dates such as 20250301."""

    constant: str
    zone: tzinfo

    def position(self, edge: datetime) -> int:
        return int(f"{first_day(edge, self.zone):%Y%m%d}")

    def write(self, position: int) -> str:
        return self.constant.format(position)

    def read(self, value: Any) -> datetime:
        return zoned(str(int(value)), self.zone)


@dataclass(frozen=True, slots=True)
class Ticks:
    constant: str
    tick: timedelta

    def position(self, edge: datetime) -> int:
        return -((EPOCH - edge) // self.tick)

    def write(self, position: int) -> str:
        return self.constant.format(position)

    def read(self, value: Any) -> datetime:
        return EPOCH + self.tick * float(value)


def first_day(edge: datetime, zone: tzinfo) -> date:
    return (edge - timedelta.resolution).astimezone(zone).date() + timedelta(days=1)


def zoned(value: Any, zone: tzinfo) -> datetime:
    """A date, a timestamp or ISO text, in UTC. One that has no offset is taken to be in `zone`."""
    if not isinstance(value, date):
        value = datetime.fromisoformat(value.removesuffix(" UTC").strip())
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def format_of(
    engine: Engine, column: Column, stated: TimestampFormat | None
) -> TimestampFormat | None:
    """None for a real date or timestamp, whatever was stated."""
    if column.family.is_temporal:
        return None if engine.enforces_types else stated or "iso"
    if stated is None and column.family == Family.TEXT:
        return "iso"
    if stated is None:
        raise InputError(
            f"{column.name} is of type {column.type or 'unknown'}; to use it as the timestamp,"
            " set timestamp_format to iso, epoch_s, epoch_ms, epoch_us or yyyymmdd"
        )
    if stated == "iso" and column.family != Family.TEXT and engine.enforces_types:
        raise InputError(f"timestamp_format iso is for text, and {column.name} is {column.type}")
    return stated


def scale_of(engine: Engine, family: Family, form: TimestampFormat | None, zone: tzinfo) -> Scale:
    number = "'{0}'" if family == Family.TEXT else "{0}"
    if form in _TICKS:
        return Ticks(number, _TICKS[form])
    if form == "yyyymmdd":
        return DayNumbers(number, zone)
    if form == "iso":
        return IsoText("'{0}'", zone)
    if family == Family.DATE:
        return Days(engine.constants[family], zone)
    return Moments(engine.constants[family], UTC if family == Family.TIMESTAMPTZ else zone)


def check_samples(column: Column, form: TimestampFormat, values: Iterable[Any]) -> None:
    """A wrong format matches no rows, which must not pass for an empty table."""
    likely = [found for value in values if (found := _likely_format(str(value).strip()))]
    if not likely:
        raise InputError(
            f"{column.name} holds neither ISO 8601 text, epoch numbers nor yyyymmdd dates;"
            " choose another `timestamp`, or convert it in a view"
        )
    if form not in likely:
        raise InputError(f"{column.name} does not hold {form}; set timestamp_format: {likely[0]}")


def _likely_format(text: str) -> TimestampFormat | None:
    digits = text.partition(".")[0]
    if digits.isdigit():
        by_length: dict[int, TimestampFormat] = {8: "yyyymmdd", 9: "epoch_s", 10: "epoch_s"}
        by_length |= {12: "epoch_ms", 13: "epoch_ms", 15: "epoch_us", 16: "epoch_us"}
        return by_length.get(len(digits))
    try:
        zoned(text, UTC)
    except ValueError:
        return None
    return "iso" if text[4] == "-" else None
