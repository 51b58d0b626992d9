"""The queue that hands tables to the workers of one connection."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable
from heapq import heappop, heappush
from itertools import islice
from time import monotonic
from typing import NamedTuple

_CLAIMED_AT_ONCE = 32
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0  # seconds before a table that is locked is tried again


class Task(NamedTuple):
    asset: str
    on_demand: bool = False


class WorkQueue:
    """Tables are claimed a few at a time, so that replicas share them as fast as each can go."""

    def __init__(
        self, claim: Callable[[Collection[str]], Iterable[str]], most_workers: int
    ) -> None:
        self._claim = claim
        self._most_workers = most_workers
        self._lock = threading.Condition()
        self._unclaimed: dict[str, None] = {}
        self._ready: deque[Task] = deque()
        self._postponed: list[tuple[float, Task]] = []  # a heap, by when each is due
        self._waited: dict[str, float] = {}  # seconds
        self._workers = 0

    def add(self, assets: Collection[str], urgent: Collection[str] = ()) -> int:
        """Returns how many workers to start.

        The `urgent` ones, new or still waiting, are measured on demand: first, and without a lease.
        """
        with self._lock:
            self._unclaimed |= dict.fromkeys(assets)
            waiting = self._unclaimed.keys() | {task.asset for task in self._ready}
            first = [Task(asset, on_demand=True) for asset in sorted(waiting & set(urgent))]
            for task in first:
                self._unclaimed.pop(task.asset, None)
            self._ready = deque([*first, *(t for t in self._ready if t.asset not in urgent)])
            more = min(len(assets), self._most_workers - self._workers)
            self._workers += more
            self._lock.notify_all()
            return more

    def postpone(self, task: Task, limit: float) -> bool:
        """The other tables go first. False once its ever longer pauses add up to `limit`."""
        with self._lock:
            waited = self._waited.get(task.asset, 0)
            if waited >= limit:
                return False
            pause = min(max(waited, _FIRST_PAUSE), _LONGEST_PAUSE)
            self._waited[task.asset] = waited + pause
            heappush(self._postponed, (monotonic() + pause, task))
            return True

    def take(self) -> Task | None:
        """None tells the worker to end."""
        with self._lock:
            while not self._refill() and self._postponed:
                if (pause := self._postponed[0][0] - monotonic()) <= 0:
                    return heappop(self._postponed)[1]
                self._lock.wait(pause)
            if self._ready:
                return self._ready.popleft()
            self._workers -= 1
            return None

    def _refill(self) -> bool:
        while self._unclaimed and not self._ready:
            batch = list(islice(self._unclaimed, _CLAIMED_AT_ONCE))
            for asset in batch:
                del self._unclaimed[asset]
            self._ready.extend(map(Task, self._claim(batch)))
        return bool(self._ready)
