"""Values: negatives, zeros, empty or corrupted text where there were few, and a change of scale."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from observer.checks import spelling, wording
from observer.checks.columns import (
    Finding,
    chosen_columns,
    deciding_bucket,
    follow,
    judge_shares,
)
from observer.checks.magnitudes import find_shifts
from observer.detect.robust import STRICTNESS
from observer.model.findings import Aspect, Kind
from observer.model.scans import Metric, Stat
from observer.model.tables import Column, Family
from observer.series.context import Monitor, Report, Survey
from observer.series.frame import series_of
from observer.series.subject import Subject
from observer.series.timestamps import words

# For each counted fault: its aspect, how it is worded, and the least rise that matters.
SHARES = {
    Stat.NEGATIVES: (Aspect.NEGATIVES, "negative", 0.01),
    Stat.ZEROS: (Aspect.ZEROS, "zero", 0.03),
    Stat.EMPTIES: (Aspect.EMPTIES, "empty strings", 0.03),
    Stat.CORRUPTED: (Aspect.CORRUPTED, "corrupted text", 0.005),
}
_LATELY = 7  # buckets. With no such value in them, there is no rise and no fall to look for
# Numbers that name or date something have no scale, and those that count time start again at zero.
_LABELS = {"id", "key", "uuid", "guid", "sk", "pk", "fk", "hash", "code", "seq", "version", "zip"}
_CLOCK = {"year", "quarter", "month", "week", "day", "weekday", "dow", "doy", "hour", "minute"}
_CLOCK_FILLER = {"of", "iso", "fiscal", "number", "num", "no", "is"}


def metrics(subject: Subject) -> list[Metric]:
    settings = subject.settings.monitors.values
    columns = chosen_columns(subject, settings, "values column") if settings else []
    return [
        Metric(stat, (column.name,))
        for column in columns
        for stat in _stats(column, column.name in subject.join_and_filter)
    ]


def judge(survey: Survey) -> Report:
    settings = survey.subject.settings.monitors.values
    shares = [metric for metric in survey.metrics if metric.stat in SHARES]
    scales = [metric for metric in survey.metrics if metric.stat is Stat.MAGNITUDE]
    if not settings or not shares:
        return Report()
    strictness, deciding = STRICTNESS[settings.sensitivity], deciding_bucket(survey)
    report = follow(survey, [*shares, *scales], partial(_judge, survey, shares, scales, strictness))
    report = replace(report, anomalies=[*report.anomalies, *spelling.suspects(survey)])
    if deciding is None:
        return replace(report, learning=True)
    latest = survey.frame.values[deciding, survey.frame.positions(list(map(series_of, shares)))]
    seen = tuple(
        (metric.columns[0], SHARES[metric.stat][0].value, share)
        for metric, share in zip(shares, latest.tolist(), strict=True)
        if share > 0
    )
    return replace(report, learning=survey.is_young(deciding), health={"value_shares": seen})


@lru_cache(maxsize=4096)
def _stats(column: Column, steers: bool) -> tuple[Stat, ...]:
    if column.family is Family.TEXT:
        return Stat.EMPTIES, Stat.CORRUPTED, *((Stat.LENGTH, Stat.CAPITALS) if steers else ())
    if column.family is Family.BOOLEAN:
        return (Stat.TRUES,) if steers else ()
    if column.family not in (Family.INTEGER, Family.NUMBER):
        return ()
    name = words(column.name) or ("",)
    if (
        column.family is Family.INTEGER
        and _CLOCK & set(name)
        and set(name) <= _CLOCK | _CLOCK_FILLER
    ):
        return (Stat.NEGATIVES,)
    if name[-1] in _LABELS or name[0] == "id":
        return Stat.NEGATIVES, Stat.ZEROS, *((Stat.LEVEL,) if steers else ())
    return Stat.NEGATIVES, Stat.ZEROS, Stat.MAGNITUDE


def _judge(
    survey: Survey,
    shares: Sequence[Metric],
    scales: Sequence[Metric],
    strictness: float,
    index: int,
) -> list[Finding]:
    findings = _judge_shares(survey, shares, strictness, index)
    zeroed = {
        each.column for _, each in findings if each.aspect is Aspect.ZEROS and not each.suspect
    }
    for metric in scales:
        if metric.columns[0] in zeroed:  # they drag its mean down: one fault, and no new level
            survey.frame.get(series_of(metric))[index] = np.nan
    return findings + (find_shifts(survey, scales, strictness, index) if scales else [])


def _judge_shares(
    survey: Survey, ours: Sequence[Metric], strictness: float, index: int
) -> list[Finding]:
    positions = survey.frame.positions([series_of(metric) for metric in ours])
    if not (survey.frame.values[max(index - _LATELY, 0) : index + 1, positions] > 0).any():
        return []
    min_rise = np.array([SHARES[metric.stat][2] for metric in ours])
    shares, verdict = judge_shares(survey, ours, index, min_rise, strictness)
    findings = []
    for position in np.flatnonzero(verdict.anomalous | verdict.suspect | verdict.elevated).tolist():
        metric, share, usual = ours[position], shares[position], verdict.usual[position]
        (aspect, what, _), column = SHARES[metric.stat], metric.columns[0]
        lasts = verdict.elevated[position] and survey.is_open(Kind.VALUES, aspect, column)
        certain = bool(verdict.anomalous[position] or lasts)
        if certain or verdict.suspect[position]:
            normal = wording.percent(usual) if usual else "none"
            anomaly = survey.anomaly(
                Kind.VALUES,
                aspect,
                f"{wording.percent(share)} {what}, usually {normal}",
                index,
                column=column,
                observed=float(share),
                expected=float(usual),
                size=float(share - usual),
                suspect=not certain,
            )
            findings.append((metric, anomaly))
    for position in np.flatnonzero(verdict.fallen).tolist():  # debits that have lost their sign
        metric, share, usual = ours[position], shares[position], verdict.usual[position]
        summary = f"{wording.percent(share)} {SHARES[metric.stat][1]}, "
        summary += f"usually {wording.percent(usual)}"
        details = {"column": metric.columns[0], "suspect": True}
        findings.append(
            (metric, survey.anomaly(Kind.VALUES, Aspect.RESPELT, summary, index, **details))
        )
    return findings


MONITOR = Monitor(Kind.VALUES, judge, metrics)
