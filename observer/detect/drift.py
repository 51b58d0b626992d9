"""Slow drift: a change too gradual for any one point to stand out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Drift:
    """Arrays of shape [series, judged points]."""

    drifting: NDArray[np.bool_]
    change: NDArray[np.float64]  # 0.4 is 40% above where it was
    points: NDArray[np.int64]  # how many points the change took


def judge_drift(
    values: NDArray[np.float64],
    *,
    period: int = 7,
    min_change: float = 0.25,
    floor: float = 0.0,
    last: int | None = None,
) -> Drift:
    """Tell whether a drift ends at each of the `last` points of `values` [series, time]."""
    count = values.shape[1]
    last = count if last is None else min(last, count)
    logs = np.log(np.maximum(values + floor, 1e-12))
    logs = np.pad(logs, ((0, 0), (4 * period - 1, 0)), constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(logs, 4 * period, axis=1)[:, count - last :]
    blocks = np.median(windows.reshape(len(values), last, 4, period), axis=-1)
    change = np.nan_to_num(blocks[..., -1] - blocks[..., 0])
    steady = (np.diff(blocks) * change[..., None] > 0.1 * change[..., None] ** 2).all(axis=-1)
    drifting = steady & (np.abs(change) > np.log1p(min_change))
    return Drift(drifting, np.expm1(change), np.full(change.shape, 3 * period))
