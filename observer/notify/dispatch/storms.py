"""Many incidents at once share one summary, with a line for each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from observer.model.incidents import Incident, News, Status
from observer.model.wording import and_more, plural
from observer.notify.content import incident as content
from observer.notify.content.message import Line, Message, Name, Names, Row
from observer.notify.content.news import untold
from observer.notify.dispatch.writer import OutboxWriter
from observer.store.announcements import Announcement, Role

MOST_MENTIONS = 25


class Member(NamedTuple):
    announcement: Announcement
    incident: Incident


def show_storm(writer: OutboxWriter, storm: str, members: Sequence[Member]) -> None:
    """The first page is in the channel, and the others are in its thread."""
    pages: dict[str, list[Member]] = defaultdict(list)
    for member in sorted(members, key=_order):
        pages[member.announcement.post].append(member)
    first = pages.pop(storm, [])
    channel = members[0].announcement.channel
    writer.show(storm, channel, _summary(writer, members, first))
    for key, page in pages.items():
        rows = (Row("", tuple(_line(writer, member) for member in page)),)
        writer.show(key, channel, Message("🌩️", ("The storm, continued",), rows), under=storm)


def tell_storm(
    writer: OutboxWriter,
    storm: str,
    members: Sequence[Member],
    *,
    live: Sequence[Member],
    joined: Sequence[Member],
    forgotten: Sequence[Member],
) -> None:
    """An edit notifies nobody, so each kind of news gets one reply, however many it concerns."""
    replies = (
        ("🌩️", "more", joined, True),
        ("🔁", "open again", _with_news(live, News.RECURRED), False),
        ("✅", "resolved", _with_news(live, News.RESOLVED), False),
        ("⏰", "not acknowledged", forgotten, True),
    )
    for mark, what, some, mention in replies:
        if some:
            roots = tuple(content.root_name(m.incident.diagnosis, writer.catalog) for m in some)
            title = (f"{len(some):,} {what}: ", Names(roots))
            rows = _owners(writer, some) if mention else ()
            message = Message(mark, title, rows, (_waiting(members),))
            writer.say(members[0].announcement.channel, message, under=storm)


def _with_news(members: Sequence[Member], news: News) -> list[Member]:
    return [
        member
        for member in members
        if member.announcement.role is Role.LEAD
        and news in [e.news for e in untold(member.incident, member.announcement.told)[-1:]]
    ]


def _order(member: Member) -> tuple[object, ...]:
    return member.announcement.made_at, -member.incident.diagnosis.severity.rank, member.incident.id


def _summary(writer: OutboxWriter, members: Sequence[Member], page: Sequence[Member]) -> Message:
    lines = [_line(writer, member) for member in page]
    if len(members) > len(page):
        rest = "in the thread" if writer.has_threads else "below"
        lines.append((f"and {len(members) - len(page):,} more {rest}",))
    lines.append((Name("observer incidents ID"), " shows one in full."))
    is_over = all(member.incident.status is Status.RESOLVED for member in members)
    where = " upstream" if members[0].announcement.role is Role.NOTICE else ""
    began = min(member.announcement.made_at for member in members)
    return Message(
        "✅" if is_over else "🌩️",
        (f"A storm{where}: {plural(len(members), 'incident')} collected here",),
        (*_owners(writer, members), Row("", tuple(lines))),
        (_waiting(members), f"since {content.local_time(began, writer.settings)}"),
        url=writer.settings.server.public_url,
    )


def _owners(writer: OutboxWriter, members: Sequence[Member]) -> tuple[Row, ...]:
    """Those whose own root causes these are. Teams downstream are never mentioned."""
    leads = (m.announcement for m in members if m.announcement.role is Role.LEAD)
    owners = sorted({owner for lead in leads for owner in lead.owners})
    mentions = content.teams(owners[:MOST_MENTIONS], writer.settings, mention=True)
    if len(owners) > MOST_MENTIONS:
        mentions += (and_more(len(owners) - MOST_MENTIONS),)
    return (Row("Owners", (mentions,)),) if owners else ()


def _line(writer: OutboxWriter, member: Member) -> Line:
    announcement, incident = member
    diagnosis = incident.diagnosis
    line: Line = (
        f"{content.mark(incident)} {incident.id} ",
        *content.headline(diagnosis, writer.catalog),
    )
    if incident.merged_into:
        return *line, f" · merged into {incident.merged_into}"
    if announcement.role is Role.FORMER:
        return *line, " · moved to a newer message"
    if announcement.role is Role.NOTICE:
        affected = content.assets_of(announcement.owners, diagnosis, writer.catalog)
    else:
        owners = content.teams(diagnosis.owners, writer.settings, mention=False)
        line += (" · ", *(owners or ("no owner",)))
        affected = content.listing(diagnosis.blast_radius, writer.catalog)
    return (*line, " · affects ", affected) if affected.names else line


def _waiting(members: Sequence[Member]) -> str:
    unresolved = sum(member.incident.status is not Status.RESOLVED for member in members)
    return f"{unresolved:,} of {len(members):,} unresolved"
