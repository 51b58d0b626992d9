"""Within one segment, a column is null or zero more often, or has changed its scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding, complete_buckets
from observer.checks.detectors import shifted_level, shifted_share
from observer.checks.segments.plan import dimensions, segment_metrics
from observer.detect.shifts import Matters, Sample
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Dimension, Metric, Series, Stat
from observer.series.context import Context
from observer.series.figures import LEAST_ROWS, rows_of
from observer.series.frame import ROWS

_COUNTS = Matters(below=np.inf, above=4.0)
_LEAST_RISE = 0.2
_SCALE = Matters(below=1.6, above=1.6)
_SCALE_ROWS = 30
_MOST_OF_THE_TABLE = 0.75  # a fault in so many of its rows is not one segment's
_OF_THE_TABLE = {Stat.LOG_SIZE: Stat.MAGNITUDE}


def _series(*stats: Stat) -> Callable[[Context], list[Series]]:
    def find(context: Context) -> list[Series]:
        ours = [
            s
            for s in context.frame.series
            if isinstance(s, Metric) and s.segment and s.stat in stats
        ]
        if not ours:
            return []
        wanted, measured = dimensions(context.subject), set(segment_metrics(context.subject))
        return [
            each
            for each in ours
            if each.segment and each.segment.dimension in wanted
            if each.unsegmented in measured and rows_of(each.segment) in context.frame
        ]

    return find


def _of_enough_rows(sample: Sample, least: float) -> Sample:
    past = np.where(sample.past_rows >= least, sample.past, np.nan)
    return sample._replace(past=past, value=np.where(sample.rows >= least, sample.value, np.nan))


def _detect_counts(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    sample = _of_enough_rows(context.sample(series, index), LEAST_ROWS)
    found = shifted_share(context, sample, index, strictness, _COUNTS)
    rise, late = found.value - found.expected, dict(context.state.profile.maturing)
    is_settled = np.array([wording.metric(each).columns[0] not in late for each in series])
    return found.only(
        (rise >= _LEAST_RISE * strictness) & (rise * sample.rows >= LEAST_ROWS) & is_settled
    )


def _detect_scale(
    context: Context, series: Sequence[Series], index: int, strictness: float
) -> Verdicts:
    sample = context.sample(series, index)
    frame, zeros = (
        context.frame,
        [wording.metric(each)._replace(stat=Stat.ZEROS) for each in series],
    )
    past_rows, rows = sample.past_rows.copy(), sample.rows.copy()
    for position, each in enumerate(zeros):  # the figure is of the other rows
        if each in frame:
            others = 1 - np.nan_to_num(frame.get(each))
            past_rows[:index, position] *= others[:index]
            rows[position] *= others[index]
    sample = _of_enough_rows(sample._replace(past_rows=past_rows, rows=rows), _SCALE_ROWS)
    return shifted_level(context, sample, index, strictness, _SCALE)


def _select(findings: list[Finding]) -> list[Finding]:
    """For each column, the segment where it is worst, unless the whole table has the fault."""
    context, index = findings[0].context, findings[0].index
    known = {each.series for each in context.subject.state.anomalies}
    by_metric: dict[Metric, list[Finding]] = {}
    for each in findings:
        by_metric.setdefault(each.metric.unsegmented, []).append(each)
    chosen = []
    for metric, own in by_metric.items():
        own = [each for each in own if each.firing] or own
        whole = metric._replace(stat=_OF_THE_TABLE.get(metric.stat, metric.stat))
        worst = max(
            own, key=lambda each: (each.series in known, _departure(each) * _share(each) ** 0.25)
        )
        beside = [each for each in own if _dimension(each) == _dimension(worst)]
        alike = [each for each in beside if _departure(each) > _departure(worst) / 2]
        is_told = whole in context.frame and context.frame.flags(whole)[index]
        if not (is_told and (sum(map(_share, alike)) > _MOST_OF_THE_TABLE or len(alike) > 3)):
            chosen.append(replace(worst, about=f" and {len(alike) - 1} more" * (len(alike) > 1)))
    return chosen


def _dimension(finding: Finding) -> Dimension | None:
    return finding.metric.segment and finding.metric.segment.dimension


def _share(finding: Finding) -> float:
    context, index = finding.context, finding.index
    return float(context.rows([finding.series])[index, 0] / context.frame.get(ROWS)[index])


def _departure(finding: Finding) -> float:
    if finding.metric.stat is Stat.LOG_SIZE:
        return float(abs(np.log(finding.value / finding.expected)))
    return (finding.value - finding.expected) / (1 - finding.expected)


def _where(finding: Finding) -> str:
    segment = finding.metric.segment
    return f"where {segment.condition}{finding.about}" if segment else ""


def _describe_count(finding: Finding) -> Anomaly:
    is_null = finding.metric.stat is Stat.NULLS
    summary = f"{wording.in_field(finding.series)}{wording.percent(finding.value)}"
    summary += f" {'null' if is_null else 'zero'} {_where(finding)}"
    summary += f", usually {wording.usual_share(finding.expected)}"
    kind, aspect = (Kind.NULLS, Aspect.HIGH) if is_null else (Kind.VALUES, Aspect.ZEROS)
    size = (finding.value - finding.expected) * _share(finding)
    return finding.anomaly(kind, aspect, summary, size=size, partial=True)


def _describe_scale(finding: Finding) -> Anomaly:
    change = wording.size_change(finding.value / finding.expected)
    summary = f"{wording.in_field(finding.series)}{change} {_where(finding)}"
    return finding.anomaly(Kind.VALUES, finding.aspect, summary, size=_share(finding), partial=True)


COUNTS = Check(
    id="segment_counts",
    monitors=("segments",),
    unit="rate",
    title=lambda series: f"{wording.metric(series).stat} in {wording.target(series)}",
    series=_series(Stat.NULLS, Stat.ZEROS),
    buckets=complete_buckets,
    detect=_detect_counts,
    select=_select,
    describe=_describe_count,
    waits=True,
)
SCALE = Check(
    id="segment_scale",
    monitors=("segments",),
    unit="mean",
    title=lambda series: f"typical size of {wording.target(series)}",
    series=_series(Stat.LOG_SIZE),
    buckets=complete_buckets,
    detect=_detect_scale,
    select=_select,
    describe=_describe_scale,
    waits=True,
)
