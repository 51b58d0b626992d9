"""Works out what to send by comparing the stored incidents with what each channel has been told.

Nothing depends on having seen a change happen, so whatever came about while notifications
were off is made up for by the next call.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.incidents import Incident, Status
from observer.notify.content import news
from observer.notify.dispatch.placement import Member, place
from observer.notify.dispatch.prose import tell_people
from observer.notify.dispatch.states import status_for, tell_state
from observer.notify.dispatch.writer import OutboxWriter
from observer.store import announcements, incidents, outbox
from observer.store.announcements import Announcement, AnnouncementRole

KEEP_CLOSED = timedelta(days=7)  # until then, a recurrence finds its thread again


def announce(
    db: sa.Connection, settings: Settings, catalog: Catalog, now: datetime, only: int | None = None
) -> None:
    """Call it in the transaction that saved the incidents. `only` limits it to one of them."""
    channels = settings.active_channels
    if not channels:
        return
    incidents.lock(db)
    known = announcements.load(db)
    live = _live_incidents(db, known, only)
    placed = place(list(live.values()), known, settings, now)
    writer = OutboxWriter(db, settings, catalog, now)
    was = {(a.incident, a.number): a.role for a in known}
    current = {(a.incident, a.number): a for a in placed}
    for name, channel in channels.items():
        own = [a for a in placed if a.to.channel == name]
        groups = _groups(db, own, live)
        members = [m for group in groups for m in group if m.incident.id in live]
        forgotten = [m for m in members if _is_forgotten(db, m, settings, now)]
        if channel.style.keeps_state:
            for group in groups:
                tell_state(writer, group, forgotten)
        else:
            tell_people(writer, groups, own, was, live.keys(), forgotten)
        for member in members:
            told = _brought_up_to_date(writer, member, member in forgotten)
            current[told.incident, told.number] = told
    for key, a in current.items():
        if a.to.channel not in channels and a.incident in live:
            current[key] = _closed_unheard(a, live[a.incident], now)
    announcements.save(db, set(current.values()) - set(known))
    if only is None:
        _prune(db, list(current.values()), now)
        outbox.drop_orphans(db, channels, now - KEEP_CLOSED)


def reminder_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    if not any(channel.reminder for channel in settings.active_channels.values()):
        return False
    live = {incident.id: incident for incident in incidents.unresolved(db)}
    members = (Member(a, live[a.incident]) for a in announcements.load(db) if a.incident in live)
    return any(_is_forgotten(db, member, settings, now) for member in members)


def _is_forgotten(db: sa.Connection, member: Member, settings: Settings, now: datetime) -> bool:
    """Reminders do not pile up behind a message that the channel has yet to take."""
    announcement, incident = member
    channel = settings.active_channels.get(announcement.to.channel)
    return (
        announcement.role is AnnouncementRole.LEAD
        and news.needs_reminder(incident, announcement, channel.reminder if channel else None, now)
        and not outbox.is_waiting(db, announcement.storm or announcement.post)
    )


def _live_incidents(
    db: sa.Connection, known: Sequence[Announcement], only: int | None
) -> dict[int, Incident]:
    """The unresolved ones, and those whose resolution some channel has not heard of."""
    live = {} if only else {incident.id: incident for incident in incidents.unresolved(db)}
    wanted = {only} if only else {a.incident for a in known if not a.closed_at}
    found = (incidents.get(db, incident_id) for incident_id in sorted(wanted - live.keys()))
    return live | {incident.id: incident for incident in found if incident}


def _groups(
    db: sa.Connection, placed: Sequence[Announcement], live: Mapping[int, Incident]
) -> list[list[Member]]:
    """What shares a message: one live incident, or all of a storm that has one."""
    wanted = {a.storm or a.post for a in placed if a.incident in live}
    groups = defaultdict(list)
    for a in placed:
        key = a.storm or a.post
        if key in wanted and (incident := live.get(a.incident) or incidents.get(db, a.incident)):
            groups[key].append(Member(a, incident))
    return list(groups.values())


def _brought_up_to_date(writer: OutboxWriter, member: Member, reminded: bool) -> Announcement:
    (announcement, incident), now = member, writer.now
    style = writer.style(announcement.to)
    status = status_for(member, style, now) if style.keeps_state else None
    is_over = incident.status is Status.RESOLVED and status in (None, Status.RESOLVED)
    return replace(
        announcement,
        told=len(incident.timeline),
        status=status,
        reminded_at=now if reminded else announcement.reminded_at,
        closed_at=(announcement.closed_at or now) if is_over else None,
    )


def _closed_unheard(announcement: Announcement, incident: Incident, now: datetime) -> Announcement:
    """Its channel is not set up, perhaps only for this one command, so the news waits."""
    is_old = incident.resolved_at is not None and now - incident.resolved_at >= KEEP_CLOSED
    return replace(announcement, closed_at=incident.resolved_at if is_old else None)


def _prune(db: sa.Connection, current: Sequence[Announcement], now: datetime) -> None:
    """A storm is forgotten as a whole, and so is an incident."""
    fresh = [a for a in current if not a.closed_at or now - a.closed_at < KEEP_CLOSED]
    storms = {a.storm for a in fresh if a.storm}
    kept = {a.incident for a in fresh} | {a.incident for a in current if a.storm in storms}
    announcements.forget(db, {a.incident for a in current} - kept)
    in_use = {key for a in current if a.incident in kept for key in a.posts}
    outbox.forget(db, {key for a in current for key in a.posts} - in_use)
