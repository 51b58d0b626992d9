"""Saves what the workers of a cycle find, in batches, and keeps their leases alive."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic
from uuid import uuid4

from observer.model.findings import OperationalError
from observer.runtime import Runtime
from observer.store import leases
from observer.store import tables as stored_tables
from observer.store.conclusions import record_news
from observer.store.errors import connection_scope, replace_errors, stated_scope

_SAVED_AT_ONCE = 50
_SAVE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Outcome:
    asset: str
    revision: stored_tables.Revision | None = None
    thorough: bool = False  # it was looked at as closely as it ever is
    error: OperationalError | None = None
    setback: bool = False  # it failed, or is missing
    overtaken: bool = False  # someone else saved the table first, so this was dropped
    began: float = 0.0  # on the monotonic clock
    ended: float = field(default_factory=monotonic)

    @property
    def raises_alarm(self) -> bool:
        found = self.revision
        return found is not None and bool(found.state.alarms - found.stored.state.alarms)

    @property
    def was_recalled(self) -> bool:
        """Whether the catalog showed it unchanged, so that it was judged by an earlier scan."""
        state = self.revision and self.revision.state
        return bool(state and state.last_read and state.last_read.at != state.scanned_at)

    @property
    def has_new_figures(self) -> bool:
        found = self.revision
        return self.thorough and found is not None and found.history is not found.stored.history

    @property
    def is_news(self) -> bool:
        if self.revision is None:
            return self.error is not None
        return self.revision.state.alarms != self.revision.stored.state.alarms


class BatchWriter:
    """Works on a thread of its own, so that no lease lapses while the cycle concludes."""

    def __init__(self, runtime: Runtime, now: datetime, *, keeps_histories: bool) -> None:
        self._runtime = runtime
        self._now = now
        self._keeps_histories = keeps_histories  # a command has no next check to keep them for
        self._holder = uuid4().hex
        self._renewed: float | None = None  # None until it has held a lease
        self._unsaved: list[Outcome] = []
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self.closed = False

    def claim(self, last_attempts: Mapping[str, datetime | None]) -> Collection[str]:
        with self._runtime.store.write() as db:
            self._renewed = self._renewed or monotonic()
            return () if self.closed else leases.claim(db, last_attempts, self._holder)

    def file(self, outcome: Outcome) -> None:
        with self._lock:
            self._unsaved.append(outcome)
            if len(self._unsaved) >= _SAVED_AT_ONCE:
                self._woken.set()

    def flush(self) -> None:
        self._woken.set()

    def work(self, on_saved: Callable[[Sequence[Outcome]], None]) -> None:
        """Until it is closed."""
        while not self.closed:
            self._woken.wait(_SAVE_SECONDS)
            with self._lock:
                self._woken.clear()
                outcomes, self._unsaved = self._unsaved, []
            self._runtime.raise_if_retired()
            if outcomes:
                on_saved(self._save(outcomes))
            if self._renewed and monotonic() > self._renewed + leases.LEASE_SECONDS / 3:
                with self._runtime.store.write() as db:
                    leases.renew(db, self._holder)
                self._renewed = monotonic()

    def close(self) -> None:
        self.closed = True
        self._woken.set()
        if self._renewed:
            with self._runtime.store.write() as db:
                leases.release(db, self._holder)

    def _save(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        revisions = [outcome.revision for outcome in outcomes if outcome.revision]
        errors: dict[str, list[OperationalError]] = {r.stored.asset: [] for r in revisions}
        for each in (r for r in revisions if r.state.stated or r.stored.state.stated):
            asset, results = each.stored.asset, each.state.stated
            errors[stated_scope(asset)] = [
                OperationalError(asset, r.error) for r in results if r.error
            ]
        for error in (outcome.error for outcome in outcomes if outcome.error):
            errors[error.asset or connection_scope(str(error.connection))] = [error]
        setbacks = {outcome.asset for outcome in outcomes if outcome.setback}
        with self._runtime.store.write() as db:
            saved = stored_tables.save(db, revisions, self._now)
            replace_errors(db, errors)
            # The others stay due: those out of reach, and those that someone changed meanwhile.
            leases.finish(db, saved | setbacks, self._now, setbacks)
            if any(outcome.is_news for outcome in outcomes):
                record_news(db)
        if self._keeps_histories:
            for each in (r for r in revisions if r.stored.asset in saved):
                version = each.stored.revision + 1, self._now
                self._runtime.histories.put(each.stored.asset, version, each.history)
        return [
            replace(each, overtaken=True) if each.revision and each.asset not in saved else each
            for each in outcomes
        ]
