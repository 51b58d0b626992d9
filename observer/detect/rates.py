"""Whether a share of rows, such as those that are null, has left its usual range."""

from dataclasses import dataclass

import numpy as np

from observer.detect.robust import MAD_TO_SIGMA, Flags, Floats, known, median, recurring_peak

MIN_HISTORY = 3
_SIGMAS = 5.0
_MIN_SHIFT = 0.2  # in radians: from 1% to 4%, or from 30% to 40%
_CHANCE = 1e-5  # of a false alarm from sampling alone, shared by all series judged together
_SUSPECT_CHANCE = 1e-3


@dataclass(frozen=True)
class RateVerdict:
    """One entry for each series."""

    usual: Floats
    high: Floats
    anomalous: Flags
    elevated: Flags  # far enough above the usual to keep a fault open, however few the rows
    suspect: Flags  # a real rise, but under the limit
    fallen: Flags
    learning: Flags


def judge_rates(
    past: Floats,
    past_rows: Floats,
    rate: Floats,
    rows: float,
    *,
    min_rise: Floats | float,
    block: int = 7,
    strictness: float = 1.0,
) -> RateVerdict:
    """Judge `rate` [series], a share of `rows`, against `past` [time, series]. NaN is left out.

    A rise must clear what the series has done before by nature, be large enough to matter, and be
    too much for chance in a sample of this size.
    """
    count = known(past)
    weights = np.where(past == past, past_rows[:, None], 0.0)
    seen = weights.sum(axis=0)
    usual = _usual(past, weights, seen)
    centre, noise = _angle(usual), 1 / np.sqrt(np.maximum(weights, 1.0))
    errors = _angle(past) - centre
    # Only what sampling cannot explain counts as the nature of a series.
    beyond_chance = np.sign(errors) * np.maximum(np.abs(errors) - 2 * noise, 0.0)
    peak = np.maximum(recurring_peak(beyond_chance, block), 0.0)
    spread = MAD_TO_SIGMA * median(np.abs(errors))
    swing = np.sqrt(np.maximum(spread**2 - count / np.maximum(seen, 1.0), 0.0))
    doubt = 1 + 3 / np.maximum(count, 1)
    natural = strictness * doubt * np.maximum(_SIGMAS * swing, 2 * peak)
    matters = np.maximum(strictness * _MIN_SHIFT, _angle(usual + strictness * min_rise) - centre)
    reach = np.maximum(matters, np.hypot(natural, (_SIGMAS - 1) / np.sqrt(max(rows, 1.0))))
    # A steady 90% can still break, although 100% is nearer than any of these limits.
    reach = np.where(natural < _MIN_SHIFT, np.minimum(reach, _headroom(centre, matters)), reach)

    rise = _angle(rate) - centre
    elevated = (count > 0) & (rise > np.maximum(matters, natural) / 2)
    chance = np.ones(len(rate))
    if elevated.any():
        level = np.maximum(_share(centre + peak), 1 / (seen + 2))
        chance[elevated] = _tail(rate[elevated] * rows, rows, level[elevated])
    learning = count < MIN_HISTORY
    anomalous = ~learning & elevated & (rise > reach) & (chance < _CHANCE / len(rate))
    return RateVerdict(
        usual=usual,
        high=_share(centre + reach),
        anomalous=anomalous,
        elevated=elevated & (rise > np.maximum(matters, natural)),
        suspect=elevated & ~anomalous & (chance < _SUSPECT_CHANCE / len(rate)),
        fallen=~learning & (-rise > reach) & (usual - rate > min_rise),
        learning=learning,
    )


def _usual(past: Floats, weights: Floats, seen: Floats) -> Floats:
    """The median, unless buckets are so small that it says nothing: then the pooled rate."""
    middle = median(past)
    pooled = np.where(weights > 0, past * weights, 0.0).sum(axis=0) / np.maximum(seen, 1.0)
    size = seen / np.maximum(known(past), 1)
    return np.where(np.abs(pooled - middle) * size < 1, pooled, middle)


def _headroom(centre: Floats, matters: Floats) -> Floats:
    return np.maximum(0.99 * (np.pi - centre), matters)


def _angle(share: Floats) -> Floats:
    """The arcsine scale, on which the noise of a share of n rows is 1/sqrt(n) at any level."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.minimum(share, 1.0))))


def _share(angle: Floats) -> Floats:
    return np.asarray(np.sin(np.minimum(angle, np.pi) / 2) ** 2)


def _tail(hits: Floats, rows: float, level: Floats) -> Floats:
    """The binomial chance of at least that many hits."""
    from scipy.special import betainc  # slow to import, and a sound table never gets here

    return np.asarray(betainc(hits, np.maximum(rows - hits, 0.0) + 1, level))
