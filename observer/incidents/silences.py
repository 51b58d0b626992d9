"""Silences: announcing a backfill, listing what is silenced, and taking a silence back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.incidents import lifecycle
from observer.model.errors import NotFoundError
from observer.model.findings import Silence
from observer.model.incidents import SilenceGroup
from observer.notify.dispatch.announce import announce
from observer.runtime import Runtime
from observer.store import incidents, leases
from observer.store import silences as stored
from observer.store.conclusions import record_news
from observer.store.cycles import present


def silence(
    runtime: Runtime,
    names: Sequence[str],
    start: datetime,
    length: timedelta,
    reason: str | None,
    actor: str | None = None,
) -> list[SilenceGroup]:
    """One silence for each name or glob."""
    catalog = runtime.metadata().catalog
    matched = {name: catalog.tables_named(name) for name in names}
    rows = []
    with runtime.store.write() as db:
        for name, assets in matched.items():
            number = stored.take_id(db)
            rows += [Silence(a, start, start + length, reason, number, name, actor) for a in assets]
        stored.add_silences(db, rows)
    return _grouped(rows)


def unsilence(runtime: Runtime, silence_id: int, now: datetime, actor: str) -> SilenceGroup:
    """As if it had never been made: what it hid is reported by the next cycle, which is due now."""
    metadata = runtime.metadata()
    with runtime.store.write() as db:
        incidents.lock(db)
        own = [each for each in stored.all_silences(db) if each.id == silence_id]
        if not own:
            raise NotFoundError(f"there is no silence {silence_id}; `observer silences` lists them")
        stored.remove(db, silence_id)
        moment = present(db, now)
        others = stored.all_silences(db)
        for incident in incidents.unresolved(db):
            if lifecycle.silences_over(incident, own, moment):
                left = lifecycle.silences_over(incident, others, moment)
                incidents.save(db, [lifecycle.unsilenced(incident, left, now, actor)])
                announce(db, runtime.settings, metadata.catalog, now, only=incident.id)
        hidden = metadata.graph.downstream(each.asset for each in own)
        leases.finish(db, hidden & metadata.watched.keys(), None)
        record_news(db)
    return _grouped(own)[0]


def list_silences(db: sa.Connection, now: datetime, ended: bool = False) -> list[SilenceGroup]:
    """Those in force and those to come. With `ended`, the past ones too."""
    moment = min(now, present(db, now))
    return _grouped(each for each in stored.all_silences(db) if ended or each.end > moment)


def recent_silences(db: sa.Connection, now: datetime) -> list[Silence]:
    """Those that can still matter to a diagnosis."""
    return [each for each in stored.all_silences(db) if each.end > now - lifecycle.MEMORY]


def _grouped(rows: Iterable[Silence]) -> list[SilenceGroup]:
    by_id = defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    return [SilenceGroup(own[0], tuple(row.asset for row in own)) for own in by_id.values()]
