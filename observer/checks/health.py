"""A table's latest figures, as the checks have judged them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from observer.checks.check import Report
from observer.checks.columns.values import COUNTED
from observer.checks.table import volume
from observer.model.scans import Metric, Stat
from observer.model.states import Health
from observer.series.context import Context
from observer.series.frame import ROWS

# The others take weeks, or never apply to a table. It counts as watched without them.
_BASIC = ("volume", "freshness", "nulls", "values")


def health_of(context: Context, reports: Sequence[tuple[str, Report]]) -> Health:
    """`reports` come with the names of their monitors."""
    frame, deciding = context.frame, context.deciding
    judging = {name for name, report in reports if report.learning is False}
    learning = {name for name, report in reports if report.learning} - judging
    is_counted = context.dated and context.settings.monitors.volume is not None
    if is_counted and context.expected.learning:
        learning.add("volume")
    health = replace(
        context.state.health, learning=tuple(name for name in _BASIC if name in learning)
    )
    if context.settings.monitors.volume:
        health = _with_rows(context, health)
    if deciding is None:
        return health
    figures = zip(frame.series, frame.values[deciding].tolist(), strict=True)
    shares = [
        (each.stat, each.columns[0], share)
        for each, share in figures
        if isinstance(each, Metric) and each.columns and not (each.field or each.segment)
    ]
    return replace(
        health,
        null_rates=tuple(
            (name, rate) for stat, name, rate in shares if stat is Stat.NULLS and rate >= 0
        ),
        value_shares=tuple(
            (name, COUNTED[stat].aspect.value, share)
            for stat, name, share in shares
            if stat in COUNTED and share > 0
        ),
    )


def _with_rows(context: Context, health: Health) -> Health:
    frame, (position,) = context.frame, context.frame.positions([ROWS])
    index = volume.deciding_bucket(context) if context.dated else -1
    rows, low, high = (each[[index], position] for each in (frame.values, frame.low, frame.high))
    if context.dated and context.expected.learning:  # its range rules out next to nothing so far
        low, high = volume.limits(context, np.nan * low, np.nan * high)
    known = [float(each[0]) if np.isfinite(each[0]) else None for each in (rows, low, high)]
    return replace(health, rows=known[0], rows_low=known[1], rows_high=known[2])
