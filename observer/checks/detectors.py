"""The detectors that checks share, each given a bucket's figures and their past."""

from collections.abc import Sequence

import numpy as np

from observer.detect.calendar import DAY
from observer.detect.rates import judge_rates
from observer.detect.robust import Floats
from observer.detect.shifts import Matters, Sample, judge_levels, judge_shares
from observer.detect.verdicts import Verdicts
from observer.model.scans import Series
from observer.series.context import Context
from observer.series.frame import CHANGED

_OPEN_STRICTNESS = 1.5  # the first hours of a day are not like the whole of it
_HOLIDAY_STRICTNESS = 2.0
_STATIC_ROWS = 500  # a table that keeps its rows is no sample, so a small one counts as this many


def rising_share(
    context: Context,
    series: Sequence[Series],
    index: int,
    strictness: float,
    min_rise: Floats | float = 0.02,
) -> Verdicts:
    """For a share of rows that are wrong, which should not rise."""
    past, past_rows, shares, rows, period = _sample(context, series, index)
    if context.dated and not context.complete[index]:
        strictness *= _OPEN_STRICTNESS
    holiday = context.subject.calendar.holiday(context.frame.starts[index : index + 1])[0]
    return judge_rates(
        past,
        past_rows,
        shares,
        rows,
        min_rise=min_rise,
        block=max(7, DAY // context.layout.step),
        period=1 if holiday else period,
        strictness=strictness,
    )


def shifted_share(
    context: Context, sample: Sample, index: int, strictness: float, matters: Matters
) -> Verdicts:
    """For one of many shares that may move either way."""
    return judge_shares(_by_day(context, sample), matters, _on(context, index, strictness))


def shifted_level(
    context: Context, sample: Sample, index: int, strictness: float, matters: Matters
) -> Verdicts:
    return judge_levels(_by_day(context, sample), matters, _on(context, index, strictness))


def _sample(context: Context, series: Sequence[Series], index: int) -> Sample:
    sample = context.sample(series, index)
    is_static = not context.dated and (context.frame.get(CHANGED)[:index][-14:] == 1).sum() < 2
    if is_static and ((sample.past_rows == sample.rows) | (sample.past_rows == 0)).all():
        rows, past_rows = (
            np.maximum(each, _STATIC_ROWS) for each in (sample.rows, sample.past_rows)
        )
        return sample._replace(rows=rows, past_rows=past_rows)
    return sample


def _by_day(context: Context, sample: Sample) -> Sample:
    """Short buckets have too few weeks behind them, and follow the time of day instead."""
    per_day = DAY // context.layout.step
    return sample._replace(period=per_day) if per_day > 1 and context.dated else sample


def _on(context: Context, index: int, strictness: float) -> float:
    return strictness * (_HOLIDAY_STRICTNESS if context.is_unusual_day(index) else 1.0)
