"""Whether a figure that hardly ever moves has stepped clear of all that it has been."""

import numpy as np

from observer.detect.robust import Flags, Floats, known, median

_MIN_HISTORY = 3
_MARGIN = 3.0  # times the largest deviation so far
_DOUBT = 60.0  # a few points understate how far a series strays


def judge_steps(
    past: Floats, value: Floats, least: Floats, thinness: float = 1.0
) -> tuple[Floats, Flags]:
    """The usual level of each series in `past` [time, series], and whether `value` has left it.

    `thinness` is how many times fewer rows than usual the value comes from.
    """
    count, usual = known(past), median(past)
    strayed = np.fmax.reduce(np.abs(past - usual), initial=0.0) * np.sqrt(max(thinness, 1.0))
    reach = np.maximum(strayed * (_MARGIN + _DOUBT / np.maximum(count, 1) ** 2), least)
    return usual, np.asarray((count >= _MIN_HISTORY) & (np.abs(value - usual) > reach))
