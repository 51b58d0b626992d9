"""How long a table that is written to all day may go without new data."""

from typing import Any

import numpy as np

from observer.detect.calendar import DAY, HOUR, WEEK
from observer.model.findings import Aspect, Kind
from observer.series.context import Survey
from observer.series.frame import NEWEST, PAUSE

_QUICK = 3 * HOUR  # arrivals closer than this show a table to be of that kind
_QUICK_ARRIVALS, _MOST_COUNTED = 5, 50
_SHORTEST = HOUR / 4
_MARGIN = 2.5
_SHIFTS = 8  # parts of the day, each with its own longest pause
_FADING = 0.95  # of such a record, each day


def note_arrival(survey: Survey, previous: float | None) -> dict[str, Any]:
    """Records the pause that began with the row at `previous`. Returns fields of the Watch."""
    state, frame = survey.subject.state, survey.frame
    if previous is None or state.scanned_at is None or state.arrived_at is None:
        return {"arrived_at": survey.now}
    pause = max(state.scanned_at.timestamp() - quiet_since(survey, previous), 0.0)
    was_reported = survey.is_open(Kind.FRESHNESS, Aspect.STALE)
    if not pause <= frame.get(PAUSE)[-1]:
        frame.get(PAUSE)[-1], frame.flags(PAUSE)[-1] = pause, was_reported
    waited = (survey.now - state.arrived_at).total_seconds()
    quick = waited <= _QUICK and not survey.layout.has_dates
    count = min(state.quick_arrivals + 1, _MOST_COUNTED) if quick else state.quick_arrivals - 3
    pauses: list[float] = []
    if count > 0:
        pauses = [each * _FADING ** (waited / DAY) for each in state.pauses or [0.0] * _SHIFTS]
        shift = _shift(survey, previous)
        pauses[shift] = max(pauses[shift], pause)
    return {"arrived_at": survey.now, "quick_arrivals": max(count, 0), "pauses": tuple(pauses)}


def quiet_since(survey: Survey, newest: float) -> float:
    """When the present pause began, not counting buckets that may well be empty."""
    frame = survey.frame
    if not survey.dated:
        return newest
    idle = np.flatnonzero(~(survey.band.low > 0) & (frame.starts > newest))
    return float(frame.ends[idle[-1]]) if len(idle) else newest


def allow_pause(survey: Survey, newest: float) -> tuple[float, float] | None:
    """The longest usual pause after the newest row, and its limit. None for other tables."""
    frame, state = survey.frame, survey.subject.state
    if state.quick_arrivals < _QUICK_ARRIVALS:
        return None
    recent = frame.ends > newest - WEEK - DAY
    watched = np.flatnonzero(recent & (frame.get(PAUSE) >= 0))
    pauses = frame.get(PAUSE)[watched]
    sound = pauses[~frame.flags(PAUSE)[watched]]
    if not len(sound):
        return None
    # The history shows how long before the end of each bucket its last row came.
    tails = (frame.ends - frame.starts - frame.get(NEWEST))[recent & (frame.ends < newest)]
    tails = np.sort(tails[tails >= 0]) if survey.dated else tails[:0]
    habit = np.sort(pauses)[-3] if len(pauses) >= 3 else 0  # reported thrice: its nature
    longest = float(max(sound.max(), habit, tails[len(tails) // 2] if len(tails) else 0))
    known_for = survey.now.timestamp() - frame.ends[watched[0]]
    if known_for < DAY:  # no night has been watched, so the history must show that it runs late
        if len(tails) < 3 or tails[len(tails) // 2] > HOUR:
            return None
        return longest, max(_MARGIN * max(longest, tails[-2]), 2 * _SHORTEST)
    if known_for < WEEK - DAY:  # nor has a weekend, which only a timestamp would foretell
        weekday = survey.now.astimezone(survey.subject.calendar.zone).weekday()
        weekend = 2 * DAY if not survey.dated and weekday in (5, 6, 0) else 0
        return longest, max(_MARGIN * longest, _SHORTEST) + weekend
    if state.pauses:  # the quiet of the night is no excuse at noon
        shift = _shift(survey, newest)
        nearby = max(state.pauses[(shift + step) % _SHIFTS] for step in (-1, 0, 1))
        longest = min(longest, 1.5 * nearby)
    return longest, max(_MARGIN * longest, _SHORTEST)


def _shift(survey: Survey, seconds: float) -> int:
    local = survey.subject.calendar.local(np.array([seconds], dtype=np.int64))
    return int(local[0] % DAY * _SHIFTS // DAY)
