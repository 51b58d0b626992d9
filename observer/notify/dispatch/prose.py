"""Tells a channel that people read: a post for each incident or storm, and replies with news."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from observer.model.incidents import Incident, News
from observer.model.messages import Message
from observer.notify.content import incident as content
from observer.notify.content import news
from observer.notify.dispatch.placement import Member
from observer.notify.dispatch.storms import show_storm, tell_storm
from observer.notify.dispatch.writer import OutboxWriter
from observer.store import outbox
from observer.store.announcements import Announcement, AnnouncementRole


def tell_people(
    writer: OutboxWriter,
    groups: Sequence[Sequence[Member]],
    placed: Sequence[Announcement],
    was: Mapping[tuple[int, int], AnnouncementRole],
    live: Collection[int],
    forgotten: Sequence[Member],
) -> None:
    """Posts and edits come before replies, since a reply may link to a post."""
    leads = {a.incident: a for a in placed if a.role is AnnouncementRole.LEAD}
    singles = [_Single(writer, *group[0], leads) for group in groups if not _storm_of(group)]
    storms = {storm: group for group in groups if (storm := _storm_of(group))}
    for single in singles:
        single.show()
    for storm, members in storms.items():
        show_storm(writer, storm, members)
    for single in singles:
        announcement = single.announcement
        single.tell(was.get((announcement.incident, announcement.number)))
        if Member(announcement, single.incident) in forgotten:
            single.remind()
    for storm, members in storms.items():
        new = [m for m in members if (m.incident.id, m.announcement.number) not in was]
        if len(new) < len(members):
            tell_storm(
                writer,
                storm,
                members,
                live=[member for member in members if member.incident.id in live],
                joined=new,
                forgotten=[member for member in members if member in forgotten],
            )


def _storm_of(group: Sequence[Member]) -> str | None:
    return group[0].announcement.storm


@dataclass(frozen=True, slots=True)
class _Single:
    """An incident that has a message of its own."""

    writer: OutboxWriter
    announcement: Announcement
    incident: Incident
    leads: Mapping[int, Announcement]  # by incident, in the same channel

    def show(self) -> None:
        writer, announcement = self.writer, self.announcement
        to, post = announcement.to, announcement.post
        message, ageless = map(self._message, (self.incident, content.ageless(self.incident)))
        query = message.query if writer.has_threads(to) else None
        if query:  # it would crowd the channel
            message, ageless = replace(message, query=None), replace(ageless, query=None)
        has_news = len(self.incident.timeline) > announcement.told
        changed = writer.show(
            post, to, message, ageless=ageless, link_to=self._successor, has_news=has_news
        )
        if query and (changed or outbox.shown(writer.db, announcement.query_post)):
            in_thread = content.query_message(self.incident, query)
            writer.show(announcement.query_post, to, in_thread, under=post)

    def tell(self, role_before: AnnouncementRole | None) -> None:
        writer, announcement, incident = self.writer, self.announcement, self.incident
        has_threads = writer.has_threads(announcement.to)
        if announcement.role is AnnouncementRole.FORMER:
            # Without threads, a newer message in the same place says it all.
            is_news = has_threads or incident.id not in self.leads
            if is_news and role_before is AnnouncementRole.LEAD:
                self._reply(self._message(incident))
            return
        if announcement.role is AnnouncementRole.NOTICE and has_threads:
            return  # edits keep it current
        if events := news.untold(incident, announcement.told):
            is_back = events[-1].news is News.RECURRED
            last_word = is_back and news.is_flapping(incident.timeline, writer.now)
            footer = (content.FLAPPING,) if last_word else ()
            self._reply(content.news_message(incident, events, writer.catalog, footer))

    def remind(self) -> None:
        writer = self.writer
        self._reply(
            content.reminder_message(self.incident, writer.settings, writer.catalog, writer.now)
        )

    def _reply(self, message: Message) -> None:
        announcement = self.announcement
        self.writer.say(announcement.to, message, under=announcement.post, link_to=self._successor)

    def _message(self, incident: Incident) -> Message:
        settings, catalog = self.writer.settings, self.writer.catalog
        if self.announcement.role is AnnouncementRole.LEAD:
            return content.incident_message(incident, settings, catalog)
        if self.announcement.role is AnnouncementRole.NOTICE:
            return content.downstream_message(incident, self.announcement.owners, settings, catalog)
        lead = self.leads.get(incident.id)
        return content.moved_message(incident, lead.to.room if lead else "", settings, catalog)

    @property
    def _successor(self) -> str | None:
        """The post in which the story goes on."""
        merged_into = self.incident.merged_into
        if not merged_into and self.announcement.role is not AnnouncementRole.FORMER:
            return None
        lead = self.leads.get(merged_into or self.incident.id)
        return lead.post if lead else None
