"""The range in which a bucket's row count is expected."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from observer.detect.calendar import DAY, WEEK, Calendar, Seconds
from observer.detect.drift import judge_drift

Sensitivity = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Bands:
    """Arrays of shape [series, judged points]."""

    expected: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    anomalous: NDArray[np.bool_]
    score: NDArray[np.float64]
    learning: NDArray[np.bool_]
    drifting: NDArray[np.bool_]
    drift_change: NDArray[np.float64]
    drift_points: NDArray[np.int64]


def judge_counts(
    starts: Seconds,
    rows: NDArray[np.float64],
    calendar: Calendar,
    *,
    step_seconds: int,
    skip: NDArray[np.bool_] | None = None,
    accepted: NDArray[np.bool_] | None = None,
    last: int | None = None,
    sensitivity: Sensitivity = "medium",
) -> Bands:
    """Judge each of the `last` points of `rows` [series, time] from the points before it."""
    count = len(starts)
    first = 0 if last is None else max(count - last, 0)
    trained = np.log1p(rows if skip is None else np.where(skip, np.nan, rows))
    slot = calendar.local(starts) % WEEK // step_seconds
    centre, width = np.zeros(rows.shape), np.full(rows.shape, np.inf)
    factor = {"low": 1.5, "medium": 1.0, "high": 0.7}[sensitivity]
    for s, i in np.ndindex(len(rows), count):
        known = np.isfinite(trained[s, :i])
        if accepted is not None and accepted[s, :i].any():
            known[: np.flatnonzero(accepted[s, :i])[-1]] = False
        if i < first or known.sum() < 3:
            continue
        peers = trained[s, :i][known & (slot[:i] == slot[i])][-6:]
        peers = peers if len(peers) >= 2 else trained[s, :i][known]
        centre[s, i] = np.median(peers)
        width[s, i] = factor * max(0.2, 4 * np.median(np.abs(peers - centre[s, i])))
        if abs(np.log1p(rows[s, i]) - centre[s, i]) > width[s, i]:
            trained[s, i] = np.nan
    centre, width = centre[:, first:], width[:, first:]
    score = np.nan_to_num((np.log1p(rows[:, first:]) - centre) / width)
    drift = judge_drift(rows, period=max(7 * DAY // step_seconds, 1), floor=1, last=count - first)
    low, high = np.maximum(np.expm1(centre - width), 0), np.expm1(np.minimum(centre + width, 40))
    return Bands(
        np.expm1(centre),
        low,
        high,
        np.abs(score) > 1,
        score,
        np.isinf(width),
        drift.drifting,
        drift.change,
        drift.points,
    )
