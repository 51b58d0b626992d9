"""Scale: a column's numbers have changed in size, as when cents replace dollars."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding
from observer.checks.columns.choice import chosen_places
from observer.detect.counts import judge_counts
from observer.detect.robust import Flags, Floats, median
from observer.detect.scale import GROSS_SHIFT, judge_scale
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Kind
from observer.model.profiles import ColumnRole
from observer.model.scans import Dimension, Metric, Series, Stat
from observer.model.tables import Family
from observer.series.context import Context
from observer.series.roles import is_label, is_part_of_date
from observer.series.subject import Subject, once_per_subject

_MANY_ROWS = 1e6  # as a count, too many for sampling noise to widen its band


@once_per_subject
def measures(subject: Subject) -> list[Dimension]:
    """Numbers that name or date something have no scale."""

    def has_scale(place: Dimension) -> bool:
        role, column = subject.roles.get(place), subject.table.column(place.column)
        if place.field or column is None:
            return role is ColumnRole.MEASURE
        if column.family not in (Family.INTEGER, Family.NUMBER):
            return False
        if role not in (None, ColumnRole.PERSONAL):
            return role is ColumnRole.MEASURE
        counts_time = column.family is Family.INTEGER and is_part_of_date(column.name)
        return not (counts_time or is_label(column.name))

    return list(
        filter(has_scale, chosen_places(subject, subject.settings.monitors.values, "values column"))
    )


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    frame, calendar = context.frame, context.subject.calendar
    for each in map(wording.metric, series):
        zeros = each._replace(stat=Stat.ZEROS)
        # Zeros drag the mean down, which is that same fault and no new level.
        if zeros in frame and frame.flags(zeros)[index]:
            frame.get(each)[index] = np.nan
    past, past_rows, means, rows, period = context.sample(series, index)
    start, unfinished = (
        frame.starts[index : index + 1],
        context.dated and not context.complete[index],
    )
    recent = np.sort(past_rows[past_rows[:, 0] > 0, 0][-14:])
    found = judge_scale(
        past,
        means,
        period=period,
        thinness=recent[len(recent) // 4] / max(rows[0], 1) if len(recent) else 1,
        gross_only=bool(unfinished or calendar.holiday(start)[0] or calendar.month_end(start)[0]),
        strictness=strictness,
    )
    anomalous = found.anomalous.copy()
    if anomalous.any() and context.dated:
        mild = anomalous & (np.abs(np.log(np.fmax(means / found.expected, 1e-9))) < GROSS_SHIFT)
        anomalous[mild] = _would_be_a_volume_fault(context, past[:, mild], means[mild])
    demoted = found.anomalous & ~anomalous
    counts = (means > found.expected) | (not unfinished)  # a running total is small until its end
    elevated, suspect = found.elevated | demoted, found.suspect | demoted
    return replace(found, anomalous=anomalous, elevated=elevated, suspect=suspect).only(counts)


def _would_be_a_volume_fault(context: Context, past: Floats, means: Floats) -> Flags:
    """A total must not raise an alarm on a day when the rows that it sums would raise none."""
    counts = np.vstack([past, means]) * _MANY_ROWS / median(past)
    starts, calendar = context.frame.starts[: len(counts)], context.subject.calendar
    found = judge_counts(starts, counts.T, calendar, step_seconds=context.layout.step, last=1)
    return found.anomalous[:, 0]


def _describe(finding: Finding) -> Anomaly:
    ratio = finding.value / finding.expected
    summary = wording.in_field(finding.series) + wording.size_change(ratio)
    size = 1 - min(ratio, 1 / ratio) if ratio else 1.0
    return finding.anomaly(Kind.VALUES, finding.aspect, summary, size=size)


CHECK = Check(
    id="scale",
    monitors=("values",),
    unit="mean",
    title=lambda series: f"mean size of {wording.target(series)}",
    metrics=lambda subject: [Metric(Stat.MAGNITUDE, (c,), field) for c, field in measures(subject)],
    detect=_detect,
    describe=_describe,
)
