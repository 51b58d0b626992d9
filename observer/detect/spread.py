"""How far a count may stray from its forecast, learned from the forecast's own errors.

Widths are on the log scale: 0.18 below is a loss of 16%, and 0.69 is a half or a double.
The constants were fitted to real series and to simulated healthy ones.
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
_REGULAR_RANGE = 0.21  # errors that span less than this are small
_IRREGULAR_RANGE = 0.27
_MEAN_ERRORS = 4.5  # no band is narrower than this many mean errors, up to LOOSE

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
_SAME_TIME_POWER = 0.63
_RECENT_POWER = 0.67
_SKEW_POWER = 0.57


@dataclass(frozen=True)
class _Side:
    width: float  # at the reference error
    power: float  # spikes grow faster with noise than dips do
    carry: float


_BELOW = _Side(width=0.82, power=1.0, carry=1.0)
_ABOVE = _Side(width=1.3, power=2.0, carry=2.0)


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

    noise = _relative(same_time) ** _SAME_TIME_POWER * _relative(recent) ** _RECENT_POWER
    skew = (_relative(high - middle) / _relative(middle - low)) ** _SKEW_POWER
    matters = np.interp(high - low, [_REGULAR_RANGE, _IRREGULAR_RANGE], [STRICT, LOOSE])
    matters = np.clip(_MEAN_ERRORS * mean, matters, LOOSE)
    carried = np.abs(ahead.carry[:, first:])
    enough = (known.cumsum(axis=1) - known)[:, first:] >= max(6, 0.8 * grid.week)
    doubt = np.where(enough & (seen > 1), 1 + 2 / seen, np.nan)

    # Few rows are noisy on the log scale, but that is no reason to expect a flood of them.
    ceiling = np.where(dispersion < _NEAR_CHANCE, record - middle + _OVER_RECORD, np.inf)

    def width(side: _Side, noise: Floats, least: Floats, most: Floats | float = np.inf) -> Floats:
        learned = np.minimum(side.width * noise**side.power, most) + side.carry * carried
        return np.asarray(np.clip(learned, least, _WIDEST) * doubt)

    return Spread(
        below=width(_BELOW, noise / skew, matters),
        above=width(_ABOVE, noise * skew, np.maximum(matters, _STRICT_ABOVE), ceiling),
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
