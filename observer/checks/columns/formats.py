"""Keys and flags that are being written in a new way.

`n123` for `N123` is neither null nor corrupt, and joins nothing. Nor need it be a fault, so it is
only ever a suspect: it can take the blame for what goes wrong downstream, and never alerts alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from observer.checks import wording
from observer.checks.check import Check, Finding
from observer.checks.columns.choice import chosen_columns
from observer.detect.calendar import WEEK
from observer.detect.robust import median
from observer.detect.steps import judge_steps
from observer.detect.verdicts import Verdicts
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric, Series, Stat
from observer.model.tables import Family
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.roles import is_label
from observer.series.subject import Subject

# The least step that counts: of the usual level, and in absolute terms.
_STEPS = {
    Stat.LENGTH: (0.03, 0.0),
    Stat.CAPITALS: (0.0, 0.05),
    Stat.TRUES: (0.0, 0.05),
    Stat.LEVEL: (0.5, 1.0),
}
_STATS = {Family.TEXT: (Stat.LENGTH, Stat.CAPITALS), Family.BOOLEAN: (Stat.TRUES,)}
_MEMORY = 3 * WEEK  # after this, a new format explains nothing that goes wrong
_FEWEST_BUCKETS = 8


def _metrics(subject: Subject) -> Iterator[Metric]:
    for column in chosen_columns(subject, subject.settings.monitors.values, "values column"):
        if column.name in subject.join_and_filter:
            is_key = column.family in (Family.INTEGER, Family.NUMBER) and is_label(column.name)
            stats = (Stat.LEVEL,) if is_key else _STATS.get(column.family, ())
            yield from (Metric(stat, (column.name,)) for stat in stats)


def _detect(context: Context, series: Sequence[Series], index: int, strictness: float) -> Verdicts:
    past, past_rows, figures, rows, _ = context.sample(series, index)
    if context.frame.flags(ROWS)[index] or not past_rows.any():  # other rows bring other values
        past = past[:0]
    past = past[-max(_MEMORY // context.layout.step, _FEWEST_BUCKETS) :]
    relative, absolute = np.array([_STEPS[wording.metric(each).stat] for each in series]).T
    thinness = np.median(past_rows[past_rows > 0]) / max(rows[0], 1) if len(past) else 1.0
    return judge_steps(past, figures, relative * median(past) + absolute, thinness)


def _describe(finding: Finding) -> Anomaly:
    stat, figure, usual = finding.metric.stat, finding.value, finding.expected
    if stat is Stat.LENGTH:
        summary = f"values average {figure:.1f} characters, usually {usual:.1f}"
    elif stat is Stat.LEVEL:
        summary = f"values are far {'above' if figure > usual else 'below'} their usual range"
    else:
        what = "true" if stat is Stat.TRUES else "have capital letters"
        summary = f"{wording.percent(figure)} {what}, usually {wording.percent(usual)}"
    return finding.anomaly(
        Kind.VALUES, Aspect.REFORMATTED, summary, observed=None, expected=None, size=1.0
    )


CHECK = Check(
    id="format",
    monitors=("values",),
    unit="mean",
    title=lambda series: f"{wording.metric(series).stat} of {wording.target(series)}",
    metrics=_metrics,
    detect=_detect,
    describe=_describe,
    alerts=False,
)
