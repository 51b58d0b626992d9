"""Columns that are filled in some time after their rows arrive, such as a date of delivery.

The history that a first run reads has had that time, and the newest bucket has not. So such a
column is judged by what its buckets held when they were first complete.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from observer.detect.calendar import WEEK
from observer.detect.robust import Flags
from observer.model.findings import Kind
from observer.model.scans import Metric, Series
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.layout import never_healthy

_STEP = 0.05  # of null rate, between a younger bucket and an older one
_LEARNING = 2 * WEEK


def recognise(context: Context, metrics: Sequence[Metric]) -> None:
    """Adds such columns to the profile, and keeps their buckets' earliest rates."""
    frame, deciding, profile = context.frame, context.deciding, context.state.profile
    known, doubtful = dict(profile.maturing), never_healthy(context.subject.state, Kind.NULLS)
    if not context.dated or deciding is None or not (known or doubtful or context.first_run):
        return
    for metric in (each for each in metrics if not each.field):
        column, rates = metric.columns[0], frame.get(metric)
        earlier = context.before[:, frame.positions([metric])[0]]
        if column in known:
            kept = context.complete & ~context.newly_complete & ~frame.flags(metric)
            rates[kept] = np.fmax(rates, earlier)[kept]
            rates[frame.starts < known[column]] = np.nan
        elif (context.first_run and _rises_with_youth(context, metric, deciding)) or (
            column in doubtful
            and (earlier - rates > _STEP)[:deciding].any()
            and rates[deciding] > np.fmin.reduce(rates[:deciding]) + _STEP
        ):
            known[column] = int(frame.starts[deciding])
            rates[:deciding] = np.nan  # they have had their time
    context.remember(profile=replace(profile, maturing=tuple(known.items())))


def is_too_early(context: Context, series: Sequence[Series], index: int) -> Flags:
    """Whether the bucket is too young to be judged, or the column too lately recognised."""
    start, is_complete = context.frame.starts[index], context.complete[index]
    waiting = {
        column
        for column, since in context.state.profile.maturing
        if not is_complete or start < since + _LEARNING
    }
    return np.array([isinstance(each, Metric) and each.columns[0] in waiting for each in series])


def _rises_with_youth(context: Context, metric: Metric, deciding: int) -> bool:
    """A fault is a step, or two if it began in mid-bucket. This is a ramp."""
    column = context.subject.table.column(metric.columns[0])
    steps = 2 if column and column.family.is_temporal else 3
    filled = context.frame.get(ROWS)[: deciding + 1] > 0
    rates = context.frame.get(metric)[: deciding + 1][filled]
    if len(rates) < steps + 3:
        return False
    ramp, settled = rates[-steps - 1 :], rates[: -steps - 4] if len(rates) > 14 else rates[:2]
    return bool((np.diff(ramp) > _STEP).all() and ramp[-2] > settled.max() + _STEP)
