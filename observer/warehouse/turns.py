"""Taking turns on a database file, which nobody else can write while we have it open."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TURN = 2.0  # seconds after which no further query starts
GAP = 0.25  # seconds for which the file is then left alone


class Turns:
    """`release` closes the idle connections. It is called only while no query runs."""

    def __init__(self, release: Callable[[], None]) -> None:
        self._release = release
        self._changed = threading.Condition()
        self._queries = 0
        self._batches = 0
        self._turn_ends = 0.0
        self._free_since: float | None = -GAP  # None while the file is held
        self._timer: threading.Timer | None = None

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Keeps the file open between queries, for the rest of each turn."""
        with self._changed:
            self._batches += 1
        try:
            yield
        finally:
            with self._changed:
                self._batches -= 1
                self._settle()

    @contextmanager
    def query(self) -> Iterator[None]:
        with self._changed:
            self._await_turn()
            self._queries += 1
            self._free_since = None
        try:
            yield
        finally:
            with self._changed:
                self._queries -= 1
                self._settle()

    def _await_turn(self) -> None:
        while True:
            now = time.monotonic()
            if self._free_since is not None and now >= self._free_since + GAP:
                self._turn_ends = now + TURN
            if now < self._turn_ends:
                return
            self._settle()
            self._changed.wait(GAP if self._free_since is None else self._free_since + GAP - now)

    def _settle(self) -> None:
        """Lets go of the file if nobody may keep it."""
        if self._queries or self._free_since is not None:
            return
        remaining = self._turn_ends - time.monotonic()
        if self._batches and remaining > 0:
            if self._timer is None:  # a batch that asks nothing more must let go too
                self._timer = threading.Timer(remaining, self._expire)
                self._timer.daemon = True
                self._timer.start()
            return
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._release()
        self._free_since = time.monotonic()
        self._changed.notify_all()

    def _expire(self) -> None:
        with self._changed:
            self._timer = None
            self._settle()
