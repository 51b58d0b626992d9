"""The cycle: list, measure, diagnose, record. `check` runs it once, the daemon when due."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

from observer.cycle.agenda import due_tables
from observer.cycle.comparing import compare_tables
from observer.cycle.concluding import conclude
from observer.cycle.executor import Progress, ScanExecutor
from observer.cycle.investigation import LiveInspector
from observer.cycle.listing import View, look_around
from observer.cycle.measuring import Measurer
from observer.cycle.pending import load_pending
from observer.cycle.reviewing import review_jobs
from observer.metadata.snapshot import Metadata
from observer.model.incidents import Change
from observer.runtime import Runtime
from observer.store import leases
from observer.store.cycles import last_cycle, record_cycle
from observer.store.errors import record_outages
from observer.store.lineage import claims_version
from observer.store.retention import prune_daily
from observer.store.silences import all_silences

_LONGEST_CYCLE = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Scope:
    """What a cycle measures; by default, everything. Diagnosis always sees all open anomalies."""

    connections: Collection[str] | None = None
    names: Collection[str] = ()  # only these assets and their upstream
    due_only: bool = False  # shared with other cycles and replicas through leases

    def assets(self, metadata: Metadata) -> set[str]:
        if not self.names:
            return set(metadata.watched)
        named = (each for name in self.names for each in metadata.catalog.expand(name))
        return metadata.graph.upstream(each.asset for each in named)


EVERYTHING = Scope()


def run_cycle(
    runtime: Runtime,
    now: datetime,
    scope: Scope = EVERYTHING,
    *,
    notify: bool = True,
    progress: Progress | None = None,
    on_concluded: Callable[[list[Change]], None] = lambda changes: None,
) -> None:
    """Messages are put in the outbox; a sender delivers them."""
    claims = _claims(runtime)
    view = look_around(runtime, now, scope.connections)
    metadata, wanted = view.metadata, tables_to_measure(view, scope)
    trusts_marks = _trusts_marks(runtime, view, scope)
    with runtime.store.write() as db:
        record_outages(db, view.reachable, view.outages)
        measurer = Measurer(runtime, metadata, all_silences(db), now, trusts_marks)
        due = due_tables(metadata, leases.attempts(db), now) if scope.due_only else {}
    runtime.unasked -= {*view.reachable, *(outage.connection for outage in view.outages)}
    shared = {asset: due[asset] for asset in wanted if asset in due} if scope.due_only else None
    with closing(ScanExecutor(runtime, metadata, measurer, now, shared, progress)) as executor:
        executor.start(wanted if shared is None else shared)
        for _ in executor.rounds():  # a slow table delays no other: it gets a round of its own
            with runtime.store.exclusive("diagnosis", wait=True):
                if (arrived := _claims(runtime)) != claims:
                    # Or a new job that has failed meanwhile would have no table and no owner.
                    claims = arrived
                    look_around(runtime, now, connections=())
                moment, latest = _advance(runtime, now), runtime.metadata()
                review_jobs(runtime, latest, moment)
                while True:  # a second look may change a ratio, or raise an alarm further up
                    compare_tables(runtime, metadata, measurer, executor.take_measured(), moment)
                    pending = load_pending(runtime, latest)
                    if not executor.look_again(pending):
                        break
                inspector = LiveInspector(runtime, metadata, measurer, executor, moment)
                on_concluded(conclude(runtime, latest, pending, inspector, moment, notify))


def tables_to_measure(view: View, scope: Scope) -> list[str]:
    metadata = view.metadata
    assets = scope.assets(metadata) & metadata.watched.keys()
    return sorted(a for a in assets if metadata.tables[a].name.connection in view.reachable)


def last_cycle_at(runtime: Runtime) -> datetime | None:
    with runtime.store.read() as db:
        return last_cycle(db)


def _trusts_marks(runtime: Runtime, view: View, scope: Scope) -> bool:
    """A mark that lags delays a daemon by one check. A command may be a load's only check."""
    if scope.due_only or scope.names:
        return scope.due_only
    return not any(runtime.warehouse(name).marks_may_lag() for name in view.reachable)


def _claims(runtime: Runtime) -> str:
    with runtime.store.read() as db:
        return claims_version(db)


def _advance(runtime: Runtime, now: datetime) -> datetime:
    """The time to conclude at. A cycle that began later may have concluded first."""
    runtime.raise_if_retired()
    with runtime.store.write() as db:
        last = last_cycle(db)
        moment = last if last and now < last < now + _LONGEST_CYCLE else now
        record_cycle(db, moment)
        prune_daily(db, moment)
    return moment
