"""The daemon's log of how things stand: a line when something changes, not one for every try."""

import logging
import threading
from collections.abc import Iterable

from observer.model.errors import ObserverError
from observer.model.findings import Trouble
from observer.model.incidents import Change
from observer.model.wording import plural
from observer.runtime import Runtime
from observer.store.troubles import all_troubles

log = logging.getLogger(__name__)

_MOST_LINES = 20


class Journal:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, str] = {}
        self._troubles: set[Trouble] = set()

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

    def troubles(self, runtime: Runtime) -> None:
        with self._lock, runtime.store.read() as db:
            before, current = self._troubles, all_troubles(db)
            self._troubles = set(current)
        new = [trouble for trouble in current if trouble not in before]
        for trouble in new[:_MOST_LINES]:
            log.warning("%s", ": ".join(filter(None, (_place(trouble), trouble.message))))
        if len(new) > _MOST_LINES:
            log.warning("and %d more: see `observer incidents`", len(new) - _MOST_LINES)
        if over := set(map(_place, before)) - set(map(_place, current)):
            log.info("%s over; %d left", plural(len(over), "trouble"), len(current))


def _place(trouble: Trouble) -> str | None:
    return trouble.asset or trouble.connection
