"""New rows whose timestamp is null or 1970, which no bucket holds."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.detectors import rising_share
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.scans import Series
from observer.series.context import Context
from observer.series.frame import ROWS, UNDATED, UNDATED_SHARE

_WORTH_A_NOTICE = 0.02  # of one bucket's rows


def _series(context: Context) -> list[Series]:
    """Their number is known only for the whole table, so a bucket's share is what was gained."""
    frame = context.frame
    if not context.dated or not len(counted := np.flatnonzero(frame.get(UNDATED) >= 0)):
        return []
    shares, rows, totals = frame.add(UNDATED_SHARE), frame.get(ROWS), frame.get(UNDATED)
    last, first = counted[-1], counted[-2] + 1 if len(counted) > 1 else 0
    gained = max(totals[last] - (totals[first - 1] if first else 0), 0)
    shares[first : last + 1] = gained / max(gained + np.nansum(rows[first : last + 1]), 1)
    return [UNDATED_SHARE]


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    return rising_share(context, series, index, strictness)


def _describe(finding: Finding) -> Anomaly:
    summary = f"{wording.percent(finding.value)} of the new rows have no date, or one in 1970"
    summary += f", usually {wording.usual_share(finding.expected)}"
    return finding.anomaly(
        Kind.NULLS, Aspect.HIGH, summary, column=finding.context.layout.timestamp
    )


def _notices(context: Context) -> Iterator[Notice]:
    """At first sight there is no telling when they came."""
    if context.first_run and (deciding := context.deciding) is not None:
        count = context.frame.get(UNDATED)[deciding]
        if count > _WORTH_A_NOTICE * context.frame.get(ROWS)[deciding]:
            summary = (
                f"has {wording.rows(count)} with no {context.layout.timestamp}, or one in 1970"
            )
            yield context.notice("undated", summary, timedelta(days=7))


CHECK = Check(
    id="undated",
    monitors=("history",),
    unit="rate",
    title=lambda series: "rows without a date",
    series=_series,
    buckets=complete_buckets,
    detect=_detect,
    select=lambda findings: [each for each in findings if each.aspect is Aspect.HIGH],
    describe=_describe,
    notices=_notices,
)
