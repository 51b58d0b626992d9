"""Figures and their subjects, as people read them."""

from math import floor, log10

from observer.detect.calendar import DAY, HOUR, WEEK
from observer.model.durations import format_duration
from observer.model.scans import Metric, Series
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


def amount(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1_000 else f"{number:.4g}"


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


def usual_share(share: float) -> str:
    return percent(share) if share else "none"


def size_change(ratio: float) -> str:
    if not ratio:
        return "has fallen to zero"
    if ratio > 1:
        return f"values are {times(ratio)} times their usual size"
    if ratio > 0.1:
        return f"values are {percent(ratio)} of their usual size"
    return f"values are {times(1 / ratio)} times smaller than usual"


def metric(series: Series) -> Metric:
    """For a check whose series are all metrics."""
    assert isinstance(series, Metric)
    return series


def target(series: Series) -> str:
    """What a metric is of: a column, a field or a key, and perhaps one segment."""
    of = metric(series)
    named = of.dimension.name if len(of.columns) == 1 else ", ".join(of.columns)
    return named + (f" where {of.segment.condition}" if of.segment else "")


def in_field(series: Series) -> str:
    """To begin a summary, which is read after the name of the column."""
    field = metric(series).field
    return f"field {field}: " if field else ""
