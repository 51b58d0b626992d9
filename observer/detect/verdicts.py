"""What a detector says of one bucket."""

from dataclasses import dataclass, replace

import numpy as np

from observer.detect.robust import Flags, Floats


@dataclass(frozen=True)
class Verdicts:
    """One entry for each series."""

    value: Floats
    expected: Floats
    low: Floats  # NaN, like `high`, while too little is known to say
    high: Floats
    anomalous: Flags
    elevated: Flags  # far enough out to keep a fault open, though perhaps not to open one
    suspect: Flags  # a real change, but under the limit

    @property
    def learning(self) -> Flags:
        return np.isnan(self.low) & np.isnan(self.high)

    def only(self, counts: Flags) -> "Verdicts":
        """With nothing found in the other series."""
        flags = (self.anomalous, self.elevated, self.suspect)
        anomalous, elevated, suspect = (each & counts for each in flags)
        return replace(self, anomalous=anomalous, elevated=elevated, suspect=suspect)


def against_limits(value: Floats, expected: Floats, low: Floats, high: Floats) -> Verdicts:
    """Whatever lies outside is anomalous."""
    outside = (value < low) | (value > high)
    return Verdicts(value, expected, low, high, outside, outside, np.zeros_like(outside))
