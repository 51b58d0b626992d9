"""Starts cycles: when a schedule says so, and whenever work has been left lying."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from observer.config.schedule import Schedule
from observer.cycle.backlog import due_tables
from observer.cycle.run import Scope, run_cycle
from observer.model.errors import ObserverError
from observer.model.incidents import Change
from observer.runtime import Retired, Runtime
from observer.store import jobs, leases
from observer.store.troubles import all_troubles, connection_scope
from observer.web.metrics import Metrics

log = logging.getLogger(__name__)

_OVERLAP = 4  # cycles of one connection at once: a slow table must not cost the rest their turn
_RETRY_SECONDS = 20  # after a connection or a cycle has failed
_REST_FACTOR = 4  # a steady stream of events may keep the daemon busy a fifth of the time
_JOBS_ONLY = ""  # stands in for a connection, in a cycle that measures no table


class Timetable(BaseTrigger):  # type: ignore[misc]
    """Fires whenever one of a connection's schedules does.

    APScheduler's own cron trigger counts Monday as 0, and fires twice on an autumn clock change.
    """

    def __init__(self, schedules: Collection[Schedule], zone: ZoneInfo) -> None:
        self._schedules = schedules
        self._zone = zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        moment = max(previous or now, now)
        return min(schedule.after(moment, self._zone) for schedule in self._schedules)


class Cycles:
    """The cycles of one configuration. Each connection has its own, so none delays another."""

    def __init__(self, runtime: Runtime, metrics: Metrics) -> None:
        self._runtime = runtime
        self._metrics = metrics
        self._lock = threading.Lock()
        self._running: Counter[str] = Counter()
        self._rests_until: dict[str, float] = {}
        self._failed: set[str] = set()
        threads = _OVERLAP * len(runtime.settings.connections) + 1
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(threads)},
            job_defaults={"misfire_grace_time": None, "max_instances": _OVERLAP},
        )

    def start(self) -> None:
        settings = self._runtime.settings
        for name, connection in settings.connections.items():
            entries = (e for e in settings.tables if e.pattern.connection in (None, name))
            schedules = {connection.schedule, *(e.schedule for e in entries if e.schedule)}
            timetable = Timetable(schedules, settings.timezone)
            self._scheduler.add_job(self._cycle, timetable, [name], next_run_time=datetime.now(UTC))
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def sweep(self) -> None:
        """Picks up a dead replica's tables, a connection that is back, and newly reported runs."""
        idle = [name for name in self._runtime.settings.connections if self._is_idle(name)]
        if not idle and not self._is_idle(_JOBS_ONLY):
            return
        landscape, now = self._runtime.landscape(), datetime.now(UTC)
        with self._runtime.store.read() as db:
            due = due_tables(landscape, leases.attempts(db), now) if idle else {}
            runs_wait = jobs.review_due(db, now)
        wanted = {landscape.tables[asset].name.connection for asset in due} | self._failed
        if runs_wait and not wanted.intersection(idle):
            wanted.add(_JOBS_ONLY)
        for name in filter(self._is_idle, wanted):
            self._rests_until[name] = time.monotonic() + _RETRY_SECONDS  # until it has begun
            self._scheduler.add_job(self._cycle, args=[name])

    def _is_idle(self, name: str) -> bool:
        return not self._running[name] and time.monotonic() >= self._rests_until.get(name, 0)

    def _cycle(self, name: str) -> None:
        with self._lock:
            self._running[name] += 1
        began, ok = time.monotonic(), False
        try:
            ok = self._attempt(name)
        finally:
            seconds = time.monotonic() - began
            with self._lock:
                self._running[name] -= 1
                self._failed = self._failed - {name} if ok else self._failed | {name}
                rest = _REST_FACTOR * seconds if name == _JOBS_ONLY else 0
                self._rests_until[name] = time.monotonic() + (rest if ok else _RETRY_SECONDS)

    def _attempt(self, name: str) -> bool:
        """Whether the cycle ran and its connection answered."""
        began, ran = time.monotonic(), False
        scope = Scope(connections=[] if name == _JOBS_ONLY else [name], due_only=True)
        try:
            run_cycle(self._runtime, datetime.now(UTC), scope, on_concluded=self._log_changes)
            self._metrics.refresh(self._runtime)
            with self._runtime.store.read() as db:
                troubles = all_troubles(db, [connection_scope(name)])
            ran = True
        except Retired:
            return True
        except ObserverError as error:
            log.error("the cycle failed: %s", error)
            return False
        finally:
            self._metrics.cycle_finished(time.monotonic() - began, ran, datetime.now(UTC))
        for trouble in troubles:
            log.warning("%s: %s", name, trouble.message)
        log.debug("cycle of %s took %.2fs", name or "jobs", time.monotonic() - began)
        return not troubles

    def _log_changes(self, changes: list[Change]) -> None:
        for change in changes:
            root = change.after.diagnosis.root
            subject = root.job or self._runtime.catalog().display(str(root.asset), root.column)
            for event in change.events:
                log.info(
                    "incident %d %s: %s: %s", change.after.id, event.news, subject, root.summary
                )
