"""A table's history as one check works on it, and the names of its series."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from observer.detect.calendar import Seconds
from observer.detect.robust import Flags, Floats
from observer.model.scans import Metric
from observer.model.states import History

ROWS = "rows"
GROWTH = "growth"  # of a table that is measured whole: rows gained since the bucket before
CHANGED = "changed"  # of such a table: 1 if any figure changed in the bucket
COMPLETE = "complete"  # 1 once the bucket has been judged as whole
NEWEST = "newest"  # seconds from the bucket's start to its newest row
PEAK = "peak_rows"  # its rows when it last grew by much
PAUSE = "pause"  # the longest wait for new data that ended in the bucket
LEFT = "left"  # the rows that a settled bucket now has, if they have vanished or doubled
SILENCED = "silenced"  # 1 if its data changed during a silence


@lru_cache(maxsize=4096)
def series_of(metric: Metric) -> str:
    """Counts are kept as shares of the bucket's rows."""
    return f"{metric.stat}:{','.join(metric.columns)}"


class Frame:
    """A private, writable copy of a History, as [bucket, series] with no bucket left out."""

    def __init__(self, history: History, edges: Seconds, series: Iterable[str] = ()) -> None:
        names = dict.fromkeys((*history.series, *series))
        self._index = {name: position for position, name in enumerate(names)}
        self.starts, self.ends = edges[:-1], edges[1:]
        self.values = np.full((len(self.starts), len(names)), np.nan)
        self.faulty = np.zeros(self.values.shape, dtype=bool)
        if len(history.starts) and len(self.starts):
            places = np.searchsorted(self.starts, history.starts).clip(max=len(self.starts) - 1)
            kept = self.starts[places] == history.starts
            self.values[places[kept], : len(history.series)] = history.values.T[kept]
            self.faulty[places[kept], : len(history.series)] = history.faulty.T[kept]

    def __len__(self) -> int:
        return len(self.starts)

    def __contains__(self, series: str) -> bool:
        return series in self._index

    def get(self, series: str) -> Floats:
        """A view: writing to it writes to the frame."""
        return self.values[:, self._index[series]]

    def flags(self, series: str) -> Flags:
        """A view of which buckets are faulty."""
        return self.faulty[:, self._index[series]]

    def positions(self, series: Sequence[str]) -> list[int]:
        return [self._index[name] for name in series]

    def drop_before(self, index: int) -> None:
        self.starts, self.ends = self.starts[index:], self.ends[index:]
        self.values, self.faulty = self.values[index:], self.faulty[index:]

    def history(self) -> History:
        return History(tuple(self._index), self.starts, self.values.T, self.faulty.T)
