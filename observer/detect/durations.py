"""How long a job's run may take, and when its next run is due."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from statistics import median, median_low, quantiles

import numpy as np

from observer.detect.calendar import DAY, HOUR, WEEK, Calendar, Seconds
from observer.detect.robust import MAD_TO_SIGMA

MIN_HISTORY = 3
_RECENT = 60  # runs
_LEVEL = 21  # runs that set the usual length
_SETTLED = 10  # runs, before less than a doubling counts
_MATTERS = log(1.28)
_FEW_SECONDS = 20.0  # a delay that nobody minds, however short the job
_CHANCE_SLOPE = 0.04
_SIGMAS = 3.8


@dataclass(frozen=True, slots=True)
class ExpectedDuration:
    usual: float
    limit: float
    learning: bool


def allow_duration(
    past: Sequence[float], alike: Sequence[float] = (), strictness: float = 1.0
) -> ExpectedDuration | None:
    """From the seconds of healthy runs, oldest first. `alike` ran at the same time of the week."""
    if not past:
        return None
    logs = [log(max(seconds, 0.001)) for seconds in past[-_RECENT:]]
    # The last few runs follow a gradual slope, which is drift and no incident.
    centre = max(median(logs[-_LEVEL:]), median(logs[-5:]) - _CHANCE_SLOPE)
    middle = median(logs)
    errors = sorted(abs(value - middle) for value in logs)
    robust = MAD_TO_SIGMA * median(errors)
    # The median error is a noisy measure of spread, so it only says which errors to leave out.
    usual_errors = [error for error in errors if error <= 4 * robust] or [0.0]
    sigma = (sum(error**2 for error in usual_errors) / len(usual_errors)) ** 0.5
    reach = max(_MATTERS, _SIGMAS * sigma * (1 + 3 / len(logs)))
    if len(logs) < _SETTLED:
        reach = max(reach, log(1.8) if len(logs) < 5 else log(1.4))
    else:  # some jobs are slow now and then by nature
        reach = max(reach, 1.25 * (sorted(logs)[-max(3, len(logs) // 20)] - centre))
    if len(alike) >= 2 and (weekly := log(max(min(alike[-2:]), 0.001))) > centre + reach / 2:
        centre, reach = weekly, max(_MATTERS, min(reach, log(2)))
    usual = exp(centre)
    limit = max(usual * exp(strictness * reach), usual + strictness * _FEW_SECONDS)
    return ExpectedDuration(usual, limit, len(logs) < MIN_HISTORY)


def least_limit(past: Sequence[float], strictness: float = 1.0) -> float:
    """`allow_duration` never sets a lower limit than this, which is far quicker to work out."""
    usual = median_low(past[-_LEVEL:]) if past else 0.0
    return max(usual * exp(strictness * _MATTERS), usual + strictness * _FEW_SECONDS)


@dataclass(frozen=True, slots=True)
class NextRun:
    """Epoch seconds."""

    usual: float
    late: float  # somewhat late
    missed: float  # clearly not coming


def expect_run(starts: Seconds, calendar: Calendar) -> NextRun | None:
    """When the next run should start, if past runs kept a timetable. `starts` are in order."""
    if len(starts) < 7:
        return None
    gap = float(median(np.diff(starts[-30:]).tolist()))
    if not 0 < gap <= WEEK + HOUR:
        return None
    # A scheduler may or may not follow the local clock when it changes: the later time counts.
    local, found = calendar.local(starts), []
    offset = int(local[-1] - starts[-1])
    if by_fixed_clock := _next_run(starts + offset, gap):
        found.append((by_fixed_clock[0] - offset, by_fixed_clock[1]))
    has_changed = (local != starts + offset).any()
    if by_local_clock := _next_run(local, gap) if has_changed else by_fixed_clock:
        guess = np.array([by_local_clock[0] - offset], dtype=np.int64)
        offset = int(calendar.local(guess)[0] - guess[0])
        found.append((by_local_clock[0] - offset, by_local_clock[1]))
    if not found:
        return None
    usual, jitter = max(found)
    if calendar.holiday(np.array([usual], dtype=np.int64))[0]:
        return None
    late = max(3 * jitter, min(gap / 2, HOUR / 2), 120)
    missed = max(6 * jitter, min(2.5 * gap, HOUR), 600)
    return NextRun(usual, usual + late, usual + missed)


def _next_run(clock: Seconds, gap: float) -> tuple[float, float] | None:
    """Its time on that clock, and by how much runs usually miss theirs."""
    slack = min(gap / 4, 1.5 * HOUR)
    # The timetable repeats by the week if enough of it has been seen, or else by the day.
    if clock[-1] - clock[0] >= 2 * WEEK - gap:
        return _next_on_timetable(clock, WEEK, 2, slack)
    found = _next_on_timetable(clock, DAY, 1 if gap < 6 * HOUR else 5, slack)
    return None if found is None or _may_be_day_off(found[0], clock) else found


def _next_on_timetable(
    local: Seconds, period: int, repeats: int, slack: float
) -> tuple[float, float] | None:
    """The first time after the last run at which each of the last periods had a run."""
    last = local[-1]
    candidates = local[local > last - period + slack][:200] + period
    if local[0] > candidates[0] - repeats * period + slack:
        return None
    wanted = candidates[:, None] - period * np.arange(1, repeats + 1)
    misses = _nearest(local, wanted) - wanted
    kept = (np.abs(misses) <= slack).all(axis=1)
    # A job that runs at random has a run near any time, so its recent runs must fit as well.
    recent = local[local - period >= local[0] - slack][-14:]
    errors = np.abs(_nearest(local, recent - period) - (recent - period))
    if not kept.any() or len(errors) < 5:
        return None
    first, jitter = int(np.argmax(kept)), quantiles(errors.tolist(), n=5, method="inclusive")[-1]
    usual = float(candidates[first] + median(misses[first].tolist()))
    return (usual, jitter) if jitter <= slack / 2 else None


def _nearest(times: Seconds, wanted: Seconds) -> Seconds:
    after = np.clip(np.searchsorted(times, wanted), 1, len(times) - 1)
    before, following = times[after - 1], times[after]
    return np.where(wanted - before <= following - wanted, before, following)


def _may_be_day_off(moment: float, local: Seconds) -> bool:
    """A weekend day on which the job has not been seen to run."""
    weekday = (int(moment) // DAY + 3) % 7
    return weekday >= 5 and weekday not in (local // DAY + 3) % 7
