"""Works out what Slack is owed by comparing the stored incidents with what it has been told.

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
from observer.model.incidents import Incident, News, Status
from observer.notify.content import incident as content
from observer.notify.content import news
from observer.notify.dispatch.placement import place
from observer.notify.dispatch.storms import Member, show_storm, tell_storm
from observer.notify.dispatch.writer import OutboxWriter
from observer.store import announcements, incidents, outbox
from observer.store.announcements import Announcement, Role

KEEP_CLOSED = timedelta(days=7)  # until then, a recurrence finds its thread again


def announce(
    db: sa.Connection, settings: Settings, catalog: Catalog, now: datetime, only: int | None = None
) -> None:
    """Call it in the transaction that saved the incidents. `only` limits it to one of them."""
    if not settings.slack.enabled:
        return
    incidents.lock(db)
    known = announcements.load(db)
    live = _live_incidents(db, known, only)
    placed = place(list(live.values()), known, settings, now)
    turn = _Turn(OutboxWriter(db, settings, catalog, now), live, known, placed)
    turn.show()
    turn.tell()
    current = [turn.brought_up_to_date(announcement) for announcement in placed]
    announcements.save(db, set(current) - set(known))
    if only is None:
        _prune(db, current, now)


def reminder_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    if not (settings.slack.enabled and settings.slack.reminder):
        return False
    live = {incident.id: incident for incident in incidents.unresolved(db)}
    members = (Member(a, live[a.incident]) for a in announcements.load(db) if a.incident in live)
    return any(_is_forgotten(db, member, settings, now) for member in members)


def _is_forgotten(db: sa.Connection, member: Member, settings: Settings, now: datetime) -> bool:
    """Reminders do not pile up behind a message that Slack has yet to take."""
    announcement, incident = member
    return (
        announcement.role is Role.LEAD
        and news.needs_reminder(incident, announcement, settings, now)
        and not outbox.is_waiting(db, announcement.storm or announcement.post)
    )


def _live_incidents(
    db: sa.Connection, known: Sequence[Announcement], only: int | None
) -> dict[int, Incident]:
    """The unresolved ones, and those whose resolution Slack has not heard of."""
    live = {} if only else {incident.id: incident for incident in incidents.unresolved(db)}
    wanted = {only} if only else {a.incident for a in known if not a.closed_at}
    found = (incidents.get(db, incident_id) for incident_id in sorted(wanted - live.keys()))
    return live | {incident.id: incident for incident in found if incident}


class _Turn:
    """Posts and edits come before replies, since a reply may link to a post."""

    def __init__(
        self,
        writer: OutboxWriter,
        live: Mapping[int, Incident],
        known: Sequence[Announcement],
        placed: Sequence[Announcement],
    ) -> None:
        self._writer, self._live = writer, live
        self._was = {(a.incident, a.number): a.role for a in known}
        self._leads = {a.incident: a for a in placed if a.role is Role.LEAD}
        self._singles = [
            Member(a, live[a.incident]) for a in placed if a.incident in live and not a.storm
        ]
        self._storms: dict[str, list[Member]] = defaultdict(list)
        raging = {a.storm for a in placed if a.incident in live}
        for a in placed:
            if a.storm and a.storm in raging:
                incident = live.get(a.incident) or incidents.get(writer.db, a.incident)
                self._storms[a.storm] += [Member(a, incident)] if incident else []
        self._reminded: set[Announcement] = set()

    def show(self) -> None:
        for announcement, incident in self._singles:
            self._show_single(announcement, incident)
        for storm, members in self._storms.items():
            show_storm(self._writer, storm, members)

    def tell(self) -> None:
        for member in self._singles:
            self._tell_single(*member)
            if self._remind(member):
                writer, (announcement, incident) = self._writer, member
                reminder = content.reminder_message(
                    incident, writer.settings, writer.catalog, writer.now
                )
                writer.say(announcement.channel, reminder, under=announcement.post)
        for storm, members in self._storms.items():
            new = [member for member in members if self._role_before(member.announcement) is None]
            if len(new) < len(members):
                live = [member for member in members if member.incident.id in self._live]
                forgotten = [member for member in live if self._remind(member)]
                tell_storm(self._writer, storm, members, live=live, joined=new, forgotten=forgotten)

    def brought_up_to_date(self, announcement: Announcement) -> Announcement:
        incident, now = self._live.get(announcement.incident), self._writer.now
        if incident is None:
            return announcement
        return replace(
            announcement,
            told=len(incident.timeline),
            reminded_at=now if announcement in self._reminded else announcement.reminded_at,
            closed_at=now if incident.status is Status.RESOLVED else None,
        )

    def _show_single(self, announcement: Announcement, incident: Incident) -> None:
        writer = self._writer
        successor = self._successor(announcement, incident)
        if announcement.role is Role.LEAD:
            message = content.incident_message(incident, writer.settings, writer.catalog)
        elif announcement.role is Role.NOTICE:
            owners = announcement.owners
            message = content.downstream_message(incident, owners, writer.settings, writer.catalog)
        else:
            channel = self._leads[incident.id].channel
            message = content.moved_message(incident, channel, writer.settings, writer.catalog)
        writer.show(announcement.post, announcement.channel, message, link_to=successor)

    def _tell_single(self, announcement: Announcement, incident: Incident) -> None:
        writer, role = self._writer, announcement.role
        link_to = self._successor(announcement, incident)
        if role is Role.FORMER:
            if writer.has_threads and self._role_before(announcement) is Role.LEAD:
                channel = self._leads[incident.id].channel
                moved = content.moved_message(incident, channel, writer.settings, writer.catalog)
                writer.say(announcement.channel, moved, under=announcement.post, link_to=link_to)
            return
        is_silent = role is Role.NOTICE and writer.has_threads  # edits keep a notice current
        if not is_silent and (events := news.untold(incident, announcement.told)):
            is_back = events[-1].news is News.RECURRED
            last_word = is_back and news.is_flapping(incident.timeline, writer.now)
            footer = (content.FLAPPING,) if last_word else ()
            message = content.news_message(incident, events, writer.catalog, footer)
            writer.say(announcement.channel, message, under=announcement.post, link_to=link_to)

    def _remind(self, member: Member) -> bool:
        writer = self._writer
        if _is_forgotten(writer.db, member, writer.settings, writer.now):
            self._reminded.add(member.announcement)
        return member.announcement in self._reminded

    def _successor(self, announcement: Announcement, incident: Incident) -> str | None:
        """The post in which the story goes on."""
        if not incident.merged_into and announcement.role is not Role.FORMER:
            return None
        lead = self._leads.get(incident.merged_into or incident.id)
        return lead.post if lead else None

    def _role_before(self, announcement: Announcement) -> Role | None:
        return self._was.get((announcement.incident, announcement.number))


def _prune(db: sa.Connection, current: Sequence[Announcement], now: datetime) -> None:
    """A storm is forgotten as a whole, and so is an incident."""
    fresh = [a for a in current if not a.closed_at or now - a.closed_at < KEEP_CLOSED]
    storms = {a.storm for a in fresh if a.storm}
    kept = {a.incident for a in fresh} | {a.incident for a in current if a.storm in storms}
    announcements.forget(db, {a.incident for a in current} - kept)
    in_use = {key for a in current if a.incident in kept for key in (a.post, a.storm)}
    outbox.forget(
        db, {key for a in current for key in (a.post, a.storm) if key and key not in in_use}
    )
