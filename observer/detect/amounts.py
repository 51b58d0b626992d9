"""Judge sums, means and other figures of a bucket's rows, by the detector of counts.

Each series is scaled to a count with as much sampling noise as it can be expected to have.
"""

import numpy as np

from observer.detect.calendar import Calendar, Seconds
from observer.detect.counts import UNBOUNDED, Sensitivity, judge_counts
from observer.detect.robust import Flags, Floats, median
from observer.detect.verdicts import Verdicts

_NOISE = 1.5  # times the variance of a count: amounts differ from row to row
_CLEARANCE = 4  # typical sizes, by which a series of both signs is lifted clear of zero


def judge_amounts(
    starts: Seconds,
    values: Floats,
    rows: Floats,
    calendar: Calendar,
    *,
    step_seconds: int,
    skip: Flags,
    accepted: Flags,
    sensitivity: Sensitivity,
) -> Verdicts:
    """The last bucket of `values` [series, bucket], each of which is made from `rows`."""
    past = np.where(skip & ~accepted, np.nan, values)[:, :-1]
    has_gains, has_losses = (past > 0).any(axis=1), (past < 0).any(axis=1)
    sign = np.where(has_losses & ~has_gains, -1.0, 1.0)
    size = np.nan_to_num(median(np.where(past == 0, np.nan, np.abs(past)).T), nan=1.0)
    lift = np.where(has_gains & has_losses, _CLEARANCE * size, 0.0)
    as_count = np.fmax(median(np.where(rows > 0, rows, np.nan).T) / _NOISE, 1)
    # A small whole number, such as the refunds among many orders, is a count already.
    is_whole = (np.nan_to_num(past) % 1 == 0).all(axis=1)
    scale = np.where(is_whole, np.fmin(as_count / (size + lift), 1), as_count / (size + lift))
    found = judge_counts(
        starts,
        np.maximum((sign[:, None] * values + lift[:, None]) * scale[:, None], 0),
        calendar,
        step_seconds=step_seconds,
        skip=skip,
        accepted=accepted if accepted.any() else None,
        watched_from=0,
        last=1,
        sensitivity=sensitivity,
    )
    is_bounded, anomalous = found.high[:, 0] < UNBOUNDED, found.anomalous[:, 0]
    expected, one, other = (
        sign * (each[:, 0] / scale - lift) for each in (found.expected, found.low, found.high)
    )
    low, high = (np.where(is_bounded, pick(one, other), np.nan) for pick in (np.fmin, np.fmax))
    return Verdicts(values[:, -1], expected, low, high, anomalous, anomalous, anomalous & False)
