"""Starts cycles: when a schedule says so, and whenever work has been left lying."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from zoneinfo import ZoneInfo

from apscheduler.executors.pool import BasePoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger

from observer.config.schedule import Schedule
from observer.config.settings import Settings
from observer.cycle.agenda import agenda
from observer.cycle.executor import STRAGGLER_SECONDS
from observer.cycle.run import Scope, run_cycle
from observer.daemon.journal import Journal
from observer.lineage.readers.dbt.artifacts import results_stamp
from observer.model.errors import StoreError
from observer.runtime import Retired, Runtime
from observer.store.conclusions import latest_conclusion
from observer.store.errors import connection_scope, failing_scopes
from observer.system.threads import DaemonThreads
from observer.web.metrics import Metrics

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 4, 120
_REST_FACTOR = 4  # a steady stream of events may keep the daemon busy a fifth of the time
_LONGEST_REST_SECONDS = 60  # or after one long cycle, a failed job would go unnoticed for long


class ScheduleTrigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own cron trigger counts Monday as 0, and fires twice when clocks go back."""

    def __init__(self, schedule: Schedule, zone: ZoneInfo) -> None:
        self._schedule = schedule
        self._zone = zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        return self._schedule.after(max(previous or now, now), self._zone)


class _DaemonExecutor(BasePoolExecutor):  # type: ignore[misc]
    """APScheduler's own threads would hold up the exit for as long as a warehouse hangs."""

    def __init__(self) -> None:
        super().__init__(DaemonThreads())


@dataclass(slots=True, eq=False)
class _CycleJob:
    """The cycles of one connection or, without one, those that measure no table."""

    connection: str | None
    trigger: BaseTrigger | None = None
    max_instances: int = 1
    running: list[float] = field(default_factory=list)  # when each began
    failures: int = 0  # cycles in a row that failed, or found the connection down
    rests_until: float = 0
    error: Exception | None = None  # that ended its last cycle

    @property
    def is_idle(self) -> bool:
        return not self.running and monotonic() >= self.rests_until

    def rest(self, seconds: float, went_well: bool) -> None:
        self.failures = 0 if went_well else self.failures + 1
        if went_well:
            pause = 0 if self.connection else min(_REST_FACTOR * seconds, _LONGEST_REST_SECONDS)
        else:
            doubled = _FIRST_RETRY_SECONDS * 2 ** min(self.failures - 1, 10)
            pause = min(doubled, _LONGEST_RETRY_SECONDS)
        self.rests_until = monotonic() + pause


def _jobs(settings: Settings) -> Iterator[_CycleJob]:
    yield _CycleJob(None)
    for name, connection in settings.connections.items():
        entries = (e for e in settings.tables if e.pattern.connection in (None, name))
        schedules = {connection.schedule, *(e.schedule for e in entries if e.schedule)}
        trigger = OrTrigger([ScheduleTrigger(each, settings.timezone) for each in schedules])
        # Each slow table keeps a cycle waiting. While a query can run, so can one more cycle.
        yield _CycleJob(name, trigger, connection.concurrency)


class Cycles:
    """The cycles of one configuration. Each connection has its own, so none delays another."""

    def __init__(self, runtime: Runtime, metrics: Metrics, journal: Journal) -> None:
        self._runtime = runtime
        self._metrics = metrics
        self._journal = journal
        self._jobs = {job.connection: job for job in _jobs(runtime.settings)}
        # dbt's next command overwrites its results, so each is read as it appears.
        self._results = results_stamp(runtime.settings)
        self._reported: str | None = None  # the conclusion that the metrics are as of
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": _DaemonExecutor()},
            job_defaults={"misfire_grace_time": None},
        )

    @property
    def store_fails(self) -> bool:
        return any(isinstance(job.error, StoreError) for job in self._jobs.values())

    def start(self) -> None:
        for name in self._runtime.settings.connections:
            self._run_now(self._jobs[name])
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def sweep(self) -> None:
        """Starts what no schedule will: a retry, a dead replica's work, new runs, a reminder."""
        if not any(job.is_idle for job in self._jobs.values()):
            return
        due = agenda(self._runtime, datetime.now(UTC))
        names = (name for name, job in self._jobs.items() if job.error)
        wanted = (self._jobs[name] for name in {*due.connections, *names})
        starting = [job for job in wanted if job.is_idle]
        if self._jobs[None].is_idle:
            results, self._results = self._results, results_stamp(self._runtime.settings)
            is_due = due.conclusion and not self._will_conclude_soon(starting)
            starting += [self._jobs[None]] if is_due or results != self._results else []
        for job in dict.fromkeys(starting):
            self._run_now(job)
        if not starting and not any(job.running for job in self._jobs.values()):
            self._report()  # on the work of another replica, or of `observer check`

    def _will_conclude_soon(self, starting: list[_CycleJob]) -> bool:
        recently = monotonic() - STRAGGLER_SECONDS
        begun = (j for j in self._jobs.values() if max(j.running, default=recently) > recently)
        return any(not job.failures for job in (*starting, *begun))

    def _run_now(self, job: _CycleJob) -> None:
        """And from then on by its trigger, if it has one."""
        self._scheduler.add_job(
            partial(self._cycle, job),
            job.trigger,
            id=f"connection {job.connection}" if job.connection else "jobs",
            max_instances=job.max_instances,
            next_run_time=datetime.now(UTC),
            replace_existing=True,
        )

    def _cycle(self, job: _CycleJob) -> None:
        name, began = job.connection or "jobs", monotonic()
        job.running.append(began)
        went_well = False
        try:
            went_well = self._run(job.connection)
            job.error = None
            self._journal.worked(f"checking {name}")
        except Retired:
            return
        except Exception as error:  # noqa: BLE001 - logged, and tried again
            job.error = error
            self._journal.failed(f"checking {name}", error)
        finally:
            seconds = monotonic() - began
            job.rest(seconds, went_well)
            job.running.remove(began)
        all_work = not any(each.error for each in self._jobs.values())
        self._metrics.cycle_finished(seconds, all_work, datetime.now(UTC))
        if job.error is None:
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
