"""Runs queries: marked as ours, a few at a time, and never for longer than the time-out.

A driver may wait for a hung server for ever. So a query runs in a thread of its own, which its
caller can walk away from. Starting one costs as much as a small scan, so where a driver can be cut
off, the caller runs the query itself, and only one that takes a while gets a thread to watch it.

Where a reader's locks can hold up a writer, we are the one who gives way: a query waits for a lock
only briefly, and is stopped when a writer waits for it.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Inspector
from sqlalchemy.pool import PoolProxiedConnection

from observer.model.durations import format_duration
from observer.model.errors import (
    BusyError,
    LimitError,
    QueryTimeoutError,
    UnreachableError,
    WarehouseError,
)
from observer.system.threads import in_background
from observer.warehouse.driver import Driver
from observer.warehouse.engines.base import Engine, Record, Row, T
from observer.warehouse.turns import Turns

log = logging.getLogger(__name__)

COMMENT = "/* observer */"
GRACE = 3.0  # seconds that a server has to confirm an interrupt
_LOCK_POLL = 0.1
_WATCH_POLL = 0.1
_WRITER_POLL = 0.4  # how often a running query looks for a writer that waits for it
_FIRST_WORD = re.compile(r"\s*(\w+)")


def marked(sql: str) -> str:
    """The comment follows the first word, since some query logs drop a leading one."""
    return _FIRST_WORD.sub(rf"\1 {COMMENT}", sql.rstrip(), count=1)


@dataclass(frozen=True, slots=True)
class Stats:
    """Totals since the connection was made."""

    queries: int = 0
    errors: int = 0
    seconds: float = 0.0


@dataclass(eq=False, slots=True)
class _Job:
    work: Callable[[PoolProxiedConnection, Any], Any]  # given a connection and its cursor
    deadline: float
    sql: str | None
    is_inline: bool  # it runs on its caller's thread
    watcher: Future[WarehouseError | None] | None = None  # of such a one, if it takes a while
    done: threading.Event = field(default_factory=threading.Event)
    live: tuple[Any, Any] | None = None  # the driver's connection and cursor, while `work` runs
    stopped: bool = False
    is_looking: bool = False  # for a writer
    gave_way: bool = False
    result: Any = None
    error: WarehouseError | None = None


class Runner:
    def __init__(self, name: str, engine: Engine, concurrency: int) -> None:
        self.stats = Stats()
        self.driver = Driver(engine, concurrency)
        self._name = name
        self._engine = engine
        self._limit = format_duration(max(engine.timeout, 1))
        self._slots = threading.Semaphore(concurrency)
        self._turns = Turns(self.driver.release) if engine.in_a_file else None
        self._lock = threading.Lock()
        self._jobs: set[_Job] = set()
        self._is_watching = False
        self._cancelled = False
        self._outage: UnreachableError | None = None

    def ask(self, sql: str) -> Sequence[Row]:
        def fetch(_: PoolProxiedConnection, cursor: Any) -> Sequence[Row]:
            self._engine.execute(cursor, marked(sql))
            return list(cursor.fetchall())

        return self._run(fetch, sql)

    def ask_records(self, sql: str) -> list[Record]:
        def fetch(_: PoolProxiedConnection, cursor: Any) -> list[Record]:
            self._engine.execute(cursor, marked(sql))
            names = [column[0].lower() for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

        return self._run(fetch)

    def call(self, work: Callable[[Any], T]) -> T:
        return self._run(lambda connection, _: work(connection.dbapi_connection))

    def reflect(self, work: Callable[[Inspector], T]) -> T:
        def inspect(connection: PoolProxiedConnection, _: Any) -> T:
            return work(sa.inspect(sa.Connection(self.driver.pool(), connection)))

        return self._run(inspect)

    def _run(self, work: Callable[[PoolProxiedConnection, Any], T], sql: str | None = None) -> T:
        earlier = self._outage
        with self._slots, self._turns.query() if self._turns else nullcontext():
            if self._outage is not earlier:  # those in the queue need not each wait to learn it
                raise UnreachableError(str(self._outage))
            started = time.monotonic()
            job = _Job(work, started + self._engine.timeout, sql, self._may_run_inline())
            with self._lock:
                if self._cancelled:
                    raise self._cancellation()
                self._jobs.add(job)
            error = self._run_inline(job) if job.is_inline else self._run_apart(job)
            self._record(job, error, time.monotonic() - started)
        if error:
            raise error
        result: T = job.result
        return result

    def _may_run_inline(self) -> bool:
        """Connecting cannot be cut off, and the main thread must stay free for Ctrl-C."""
        is_worker = threading.current_thread().daemon
        return self._engine.can_be_cut_off and is_worker and self.driver.has_idle_connection

    def _run_apart(self, job: _Job) -> WarehouseError | None:
        threading.Thread(target=self._work, args=(job,), daemon=True).start()
        return self._await(job)

    def _run_inline(self, job: _Job) -> WarehouseError | None:
        with self._lock:
            if not self._is_watching:
                threading.Thread(target=self._watch, daemon=True).start()
                self._is_watching = True
        self._work(job)
        return job.watcher.result() if job.watcher else job.error

    def _watch(self) -> None:
        """Gives a watcher to each inline query that it finds running. Ends once none is."""
        while True:
            time.sleep(_WATCH_POLL)
            with self._lock:
                inline = [job for job in self._jobs if job.is_inline]
                for job in inline:
                    job.watcher = job.watcher or in_background(partial(self._await, job))
                if not inline:
                    self._is_watching = False
                    return

    def batch(self) -> AbstractContextManager[None]:
        return self._turns.batch() if self._turns else nullcontext()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            jobs = list(self._jobs)
        for job in jobs:
            self._stop(job)
        deadline = time.monotonic() + 1
        for job in jobs:
            if not job.done.wait(deadline - time.monotonic()):
                self._abandon(job)
                job.error = self._cancellation()
                job.done.set()

    def _await(self, job: _Job) -> WarehouseError | None:
        try:
            while (remaining := job.deadline - time.monotonic()) > 0:
                if job.done.wait(min(remaining, _WRITER_POLL)):
                    return job.error
                if self._engine.holds_up_writers and job.live and not job.is_looking:
                    job.is_looking = True
                    _in_background(self._give_way, job)
        except KeyboardInterrupt:
            self._stop(job)
            raise
        self._stop(job)
        if job.done.wait(GRACE):
            return job.error
        was_running = job.live is not None
        self._abandon(job)
        if was_running and (self._engine.in_a_file or not self._engine.stops_queries):
            return self._timed_out()
        return self._unreachable(f"no answer within {self._limit}")

    def _give_way(self, job: _Job) -> None:
        if job.sql and self.driver.is_wanted(marked(job.sql)):
            job.gave_way = True
            self._stop(job)
        job.is_looking = False

    def _stop(self, job: _Job) -> None:
        job.stopped = True
        if live := job.live:
            _in_background(self.driver.interrupt, *live)

    def _abandon(self, job: _Job) -> None:
        self._stop(job)  # the first interrupt may have overtaken the query
        if live := job.live:
            _in_background(self._engine.abandon, live[0])

    def _record(self, job: _Job, error: WarehouseError | None, seconds: float) -> None:
        with self._lock:
            self._jobs.discard(job)
            was, failed = self.stats, error is not None and not isinstance(error, BusyError)
            self.stats = Stats(was.queries + 1, was.errors + failed, was.seconds + seconds)
            if isinstance(error, UnreachableError):
                self._outage = UnreachableError(str(error))

    def _work(self, job: _Job) -> None:
        """Waits out a writer, and replaces a pooled connection that has died meanwhile."""
        give_up_at, retries = job.deadline, 1
        while True:
            try:
                job.result = self._attempt(job)
            except _Locked:
                if not job.stopped and time.monotonic() + 3 * _LOCK_POLL < give_up_at:
                    time.sleep(_LOCK_POLL)
                    continue
                job.error = self._unreachable(f"a writer has kept it locked for {self._limit}")
            except _Lost as lost:
                if retries and not job.stopped:
                    retries -= 1
                    continue
                job.error = self._unreachable(str(lost))
            except WarehouseError as error:
                job.error = error
            if job.error and job.gave_way:
                job.error = _busy()
            if job.error and self._cancelled:
                job.error = self._cancellation()
            job.done.set()
            return

    def _attempt(self, job: _Job) -> Any:
        with closing(self._connect()) as connection:
            cursor = None
            try:
                with closing(connection.cursor()) as cursor:
                    job.live = (connection.dbapi_connection, cursor)
                    if job.stopped:
                        raise TimeoutError("connecting took too long")
                    job.deadline = time.monotonic() + self._engine.timeout
                    result = job.work(connection, cursor)
            except Exception as error:  # noqa: BLE001 - drivers share no base class
                raise self._failure(job, error, connection, cursor) from None
            finally:
                job.live = None
                if job.stopped and connection.is_valid:
                    connection.invalidate()  # or a late interrupt could hit its next query
            if job.stopped:  # some drivers end an interrupted query quietly, with rows missing
                raise self._timed_out()
            return result

    def _connect(self) -> PoolProxiedConnection:
        try:
            return self.driver.pool().raw_connection()
        except Exception as error:  # noqa: BLE001 - drivers share no base class
            if self._engine.is_locked(error):
                raise _Locked from None
            raise self._unreachable(self.driver.explain(error)) from None

    def _failure(
        self, job: _Job, error: Exception, connection: PoolProxiedConnection, cursor: Any
    ) -> Exception:
        if self._engine.is_locked(error):
            return _Locked()
        if self._engine.is_busy(error):
            return _busy()
        if self.driver.is_lost(error, connection, cursor):
            connection.invalidate()
            self.driver.release()
            return _Lost(self.driver.explain(error))
        if job.stopped or time.monotonic() >= job.deadline:
            return self._timed_out()
        kind = LimitError if re.search(self._engine.over_limit, str(error)) else WarehouseError
        return kind(self.driver.explain(error))

    def _timed_out(self) -> WarehouseError:
        return QueryTimeoutError(f"the query timed out after {self._limit}")

    def _unreachable(self, reason: str) -> UnreachableError:
        return UnreachableError(f"cannot reach {self._name}: {reason}")

    def _cancellation(self) -> UnreachableError:
        return UnreachableError(f"queries on {self._name} were cancelled")


class _Locked(Exception):
    """A writer holds the file."""


class _Lost(Exception):
    """The connection broke during a query."""


def _busy() -> BusyError:
    return BusyError("a writer has it locked")


def _in_background(action: Callable[..., None], *args: Any) -> None:
    """For a word beside a query, to a server that may never answer."""

    def attempt() -> None:
        try:
            action(*args)
        except Exception as error:  # noqa: BLE001 - the query's own failure is what gets reported
            log.debug("%s failed with %s", action.__name__, type(error).__name__)

    threading.Thread(target=attempt, daemon=True).start()
