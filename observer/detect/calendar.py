"""Local time and public holidays of epoch seconds."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from observer.model.errors import InputError

if TYPE_CHECKING:
    from holidays import HolidayBase

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY

Seconds = NDArray[np.int64]

_EPOCH = date(1970, 1, 1)
_EPOCH_WEEKDAY = _EPOCH.weekday()


@dataclass(frozen=True)
class Calendar:
    """A time zone and, optionally, the public holidays of a country (`DE`) or region (`DE-BY`).

    Methods take an array of epoch seconds and answer for each in local time.
    """

    zone: ZoneInfo
    holidays: str | None = None

    def __post_init__(self) -> None:
        if self.holidays is not None:
            _public_holidays(self.holidays, _EPOCH.year)

    def local(self, seconds: Seconds) -> Seconds:
        """Wall-clock time, as seconds since a local midnight on 1 January 1970."""
        return _wall_clock(self.zone, np.asarray(seconds, dtype=np.int64).tobytes())

    def day(self, seconds: Seconds) -> NDArray[np.int64]:
        """The local date, as days since 1 January 1970."""
        return self.local(seconds) // DAY

    def weekday(self, seconds: Seconds) -> NDArray[np.int64]:
        """Monday is 0."""
        return (self.day(seconds) + _EPOCH_WEEKDAY) % 7

    def hour(self, seconds: Seconds) -> NDArray[np.int64]:
        return self.local(seconds) % DAY // HOUR

    def month_end(self, seconds: Seconds) -> NDArray[np.bool_]:
        """Whether it is the last day of a month."""
        tomorrow = (self.day(seconds) + 1).astype("datetime64[D]")
        return np.asarray(tomorrow == tomorrow.astype("datetime64[M]"))

    def holiday(self, seconds: Seconds) -> NDArray[np.bool_]:
        return self.days_off(self.day(seconds))

    def days_off(self, days: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether each date, as `day` gives it, is a public holiday."""
        if self.holidays is None or not days.size:
            return np.zeros(days.shape, dtype=bool)
        first, last = (_EPOCH + timedelta(days=int(day)) for day in (days.min(), days.max()))
        years = range(first.year, last.year + 1)
        return np.isin(days, [day for year in years for day in _days_off(self.holidays, year)])


@lru_cache(maxsize=64)  # the tables of one cycle share their buckets
def _wall_clock(zone: ZoneInfo, packed: bytes) -> Seconds:
    seconds = np.frombuffer(packed, dtype=np.int64)
    local = seconds + np.array([_offset(zone, s) for s in seconds.tolist()], dtype=np.int64)
    local.flags.writeable = False
    return local


def _offset(zone: ZoneInfo, seconds: int) -> int:
    offset = datetime.fromtimestamp(seconds, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=256)
def _days_off(code: str, year: int) -> tuple[int, ...]:
    return tuple((day - _EPOCH).days for day in _public_holidays(code, year))


@lru_cache(maxsize=256)
def _public_holidays(code: str, year: int) -> "HolidayBase":
    import holidays  # slow to import, and most configurations set none

    country, _, region = code.partition("-")
    try:
        return holidays.country_holidays(country.upper(), subdiv=region.upper() or None, years=year)
    except NotImplementedError as error:
        raise InputError(
            f"unknown holiday calendar {code!r}: use a country code such as 'US', "
            "or a country and a region such as 'DE-BY'"
        ) from error
