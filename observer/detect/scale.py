"""Whether the typical size of a column's numbers has changed, as when cents replace dollars."""

import numpy as np

from observer.detect.robust import (
    MAD_TO_SIGMA,
    Floats,
    known,
    latest,
    median,
    natural_peak,
)
from observer.detect.verdicts import Verdicts

MIN_HISTORY = 3
_SIGMAS = 8.0
CLEAR_SHIFT = np.log(1.4)  # the least shift that counts, in a series with a steady past
GROSS_SHIFT = np.log(8.0)  # a change of unit: counts without such a past
_WRAP = np.log(60.0)  # more than week 53 turning into week 1
_LARGEST = np.log(np.finfo(float).max) - 1
_SETTLED = 14  # points, before a series is known to be steady


def judge_scale(
    past: Floats,
    value: Floats,
    *,
    period: int = 7,
    thinness: float = 1.0,
    gross_only: bool = False,
    strictness: float = 1.0,
) -> Verdicts:
    """Judge `value` [series] against `past` [time, series], evenly spaced with NaN for gaps.

    `period` is the length of the rhythm in points. `thinness` is how many times fewer rows than
    usual the value comes from. `gross_only` is for days on which totals may be unusual.
    """
    logs = np.log(np.where(past > 0, past, np.nan))
    count = known(logs)
    centre, errors = _forecast(logs, period)
    sigma = MAD_TO_SIGMA * median(errors)
    peak = natural_peak(errors, 7, CLEAR_SHIFT / 2)
    noise = np.sqrt(max(thinness, 1.0))
    natural = np.nan_to_num(noise * np.fmax(_SIGMAS * sigma, 2.5 * peak))
    gross = np.fmax(GROSS_SHIFT, np.fmin(natural, np.fmax(3 * GROSS_SHIFT / 2, 1.5 * noise * peak)))
    steady = (count >= _SETTLED) & (sigma > 0) & (not gross_only)
    reach = np.where(steady, np.minimum(np.maximum(CLEAR_SHIFT, natural), gross), gross)

    steps = past[1:] - past[:-1]
    moves = known(steps)
    # Months, weekdays and version numbers move by one or not at all, and then start again.
    counting = (((steps == 0) | (steps == 1)).sum(axis=0) > 0.8 * moves) & (sigma < 1)
    counting &= np.fmax.reduce(past, initial=0) < 60
    reach = strictness * np.where(counting, _WRAP, reach)
    # A counter may leap ahead. Only a fall or a change of unit says that something broke.
    growing = (moves >= MIN_HISTORY - 1) & ((steps > 0).sum(axis=0) == moves)
    reach_up = np.where(growing, np.maximum(reach, _WRAP), reach)

    shift = np.log(np.where(value > 0, value, np.nan)) - centre
    learning = count < MIN_HISTORY
    # Nothing at all is news only in a series that is steady, and has never been so at this time.
    was_nil = (past[len(past) % max(period, 1) :: max(period, 1)] == 0).any(axis=0)
    is_nil = (value == 0) & (count >= _SETTLED) & ~counting & ~was_nil
    vanished = is_nil & steady & (natural < GROSS_SHIFT)
    anomalous = ~learning & ((shift > reach_up) | (-shift > reach) | vanished)
    notable = np.where(count >= _SETTLED, np.maximum(natural, CLEAR_SHIFT) / 2, reach / 2)
    notable = np.where(peak == 0, CLEAR_SHIFT / 2, np.minimum(notable, reach))
    suspect = ~anomalous & ((np.abs(shift) > notable) | is_nil) & ~(growing & (shift > 0))
    return Verdicts(
        value=value,
        expected=np.exp(centre),
        low=np.where(learning, np.nan, np.exp(centre - reach)),
        high=np.where(learning, np.nan, np.exp(np.minimum(centre + reach_up, _LARGEST))),
        anomalous=anomalous,
        elevated=suspect & ((np.abs(shift) > CLEAR_SHIFT) | is_nil),
        suspect=suspect,
    )


def _forecast(logs: Floats, period: int) -> tuple[Floats, Floats]:
    """The next point, by the recent level or by the rhythm, and how far that has erred before."""
    level = median(latest(logs, 3))
    errors = np.abs(logs - _middle(logs, 1))
    if period < 2 or len(logs) < 2 * period:
        return level, errors
    rhythm = median(latest(logs[len(logs) % period :: period], 3))
    rhythm_errors = np.abs(logs - _middle(logs, period))
    # Sums, because the median error overlooks a dip on two days in seven.
    both = (errors == errors) & (rhythm_errors == rhythm_errors)
    better = np.where(both, np.minimum(rhythm_errors, 1) - np.minimum(errors, 1), 0).sum(axis=0) < 0
    better &= rhythm == rhythm
    return np.where(better, rhythm, level), np.where(better, rhythm_errors, errors)


def _middle(logs: Floats, lag: int) -> Floats:
    """For each point, the median of those one, two and three lags before it."""
    padded = np.concatenate([np.full((3 * lag, logs.shape[1]), np.nan), logs])
    a, b, c = (padded[n * lag : n * lag + len(logs)] for n in range(3))
    return np.asarray(np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c)))
