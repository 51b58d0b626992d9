"""What is due. It follows from the store alone, so a restart or another replica misses nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from observer.config.monitors import TableSettings
from observer.config.schedule import Schedule
from observer.incidents.announcing import announcement_due
from observer.metadata.snapshot import Metadata
from observer.runtime import Runtime
from observer.store import incidents, jobs, leases
from observer.store.conclusions import has_unseen_news
from observer.store.errors import connection_scope, failing_scopes
from observer.store.leases import Attempt

# A table that fails or is missing may only be in the middle of a rebuild.
SECOND_TRY = timedelta(minutes=5)
_CLOCK_SLACK = timedelta(minutes=5)
_NEVER = Attempt()


@dataclass(frozen=True, slots=True)
class Agenda:
    connections: frozenset[str]  # those with tables that are due, and those that were down
    conclusion: bool  # there is something to say even if no table is measured


def agenda(runtime: Runtime, now: datetime) -> Agenda:
    metadata, settings = runtime.metadata(), runtime.settings
    with runtime.store.read() as db:
        attempts, failing = leases.attempts(db), failing_scopes(db)
        conclusion = (
            # While tables are held, the cycle that holds them is alive, and will conclude.
            (has_unseen_news(db) and not any(attempt.held for attempt in attempts.values()))
            or jobs.review_due(db, now)
            or announcement_due(db, settings, now)
            or any(i.muted_until and i.muted_until <= now for i in incidents.unresolved(db))
        )
    due = {metadata.tables[a].name.connection for a in due_tables(metadata, attempts, now)}
    down = {name for name in settings.connections if connection_scope(name) in failing}
    return Agenda(frozenset(due | down), conclusion)


def due_tables(
    metadata: Metadata, attempts: Mapping[str, Attempt], now: datetime
) -> dict[str, Attempt]:
    """Each table that is due and that nobody is working on, with its last attempt."""

    def is_due(schedule: Schedule, last: Attempt) -> bool:
        if last.held:
            return False
        # An attempt in the future means that the clock has stepped back since.
        if last.at is None or last.at > now + _CLOCK_SLACK:
            return True
        if last.setbacks == 1 and last.at + SECOND_TRY <= now:
            return True
        return schedule.after(last.at, metadata.settings.timezone) <= now

    due = {}
    for schedule, assets in metadata.by_schedule.items():
        lasts = [attempts.get(asset, _NEVER) for asset in assets]
        if ripe := {last for last in set(lasts) if is_due(schedule, last)}:
            due.update({a: last for a, last in zip(assets, lasts, strict=True) if last in ripe})
    return due


def bring_forward(runtime: Runtime, before: Metadata | None = None) -> None:
    """Someone who has mended the configuration should not have to wait for the schedule.

    Makes due the tables in error, and those whose settings differ from those `before`.
    """
    watched = runtime.metadata().watched
    earlier = before.watched if before else {}
    changed = {a for a in watched.keys() & earlier.keys() if _differ(watched[a], earlier[a])}
    with runtime.store.write() as db:
        leases.finish(db, changed | (failing_scopes(db) & watched.keys()), None)


def _differ(one: TableSettings, other: TableSettings) -> bool:
    """An entry that has only moved to another line is the same."""
    return dict(one, source=None) != dict(other, source=None)
