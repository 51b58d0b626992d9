"""Starts cycles: when a schedule says so, and whenever work has been left lying."""

import logging
import threading
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from zoneinfo import ZoneInfo

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from observer.config.schedule import Schedule
from observer.cycle.agenda import agenda
from observer.cycle.executor import STRAGGLER_SECONDS
from observer.cycle.run import Scope, run_cycle
from observer.daemon.journal import Journal
from observer.model.errors import StoreError
from observer.runtime import Retired, Runtime
from observer.store.conclusions import latest_conclusion
from observer.store.errors import connection_scope, failing_scopes
from observer.system.threads import in_background
from observer.web.metrics import Metrics

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 4, 120
_REST_FACTOR = 4  # a steady stream of events may keep the daemon busy a fifth of the time
_LONGEST_REST_SECONDS = 60  # or after one long cycle, a failed job would go unnoticed for long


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


@dataclass(slots=True)
class _Lane:
    """The cycles of one connection or, without one, those that measure no table."""

    connection: str | None
    running: int = 0
    began: float = 0  # the latest of them
    setbacks: int = 0  # cycles in a row that failed, or found the connection down
    rests_until: float = 0
    error: Exception | None = None  # that ended its last cycle

    @property
    def is_idle(self) -> bool:
        return not self.running and monotonic() >= self.rests_until

    def rest(self, seconds: float, went_well: bool) -> None:
        self.setbacks = 0 if went_well else self.setbacks + 1
        if went_well:
            pause = 0 if self.connection else min(_REST_FACTOR * seconds, _LONGEST_REST_SECONDS)
        else:
            doubled = _FIRST_RETRY_SECONDS * 2 ** min(self.setbacks - 1, 10)
            pause = min(doubled, _LONGEST_RETRY_SECONDS)
        self.rests_until = monotonic() + pause


class Cycles:
    """The cycles of one configuration. Each connection has its own, so none delays another."""

    def __init__(self, runtime: Runtime, metrics: Metrics, journal: Journal) -> None:
        self._runtime = runtime
        self._metrics = metrics
        self._journal = journal
        self._lock = threading.Lock()
        self._lanes = {name: _Lane(name) for name in (None, *runtime.settings.connections)}
        self._reported: str | None = None  # the conclusion that the metrics are as of
        # Its jobs only start threads, so none is ever late or skipped.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(1)},
            job_defaults={"misfire_grace_time": None},
        )

    @property
    def store_fails(self) -> bool:
        return any(isinstance(lane.error, StoreError) for lane in self._lanes.values())

    def start(self) -> None:
        settings = self._runtime.settings
        for name, connection in settings.connections.items():
            entries = (e for e in settings.tables if e.pattern.connection in (None, name))
            schedules = {connection.schedule, *(e.schedule for e in entries if e.schedule)}
            # Each slow table keeps a cycle waiting. While a query can run, so can one more cycle.
            launch = partial(self._launch, self._lanes[name], connection.concurrency)
            self._scheduler.add_job(launch, Timetable(schedules, settings.timezone))
            launch()
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def sweep(self) -> None:
        """Starts what no schedule will: a retry, a dead replica's work, new runs, a reminder."""
        if not any(lane.is_idle for lane in self._lanes.values()):
            return
        owed = agenda(self._runtime, datetime.now(UTC))
        names = (name for name, lane in self._lanes.items() if lane.error)
        wanted = [self._lanes[name] for name in {*owed.connections, *names}]
        for lane in wanted:
            if lane.is_idle:
                self._launch(lane, most_at_once=1)
        if owed.conclusion and self._lanes[None].is_idle and not self._will_conclude_soon():
            self._launch(self._lanes[None], most_at_once=1)
        if not any(lane.running for lane in self._lanes.values()):
            self._report()  # on the work of another replica, or of `observer check`

    def _will_conclude_soon(self) -> bool:
        recently = monotonic() - STRAGGLER_SECONDS
        lanes = self._lanes.values()
        return any(lane.running and lane.began > recently and not lane.setbacks for lane in lanes)

    def _launch(self, lane: _Lane, most_at_once: int) -> None:
        with self._lock:
            if lane.running < most_at_once:
                lane.running, lane.began = lane.running + 1, monotonic()
                in_background(partial(self._cycle, lane))

    def _cycle(self, lane: _Lane) -> None:
        name, began = lane.connection or "jobs", monotonic()
        went_well = False
        try:
            went_well = self._run(lane.connection)
            lane.error = None
            self._journal.worked(f"checking {name}")
        except Retired:
            return
        except Exception as error:  # noqa: BLE001 - logged, and tried again
            lane.error = error
            self._journal.failed(f"checking {name}", error)
        finally:
            seconds = monotonic() - began
            with self._lock:
                lane.rest(seconds, went_well)
                lane.running -= 1
        all_work = not any(each.error for each in self._lanes.values())
        self._metrics.cycle_finished(seconds, all_work, datetime.now(UTC))
        if lane.error is None:
            log.debug("cycle of %s took %.2fs", name, seconds)

    def _run(self, connection: str | None) -> bool:
        """Whether the connection answered."""
        runtime = self._runtime
        scope = Scope(connections=[connection] if connection else [], due_only=True)
        on_concluded = partial(self._journal.incidents, runtime)
        run_cycle(runtime, datetime.now(UTC), scope, on_concluded=on_concluded)
        self._report()
        with runtime.store.read() as db:
            return connection is None or connection_scope(connection) not in failing_scopes(db)

    def _report(self) -> None:
        self._journal.errors(self._runtime)
        with self._runtime.store.read() as db:
            conclusion = latest_conclusion(db)
        if conclusion != self._reported:
            self._metrics.refresh(self._runtime)
            self._reported = conclusion
