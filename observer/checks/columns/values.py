"""Values: negatives, zeros, NaN, or empty or corrupted text, where there were few."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding
from observer.checks.columns.choice import chosen_columns, chosen_places
from observer.checks.detectors import rising_share
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.profiles import ColumnRole
from observer.model.scans import Metric, Series, Stat
from observer.model.tables import Column, Family
from observer.series.context import Context
from observer.series.roles import is_part_of_date
from observer.series.subject import Subject, once_per_subject


class Counted(NamedTuple):
    aspect: Aspect
    words: str
    min_rise: float  # that matters


COUNTED = {
    Stat.NEGATIVES: Counted(Aspect.NEGATIVES, "negative", 0.01),
    Stat.ZEROS: Counted(Aspect.ZEROS, "zero", 0.03),
    Stat.NON_FINITE: Counted(Aspect.NON_FINITE, "NaN or infinite", 0.01),
    Stat.EMPTIES: Counted(Aspect.EMPTIES, "empty strings", 0.03),
    Stat.CORRUPTED: Counted(Aspect.CORRUPTED, "corrupted text", 0.005),
}
_OF_FIELDS = {
    ColumnRole.MEASURE: (Stat.NEGATIVES, Stat.ZEROS),
    ColumnRole.TEXT: (Stat.EMPTIES,),
    ColumnRole.CATEGORY: (Stat.EMPTIES,),
}


@once_per_subject
def metrics(subject: Subject) -> list[Metric]:
    settings = subject.settings.monitors.values
    columns = chosen_columns(subject, settings, "values column")
    fields = [place for place in chosen_places(subject, settings, "values column") if place.field]
    return [Metric(stat, (column.name,)) for column in columns for stat in _stats(column)] + [
        Metric(stat, (place.column,), place.field)
        for place in fields
        for stat in _OF_FIELDS.get(subject.roles[place], ())
    ]


@lru_cache(maxsize=4096)
def _stats(column: Column) -> tuple[Stat, ...]:
    if column.family is Family.TEXT:
        return Stat.EMPTIES, Stat.CORRUPTED
    if column.family is Family.INTEGER and is_part_of_date(column.name):
        return (Stat.NEGATIVES,)  # it starts again at zero
    if column.family in (Family.INTEGER, Family.NUMBER):
        return Stat.NEGATIVES, Stat.ZEROS, *([Stat.NON_FINITE] if column.is_float else [])
    return ()


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    min_rise = np.array([COUNTED[wording.metric(each).stat].min_rise for each in series])
    return rising_share(context, series, index, strictness, min_rise)


def _describe(finding: Finding) -> Anomaly:
    counted = COUNTED[finding.metric.stat]
    summary = f"{wording.in_field(finding.series)}{wording.percent(finding.value)} {counted.words}"
    summary += f", usually {wording.usual_share(finding.expected)}"
    if finding.aspect is Aspect.LOW:  # as of debits that have lost their sign
        return finding.anomaly(
            Kind.VALUES, Aspect.REFORMATTED, summary, observed=None, expected=None, size=1.0
        )
    return finding.anomaly(Kind.VALUES, counted.aspect, summary)


CHECK = Check(
    id="values",
    monitors=("values",),
    unit="rate",
    title=lambda series: (
        f"{wording.metric(series).stat.replace('_', '-')} in {wording.target(series)}"
    ),
    metrics=metrics,
    detect=_detect,
    describe=_describe,
)
