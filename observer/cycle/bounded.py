"""The queries of one table's check, each within the connection's limits."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from observer.cycle.unchanged import TRUSTED_FOR
from observer.model.errors import LimitError, QueryTimeoutError
from observer.model.lineage import LoadedAt
from observer.model.scans import Reading, Recount, Scan, Window
from observer.model.tables import Table
from observer.warehouse.connection import Warehouse

log = logging.getLogger(__name__)

T = TypeVar("T")

_RECENT = timedelta(hours=36)  # holds a night's load, whenever it came
# Small steps are dear too: where the filter prunes nothing, each reads the whole table.
_SHRINK, _SHRINK_AFTER_TIMEOUT = 2, 8


class BoundedQueries:
    """Reads a long window in steps. Other threads may compute while it waits for an answer."""

    def __init__(
        self,
        warehouse: Warehouse,
        computing: threading.Lock,
        steps: dict[str, int],
        most_rows: int | None,
        looks_ahead: bool,
    ) -> None:
        """`steps` has the buckets that one query can take, for the tables that have met a limit.

        `most_rows` is None if the table cannot have that many.
        """
        self.counts_cheaply = warehouse.counts_cheaply
        self.saw_later_rows = False  # which will enter a bucket without any change to the table
        self._warehouse = warehouse
        self._computing = computing
        self._steps = steps
        self.most_rows = most_rows
        self._looks_ahead = looks_ahead

    def scan(self, scan: Scan) -> Sequence[Reading]:
        with self._waiting():
            if scan.window is None or scan.sample is not None:
                return _sampled(
                    scan.window, lambda w: self._warehouse.scan(replace(scan, window=w))
                )
            asked = looking_ahead(scan) if self._looks_ahead else scan
            parts = self._in_steps(asked, self._warehouse.scan)
        readings = [reading for part in parts for reading in part]
        if self._looks_ahead:
            self.saw_later_rows |= readings.pop().rows > 0
        return readings

    def recount(self, table: Table, window: Window, where: str | None) -> Recount:
        def count(step: Scan) -> Recount:
            return self._warehouse.recount(table, step.window or window, where)

        with self._waiting():
            try:
                parts = self._in_steps(Scan(table, (), window, where), count)
            except LimitError as error:  # the scan has worked, and its verdicts must not be lost
                log.warning("%s: its older rows cannot be counted: %s", table.id, error)
                return Recount((), None)
        return Recount(tuple(rows for part in parts for rows in part.rows), parts[-1].undated)

    def documents(
        self, table: Table, column: str, window: Window | None, where: str | None, limit: int
    ) -> Sequence[dict[str, Any]]:
        with self._waiting():
            return _sampled(
                window, lambda w: self._warehouse.documents(table, column, w, where, limit)
            )

    def loaded_at(self, table: Table, stated: LoadedAt) -> datetime | None:
        with self._waiting():
            return self._warehouse.loaded_at(table, stated)

    def ask(self, question: Callable[[Warehouse], T]) -> T:
        with self._waiting():
            return question(self._warehouse)

    def _in_steps(self, scan: Scan, ask: Callable[[Scan], T]) -> list[T]:
        """Asks for the newest buckets first, and gives the answers oldest first."""
        assert scan.window
        edges = scan.window.edges
        answers: list[T] = []
        end = len(edges) - 1
        step = self._steps.get(scan.table.id, end)
        while end > 0 or not answers:
            step = min(step, end)
            part = replace(scan, window=replace(scan.window, edges=edges[end - step : end + 1]))
            if step > 1 and self._is_too_large(part):
                step //= 2
                continue
            try:
                answers.append(ask(part))
            except LimitError as error:
                if step <= 1:
                    raise
                shrink = _SHRINK_AFTER_TIMEOUT if isinstance(error, QueryTimeoutError) else _SHRINK
                step = self._steps[scan.table.id] = max(step // shrink, 1)
            else:
                end -= step
        return answers[::-1]

    def _is_too_large(self, scan: Scan) -> bool:
        limit = self.most_rows
        return limit is not None and (self._warehouse.estimate(scan).rows or 0) > limit

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._computing.release()
        try:
            yield
        finally:
            self._computing.acquire()


def _sampled(window: Window | None, ask: Callable[[Window | None], T]) -> T:
    """A LIMIT lowers no bill, so a sample that runs into a limit is taken from recent rows."""
    try:
        return ask(window)
    except LimitError:
        if window is None:
            raise
        end = window.edges[-1]
        return ask(replace(window, edges=(end - _RECENT, end)))


def looking_ahead(scan: Scan) -> Scan:
    """With one more bucket, for the rows that are dated after the check."""
    if scan.window is None:
        return scan
    edges = (*scan.window.edges, scan.window.edges[-1] + TRUSTED_FOR)
    return replace(scan, window=replace(scan.window, edges=edges))
