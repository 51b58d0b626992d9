"""Duplicates: rows that repeat a declared key."""

from functools import partial

from observer.checks import wording
from observer.checks.columns import Finding, follow, judge_shares
from observer.model.errors import InputError
from observer.model.findings import Aspect, Kind
from observer.model.scans import Metric, Stat
from observer.series.context import Monitor, Report, Survey
from observer.series.frame import ROWS, series_of
from observer.series.subject import Subject
from observer.series.timestamps import named_column


def metrics(subject: Subject) -> list[Metric]:
    settings = subject.settings.monitors.duplicates
    if settings is None:
        return []
    if not settings.key:
        raise InputError("the duplicates monitor needs a key, such as duplicates: {key: [id]}")
    key = [named_column(subject, name, "key") for name in settings.key]
    names = tuple(column.name for column in key if column)
    return [Metric(Stat.DUPLICATES, names)] if len(names) == len(key) else []


def judge(survey: Survey) -> Report:
    ours = [metric for metric in survey.metrics if metric.stat is Stat.DUPLICATES]
    if not ours:
        return Report()
    return follow(survey, ours, partial(_judge_bucket, survey, ours[0]), least_rows=2)


def _judge_bucket(survey: Survey, metric: Metric, index: int) -> list[Finding]:
    """A key allows no repeat at all, unless someone has accepted a level of them."""
    share, usual = float(survey.frame.get(series_of(metric))[index]), 0.0
    if not share > 0:
        return []
    if series_of(metric) in survey.accepted:
        _, verdict = judge_shares(survey, [metric], index, 0.001, 1.0)
        if not verdict.anomalous[0]:
            return []
        usual = float(verdict.usual[0])
    repeats = round(share * survey.frame.get(ROWS)[index])
    summary = f"{wording.rows(repeats)} ({wording.percent(share)}) repeat{'s' * (repeats == 1)}"
    summary += f" the key {', '.join(metric.columns)}"
    details = {"observed": share, "expected": usual, "size": share - usual}
    return [(metric, survey.anomaly(Kind.DUPLICATES, Aspect.HIGH, summary, index, **details))]


MONITOR = Monitor(Kind.DUPLICATES, judge, metrics)
