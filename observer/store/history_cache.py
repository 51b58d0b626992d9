"""Histories that were just saved, so that the next check need not read them back."""

import threading
from dataclasses import replace
from datetime import datetime

import numpy as np

from observer.model.states import History

# The revision of a table's state, and when it was saved: a pruned table's revisions begin again.
Version = tuple[int, datetime]

LIMIT_TYPE = "<f4"  # how the store keeps a bucket's limits

_MOST_BYTES = 32 * 2**20
_SERIES_BYTES = 250  # about, for what names it
_POINT_BYTES = 25  # a value, two limits and a flag


class HistoryCache:
    """When full it takes no more. Tables come round in turn, so evicting would leave no hits."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        self._kept: dict[str, tuple[Version, History]] = {}
        self._lock = threading.Lock()

    def put(self, asset: str, version: Version, history: History) -> None:
        """One without buckets may never have been loaded, so it is not kept."""
        with self._lock:
            if len(history.starts) and asset not in self._kept and _size(history) <= self._room:
                self._kept[asset] = version, _as_stored(history)
                self._room -= _size(history)

    def take(self, asset: str, version: Version) -> History | None:
        """None if the table has been saved since, by whichever process."""
        with self._lock:
            if asset not in self._kept:
                return None
            kept_at, history = self._kept.pop(asset)
            self._room += _size(history)
        return history if kept_at == version else None


def _size(history: History) -> int:
    return len(history.series) * (_SERIES_BYTES + _POINT_BYTES * len(history.starts))


def _as_stored(history: History) -> History:
    """With limits as coarse as the store's, and no view that keeps a larger array alive."""
    with np.errstate(over="ignore"):
        low, high = (each.astype(LIMIT_TYPE).astype(float) for each in (history.low, history.high))
    values, faulty = np.copy(history.values), np.copy(history.faulty)
    return replace(history, values=values, faulty=faulty, low=low, high=high)
