"""The rows of the bucket before, loaded again under a new date."""

from collections.abc import Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.detect.shifts import MIN_HISTORY
from observer.detect.verdicts import Verdicts, against_limits
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric, Series, Stat
from observer.series.context import Context
from observer.series.frame import ROWS

REPLAYED = "replayed"  # 1 if every figure is that of the bucket before
_LEAST_ROWS = 30
_FIGURES = (Stat.MAGNITUDE, Stat.HOUR, Stat.ROWS)


def _series(context: Context) -> list[Series]:
    frame = context.frame
    figures = [each for each in frame.series if isinstance(each, Metric) and each.stat in _FIGURES]
    if not context.dated or not figures:
        return []
    replayed, rows = frame.add(REPLAYED), frame.get(ROWS)
    values = frame.values[:, frame.positions([ROWS, *figures])]
    differs = np.abs(values[1:] - values[:-1]) > 1e-9 * np.abs(values[:-1])
    comparable = (values[1:] == values[1:]) & (values[:-1] == values[:-1])
    telling = (rows[1:] >= _LEAST_ROWS) & (comparable.sum(axis=1) > 1) & context.complete[1:]
    replayed[1:] = np.where(telling, ~differs.any(axis=1), np.nan)
    return [REPLAYED]


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    """Only where it has never happened: a daily snapshot may well stand still."""
    past, _, value, *_ = context.sample(series, index)
    is_unheard_of = np.count_nonzero(past == 0) >= MIN_HISTORY and not (past > 0).any()
    limit = np.array([0.5 if is_unheard_of else np.nan])
    return against_limits(value, np.zeros(1), 0 * limit, limit)


def _describe(finding: Finding) -> Anomaly:
    rows = wording.rows(finding.context.frame.get(ROWS)[finding.index])
    per_bucket = wording.per_bucket(finding.context.layout.step)
    summary = f"{rows} {per_bucket} have the very same figures as those before them"
    return finding.anomaly(Kind.VALUES, Aspect.FROZEN, summary)


CHECK = Check(
    id="replayed",
    monitors=("frozen",),
    unit="rate",
    title=lambda series: "the same as the bucket before",
    series=_series,
    buckets=complete_buckets,
    detect=_detect,
    describe=_describe,
)
