"""How long a table that is written to all day may go without new data."""

from dataclasses import replace

import numpy as np

from observer.detect.calendar import DAY, HOUR, WEEK
from observer.model.findings import Kind
from observer.model.states import Arrivals
from observer.series.context import Context
from observer.series.frame import NEWEST, PAUSE

_QUICK = 3 * HOUR  # arrivals closer than this show a table to be of that kind
_QUICK_ARRIVALS, _MOST_COUNTED = 5, 50
_SHORTEST = HOUR / 4
_MARGIN = 2.5
_SHIFTS = 8  # parts of the day, each with its own longest pause
_FADING = 0.95  # of such a record, each day


def note_arrival(context: Context, previous: float | None) -> Arrivals:
    """Records the pause that began with the row at `previous`."""
    state, frame = context.subject.state, context.frame
    if previous is None or state.scanned_at is None or state.arrivals.last_at is None:
        return replace(state.arrivals, last_at=context.now, resting=False)
    pause = max(state.scanned_at.timestamp() - quiet_since(context, previous), 0.0)
    was_reported = any(each.kind is Kind.FRESHNESS and not each.suspect for each in state.anomalies)
    if not pause <= frame.get(PAUSE)[-1]:
        frame.get(PAUSE)[-1], frame.flags(PAUSE)[-1] = pause, was_reported
    waited = (context.now - state.arrivals.last_at).total_seconds()
    quick = waited <= _QUICK and not context.layout.has_dates
    count = min(state.arrivals.quick + 1, _MOST_COUNTED) if quick else state.arrivals.quick - 3
    pauses: list[float] = []
    if count > 0:
        pauses = [
            each * _FADING ** (waited / DAY) for each in state.arrivals.pauses or [0.0] * _SHIFTS
        ]
        shift = _shift(context, previous)
        pauses[shift] = max(pauses[shift], pause)
    return Arrivals(last_at=context.now, quick=max(count, 0), pauses=tuple(pauses))


def quiet_since(context: Context, newest: float) -> float:
    """When the present pause began, not counting buckets that may well be empty."""
    frame = context.frame
    if not context.dated:
        return newest
    idle = np.flatnonzero(~(context.expected.low > 0) & (frame.starts > newest))
    return float(frame.ends[idle[-1]]) if len(idle) else newest


def allow_pause(context: Context, newest: float) -> tuple[float, float] | None:
    """The longest usual pause after the newest row, and its limit. None for other tables."""
    frame, state = context.frame, context.subject.state
    if state.arrivals.quick < _QUICK_ARRIVALS:
        return None
    recent = frame.ends > newest - WEEK - DAY
    watched = np.flatnonzero(recent & (frame.get(PAUSE) >= 0))
    pauses = frame.get(PAUSE)[watched]
    healthy = pauses[~frame.flags(PAUSE)[watched]]
    if not len(healthy):
        return None
    # The history shows how long before the end of each bucket its last row came.
    tails = (frame.ends - frame.starts - frame.get(NEWEST))[recent & (frame.ends < newest)]
    tails = np.sort(tails[tails >= 0]) if context.dated else tails[:0]
    longest = float(max(healthy.max(), tails[len(tails) // 2] if len(tails) else 0))
    known_for = context.now.timestamp() - frame.ends[watched[0]]
    if known_for < DAY:  # no night has been watched, so the history must show that it runs late
        if len(tails) < 3 or tails[len(tails) // 2] > HOUR:
            return None
        return longest, max(_MARGIN * max(longest, tails[-2]), 2 * _SHORTEST)
    if known_for < WEEK - DAY:  # nor has a weekend, which only a timestamp would foretell
        weekday = context.now.astimezone(context.subject.calendar.zone).weekday()
        weekend = 2 * DAY if not context.dated and weekday in (5, 6, 0) else 0
        return longest, max(_MARGIN * longest, _SHORTEST) + weekend
    if state.arrivals.pauses:  # the quiet of the night is no excuse at noon
        shift = _shift(context, newest)
        nearby = max(state.arrivals.pauses[(shift + step) % _SHIFTS] for step in (-1, 0, 1))
        longest = min(longest, 1.5 * nearby)
    return longest, max(_MARGIN * longest, _SHORTEST)


def _shift(context: Context, seconds: float) -> int:
    local = context.subject.calendar.local(np.array([seconds], dtype=np.int64))
    return int(local[0] % DAY * _SHIFTS // DAY)
