"""Business metrics: any aggregate, learned as volume is, or held to stated limits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.stated.results import may_show, metric_series
from observer.detect.amounts import judge_amounts
from observer.detect.verdicts import Verdicts, against_limits
from observer.metadata.stated import BusinessMetric
from observer.model.findings import METRIC, Anomaly, Aspect, Kind
from observer.model.scans import Metric, Series, Stat
from observer.model.states import Teaching
from observer.series.context import Context
from observer.series.frame import ROWS


def metric_check(metric: BusinessMetric) -> Check:
    return Check(
        id=METRIC,
        monitors=(),
        unit="mean",
        title=partial(_title, metric),
        series=partial(metric_series, metric),
        buckets=complete_buckets,
        detect=partial(_detect, metric),
        describe=partial(_describe, metric),
    )


def base_of(series: Series) -> Metric:
    """The rows behind it."""
    return wording.metric(series)._replace(stat=Stat.BASE)


def _title(metric: BusinessMetric, series: Series) -> str:
    segment = wording.metric(series).segment
    return metric.settings.name + (f" where {segment.condition}" if segment else "")


def _detect(
    metric: BusinessMetric, context: Context, series: Sequence[Series], index: int, _: float
) -> Verdicts:
    frame, stated, upto = context.frame, metric.settings, slice(index + 1)
    if stated.min is not None or stated.max is not None:
        values = context.values(series, index)
        low, high = (np.full(len(series), limit, float) for limit in (stated.min, stated.max))
        return against_limits(values, np.fmin(np.fmax(values, low), high), low, high)
    positions, bases = frame.positions(series), frame.positions(list(map(base_of, series)))
    usable = (context.complete | (not context.dated)) & ~context.silenced
    usable[index] = True
    levels = [f for f in context.state.feedback if f.teaches is Teaching.LEVEL]
    accepted = [np.isin(frame.starts, [f.start for f in levels if f.series == s]) for s in series]
    skip = frame.faulty[upto, positions].T | frame.flags(ROWS)[upto]
    skip[:, -1] = False
    return judge_amounts(
        frame.starts[upto],
        np.where(usable[upto], frame.values[upto, positions].T, np.nan),
        frame.values[upto, bases].T,
        context.subject.calendar,
        step_seconds=context.layout.step,
        skip=skip,
        accepted=np.array(accepted)[:, upto],
        sensitivity=stated.sensitivity,
    )


def _describe(metric: BusinessMetric, finding: Finding) -> Anomaly:
    stated, value, expected = metric.settings, finding.value, finding.expected
    is_low, is_shown = finding.aspect is Aspect.LOW, may_show(metric, finding.context.subject)
    summary = f"{_title(metric, finding.series)} is "
    summary += f"{wording.amount(value)}, " if is_shown else ""
    if (limit := stated.min if is_low else stated.max) is not None:
        summary += f"{'under' if is_low else 'over'} the limit of {wording.amount(limit)}"
    elif is_shown:
        summary += f"usually about {wording.amount(float(f'{expected:.2g}'))}"
    else:
        summary += f"{'lower' if is_low else 'higher'} than usual"
    return finding.anomaly(
        Kind.VALUES if metric.columns else Kind.VOLUME,
        finding.aspect,
        summary,
        name=stated.name,
        severity=stated.severity,
        evidence=tuple(filter(None, [stated.description])),
        size=min(abs(value - expected) / max(abs(value), abs(expected), 1e-300), 1.0),
        partial=True,
    )
