"""Figures as people read them."""

from math import floor, log10

from observer.detect.calendar import DAY, HOUR, WEEK
from observer.model.durations import format_duration
from observer.model.wording import plural


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    digits = 1 if 0 < share < 0.0095 or 0.99 < share < 1 else 0
    return f"{share:.{digits}%}"


def rows(count: float) -> str:
    return plural(round(count), "row") if count else "no rows"


def roughly(number: float) -> str:
    """A forecast, to the two digits that it deserves."""
    return f"{round(number, min(1 - floor(log10(number)), 0)):,.0f}" if number >= 1 else "none"


def times(ratio: float) -> str:
    if ratio > 1e12:
        return "over a trillion"
    return f"{ratio:.1f}" if ratio < 9.95 else roughly(ratio)


def per_bucket(step: int) -> str:
    named = {HOUR: "an hour", DAY: "a day", WEEK: "a week"}
    return f"in {named.get(step) or format_duration(step)}"


def span(seconds: float) -> str:
    """A long stretch, roughly."""
    if seconds >= 2 * WEEK:
        return f"{round(seconds / WEEK)} weeks"
    return f"{round(seconds / DAY)} days" if seconds >= 2 * DAY else format_duration(seconds)
