"""Whether one of very many steady series has moved: a segment's share, say, or a ratio.

Each series is one more chance of a false alarm. So each is first forecast over its own past, and a
change must dwarf the errors of that replay, and be of a size that matters.
"""

from typing import NamedTuple

import numpy as np

from observer.detect.rates import from_angle, to_angle
from observer.detect.robust import Floats, known, median, natural_peak
from observer.detect.trailing import Trailing
from observer.detect.verdicts import Verdicts

MIN_HISTORY = 14
_LEVEL_POINTS = 9
_RHYTHM_CYCLES = 5
_CYCLES_REPLAYED = 13
_SIGMAS = 6.0
_OVER_PEAK = 1.6
_CHANCE_SIGMAS = 6.0
_SUSPECT = 0.7  # of the way to the limit


class Sample(NamedTuple):
    """Figures, and the rows behind each."""

    past: Floats  # [time, series]; NaN is left out
    past_rows: Floats
    value: Floats  # [series]
    rows: Floats
    period: int  # of the rhythm, in points


class Matters(NamedTuple):
    """The least change that counts, as factors."""

    below: float
    above: float


def judge_shares(sample: Sample, matters: Matters, strictness: float = 1.0) -> Verdicts:
    with np.errstate(all="ignore"):
        angles = sample._replace(past=to_angle(sample.past))
        centre, reach = _replay(angles, least=0.02)
        reach = strictness * np.maximum(reach, _CHANCE_SIGMAS / np.sqrt(sample.rows))
        expected, angle = from_angle(centre), to_angle(sample.value)
        # As odds, so that a share of 90% can rise too.
        least, most = (
            to_angle(
                np.nan_to_num(
                    expected / (expected + (1 - expected) / factor), nan=1.0 * (factor > 1)
                )
            )
            for factor in np.power(matters, [-strictness, strictness])
        )
        low, high = np.minimum(centre - reach, least), np.maximum(centre + reach, most)
        limits = from_angle(np.maximum(low, 0)), from_angle(high)
        return _verdicts(sample.value, expected, *limits, _score(angle, centre, low, high))


def judge_levels(sample: Sample, matters: Matters, strictness: float = 1.0) -> Verdicts:
    """For positive figures, whose noise is a factor."""
    with np.errstate(all="ignore"):
        logs = sample._replace(past=np.log(np.where(sample.past > 0, sample.past, np.nan)))
        centre, reach = _replay(logs, least=np.log(matters.below) / 4)
        low = centre - strictness * np.maximum(reach, np.log(matters.below))
        high = centre + strictness * np.maximum(reach, np.log(matters.above))
        score = _score(np.log(sample.value), centre, low, high)
        return _verdicts(sample.value, np.exp(centre), np.exp(low), np.exp(high), score)


def _replay(sample: Sample, least: float) -> tuple[Floats, Floats]:
    """The forecast, and how far from it a value may lie, going by the errors of earlier ones."""
    remembered = _CYCLES_REPLAYED * max(sample.period, 7)
    past = sample.past[-remembered:]
    rows = np.where(past == past, sample.past_rows[-remembered:], np.nan)
    usual_rows = median(rows)
    centre, errors = _forecast(past, sample.period)
    errors *= np.sqrt(np.minimum(rows / usual_rows, 1))  # as if each had the usual number of rows
    count = known(errors)
    peak = natural_peak(errors, max(sample.period, 7), least)
    ordinary = errors <= peak
    sigma = np.sqrt(np.where(ordinary, errors**2, 0).sum(axis=0) / ordinary.sum(axis=0))
    reach = np.maximum(_SIGMAS * sigma, _OVER_PEAK * peak) * (1 + 6 / count)
    reach *= np.sqrt(np.maximum(usual_rows / sample.rows, 1))
    return centre, np.where(count >= MIN_HISTORY - 1, reach, np.nan)


def _forecast(past: Floats, period: int) -> tuple[Floats, Floats]:
    """By the recent level or by the rhythm, whichever has erred less; and those errors."""
    series = np.vstack([past, np.full(past.shape[1], np.nan)]).T
    present = series == series
    level = Trailing(present).median(series, _LEVEL_POINTS)
    if period > 1 and len(past) >= 3 * period:
        rhythm = Trailing(present, period).median(series, _RHYTHM_CYCLES)
        gain = np.nansum(np.abs(series - level) - np.abs(series - rhythm), axis=1)
        level = np.where((gain > 0)[:, None], rhythm, level)
    return level[:, -1], np.abs(series - level)[:, :-1].T


def _score(value: Floats, centre: Floats, low: Floats, high: Floats) -> Floats:
    """1 at either limit."""
    return np.asarray((value - centre) / (np.where(value < centre, low, high) - centre))


def _verdicts(
    value: Floats, expected: Floats, low: Floats, high: Floats, score: Floats
) -> Verdicts:
    near = score > _SUSPECT
    return Verdicts(value, expected, low, high, score > 1, near, near & (score <= 1))
