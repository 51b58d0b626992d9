"""Volume in a table that is measured whole: its size and, if it grows steadily, what it gains."""

from collections.abc import Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Buckets, Check, Finding
from observer.checks.table.volume import described, distance, drift, limits
from observer.detect.totals import ExpectedTotal, expect_total
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly
from observer.model.scans import Series
from observer.series import frame as named
from observer.series.context import ENOUGH, Context
from observer.series.frame import ROWS

_AFTER_WEEKEND_DAYS = (5, 6, 0)  # on which a snapshot may hold a weekend's data
_FIRST_WEEKEND = 4.0
_STEADY_GROWTH = 20  # rows a bucket
_SUSPECT_DAYS = 2


def _detect_size(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    state, rows = context.subject.state, context.frame.get(ROWS)[index : index + 1]
    usual, measured = _expect(context, index, strictness)
    learned = (usual.low, usual.high) if measured >= ENOUGH else (np.nan, np.nan)
    low, high = limits(context, *(np.array([each]) for each in learned))
    outside, expected = (rows < low) | (rows > high), usual.expected if measured else np.nan
    suspect = _is_suspect(rows[0], usual)
    for old in state.anomalies:  # the baseline has moved on, but what it caused may yet be found
        is_recent = (context.now - old.bad_at).days < _SUSPECT_DAYS
        if old.series == ROWS and old.suspect and is_recent and old.observed == rows[0]:
            suspect, expected = True, old.expected or 0.0
    return Verdicts(rows, np.array([expected]), low, high, outside, outside, ~outside & suspect)


def _expect(context: Context, index: int, strictness: float) -> tuple[ExpectedTotal, int]:
    """From the last healthy size. Also gives the number of measurements behind it."""
    frame, state = context.frame, context.subject.state
    past = np.where(frame.flags(ROWS) | context.silenced, np.nan, frame.get(ROWS))[:index]
    if level := context.levels().get(ROWS):
        past[frame.starts[:index] < level.start] = np.nan
    healthy = np.flatnonzero(past == past)
    base, measured = past[healthy[-1]] if len(healthy) else frame.get(ROWS)[index], len(healthy)
    if state.baseline:
        base, measured = dict(state.baseline).get(ROWS, base), state.snapshots
    weekday = context.subject.calendar.weekday(frame.starts[: index + 1])
    first_weekend = weekday[-1] in _AFTER_WEEKEND_DAYS and weekday[-1] not in weekday[:-1]
    if first_weekend and (np.diff(past) < 0).any():  # it is rebuilt, perhaps from one day's data
        strictness *= _FIRST_WEEKEND
    elapsed = int(index - max(healthy, default=index))
    return expect_total(past, float(base), elapsed, strictness), measured


def _is_suspect(rows: float, usual: ExpectedTotal) -> bool:
    if usual.static:
        return abs(rows - usual.expected) > 0.01 * usual.expected
    limit = usual.low if rows < usual.expected else usual.high
    return distance(rows, usual.expected) > distance(limit, usual.expected) / 2


def _growth_series(context: Context) -> list[Series]:
    """One short load hardly shows in a large table's size, but it does in what the table gained."""
    frame = context.frame
    if context.dated:
        return []
    growth = frame.get(named.GROWTH)[:-1][~frame.flags(named.GROWTH)[:-1]]
    growth = growth[growth == growth][-28:]
    is_steady = len(growth) >= 5 and (growth >= 0).all() and np.median(growth) >= _STEADY_GROWTH
    return [named.GROWTH] if is_steady else []


def _growth_buckets(context: Context) -> Buckets:
    indexes = range(max(context.fresh, 1), len(context.frame))
    if context.frame.flags(ROWS)[-1]:  # its size says it all
        return Buckets([], indexes.stop - 1)
    return Buckets(indexes, int(max(np.flatnonzero(context.complete), default=0)))


def _detect_growth(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    growth = context.frame.get(named.GROWTH)
    usual, low, high = (each[index : index + 1] for each in context.expected[:3])
    was_faulty = context.frame.flags(named.GROWTH)[index - 1]
    if was_faulty and (growth[index - 1] < usual[0]) != (growth[index] < usual[0]):
        growth[index] = np.nan  # it makes up for the day before
    gained = growth[index : index + 1]
    outside = (context.complete[index] & (np.maximum(gained, 0) < low)) | (gained > high)
    return Verdicts(gained, usual, low, high, outside, outside, np.zeros(1, dtype=bool))


def _describe_growth(finding: Finding) -> Anomaly:
    summary = f"{'gained' if finding.value >= 0 else 'lost'} {wording.rows(abs(finding.value))}"
    per_bucket = wording.per_bucket(finding.context.layout.step)
    return described(finding, f"{summary} {per_bucket}", has_limits=False)


SIZE = Check(
    id="size",
    monitors=("volume",),
    unit="rows",
    title=lambda series: "rows in all",
    series=lambda context: [] if context.dated else [ROWS],
    detect=_detect_size,
    describe=lambda finding: described(finding, f"{wording.rows(finding.value)} in all"),
)
GROWTH = Check(
    id="growth",
    monitors=("volume",),
    unit="rows",
    title=lambda series: "rows gained",
    series=_growth_series,
    buckets=_growth_buckets,
    detect=_detect_growth,
    # No gain at all is for freshness to report.
    select=lambda found: [f for f in found if f.value or not f.context.settings.monitors.freshness],
    describe=_describe_growth,
    notices=drift,
)
