"""Whether a share of rows, such as those that are null, has left its usual range."""

import numpy as np

from observer.detect.robust import MAD_TO_SIGMA, Floats, known, median, natural_peak
from observer.detect.verdicts import Verdicts

MIN_HISTORY = 3
_CYCLES = 4  # of a rhythm, before it is believed
_SIGMAS = 5.0
_MIN_SHIFT = 0.2  # in radians: from 1% to 4%, or from 30% to 40%
_CHANCE = 1e-5  # of a false alarm from sampling alone, shared by all series judged together
_SUSPECT_CHANCE = 1e-3
_PLAIN_CHANCE = 3.0  # standard deviations, within which no exact chance is needed


def judge_rates(
    past: Floats,
    past_rows: Floats,
    rate: Floats,
    rows: Floats,
    *,
    min_rise: Floats | float,
    block: int = 7,
    period: int = 7,
    strictness: float = 1.0,
) -> Verdicts:
    """Judge `rate` [series], a share of `rows`, against `past` [time, series]. NaN is left out.

    `rows` has the shape of `rate`, and `past_rows` that of `past` or one column. A fall is suspect.
    A rise must clear what the series has done before by nature, be large enough to matter, and be
    too much for chance in a sample of this size. A `block` of points is about one episode long,
    and a rhythm repeats after `period` points.
    """
    count = known(past)
    weights = np.where(past == past, past_rows, 0.0)
    seen = weights.sum(axis=0)
    usual = _usual(past, weights, seen)
    centre, angles = to_angle(usual), to_angle(past)
    peak, natural = _nature(angles - centre, weights, block)
    swinging = np.flatnonzero(natural > 2 * _MIN_SHIFT)
    if len(swinging) and period > 1 and len(past) >= _CYCLES * period:
        # What looks wild may be a rhythm: more nulls at weekends, or at night.
        profile = _profile(angles[:, swinging], period)
        errors = angles[:, swinging] - profile[np.arange(-len(past), 0) % period]
        peaks, naturals = _nature(errors, weights[:, swinging], block)
        better = (naturals < natural[swinging] / 4) & (profile[0] >= 0)
        chosen = swinging[better]
        centre[chosen], peak[chosen] = profile[0, better], peaks[better]
        natural[chosen], usual[chosen] = 1.5 * naturals[better], from_angle(centre[chosen])
    natural *= strictness
    matters = np.maximum(strictness * _MIN_SHIFT, to_angle(usual + strictness * min_rise) - centre)
    reach = np.maximum(matters, np.hypot(natural, (_SIGMAS - 1) / np.sqrt(np.fmax(rows, 1.0))))
    # A steady 90% can still break, although 100% is nearer than any of these limits.
    reach = np.where(natural < _MIN_SHIFT, np.minimum(reach, _headroom(centre, matters)), reach)

    rise = to_angle(rate) - centre
    elevated = (count > 0) & (rise > np.maximum(matters, natural) / 2)
    chance = np.ones(len(rate))
    if (odd := elevated & (rise * np.sqrt(rows) > _PLAIN_CHANCE)).any():
        level = np.maximum(from_angle(centre + peak), 1 / (seen + 2))
        chance[odd] = _tail((rate * rows)[odd], rows[odd], level[odd])
    learning = count < MIN_HISTORY
    anomalous = ~learning & elevated & (rise > reach) & (chance < _CHANCE / len(rate))
    fallen = ~learning & (-rise > reach) & (usual - rate > min_rise)
    return Verdicts(
        value=rate,
        expected=usual,
        low=np.where(learning, np.nan, 0.0),
        high=np.where(learning, np.nan, from_angle(centre + reach)),
        anomalous=anomalous,
        elevated=elevated & (rise > np.maximum(matters, natural)),
        suspect=fallen | (elevated & ~anomalous & (chance < _SUSPECT_CHANCE / len(rate))),
    )


def _nature(errors: Floats, weights: Floats, block: int) -> tuple[Floats, Floats]:
    """How high each series is known to go, and how high it might, beyond what sampling explains."""
    count, noise = np.maximum(known(errors), 1), 1 / np.sqrt(np.maximum(weights, 1.0))
    peak = np.maximum(natural_peak(errors - 2 * noise, block, _MIN_SHIFT / 4), 0.0)
    spread = MAD_TO_SIGMA * median(np.abs(errors))
    swing = np.sqrt(np.maximum(spread**2 - count / np.maximum(weights.sum(axis=0), 1.0), 0.0))
    return peak, (1 + 3 / count) * np.maximum(_SIGMAS * swing, 2 * peak)


def _profile(angles: Floats, period: int) -> Floats:
    """The median at each place in the cycle, [place, series]. Place 0 is that of the next point."""
    cycles = angles[len(angles) % period :].reshape(-1, period * angles.shape[1])
    return np.where(known(cycles) >= _CYCLES - 1, median(cycles), np.nan).reshape(period, -1)


def _usual(past: Floats, weights: Floats, seen: Floats) -> Floats:
    """The median, unless buckets are so small that it says nothing: then the pooled rate."""
    middle = median(past)
    pooled = np.where(weights > 0, past * weights, 0.0).sum(axis=0) / np.maximum(seen, 1.0)
    size = seen / np.maximum(known(past), 1)
    return np.where(np.abs(pooled - middle) * size < 1, pooled, middle)


def _headroom(centre: Floats, matters: Floats) -> Floats:
    return np.maximum(0.99 * (np.pi - centre), matters)


def to_angle(share: Floats) -> Floats:
    """The arcsine scale, on which the noise of a share of n rows is 1/sqrt(n) at any level."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.minimum(share, 1.0))))


def from_angle(angle: Floats) -> Floats:
    return np.asarray(np.sin(np.minimum(angle, np.pi) / 2) ** 2)


def _tail(hits: Floats, rows: Floats, level: Floats) -> Floats:
    """The binomial chance of at least that many hits."""
    from scipy.special import betainc  # slow to import, and a healthy table never gets here

    return np.asarray(betainc(hits, np.maximum(rows - hits, 0.0) + 1, level))
