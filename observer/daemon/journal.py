"""The daemon's log of how things stand: a line when something changes, not one for every try."""

import logging
import threading
from collections.abc import Iterable

from observer.model.errors import ObserverError
from observer.model.findings import OperationalError
from observer.model.incidents import Change
from observer.model.wording import plural
from observer.runtime import Runtime
from observer.store.errors import all_errors

log = logging.getLogger(__name__)

_MOST_LINES = 20


class Journal:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, str] = {}
        self._errors: set[OperationalError] = set()

    def failed(self, activity: str, error: Exception, sequel: str = "trying again") -> None:
        if self._failures.get(activity) != str(error):
            self._failures[activity] = str(error)
            bug = None if isinstance(error, ObserverError) else error
            log.error("%s failed, %s: %s", activity, sequel, error, exc_info=bug)

    def worked(self, activity: str) -> None:
        if self._failures.pop(activity, None) is not None:
            log.info("%s works again", activity)

    def incidents(self, runtime: Runtime, changes: Iterable[Change]) -> None:
        for change in changes:
            number, root = change.after.id, change.after.diagnosis.root
            for event in change.events:
                headline = runtime.catalog().headline(root)
                log.info("incident %d %s: %s: %s", number, event.news, *headline)

    def errors(self, runtime: Runtime) -> None:
        with self._lock, runtime.store.read() as db:
            before, current = self._errors, all_errors(db)
            self._errors = set(current)
        new = [error for error in current if error not in before]
        for error in new[:_MOST_LINES]:
            log.warning("%s", ": ".join(filter(None, (_place(error), error.message))))
        if len(new) > _MOST_LINES:
            log.warning("and %d more: see `observer incidents`", len(new) - _MOST_LINES)
        if over := set(map(_place, before)) - set(map(_place, current)):
            log.info("%s over; %d left", plural(len(over), "error"), len(current))


def _place(error: OperationalError) -> str | None:
    return error.asset or error.connection
