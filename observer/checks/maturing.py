"""Columns that are filled in some time after their rows arrive, such as a date of delivery.

The history that a first run reads has had that time, and the newest bucket has not. So such a
column is judged by what its buckets held when they were first complete.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from observer.detect.calendar import WEEK
from observer.model.findings import Kind
from observer.model.scans import Metric
from observer.series.context import Survey
from observer.series.frame import ROWS, series_of

_STEP = 0.05  # of null rate, between a younger bucket and an older one
_LEARNING = 2 * WEEK


def recognise(survey: Survey, metrics: Sequence[Metric], deciding: int | None) -> Survey:
    """The survey with every such column known, and its buckets' earliest rates kept."""
    if not survey.dated or deciding is None:
        return survey
    state, frame = survey.subject.state, survey.frame
    known = dict(state.maturing)
    # One that was ever seen sound when fresh does not mature: it broke.
    never_sound = {a.column for a in state.anomalies if a.kind is Kind.NULLS and not a.sound_at}
    if not (known or never_sound or survey.first_run):
        return survey
    for metric in metrics:
        column, series = metric.columns[0], series_of(metric)
        rates, earlier = frame.get(series), survey.before[:, frame.positions([series])[0]]
        if column in known:
            kept = survey.complete & ~survey.newly_complete & ~frame.flags(series)
            rates[kept] = np.fmax(rates, earlier)[kept]
        elif (survey.first_run and _rises_with_youth(survey, metric, deciding)) or (
            column in never_sound
            and (earlier - rates > _STEP)[:deciding].any()
            and rates[deciding] > np.fmin.reduce(rates[:deciding]) + _STEP
        ):
            known[column] = int(frame.starts[deciding])
    state = replace(state, maturing=tuple(known.items()))
    return survey.with_state(state)


def is_too_early(survey: Survey, column: str, index: int) -> bool:
    """Whether the bucket is too young to be judged, or the column too lately recognised."""
    since = dict(survey.subject.state.maturing).get(column)
    if since is None:
        return False
    return bool(not survey.complete[index] or survey.frame.starts[index] < since + _LEARNING)


def _rises_with_youth(survey: Survey, metric: Metric, deciding: int) -> bool:
    """A fault is a step, or two if it began in mid-bucket. This is a ramp."""
    column = survey.subject.table.column(metric.columns[0])
    steps = 2 if column and column.family.is_temporal else 3
    filled = survey.frame.get(ROWS)[: deciding + 1] > 0
    rates = survey.frame.get(series_of(metric))[: deciding + 1][filled]
    if len(rates) < steps + 3:
        return False
    ramp, settled = rates[-steps - 1 :], rates[: -steps - 4] if len(rates) > 14 else rates[:2]
    return bool((np.diff(ramp) > _STEP).all() and ramp[-2] > settled.max() + _STEP)
