"""The part of the values monitor that notices keys and flags being written in a new way.

`n123` for `N123` is neither null nor corrupt, and joins nothing. Nor need it be a fault, so it is
only ever a suspect: it can take the blame for what goes wrong downstream, and never alerts alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from observer.checks import wording
from observer.checks.columns import Finding, follow
from observer.detect.calendar import WEEK
from observer.detect.robust import median
from observer.detect.steps import judge_steps
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.scans import Metric, Stat
from observer.series.context import Survey
from observer.series.frame import ROWS, series_of

# The least step that counts: of the usual level, and in absolute terms.
STEPS = {
    Stat.LENGTH: (0.03, 0.0),
    Stat.CAPITALS: (0.0, 0.05),
    Stat.TRUES: (0.0, 0.05),
    Stat.LEVEL: (0.5, 1.0),
}
_MEMORY = 3 * WEEK  # after this, a new spelling is the usual one
_FEWEST_BUCKETS = 8


def suspects(survey: Survey) -> list[Anomaly]:
    ours = [metric for metric in survey.metrics if metric.stat in STEPS]
    found = follow(survey, ours, partial(_judge_bucket, survey, ours)).anomalies if ours else ()
    return [replace(anomaly, suspect=True) for anomaly in found]


def _judge_bucket(survey: Survey, ours: Sequence[Metric], index: int) -> list[Finding]:
    frame, series = survey.frame, [series_of(metric) for metric in ours]
    past, rows = survey.past(series, index)
    if frame.flags(ROWS)[index] or not rows.any():  # other rows bring other values
        return []
    past = past[-max(_MEMORY // survey.layout.step, _FEWEST_BUCKETS) :]
    figures = frame.values[index, frame.positions(series)]
    relative, absolute = np.array([STEPS[metric.stat] for metric in ours]).T
    thinness = np.median(rows[rows > 0]) / max(frame.get(ROWS)[index], 1)
    usual, stepped = judge_steps(past, figures, relative * median(past) + absolute, thinness)
    findings = []
    for position in np.flatnonzero(stepped).tolist():
        metric = ours[position]
        summary = _summary(metric.stat, float(figures[position]), float(usual[position]))
        column = metric.columns[0]
        anomaly = survey.anomaly(Kind.VALUES, Aspect.RESPELT, summary, index, column=column)
        findings.append((metric, anomaly))
    return findings


def _summary(stat: Stat, figure: float, usual: float) -> str:
    if stat is Stat.LENGTH:
        return f"values average {figure:.1f} characters, usually {usual:.1f}"
    if stat is Stat.LEVEL:
        return f"values are far {'above' if figure > usual else 'below'} their usual range"
    what = "true" if stat is Stat.TRUES else "have capital letters"
    return f"{wording.percent(figure)} {what}, usually {wording.percent(usual)}"
