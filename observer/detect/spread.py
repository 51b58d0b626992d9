"""How far a count may stray from its forecast, learned from the forecast's own errors.

Widths are on the log scale: 0.18 below is a loss of 16%, and 0.69 is a half or a double.
`python -m benchmarks.real_data.volume --fit` refits `FITTED` to real series.
"""

from dataclasses import dataclass

import numpy as np

from observer.detect.forecast import Forecast, memory
from observer.detect.grid import Grid
from observer.detect.robust import Floats
from observer.detect.trailing import Trailing, known_or

# A change must be large enough to matter. Only a series whose errors have all been small is held
# to the strict size, since real tables meet rain and football more often than a bell curve says.
STRICT = 0.18
LOOSE = 0.5
_STRICT_ABOVE = 0.21
_IRREGULAR = 9 / 7  # times the regular range: from there on a series is held to LOOSE only

_TAIL = 0.02
_RECENT_POINTS = 14
_MANY_ROWS = 200
_MOST_RECENT = 1.7  # times the mean error, or a fault that crept in would excuse itself
_SAME_TIME_WEEKS = 13
_SAME_TIME_DAYS = 28
_LARGEST_ERROR = 3.0
_WIDEST = 5.0
_NEAR_CHANCE = 3.0  # a dispersion below this is that of few rows, and not of spikes
_OVER_RECORD = np.log(2)

# Each measure of error counts relative to a reference, and never as exactly zero.
_REFERENCE_ERROR = 0.2
_LEAST_ERROR = 0.02


@dataclass(frozen=True)
class SpreadConstants:
    below: float  # the width at the reference error
    below_power: float
    below_carry: float
    above: float
    above_power: float  # spikes grow faster with noise than dips do
    above_carry: float
    same_time_power: float
    recent_power: float
    skew_power: float
    regular_range: float  # errors that span less than this are small
    mean_errors: float  # no band is narrower than this many mean errors, up to LOOSE


FITTED = SpreadConstants(
    below=0.82,
    below_power=1.0,
    below_carry=1.0,
    above=1.3,
    above_power=2.0,
    above_carry=2.0,
    same_time_power=0.63,
    recent_power=0.67,
    skew_power=0.57,
    regular_range=0.21,
    mean_errors=4.5,
)


@dataclass(frozen=True)
class Spread:
    """Arrays of shape [series, judged cell]; NaN until there are enough errors to learn from."""

    below: Floats
    above: Floats
    dispersion: Floats  # the errors over those of pure chance arrivals; 0 for a constant


def spread(logs: Floats, ahead: Forecast, grid: Grid, first: int) -> Spread:
    """Widths for the cells from `first` on. `logs` is NaN where it must not train."""
    errors = np.clip(logs - ahead.expected, -_LARGEST_ERROR, _LARGEST_ERROR)
    sizes, known = np.abs(errors), np.isfinite(errors)
    past, window = Trailing(known & ahead.busy), memory(grid)
    seen = np.minimum(past.count()[:, first:], window)
    # The errors of a few rows at night say little of how steady the day will be.
    weight = 1 / (1 + _MANY_ROWS * np.exp(-ahead.expected))
    mean, recent = (
        (past.mean(sizes * weight, size) / past.mean(weight, size))[:, first:]
        for size in (window, _RECENT_POINTS)
    )
    recent = np.minimum(recent, _MOST_RECENT * mean)
    same_time = _same_time(sizes, mean, grid, first)
    shares = [_TAIL, 0.5, 1 - _TAIL, 1.0]
    low, middle, high, record = past.quantiles(errors + ahead.carry, window, shares, first)
    dispersion = np.sqrt(past.mean(errors**2 * np.exp(ahead.expected), window)[:, first:])

    fit = FITTED
    noise = _relative(same_time) ** fit.same_time_power * _relative(recent) ** fit.recent_power
    skew = (_relative(high - middle) / _relative(middle - low)) ** fit.skew_power
    matters = np.interp((high - low) / fit.regular_range, [1, _IRREGULAR], [STRICT, LOOSE])
    matters = np.clip(fit.mean_errors * mean, matters, LOOSE)
    carried = np.abs(ahead.carry[:, first:])
    enough = (known.cumsum(axis=1) - known)[:, first:] >= max(6, 0.8 * grid.week)
    doubt = np.where(enough & (seen > 1), 1 + 2 / seen, np.nan)

    # Few rows are noisy on the log scale, but that is no reason to expect a flood of them.
    ceiling = np.where(dispersion < _NEAR_CHANCE, record - middle + _OVER_RECORD, np.inf)

    below = fit.below * (noise / skew) ** fit.below_power + fit.below_carry * carried
    above = np.minimum(fit.above * (noise * skew) ** fit.above_power, ceiling)
    above += fit.above_carry * carried
    return Spread(
        below=np.clip(below, matters, _WIDEST) * doubt,
        above=np.clip(above, np.maximum(matters, _STRICT_ABOVE), _WIDEST) * doubt,
        dispersion=dispersion,
    )


def _same_time(sizes: Floats, overall: Floats, grid: Grid, first: int) -> Floats:
    """The mean error on this weekday, or at this time of day; the overall mean counts as one."""
    stride, size = (grid.week, _SAME_TIME_WEEKS) if grid.day == 1 else (grid.day, _SAME_TIME_DAYS)
    peers = Trailing(np.isfinite(sizes), stride)
    count = np.minimum(peers.count()[:, first:], size)
    total = known_or(peers.mean(sizes, size)[:, first:], 0) * count
    return np.asarray((total + overall) / (count + 1))


def _relative(error: Floats) -> Floats:
    return (error + _LEAST_ERROR) / _REFERENCE_ERROR
