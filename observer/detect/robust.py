"""Order statistics that skip NaN. numpy's own are too slow to call for every table."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MAD_TO_SIGMA = 1.4826
STRICTNESS = {"low": 1.5, "medium": 1.0, "high": 0.7}  # by sensitivity: how far limits are moved
_MOST_FAULTS = 4
_GAP = 4.0


def known(values: Floats) -> NDArray[np.int64]:
    """How many values each column has."""
    return np.asarray((values == values).sum(axis=0))


def median(values: Floats) -> Floats:
    """Of each column; NaN where it has no value."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    ordered, count, column = np.sort(values, axis=0), known(values), np.arange(values.shape[1])
    return np.asarray((ordered[(count - 1) // 2, column] + ordered[count // 2, column]) / 2)


def latest(values: Floats, count: int) -> Floats:
    """The last `count` values of each column, reaching back over its gaps."""
    tail = values[-count:]
    if not np.isnan(tail).any():
        return tail
    order = np.argsort(values == values, axis=0, kind="stable")[-count:]
    return np.take_along_axis(values, order, axis=0)


def natural_peak(values: Floats, block: int, least: float) -> Floats:
    """The highest level that each column reaches by its nature, in two separate blocks of points.

    A few blocks that stand far above all the others were faults, and set no precedent. A series
    that truly swings leaves no such gap. Levels under `least` count as that when looking for one.
    A short history gives its plain maximum.
    """
    padding = np.full((-len(values) % block or block * (not len(values)), values.shape[1]), np.nan)
    blocks = np.concatenate([padding, values]).reshape(-1, block, values.shape[1])
    peaks = np.sort(np.fmax.reduce(blocks, axis=1), axis=0)
    count, column = known(peaks), np.arange(values.shape[1])
    peak = peaks[count - 1 - (count > 2), column]
    for faults in range(2, min(_MOST_FAULTS, len(peaks) // 2) + 1):
        above, below = peaks[count - faults, column], peaks[count - faults - 1, column]
        peak = np.where((count >= 2 * faults) & (above > _GAP * np.fmax(below, least)), below, peak)
    return np.asarray(peak)
