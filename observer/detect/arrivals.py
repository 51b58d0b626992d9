"""When a bucket's data is due, learned from when that of earlier buckets was seen to arrive."""

from collections.abc import Sequence
from statistics import median, median_low
from typing import NamedTuple

from observer.detect.calendar import DAY, HOUR, WEEK

_RECENT = 14  # loads that the deadline is learned from
_WEEK_OF_LOADS = 7
_GRACE = 1.5 * HOUR  # more than the usual time between checks
_LONGEST_GRACE = 6 * HOUR


class Arrival(NamedTuple):
    """Checks only bracket an arrival. Lags are seconds from the end of the bucket."""

    end: float  # epoch seconds
    phase: int  # the bucket's start on the local clock
    after: float  # the lag of the last check before it; NaN if there was none
    by: float  # the lag of the first check that saw it
    late: bool  # it missed its deadline

    @property
    def seen_at(self) -> float:
        return self.end + self.by


def deadline(
    arrivals: Sequence[Arrival], phase: int, step: int, strictness: float = 1.0
) -> float | None:
    """The lag by which the bucket at `phase` should be there. None if nothing is known yet."""
    recent = _loads(arrivals)
    loads = [load for load in recent if not load.late] or _loads(
        [a for a in arrivals if not a.late]
    )
    if not loads:
        return None
    usual = _allowance(loads, step, strictness)
    if all(load.late for load in recent[:_WEEK_OF_LOADS]):
        return usual  # late every day is a fault that lasts, and no weekday's timetable
    waits = (
        _wait([each for each in arrivals if (phase - each.phase) % period == 0], usual, period)
        for period in (DAY, WEEK)
        if period > step
    )
    return max([usual, *(_allowance(wait, step, strictness) for wait in waits if wait)])


def _loads(arrivals: Sequence[Arrival]) -> list[Arrival]:
    """The newest bucket that each check brought, latest first. A backfill is one load."""
    loads: list[Arrival] = []
    for arrival in reversed(arrivals):
        if not loads or abs(arrival.seen_at - loads[-1].seen_at) > 1:
            loads.append(arrival)
            if len(loads) == _RECENT:
                break
    return loads


def _wait(peers: list[Arrival], usual: float, period: int) -> list[Arrival]:
    """The proof that buckets at this time of the day or week always wait for a later load.

    Friday's rows may come on Monday. Once is an outage; twice running is the timetable.
    """
    telling = [each for each in peers if each.after >= usual or each.by <= usual + HOUR][-2:]
    waited = [each for each in telling if usual <= each.after < usual + period]
    if not waited or waited[-1] is not telling[-1]:
        return []
    if len(waited) == 2 and waited[1].seen_at - waited[0].seen_at > period / 2:
        return waited
    return [] if waited[-1].late else waited[-1:]


def _allowance(arrivals: list[Arrival], step: int, strictness: float) -> float:
    """Grace is added only to lags at which data was seen to be missing.

    So a table that is checked once a day, and was always there by then, is due at that check.
    """
    jitter = min(step / 6, HOUR / 4)
    there = median_low(each.by for each in arrivals) - jitter
    missing = sorted(each.after for each in arrivals if each.after == each.after)
    if not missing:
        return there
    longest = missing[-2] if len(missing) > 2 else missing[-1]
    grace = max(longest / 2, min(step / 2, _GRACE)) + min(longest - median(missing), step / 8)
    return max(there, longest + strictness * min(grace, _LONGEST_GRACE))
