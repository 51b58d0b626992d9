"""Whether a figure that hardly ever moves has stepped clear of all that it has been."""

import numpy as np

from observer.detect.robust import Floats, known, median
from observer.detect.verdicts import Verdicts, against_limits

_MIN_HISTORY = 3
_MARGIN = 3.0  # times the largest deviation so far
_DOUBT = 60.0  # a few points understate how far a series strays


def judge_steps(past: Floats, value: Floats, least: Floats, thinness: float = 1.0) -> Verdicts:
    """Whether `value` has left the usual level of each series in `past` [time, series].

    `thinness` is how many times fewer rows than usual the value comes from.
    """
    count, usual = known(past), median(past)
    strayed = np.fmax.reduce(np.abs(past - usual), initial=0.0) * np.sqrt(max(thinness, 1.0))
    reach = np.maximum(strayed * (_MARGIN + _DOUBT / np.maximum(count, 1) ** 2), least)
    reach[count < _MIN_HISTORY] = np.nan
    return against_limits(value, usual, usual - reach, usual + reach)
