"""One value is taking over a column that has many: a default, a stuck sensor, a cap, or one id."""

from collections.abc import Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.columns.choice import chosen_places
from observer.checks.detectors import shifted_share
from observer.detect.shifts import Matters
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.profiles import ColumnRole
from observer.model.scans import Metric, Series, Stat
from observer.series.context import Context
from observer.series.subject import Subject

MOST_COLUMNS = 8
_VARIED = (ColumnRole.MEASURE, ColumnRole.KEY, ColumnRole.PERSONAL, ColumnRole.TEXT)
_MATTERS = Matters(below=np.inf, above=2.5)
_LEAST_RISE = 0.05
_LEAST_ROWS = 20  # with that value


def _metrics(subject: Subject) -> list[Metric]:
    chosen = set(chosen_places(subject, subject.settings.monitors.frozen, "frozen column"))
    places = [
        p for p in subject.having(*_VARIED) if p in chosen and (p.column,) != subject.profile.key
    ]
    places.sort(key=lambda place: _VARIED.index(subject.roles[place]) > 1)
    return [Metric(Stat.TOP, (column,), field) for column, field in places[:MOST_COLUMNS]]


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    sample = context.sample(series, index)
    found = shifted_share(context, sample, index, strictness, _MATTERS)
    rise = found.value - found.expected
    counts = (rise >= _LEAST_RISE * strictness) & (rise * sample.rows >= _LEAST_ROWS)
    return found.only(counts)


def _select(findings: list[Finding]) -> list[Finding]:
    """Zeros and empty strings have a check of their own, which says more."""
    frame = findings[0].context.frame

    def is_told(finding: Finding) -> bool:
        others = (
            finding.metric._replace(stat=stat)
            for stat in (Stat.ZEROS, Stat.EMPTIES, Stat.NON_FINITE)
        )
        return any(each in frame and frame.flags(each)[finding.index] for each in others)

    return [each for each in findings if not is_told(each)]


def _describe(finding: Finding) -> Anomaly:
    summary = f"{wording.in_field(finding.series)}{wording.percent(finding.value)} of the rows have"
    summary += f" one and the same value, usually {wording.percent(finding.expected)}"
    return finding.anomaly(Kind.VALUES, Aspect.FROZEN, summary)


CHECK = Check(
    id="frozen",
    monitors=("frozen",),
    unit="rate",
    title=lambda series: f"share of the most frequent value of {wording.target(series)}",
    metrics=_metrics,
    buckets=complete_buckets,
    detect=_detect,
    select=_select,
    describe=_describe,
    waits=True,
)
