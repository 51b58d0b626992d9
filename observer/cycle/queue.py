"""The queue that hands tables to the workers of one connection."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import NamedTuple

_CLAIMED_AT_ONCE = 32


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
        self._lock = threading.Lock()
        self._unclaimed: dict[str, None] = {}
        self._ready: deque[Task] = deque()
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
            return more

    def take(self) -> Task | None:
        """None tells the worker to end."""
        with self._lock:
            while self._unclaimed and not self._ready:
                batch = list(islice(self._unclaimed, _CLAIMED_AT_ONCE))
                for asset in batch:
                    del self._unclaimed[asset]
                self._ready.extend(map(Task, self._claim(batch)))
            if self._ready:
                return self._ready.popleft()
            self._workers -= 1
            return None
