"""Slow drift: a change too gradual for any one point to stand out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from observer.detect.robust import Flags, Floats
from observer.detect.trailing import delayed, known_or

_SPANS = (3, 6)  # periods over which a drift is looked for
_TREND_PERIODS = 8  # periods before those, which give the long-run trend
_LEAST_SHARE = 0.3  # of an even pace, in every period: a single step is not a drift
_NOISE_MULTIPLE = 4.5
_WANDER_MULTIPLE = 3.0
_MOST_SAMPLES = 168  # of one period


@dataclass(frozen=True)
class Drift:
    """Arrays of shape [series, judged points]. The last two are 0 where nothing drifts."""

    drifting: Flags
    change: Floats  # 0.4 is 40% above where it was
    points: NDArray[np.int64]  # how many points the change took


def judge_drift(
    values: Floats,
    *,
    period: int = 7,
    min_change: float = 0.25,
    floor: float = 0.0,
    last: int | None = None,
) -> Drift:
    """Tell whether a drift leads up to each of the `last` points of `values` [series, time].

    Each point is compared with the one a `period` before it, so a rhythm of that length cancels.
    A drift is several periods in a row that move the same way, together by a factor of at least
    1 + `min_change` more than the earlier trend explains, and by more than noise would.
    `floor` is added to the values first, so that changes near zero stay small. NaN is left out.
    """
    length = values.shape[1]
    judged = np.arange(0 if last is None else max(length - last, 0), length)
    change = np.zeros((len(values), len(judged)))
    points = np.zeros(change.shape, dtype=np.int64)
    if change.size and length > (min(_SPANS) + 1) * period:
        with np.errstate(all="ignore"):
            moves, noise = _moves(values, floor, period, judged)
            for span in _SPANS:
                found = _drifts(moves, noise, span, np.log1p(min_change))
                change = np.where(found, np.expm1(moves[..., :span].sum(axis=-1)), change)
                points = np.where(found, span * period, points)
    return Drift(points > 0, change, points)


def _moves(
    values: Floats, floor: float, period: int, judged: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Log change and its standard error, as [series, judged point, periods ago]."""
    logs = np.log(values + floor)
    steps = logs - delayed(logs, period)
    # Days that are empty as a rule would vote for "no change".
    steps[~np.isfinite(steps) | ((values == 0) & (steps == 0))] = np.nan
    steps[:, 0] = np.nan  # stands in for all that is before the start

    ends = np.maximum(judged[:, None] - period * np.arange(max(_SPANS) + _TREND_PERIODS), 0)
    distinct, position = np.unique(ends, return_inverse=True)
    within = np.arange(0, period, -(-period // _MOST_SAMPLES))
    samples = steps[:, np.maximum(distinct[:, None] - within, 0)]
    move = _median(samples)
    count = np.isfinite(samples).sum(axis=-1)
    error = _median(np.abs(samples - move[..., None])) * 2 / np.sqrt(count)
    position = position.reshape(ends.shape)
    return move[:, position], error[:, position]


def _drifts(moves: Floats, noise: Floats, span: int, least: float) -> Flags:
    recent, earlier = moves[..., :span], moves[..., span : span + _TREND_PERIODS]
    total = recent.sum(axis=-1)
    direction, size = np.sign(total), np.abs(total)
    gradual = (recent * direction[..., None]).min(axis=-1) >= _LEAST_SHARE * size / span
    if not (gradual & (size >= least)).any():  # as for most series, which spares the medians
        return np.zeros(size.shape, dtype=bool)
    trend = _median(earlier)
    news = size - np.maximum(trend * direction, 0) * span
    wander = _median(np.abs(earlier - trend[..., None]))
    chance = np.maximum(_NOISE_MULTIPLE * _median(noise), _WANDER_MULTIPLE * known_or(wander, 0))
    trend_known = np.isfinite(earlier).sum(axis=-1) >= span - 2  # its error grows with the span
    return np.asarray(gradual & trend_known & (news >= np.maximum(least, chance)))


def _median(values: Floats) -> Floats:
    """Over the last axis, without NaN; many times faster than numpy's nanmedian."""
    ordered = np.sort(values, axis=-1).ravel()
    count = np.isfinite(values).sum(axis=-1)
    origin = np.arange(0, values.size, values.shape[-1]).reshape(count.shape)
    lower, upper = ordered[origin + np.maximum(count - 1, 0) // 2], ordered[origin + count // 2]
    return np.asarray((lower + upper) / 2)
