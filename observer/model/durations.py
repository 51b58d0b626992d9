"""Times and lengths of time as people write and read them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from observer.model.errors import InputError

_UNITS = {
    "w": (604_800, "w wk wks week weeks"),
    "d": (86_400, "d day days"),
    "h": (3_600, "h hr hrs hour hours"),
    "m": (60, "m min mins minute minutes"),
    "s": (1, "s sec secs second seconds"),
}
_SECONDS = {word: seconds for seconds, words in _UNITS.values() for word in words.split()}
_TERM = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)[\s,]*")
_YEARS = range(1970, 3000)
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    """`15m`, `15 min`, `1h30m`, `2 Days`."""
    plain = text.strip().lower()
    terms = _TERM.findall(plain)
    if not terms or _TERM.sub("", plain) or any(unit not in _SECONDS for _, unit in terms):
        raise InputError(f"{text!r} is not a length of time; write it like 30s, 15m, 2h or 90d")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in terms)
    if not 0 < round(seconds, 6) <= _LONGEST.total_seconds():
        raise InputError(f"{text!r} must be more than zero and at most 100 years")
    return timedelta(seconds=seconds)


def parse_time(text: str, zone: tzinfo) -> datetime:
    """A time without an offset is in the configured zone."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise InputError(f"{text!r} is not a time; write it like 2025-09-18T02:00:00Z") from error
    if moment.year not in _YEARS:
        raise InputError(f"{text!r} is not in the years {_YEARS[0]} to {_YEARS[-1]}")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def parse_since(text: str, zone: tzinfo) -> datetime | timedelta:
    """A time, which starts with its year, or how far to go back."""
    return parse_time(text, zone) if re.match(r"\s*\d{4}-", text) else parse_duration(text)


def format_duration(length: timedelta | float) -> str:
    """The two largest units, such as `1d 4h` or `45s`. A number means seconds."""
    seconds = round(length.total_seconds() if isinstance(length, timedelta) else length)
    days, hours, minutes = seconds // 86_400, seconds // 3_600 % 24, seconds // 60 % 60
    terms = [(days, "d"), (hours, "h"), (minutes, "m"), (seconds % 60, "s")]
    first = next((i for i, (count, _) in enumerate(terms) if count), 3)
    return " ".join(f"{n}{unit}" for n, unit in terms[first : first + 2] if n) or "0s"
