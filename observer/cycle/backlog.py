"""Which tables are due, and the queue that hands them to the workers of one connection."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from observer.config.schedule import Schedule
from observer.landscape import Landscape
from observer.store.leases import Attempt

_CLAIMED_AT_ONCE = 32
_CLOCK_SLACK = timedelta(minutes=5)


def due_tables(
    landscape: Landscape, attempts: Mapping[str, Attempt], now: datetime
) -> dict[str, datetime | None]:
    """Each table that is due and that nobody is working on, with its last attempt."""

    @cache
    def is_due(schedule: Schedule, last: datetime | None) -> bool:
        # An attempt in the future means that the clock has stepped back since.
        if last is None or last > now + _CLOCK_SLACK:
            return True
        return schedule.after(last, landscape.settings.timezone) <= now

    due = {}
    for asset, entry in landscape.watched.items():
        last = attempts.get(asset, Attempt())
        connection = landscape.settings.connections[landscape.tables[asset].name.connection]
        if not last.held and is_due(entry.schedule or connection.schedule, last.at):
            due[asset] = last.at
    return due


class Task(NamedTuple):
    asset: str
    on_demand: bool = False


class Backlog:
    """Tables are claimed a few at a time, so that replicas share them as fast as each can go."""

    def __init__(self, claim: Callable[[Collection[str]], Iterable[str]]) -> None:
        self._claim = claim
        self._lock = threading.Lock()
        self._unclaimed: dict[str, None] = {}
        self._ready: deque[Task] = deque()
        self._workers = 0

    def add(self, tasks: Collection[Task], most_workers: int) -> int:
        """Tasks on demand go first and need no lease. Returns how many workers to start."""
        with self._lock:
            urgent = {task.asset: task for task in tasks if task.on_demand}
            self._unclaimed |= dict.fromkeys(task.asset for task in tasks)
            for asset in urgent:
                del self._unclaimed[asset]
            waiting = (task for task in self._ready if task.asset not in urgent)
            self._ready = deque([*urgent.values(), *waiting])
            more = min(len(tasks), most_workers - self._workers)
            self._workers += more
            return more

    def take(self) -> Task | None:
        """None tells the worker to end."""
        with self._lock:
            while self._unclaimed and not self._ready:
                batch = [
                    asset
                    for asset, _ in zip(self._unclaimed, range(_CLAIMED_AT_ONCE), strict=False)
                ]
                for asset in batch:
                    del self._unclaimed[asset]
                self._ready.extend(map(Task, self._claim(batch)))
            if self._ready:
                return self._ready.popleft()
            self._workers -= 1
            return None

    def abandon(self) -> None:
        with self._lock:
            self._unclaimed.clear()
            self._ready.clear()
