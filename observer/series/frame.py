"""A table's history as one check works on it, and the series that go by a name."""

from collections.abc import Iterable, Sequence

import numpy as np

from observer.detect.calendar import Seconds
from observer.detect.robust import Flags, Floats, known
from observer.model.scans import Metric, Series
from observer.model.states import History

ROWS = "rows"  # as they were when the bucket was judged
GROWTH = "growth"  # of a table that is measured whole: rows gained since the bucket before
CHANGED = "changed"  # of such a table: 1 if any figure changed in the bucket
COMPLETE = "complete"  # 1 once the bucket has been judged as whole
NEWEST = "newest"  # seconds from the bucket's start to its newest row
PEAK = "peak_rows"  # its rows when it last grew by much
PAUSE = "pause"  # the longest wait for new data that ended in the bucket
SILENCED = "silenced"  # 1 if its data changed during a silence
CURRENT = "current_rows"  # as last counted
SETTLED = "settled_rows"  # as last counted while nothing was wrong with them
REVISED = "revised_at"  # the check that last saw that count change, in epoch seconds
UNDATED = "undated_rows"  # in the whole table, while the bucket was the newest complete one
UNDATED_SHARE = "undated_share"  # of the rows that came with the bucket's


class Frame:
    """A private, writable copy of a History, as [bucket, series] with no bucket left out."""

    def __init__(self, history: History, edges: Seconds, series: Iterable[Series] = ()) -> None:
        self._index = {each: i for i, each in enumerate(dict.fromkeys((*history.series, *series)))}
        self.starts, self.ends = edges[:-1], edges[1:]
        shape = len(self.starts), len(self._index)
        self.values, self.low, self.high = (np.full(shape, np.nan) for _ in range(3))
        self.faulty = np.zeros(shape, dtype=bool)
        if len(history.starts) and len(self.starts):
            places, kept = _places(self.starts, history.starts)
            stored = (history.values, history.faulty, history.low, history.high)
            for ours, theirs in zip(self._arrays, stored, strict=True):
                ours[places, : len(history.series)] = theirs.T[kept]

    def __len__(self) -> int:
        return len(self.starts)

    def __contains__(self, series: Series) -> bool:
        return series in self._index

    @property
    def series(self) -> Iterable[Series]:
        return self._index.keys()

    def get(self, series: Series) -> Floats:
        """A view: writing to it writes to the frame, until a series is added."""
        return self.values[:, self._index[series]]

    def flags(self, series: Series) -> Flags:
        """Likewise, of which buckets are faulty."""
        return self.faulty[:, self._index[series]]

    def positions(self, series: Sequence[Series]) -> list[int]:
        return [self._index[each] for each in series]

    def add(self, series: Series) -> Floats:
        if series not in self._index:
            self._index[series] = len(self._index)
            unknown = np.full((len(self), 1), np.nan)
            self.values, self.low, self.high = (
                np.hstack([each, unknown]) for each in (self.values, self.low, self.high)
            )
            self.faulty = np.hstack([self.faulty, unknown > 0])
        return self.get(series)

    def forget(self, bucket: int) -> None:
        self.values[bucket] = self.low[bucket] = self.high[bucket] = np.nan
        self.faulty[bucket] = False

    def drop_before(self, index: int) -> None:
        self.starts, self.ends = self.starts[index:], self.ends[index:]
        self.values, self.faulty, self.low, self.high = (each[index:] for each in self._arrays)

    def history(self) -> History:
        """Without the metrics that are no longer measured, and the segments that have gone."""
        measured, present = known(self.values), np.asarray((self.values > 0).any(axis=0))
        kept = {
            each: i
            for each, i in self._index.items()
            if not isinstance(each, Metric)
            or (present if each.segment and not each.name else measured)[i]
        }
        at = list(kept.values()) if len(kept) < len(self._index) else slice(None)
        arrays = self.values.T[at], self.faulty.T[at], self.low.T[at], self.high.T[at]
        return History(tuple(kept), self.starts, *arrays)

    @property
    def _arrays(self) -> tuple[Floats, Flags, Floats, Floats]:
        return self.values, self.faulty, self.low, self.high


def _places(starts: Seconds, stored: Seconds) -> tuple[Seconds | slice, Flags | slice]:
    """Where stored buckets go, and which of them have a place. Slices are far quicker to copy."""
    if starts[: len(stored)].tobytes() == stored.tobytes():
        return slice(len(stored)), slice(None)
    places = np.searchsorted(starts, stored).clip(max=len(starts) - 1)
    kept = starts[places] == stored
    return places[kept], kept
