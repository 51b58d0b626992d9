"""Judge row counts: the range in which each bucket is expected, and whether it lies there."""

from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from observer.detect.band import Band, draw_band
from observer.detect.calendar import Calendar, Seconds
from observer.detect.drift import judge_drift
from observer.detect.grid import Grid, lay_out
from observer.detect.levels import Departures, Levels, find_levels
from observer.detect.robust import Flags, Floats
from observer.detect.trailing import known_or

Sensitivity = Literal["low", "medium", "high"]

UNBOUNDED = 1e15  # `high` while nothing can be said: finite, and exact in JSON

_TOLERANCE = {"low": 1.5, "medium": 1.0, "high": 0.7}
_LEAST_DRIFT = {"low": 0.6, "medium": 0.33, "high": 0.25}
_CELLS_AT_ONCE = 1 << 14  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class CountVerdicts:
    """Arrays of shape [series, judged bucket], all finite.

    A bucket that is `learning` is never anomalous. Its band holds all but overwhelming changes,
    and runs from 0 to UNBOUNDED until even those can be told.
    """

    expected: Floats
    low: Floats
    high: Floats
    anomalous: Flags
    score: Floats  # signed distance from `expected`, where 1 is the edge of the band
    learning: Flags
    drifting: Flags
    drift_change: Floats  # -0.4 is 40% fewer rows
    drift_points: NDArray[np.int64]  # buckets that the change took


def judge_counts(
    starts: Seconds,
    rows: Floats,
    calendar: Calendar,
    *,
    step_seconds: int,
    skip: Flags | None = None,
    accepted: Flags | None = None,
    watched_from: int | None = None,
    last: int | None = None,
    sensitivity: Sensitivity = "medium",
) -> CountVerdicts:
    """Judge each of the `last` buckets of `rows` [series, bucket] from the buckets before it.

    `starts` are ascending epoch seconds, and may have gaps. NaN in `rows` was not measured.
    `skip` marks buckets that must not train, such as earlier anomalies; anomalies among the judged
    buckets stop training by themselves. `accepted` marks buckets whose level a person called
    expected: they are not anomalous, and later buckets are judged at that level. Before
    the bucket `watched_from` there was nobody to ask, so a change that lasts or keeps recurring
    becomes normal by itself.
    """
    judged = len(starts) if last is None else min(last, len(starts))
    if not (judged and len(rows)):
        numbers, flags = np.zeros((len(rows), judged)), np.zeros((len(rows), judged), dtype=bool)
        points = numbers.astype(np.int64)
        return CountVerdicts(
            numbers, numbers, numbers, flags, numbers, flags, flags, numbers, points
        )
    grid = lay_out(starts, step_seconds, calendar)
    if watched_from is not None and watched_from < len(starts):
        grid = replace(grid, watched_from=int(grid.cells[watched_from]))
    unmarked = np.zeros(rows.shape, dtype=bool)
    skip, accepted = (unmarked if marks is None else marks for marks in (skip, accepted))
    batch = max(_CELLS_AT_ONCE // grid.size, 1)
    # Series with faults in their past take more passes, so they share their batches.
    order = np.argsort((skip | accepted).sum(axis=1))
    with np.errstate(all="ignore"):  # NaN stands for "unknown" throughout
        parts = [
            _judge(rows[some], skip[some], accepted[some], grid, judged, sensitivity)
            for some in (order[at : at + batch] for at in range(0, len(rows), batch))
        ]
    joined = (
        np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(CountVerdicts)
    )
    restore = np.argsort(order)
    return CountVerdicts(*(values[restore] for values in joined))


def _judge(
    rows: Floats, skip: Flags, accepted: Flags, grid: Grid, judged: int, sensitivity: Sensitivity
) -> CountVerdicts:
    observed = np.log1p(np.where(np.isfinite(rows) & (rows >= 0), rows, np.nan))
    logs, cells = grid.place(observed, np.nan), grid.cells[-judged:]
    marks = grid.place(skip | accepted, False), grid.place(accepted, False)
    band, levels = _settle(logs, *marks, grid, judged, _TOLERANCE[sensitivity])

    at = cells - grid.size  # from the end, since the band covers only the last cells
    expected, low, high = known_or(band.expected[:, at], 0), band.low[:, at], band.high[:, at]
    gap = observed[:, -judged:] - expected
    score = known_or(gap / np.where(gap < 0, expected - low, high - expected), 0)
    anomalous = (np.abs(score) > 1) & ~accepted[:, -judged:]
    drift = judge_drift(
        np.where(band.held | grid.holiday, np.nan, np.expm1(logs - levels.after * (logs > 0))),
        period=max(grid.week, 1 if grid.per_day < 1 else 7),
        min_change=_LEAST_DRIFT[sensitivity],
        floor=1,
        last=grid.size - int(cells.min()),
    )
    return CountVerdicts(
        expected=np.expm1(expected),
        low=np.fmax(np.expm1(low), 0),
        high=known_or(np.expm1(high), UNBOUNDED),
        anomalous=anomalous,
        score=score,
        learning=band.young[:, at] & ~anomalous,
        drifting=drift.drifting[:, at],
        drift_change=drift.change[:, at],
        drift_points=drift.points[:, at],
    )


def _settle(
    logs: Floats, given: Flags, accepted: Flags, grid: Grid, judged: int, tolerance: float
) -> tuple[Band, Levels]:
    """Redraw the band until the verdicts that it rests on are the ones that it gives.

    A cell depends only on those before it, so each pass makes at least one more cell final, and
    the result is that of judging one bucket at a time. Most calls need a single pass.
    """
    open_to_verdict = np.zeros(grid.size, dtype=bool)
    open_to_verdict[grid.cells[-judged:][grid.owns[-judged:]]] = True
    open_to_verdict[-1] = False  # nothing rests on it
    first = max(int(grid.cells[-judged:].min()) - 1, 0)
    skip, levels = given, Levels(np.zeros(logs.shape), np.zeros(logs.shape))
    while True:
        band = draw_band(logs, skip, levels, grid, first, tolerance)
        outside = (logs[:, first:] < band.low) | (logs[:, first:] > band.high)
        verdicts = given.copy()
        verdicts[:, first:] |= outside & open_to_verdict[first:]
        found = find_levels(Departures(band.gaps, band.held & (logs > 0), accepted), grid)
        changed = (verdicts != skip) | (found.after != levels.after)
        changed |= found.way_back != levels.way_back
        if not changed.any():
            return band, levels
        skip, levels = _guess_ahead(verdicts, changed, open_to_verdict), found


def _guess_ahead(verdicts: Flags, changed: Flags, open_to_verdict: Flags) -> Flags:
    """Suppose that a fault which is still growing lasts as long again. This only saves passes."""
    for series in np.flatnonzero(changed.any(axis=1)):
        front = int(changed[series].argmax())
        lasted = int(np.append(verdicts[series, front::-1], False).argmin())
        if lasted > 2:
            ahead = slice(front + 1, front + 1 + lasted)
            verdicts[series, ahead] |= open_to_verdict[ahead]
    return verdicts
