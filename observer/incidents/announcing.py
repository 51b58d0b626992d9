"""All that a cycle has to tell the channels, gathered from the store."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from observer.config.settings import Settings
from observer.incidents.reliability import reliability
from observer.incidents.silences import list_silences
from observer.metadata.snapshot import Metadata
from observer.model.findings import Notice
from observer.notify.dispatch.announce import announce, reminder_due
from observer.notify.dispatch.digest import DigestItems, announce_digest, digest_due
from observer.notify.dispatch.errors import announce_errors
from observer.notify.dispatch.summary import WEEK, announce_summaries, summary_due
from observer.store.errors import all_errors


def announce_all(
    db: sa.Connection, metadata: Metadata, notices: Sequence[Notice], now: datetime
) -> None:
    settings, catalog = metadata.settings, metadata.catalog
    announce(db, settings, catalog, now)
    announce_errors(db, all_errors(db), settings, catalog, now)
    if digest_due(db, settings, now):
        announce_digest(db, _digest_items(db, metadata, notices, now), settings, catalog, now)
    if summary_due(db, settings, now):
        announce_summaries(db, reliability(db, metadata, WEEK, now), metadata, now)


def announcement_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    """Whether time alone has brought something to tell."""
    return any(is_due(db, settings, now) for is_due in (digest_due, reminder_due, summary_due))


def _digest_items(
    db: sa.Connection, metadata: Metadata, notices: Sequence[Notice], now: datetime
) -> DigestItems:
    ownership = metadata.ownership

    def owners_of(notice: Notice) -> Sequence[str]:
        if notice.job:
            return ownership.of_job(notice.job, metadata.job_outputs.get(notice.job, ()))
        return ownership.of_asset(str(notice.asset))

    unowned = [asset for asset in metadata.monitored if not ownership.of_asset(asset)]
    return DigestItems(
        notices={notice: owners_of(notice) for notice in notices},
        unowned=sorted(unowned, key=lambda asset: -len(metadata.graph.readers(asset))),
        silences={
            each: [owner for asset in each.assets for owner in ownership.of_asset(asset)]
            for each in list_silences(db, now)
            if each.terms.start <= now
        },
    )
