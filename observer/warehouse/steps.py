"""How many buckets to read in one query, of a table that has run into a limit."""

from datetime import datetime, timedelta
from typing import NamedTuple

from observer.model.errors import LimitError, QueryTimeoutError

# Small steps are dear too: where the filter prunes nothing, each reads the whole table.
_SHRINK, _SHRINK_AFTER_TIMEOUT = 2, 8
_REMEMBERED_FOR = timedelta(days=1)  # the warehouse may only have been busy


class KnownStep(NamedTuple):
    buckets: int
    at: datetime  # the end of the window that did not fit

    def holds_at(self, moment: datetime) -> bool:
        return moment < self.at + _REMEMBERED_FOR


class Step:
    """It shrinks at a limit, and grows where the rows have ended, as before a table's birth."""

    def __init__(self, buckets: int, may_grow: bool) -> None:
        self.buckets = buckets
        self._may_grow = may_grow
        self._has_grown = False
        self._has_seen_rows = False

    def answered(self, rows: int) -> None:
        self._has_seen_rows |= rows > 0
        if self._may_grow and self._has_seen_rows and not rows:
            self.buckets, self._has_grown = 2 * self.buckets, True

    def refused(self, buckets: int, error: LimitError) -> None:
        """A time-out is too dear to risk again. A step may also read far more than it returns."""
        timed_out = isinstance(error, QueryTimeoutError)
        self._may_grow &= not (timed_out or self._has_grown)
        self.buckets = max(buckets // (_SHRINK_AFTER_TIMEOUT if timed_out else _SHRINK), 1)
