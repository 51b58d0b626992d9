"""Measures tables side by side, each connection within its own limit."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from functools import cache, partial
from time import monotonic, sleep
from typing import Any, TypeVar

from observer.cycle.measuring import Measurer, was_emptied
from observer.cycle.pending import Pending
from observer.cycle.queue import Task, WorkQueue
from observer.cycle.second_look import SecondLook
from observer.cycle.wait_group import WaitGroup
from observer.cycle.writer import BatchWriter, Outcome
from observer.metadata.snapshot import Metadata
from observer.model.durations import format_duration
from observer.model.errors import BusyError, ObserverError, StoreError, UnreachableError
from observer.model.findings import OperationalError
from observer.runtime import Retired, Runtime
from observer.store.errors import connection_scope, failing_scopes
from observer.store.leases import Attempt
from observer.store.tables import states_of
from observer.system.cores import current_core, stay_on
from observer.system.threads import in_background

log = logging.getLogger(__name__)

T = TypeVar("T")
Progress = Callable[[int, int], None]  # tables done, and in all

STRAGGLER_SECONDS = 10.0  # how long news waits for the slower tables of its cycle
# In all, for the questions of one conclusion. Every other cycle may be waiting for its turn.
INQUIRY_SECONDS = 30.0
_QUIET_SETBACKS = 3
RELOAD_SECONDS = 3.0  # for a table that was found emptied to be loaded again


class ScanExecutor:
    """The queries of one cycle. Its methods are for the cycle's own thread.

    A daemon gives `due`, and measures only those that no other cycle or replica gets to first.
    """

    def __init__(
        self,
        runtime: Runtime,
        metadata: Metadata,
        measurer: Measurer,
        now: datetime,
        due: Mapping[str, Attempt] | None,
        progress: Progress | None = None,
    ) -> None:
        self._runtime = runtime
        self._metadata = metadata
        self._measurer = measurer
        self._due = due
        self._progress = progress
        self._waiting = WaitGroup()
        self._second_look = SecondLook(metadata)
        self._writer = BatchWriter(runtime, now, keeps_histories=due is not None)
        self._queues = {
            name: WorkQueue(self._claim, connection.concurrency)
            for name, connection in runtime.settings.connections.items()
        }
        self._total = 0
        self._unreachable: set[str] = set()
        self._thorough: dict[str, bool] = {}  # of every table that has had its turn
        self._measured: deque[str] = deque()
        self._answers: dict[Hashable, Future[Any]] = {}
        self._demanded: set[str] = set()
        self._inquiry_seconds = INQUIRY_SECONDS
        self._core = current_core()
        self._spawn(self._write)

    def start(self, assets: Collection[str]) -> None:
        self._total = len(assets)
        self._dispatch(assets)

    def rounds(self) -> Iterator[None]:
        """Yields when it is time to conclude: all is done, or news has waited long enough."""
        waiting = self._waiting
        while True:
            waiting.wait(lambda: waiting.news or not waiting.open)
            # Only a daemon delivers during the cycle, so for a command there is no hurry.
            waiting.wait(lambda: not waiting.open, None if self._due is None else STRAGGLER_SECONDS)
            self._inquiry_seconds = INQUIRY_SECONDS
            waiting.see()
            yield
            if not waiting.open and not waiting.unseen:
                return

    def look_again(self, pending: Pending) -> bool:
        """Measures once more what the news rests on. False if there is no more to see."""
        for alarm in (each for each in pending.new_alarms if each.relative_to):
            self._measurer.doubt(alarm)
        wanted = self._second_look.take(pending, cache(self._last_scan))
        again, has_time = self._worth_asking(wanted - self._waiting.open), self._inquiry_seconds > 0
        self._dispatch(again, urgent=again)
        self._await(again)
        return bool(again) and has_time

    def demand(self, assets: Collection[str]) -> set[str]:
        """Measures these ahead of the rest, unless this cycle has. Returns those that are done."""
        wanted = {a for a in assets if a in self._metadata.watched} - self._demanded
        # Twice: one may be under way only to have its schema looked at, or be lost to a replica.
        for _ in range(2):
            under_way = {asset for asset in wanted if asset in self._waiting.open}
            new = self._worth_asking(
                {a for a in wanted - under_way - self._demanded if not self._thorough.get(a)}
            )
            self._demanded |= new
            self._dispatch(new, urgent=new | under_way)
            late = self._await(new | under_way)
        self._demanded |= {asset for asset in wanted if asset in late}
        return {asset for asset in assets if self._thorough.get(asset)}

    def ask(self, asset: str, question: Hashable, query: Callable[[], T]) -> T | None:
        """The answer, or None if it takes too long. A later round finds it under `question`."""
        if question not in self._answers:
            if not self._inquiry_seconds or not self._worth_asking({asset}):
                return None
            self._waiting.expect([question])
            answer = self._answers[question] = in_background(partial(self._query, asset, query))
            answer.add_done_callback(lambda _: self._waiting.settle([question], [question]))
            self._await({question})
        answer = self._answers[question]
        return answer.result() if answer.done() else None

    def take_measured(self) -> list[str]:
        """The tables that have been scanned since this was last asked."""
        return [self._measured.popleft() for _ in range(len(self._measured))]

    def close(self) -> None:
        self._writer.close()

    def _last_scan(self, asset: str) -> datetime | None:
        with self._runtime.store.read() as db:
            state = states_of(db, self._metadata.watched.keys() & {asset}).get(asset)
        return state.scanned_at if state else None

    def _worth_asking(self, assets: set[str]) -> set[str]:
        """Asking again what is failing or slow would only take up the connection's other places."""
        if not assets:
            return set()
        with self._runtime.store.read() as db:
            hopeless = failing_scopes(db) | self._runtime.stragglers(STRAGGLER_SECONDS)
        tables = assets & self._metadata.tables.keys() - hopeless
        return {a for a in tables if connection_scope(self._connection(a)) not in hopeless}

    def _await(self, keys: Collection[Hashable]) -> set[Hashable]:
        """Returns those that are late."""
        began = monotonic()
        self._waiting.wait(lambda: self._waiting.open.isdisjoint(keys), self._inquiry_seconds)
        self._inquiry_seconds = max(0, self._inquiry_seconds - (monotonic() - began))
        return self._waiting.see(keys)

    def _dispatch(self, assets: Collection[str], urgent: Collection[str] = ()) -> None:
        self._waiting.expect(assets)
        by_connection: dict[str, list[str]] = defaultdict(list)
        for asset in assets:
            by_connection[self._connection(asset)].append(asset)
        for name in {*by_connection, *map(self._connection, urgent)}:
            for _ in range(self._queues[name].add(by_connection[name], urgent)):
                self._spawn(partial(self._work, name))

    def _connection(self, asset: str) -> str:
        return self._metadata.tables[asset].name.connection

    def _spawn(self, work: Callable[[], None]) -> None:
        """A thread that fails ends the cycle, or its tables would be waited for in vain."""

        def check(thread: Future[None]) -> None:
            if error := thread.exception():
                self._waiting.fail(error)

        in_background(work).add_done_callback(check)

    # What follows runs on the other threads.

    def _write(self) -> None:
        stay_on(self._core)
        self._writer.work(self._on_saved)

    def _work(self, connection: str) -> None:
        queue, warehouse = self._queues[connection], self._runtime.warehouse(connection)
        if warehouse.only_waits:
            stay_on(self._core)
        with warehouse.batch():
            while (task := queue.take()) and not self._writer.closed:
                try:
                    self._writer.file(self._attempt(task, connection))
                except BusyError:
                    self._give_way(task, connection)
        self._writer.flush()

    def _give_way(self, task: Task, connection: str) -> None:
        """A table that a writer has is tried again, for as long as one query may take.

        A daemon then leaves it to its later checks, and speaks up only if those fare no better.
        """
        limit = self._runtime.settings.connections[connection].timeout.total_seconds()
        if self._queues[connection].postpone(task, limit):
            return
        setbacks = (self._due or {}).get(task.asset, Attempt()).setbacks
        message = f"a writer has kept it locked for over {format_duration(limit)}"
        is_quiet = self._due is not None and setbacks < _QUIET_SETBACKS
        error = None if is_quiet else OperationalError(task.asset, message, connection)
        self._writer.file(Outcome(task.asset, error=error, setback=True))

    def _claim(self, assets: Collection[str]) -> Collection[str]:
        if self._due is None:
            return assets
        won = self._writer.claim({asset: self._due[asset].at for asset in assets})
        self._waiting.settle(set(assets).difference(won))
        return won

    def _attempt(self, task: Task, connection: str) -> Outcome:
        asset, is_missing = task.asset, task.asset in self._metadata.dropped
        if connection in self._unreachable:
            return Outcome(asset)
        is_first_try = bool(self._due and not task.on_demand and not self._due[asset].setbacks)
        if is_missing and is_first_try:
            return Outcome(asset, setback=True)  # it is believed at the second try
        began = monotonic()
        try:
            revision, thorough = self._query(asset, partial(self._measurer.measure, *task))
            if not self._due and was_emptied(revision):  # a command has no later try
                sleep(RELOAD_SECONDS)
                revision, thorough = self._query(asset, partial(self._measurer.measure, *task))
        except UnreachableError as error:
            self._unreachable.add(connection)
            return Outcome(asset, error=OperationalError(None, str(error), connection))
        except (BusyError, StoreError, Retired):
            raise
        except ObserverError as error:
            message = str(error)
        except Exception as error:  # one table must never stop the others, even through our own bug
            log.exception("checking %s failed", asset)
            message = f"internal error ({type(error).__name__}); the log has the details"
        else:
            if is_first_try and was_emptied(revision):
                return Outcome(asset, setback=True)
            return Outcome(asset, revision, thorough, setback=is_missing, began=began)
        return Outcome(asset, error=OperationalError(asset, message, connection), setback=True)

    def _query(self, asset: str, query: Callable[[], T]) -> T:
        with self._runtime.querying(asset):
            return query()

    def _on_saved(self, outcomes: Sequence[Outcome]) -> None:
        self._thorough |= {outcome.asset: outcome.thorough for outcome in outcomes}
        self._second_look.note(outcomes)
        self._measured.extend(outcome.asset for outcome in outcomes if outcome.has_new_figures)
        if self._progress:
            self._progress(min(len(self._thorough), self._total), self._total)
        self._waiting.settle((o.asset for o in outcomes), (o.asset for o in outcomes if o.is_news))
