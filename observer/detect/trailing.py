"""Statistics of the last few known values before each point, for all points at once."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from observer.detect.robust import Flags, Floats

Value = TypeVar("Value", bound=np.generic)

_SORTED_AT_ONCE = 1 << 18  # values; bounds memory on long series


class Trailing:
    """Looks back from each point of [series, time] arrays at the points where `known` is set.

    Windows hold a number of known points, not a span of time, so a long gap never empties them.
    With a `stride`, a point sees only those a whole number of strides before it. A point never
    sees itself, and where it sees nothing the answer is NaN.
    """

    def __init__(self, known: Flags, stride: int = 1) -> None:
        self._shape, self._stride = known.shape, stride
        self._known = self._fold(known)
        self._after = self._known.cumsum(axis=1)
        self._before = self._after - self._known
        self._lane = np.arange(len(self._known))[:, None]

    def count(self) -> NDArray[np.int64]:
        return self._unfold(self._before)

    def mean(self, values: Floats, size: int) -> Floats:
        lanes, length = self._known.shape
        origin = self._lane * (length + 1)
        totals = np.zeros(lanes * (length + 1))
        totals[origin + self._after] = np.where(self._known, self._fold(values), 0).cumsum(axis=1)
        end, taken = origin + self._before, np.minimum(self._before, size)
        return self._unfold((totals[end] - totals[end - taken]) / taken)

    def median(self, values: Floats, size: int) -> Floats:
        return self.quantiles(values, size, [0.5])[0]

    def quantiles(
        self, values: Floats, size: int, shares: list[float], first: int = 0
    ) -> list[Floats]:
        """Quantiles for the points from `first` on; earlier points are not worked out."""
        lanes, length = self._known.shape
        size = min(size, length)
        origin = self._lane * (size + length)
        packed = np.full(lanes * (size + length), np.inf)  # padding sorts last
        packed[(origin + size + self._before)[self._known]] = self._fold(values)[self._known]
        windows = np.ndarray((len(packed) - size + 1, size), float, packed, 0, packed.strides * 2)

        passed = first // self._stride
        before = self._before[:, passed:]
        starts = (origin + before).ravel()
        ranks = np.multiply.outer(shares, np.minimum(np.maximum(before, 1), size).ravel() - 1)
        found = np.empty(ranks.shape)
        batch = max(_SORTED_AT_ONCE // size, 1)
        for at in range(0, len(starts), batch):
            part = slice(at, at + batch)
            found[:, part] = _quantiles(windows[starts[part]], ranks[:, part])
        lead = passed * self._stride
        return [self._unfold(q.reshape(before.shape), lead)[:, first - lead :] for q in found]

    def _fold(self, values: NDArray[Value]) -> NDArray[Value]:
        """Give each position within the stride a lane of its own."""
        if self._stride == 1:
            return values
        series, length = self._shape
        padded = np.zeros((series, length + -length % self._stride), values.dtype)
        padded[:, :length] = values
        lanes = padded.reshape(series, -1, self._stride).transpose(0, 2, 1)
        return lanes.reshape(series * self._stride, -1)

    def _unfold(self, lanes: NDArray[Value], lead: int = 0) -> NDArray[Value]:
        if self._stride == 1:
            return lanes
        series, length = self._shape
        values = lanes.reshape(series, self._stride, -1).transpose(0, 2, 1)
        return values.reshape(series, -1)[:, : length - lead]


def _quantiles(windows: Floats, ranks: Floats) -> Floats:
    windows.sort(axis=1)
    ordered, origin = windows.ravel(), np.arange(0, windows.size, windows.shape[1])
    whole = ranks.astype(np.int64)
    below, above = ordered[origin + whole], ordered[origin + whole + (ranks > whole)]
    return np.asarray(below + (ranks - whole) * (above - below))  # only padding: inf - inf is NaN


def delayed(values: Floats | Flags, points: int, fill: float = np.nan) -> Floats:
    """Each series as it was `points` earlier."""
    moved = np.full(values.shape, fill, dtype=np.float64)
    moved[:, points:] = values[:, : max(values.shape[1] - points, 0)]
    return moved


def recent_sum(values: Floats | Flags, points: int) -> Floats:
    """The sum over the `points` positions before each one."""
    totals = delayed(values.cumsum(axis=1, dtype=np.float64), 1, 0)
    return totals - delayed(totals, points, 0)


def known_or(values: Floats, otherwise: Floats | float) -> Floats:
    return np.where(np.isfinite(values), values, otherwise)
