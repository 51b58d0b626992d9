"""The range in which the size of a whole table is expected, from its earlier snapshots."""

from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np

from observer.detect.robust import MAD_TO_SIGMA, Floats, natural_peak

_SETTLED = 3  # steps between snapshots, before anything less than a doubling or halving counts
_DOUBLING = log(1.8)
_MATTERS = log(1.1)


@dataclass(frozen=True, slots=True)
class ExpectedTotal:
    expected: float
    low: float
    high: float
    static: bool  # it has never changed


def expect_total(past: Floats, base: float, elapsed: int, strictness: float = 1.0) -> ExpectedTotal:
    """`past` has a size or NaN per bucket. `base` is the last healthy one, `elapsed` ago."""
    where = np.flatnonzero(past == past)
    sizes = np.append(past[where], base)
    static = bool((sizes == base).all())
    steps = np.diff(np.log1p(past[where])) / np.diff(where)
    # One row more in a table of three is no news, however large a share it is.
    reach = min(max(_MATTERS, 2 / sqrt(base + 1)), _DOUBLING) if base else _DOUBLING
    if len(steps) < _SETTLED:
        reach = _DOUBLING
    trend = 0.0
    if not static and len(steps):
        trend = float(np.median(steps[-14:]))
        errors = np.abs(steps - trend)
        sigma = MAD_TO_SIGMA * float(np.median(errors))
        peak = float(natural_peak(errors[:, None], 7, _MATTERS / 2)[0])
        natural = max(6 * sigma, 2 * peak) * (1 + 3 / len(steps))
        reach = max(reach, natural * sqrt(min(max(elapsed, 1), 4)))
    growth = max(trend, 0.0) * max(elapsed, 1)
    reach = min(strictness * reach, 30.0)
    return ExpectedTotal(
        expected=base * exp(min(trend * elapsed, 5.0)),
        low=base * exp(min(trend, 0.0) * max(elapsed, 1) - reach),
        high=base * exp(min(growth, 5.0) + reach) if base else float("inf"),
        static=static,
    )
