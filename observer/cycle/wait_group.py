"""What the threads of a cycle have yet to hand in."""

import threading
from collections.abc import Callable, Hashable, Iterable


class WaitGroup:
    """The cycle's own thread expects and waits; the others settle, or fail."""

    def __init__(self) -> None:
        self.open: set[Hashable] = set()
        self.unseen: set[Hashable] = set()  # settled since diagnosis last looked
        self.news: set[Hashable] = set()  # those of them that may change an incident
        self._failure: BaseException | None = None
        self._changed = threading.Condition()

    def expect(self, keys: Iterable[Hashable]) -> None:
        with self._changed:
            self.open.update(keys)

    def settle(self, keys: Iterable[Hashable], news: Iterable[Hashable] = ()) -> None:
        with self._changed:
            self.unseen.update(settled := set(keys))
            self.news.update(news)
            self.open -= settled
            self._changed.notify_all()

    def see(self, keys: Iterable[Hashable] | None = None) -> set[Hashable]:
        """Marks those keys as seen, or all. Returns the ones that are still open."""
        with self._changed:
            seen = set(self.unseen if keys is None else keys)
            self.unseen -= seen
            self.news -= seen
            return seen & self.open

    def fail(self, error: BaseException) -> None:
        with self._changed:
            self._failure = self._failure or error
            self._changed.notify_all()

    def wait(self, enough: Callable[[], object], seconds: float | None = None) -> None:
        """Raises the first failure of any thread."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure or enough(), seconds)
            if self._failure:
                raise self._failure
