"""Measures tables side by side, each connection within its own limit, and stores the results."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from queue import Empty, Queue
from uuid import uuid4

from observer.cycle.backlog import Backlog, Task
from observer.cycle.measuring import Measurer
from observer.landscape import Landscape
from observer.model.errors import ObserverError, StoreError, UnreachableError
from observer.model.findings import Trouble
from observer.model.watches import Watch
from observer.runtime import Runtime
from observer.store import leases, watches
from observer.store.troubles import connection_scope, replace_troubles

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]  # tables done, and in all

PATIENCE_SECONDS = 10.0  # how long news waits for the slower tables of its cycle
_SAVED_AT_ONCE = 100
_SAVE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class _Outcome:
    task: Task
    revision: watches.Revision | None = None
    thorough: bool = False
    trouble: Trouble | None = None


class Survey:
    """The measuring of one cycle. Workers only read; the cycle's own thread does all the saving."""

    def __init__(
        self,
        runtime: Runtime,
        landscape: Landscape,
        measurer: Measurer,
        now: datetime,
        progress: Progress | None = None,
    ) -> None:
        self._runtime = runtime
        self._landscape = landscape
        self._measurer = measurer
        self._now = now
        self._progress = progress
        self._holder = uuid4().hex
        self._last_attempts: Mapping[str, datetime | None] | None = None
        self._backlogs: dict[str, Backlog] = defaultdict(lambda: Backlog(self._claim))
        self._results: Queue[_Outcome | ObserverError | None] = Queue()  # None: a worker has ended
        self._workers = 0
        self._running: set[str] = set()
        self._unreachable: set[str] = set()
        self._thorough: dict[str, bool] = {}  # of every table that has had its turn
        self._demanded: set[str] = set()
        self._total = 0
        self._has_news = False
        self._renewed = time.monotonic()

    @property
    def busy(self) -> bool:
        return self._workers > 0

    def start(self, assets: Collection[str]) -> None:
        self._total += len(assets)
        self._dispatch(map(Task, assets))

    def start_shared(self, last_attempts: Mapping[str, datetime | None]) -> None:
        """Measures only those that no other cycle or replica gets to first."""
        self._last_attempts = last_attempts
        self.start(last_attempts)

    def wait(self) -> None:
        """Returns when all is done, or when something found has waited long enough."""
        self._collect(lambda: self._has_news)
        deadline = time.monotonic() + PATIENCE_SECONDS
        self._collect(lambda: time.monotonic() > deadline)
        self._has_news = False

    def demand(self, assets: Collection[str]) -> set[str]:
        """Measures these ahead of the rest, unless this cycle has. Returns those that are done."""
        wanted = {
            asset
            for asset in assets
            if asset in self._landscape.watched and not self._thorough.get(asset)
        }
        again = wanted - self._demanded - (self._running & self._landscape.monitored.keys())
        # A monitored table that has had its turn and failed would only fail again.
        again -= self._thorough.keys() & self._landscape.monitored.keys()
        self._demanded |= again
        for asset in again:
            self._thorough.pop(asset, None)
        self._dispatch(Task(asset, on_demand=True) for asset in sorted(again))
        deadline = time.monotonic() + 3 * PATIENCE_SECONDS
        self._collect(lambda: wanted <= self._thorough.keys() or time.monotonic() > deadline)
        return {asset for asset in assets if self._thorough.get(asset)}

    def close(self) -> None:
        for backlog in self._backlogs.values():
            backlog.abandon()
        if self._last_attempts:
            with self._runtime.store.write() as db:
                leases.release(db, self._holder)

    def _dispatch(self, tasks: Iterable[Task]) -> None:
        by_connection = defaultdict(list)
        for task in tasks:
            by_connection[self._landscape.tables[task.asset].name.connection].append(task)
        for name, own in by_connection.items():
            backlog = self._backlogs[name]
            for _ in range(backlog.add(own, self._runtime.settings.connections[name].concurrency)):
                self._workers += 1
                # A daemon thread, so that a hung warehouse cannot keep the process from ending.
                threading.Thread(target=self._work, args=(name, backlog), daemon=True).start()

    def _claim(self, assets: Collection[str]) -> Iterable[str]:
        if self._last_attempts is None:
            return assets
        with self._runtime.store.write() as db:
            return leases.claim(db, {a: self._last_attempts[a] for a in assets}, self._holder)

    def _work(self, connection: str, backlog: Backlog) -> None:
        try:
            with self._runtime.warehouse(connection).batch():
                while task := backlog.take():
                    self._running.add(task.asset)
                    self._results.put(self._attempt(task, connection))
        except ObserverError as error:
            self._results.put(error)
        finally:
            self._results.put(None)

    def _attempt(self, task: Task, connection: str) -> _Outcome:
        if connection in self._unreachable:
            return _Outcome(task)
        try:
            return _Outcome(task, *self._measurer.measure(*task))
        except UnreachableError as error:
            self._unreachable.add(connection)
            return _Outcome(task, trouble=Trouble(None, str(error), connection))
        except StoreError:
            raise
        except ObserverError as error:
            return _Outcome(task, trouble=Trouble(task.asset, str(error), connection))
        except Exception as error:  # one table must never stop the others, even through our own bug
            log.exception("checking %s failed", task.asset)
            message = f"internal error ({type(error).__name__}); the log has the details"
            return _Outcome(task, trouble=Trouble(task.asset, message, connection))

    def _collect(self, enough: Callable[[], bool]) -> None:
        while self.busy and not enough():
            outcomes = self._next_outcomes()
            self._runtime.raise_if_retired()
            if outcomes or time.monotonic() > self._renewed + leases.LEASE_SECONDS / 3:
                self._save(outcomes)
            if self._progress:
                self._progress(min(len(self._thorough), self._total), self._total)

    def _next_outcomes(self) -> list[_Outcome]:
        outcomes: list[_Outcome] = []
        deadline = time.monotonic() + _SAVE_SECONDS
        while self.busy and len(outcomes) < _SAVED_AT_ONCE:
            try:
                result = self._results.get(timeout=max(0, deadline - time.monotonic()))
            except Empty:
                break
            if isinstance(result, ObserverError):
                raise result
            if result is None:
                self._workers -= 1
            else:
                outcomes.append(result)
        return outcomes

    def _save(self, outcomes: list[_Outcome]) -> None:
        revisions = [outcome.revision for outcome in outcomes if outcome.revision]
        troubles: dict[str, list[Trouble]] = {r.stored.asset: [] for r in revisions}
        for trouble in (outcome.trouble for outcome in outcomes if outcome.trouble):
            troubles[trouble.asset or connection_scope(str(trouble.connection))] = [trouble]
        with self._runtime.store.write() as db:
            saved = watches.save(db, revisions, self._now)
            replace_troubles(db, troubles)
            # A table that was out of reach stays due, so it is caught up with as soon as can be.
            failed = {o.task.asset for o in outcomes if o.trouble and o.trouble.asset}
            leases.finish(db, saved | failed, self._now)
            leases.renew(db, self._holder)
        self._renewed = time.monotonic()
        self._thorough |= {outcome.task.asset: outcome.thorough for outcome in outcomes}
        self._has_news |= any(_alarms(r.watch) != _alarms(r.stored.watch) for r in revisions)


def _alarms(watch: Watch) -> set[str]:
    return {anomaly.key for anomaly in watch.anomalies if not anomaly.suspect}
