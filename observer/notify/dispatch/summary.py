"""The weekly summary, for each owner who wants one."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.config.schedule import Schedule
from observer.config.settings import Settings
from observer.metadata.snapshot import Metadata
from observer.model.reliability import Reliability
from observer.notify.content.notes import summary_message
from observer.notify.dispatch.routing import destination_of, prose_channels
from observer.notify.dispatch.writer import OutboxWriter
from observer.store.state import get_moment, set_value

WEEK = timedelta(days=7)

_MONDAY_MORNING = Schedule(cron="0 9 * * mon")
_LAST = "summary_at"


def summary_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    if not (prose_channels(settings) and any(o.weekly_summary for o in settings.owners.values())):
        return False
    last = get_moment(db, _LAST)
    # In either order, since a clock that was far ahead must not hold up the next one.
    return last is None or _MONDAY_MORNING.after(min(last, now), settings.timezone) <= max(
        last, now
    )


def announce_summaries(
    db: sa.Connection, week: Reliability, metadata: Metadata, now: datetime
) -> None:
    """Call it with the incidents locked. The first call only starts the schedule."""
    last, settings = get_moment(db, _LAST), metadata.settings
    set_value(db, _LAST, now.isoformat())
    if last is None or last > now:
        return
    writer = OutboxWriter(db, settings, metadata.catalog, now)
    for owner in (name for name, own in settings.owners.items() if own.weekly_summary):
        message = summary_message(owner, week, metadata)
        for channel in prose_channels(settings):
            if to := destination_of(channel, owner, settings):
                writer.say(to, message)
