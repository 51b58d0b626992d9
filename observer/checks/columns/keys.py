"""Keys: rows that repeat a key which is stated, or which has always been unique."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, filled_buckets
from observer.checks.detectors import rising_share
from observer.detect.robust import known
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric, Series, Stat
from observer.series.context import ENOUGH, Context
from observer.series.frame import ROWS
from observer.series.subject import Subject, once_per_subject
from observer.series.timestamps import named_column

_MIN_RISE = 0.01
_LEAST_SHARE = 0.001  # of an inferred key's rows: the odd repeat is no proof that it was a key
_UNIQUE_FOR = 14  # buckets, before a dated table's key is believed


def _stated(subject: Subject) -> tuple[str, ...]:
    settings = subject.settings.monitors.duplicates
    return settings.key if settings else ()


@once_per_subject
def _metrics(subject: Subject) -> list[Metric]:
    stated = [named_column(subject, name, "key") for name in _stated(subject)]
    key = stated or [subject.table.column(name) for name in subject.profile.key]
    names = tuple(column.name for column in key if column)
    if not names or len(names) < len(key):
        return []
    within, across = Metric(Stat.DUPLICATES, names), Metric(Stat.REPEATS, names)
    # In a daily snapshot a key comes back every day. One look at the history shows that.
    history = subject.history
    past = history.values[history.series.index(across)] if across in history.series else None
    recurs = past is not None and np.count_nonzero(past > _LEAST_SHARE) > known(past) / 2
    is_whole = bool(history.series) and subject.profile.timestamp is None
    return [within] if recurs or is_whole or len(names) > 1 else [within, across]


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    past, _, share, *_ = context.sample(series, index)
    found = rising_share(context, series, index, strictness, _MIN_RISE)
    enough = _UNIQUE_FOR if context.dated else ENOUGH
    unique = (known(past) >= enough) & ~(past > 0).any(axis=0)
    is_single = len(wording.metric(series[0]).columns) == 1
    limit = np.where(unique & is_single, _LEAST_SHARE * strictness, np.nan)
    across = np.array([wording.metric(each).stat is Stat.REPEATS for each in series])
    if _stated(context.subject) and series[0] not in context.levels():
        limit[~across] = 0
    # Repeats across buckets depend on how many were read, so only their absence can be learned.
    found = found.only((found.value > found.expected) & ~across)
    strict, over = limit == limit, share > limit
    return replace(
        found,
        expected=np.where(strict, 0.0, found.expected),
        low=np.where(strict, 0.0, found.low),
        high=np.where(strict, limit, found.high),
        anomalous=np.where(strict, over, found.anomalous),
        suspect=np.where(strict, (share > 0) & ~over, found.suspect),
    )


def _describe(finding: Finding) -> Anomaly:
    context, key = finding.context, finding.metric.columns
    repeats = round(finding.value * context.frame.get(ROWS)[finding.index])
    summary = (
        f"{wording.rows(repeats)} ({wording.percent(finding.value)}) repeat{'s' * (repeats == 1)}"
    )
    if len(key) == 1 or _stated(context.subject):
        summary += f" the key {', '.join(key)}"
    else:
        summary += f" the {', '.join(key)} of another"
    if finding.metric.stat is Stat.REPEATS:
        summary += " of older rows"
    if finding.expected:
        summary += f", usually {wording.percent(finding.expected)}"
    return finding.anomaly(Kind.DUPLICATES, Aspect.HIGH, summary, column=None)


CHECK = Check(
    id="duplicates",
    monitors=("duplicates",),
    unit="rate",
    title=lambda series: f"{wording.metric(series).stat} in {wording.target(series)}",
    metrics=_metrics,
    buckets=lambda context: filled_buckets(context, 2 if _stated(context.subject) else None),
    detect=_detect,
    select=lambda findings: [max(findings, key=lambda each: (each.firing, round(each.value, 2)))],
    describe=_describe,
)
