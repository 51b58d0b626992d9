"""The queries of one table's check, each within the connection's limits."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, TypeVar

from observer.cycle.unchanged import TRUSTED_FOR
from observer.model.errors import LimitError
from observer.model.lineage import LoadedAt
from observer.model.scans import Reading, Recount, Scan, Window
from observer.model.tables import Table
from observer.warehouse.connection import Warehouse
from observer.warehouse.sql.groups import FREQUENCIES
from observer.warehouse.steps import KnownStep, Step

log = logging.getLogger(__name__)

T = TypeVar("T")

_RECENT = timedelta(hours=36)  # holds a night's load, whenever it came
# Looking for repeated values groups every row, in the warehouse's memory or temporary files.
MOST_GROUPED = 5_000_000
_LEAST_GROUPED_BUCKETS = 8  # a key is followed from one bucket to the next only within a query
_DEARER_IN_STEPS = 1.25  # at most: two steps may share a partition


class BoundedQueries:
    """Reads a long window in steps. Other threads may compute while it waits for an answer."""

    def __init__(
        self,
        warehouse: Warehouse,
        computing: threading.Lock,
        steps: dict[str, KnownStep],
        size: int | None,
        most_rows: int | None,
        looks_ahead: bool,
    ) -> None:
        """`steps` are those of the tables that have met a limit.

        `size` is the catalog's. `most_rows` is None if the table cannot have that many.
        """
        self.counts_cheaply = warehouse.counts_cheaply
        self.saw_later_rows = False  # which will enter a bucket without any change to the table
        self._warehouse = warehouse
        self._computing = computing
        self._steps = steps
        self._size = size
        self.most_rows = most_rows
        self._looks_ahead = looks_ahead

    def scan(self, scan: Scan) -> Sequence[Reading]:
        with self._waiting():
            if scan.window is None or scan.sample is not None:
                return _sampled(
                    scan.window, lambda w: self._warehouse.scan(replace(scan, window=w))
                )
            asked = looking_ahead(scan) if self._looks_ahead else scan
            parts = self._in_steps(asked, self._warehouse.scan, lambda p: sum(r.rows for r in p))
        readings = [reading for part in parts for reading in part]
        if self._looks_ahead:
            self.saw_later_rows |= readings.pop().rows > 0
        return readings

    def recount(self, table: Table, window: Window, where: str | None) -> Recount:
        def count(step: Scan) -> Recount:
            return self._warehouse.recount(table, step.window or window, where)

        with self._waiting():
            try:
                parts = self._in_steps(Scan(table, (), window, where), count, lambda p: sum(p.rows))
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

    def _in_steps(self, scan: Scan, ask: Callable[[Scan], T], rows: Callable[[T], int]) -> list[T]:
        """Asks for the newest buckets first, and gives the answers oldest first."""
        assert scan.window
        last, end = scan.window.edges[-1], len(scan.window.edges) - 1
        known = self._steps.get(scan.table.id)
        if known and known.holds_at(last):
            step = Step(known.buckets, may_grow=False)
        else:
            step = Step(self._groupable(scan, end), may_grow=True)
        answers: list[T] = []
        while end > 0 or not answers:
            buckets = min(step.buckets, end)
            part = _part(scan, buckets, end)
            if buckets > 1 and self._is_too_large(part):
                step.buckets = buckets // 2
                continue
            try:
                answers.append(ask(part))
            except LimitError as error:
                if buckets <= 1:
                    raise
                step.refused(buckets, error)
                self._steps[scan.table.id] = KnownStep(step.buckets, last)
            else:
                end -= buckets
                step.answered(rows(answers[-1]))
        return answers[::-1]

    def _groupable(self, scan: Scan, buckets: int) -> int:
        """How many of its buckets to group at once. All, if steps would read much more."""
        least = _LEAST_GROUPED_BUCKETS
        is_large = buckets > least + 2 and (self._size or 0) > MOST_GROUPED
        if not (is_large and any(metric.stat in FREQUENCIES for metric in scan.metrics)):
            return buckets
        whole_ones = _part(scan, least, buckets - 2)  # the last two may have hardly begun
        few, every = (self._warehouse.estimate(each).rows for each in (whole_ones, scan))
        if not (few and every) or every <= MOST_GROUPED:
            return buckets
        step = max(least * MOST_GROUPED // few, least)
        parts = (_part(scan, min(step, end), end) for end in range(buckets, 0, -step))
        totals = accumulate(self._warehouse.estimate(part).rows or 0 for part in parts)
        return step if all(total <= _DEARER_IN_STEPS * every for total in totals) else buckets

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


def _part(scan: Scan, buckets: int, end: int) -> Scan:
    assert scan.window
    edges = scan.window.edges[end - buckets : end + 1]
    is_whole = len(edges) == len(scan.window.edges)
    return scan if is_whole else replace(scan, window=replace(scan.window, edges=edges))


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
