"""Many incidents at once share one summary, with a line for each."""

from collections import defaultdict
from collections.abc import Sequence

from observer.model.incidents import News, Status
from observer.model.messages import Line, Message, Name, NameList, Row
from observer.model.wording import and_more, plural
from observer.notify.content import incident as content
from observer.notify.content.news import untold
from observer.notify.dispatch.placement import PAGE_SIZE, Member
from observer.notify.dispatch.writer import OutboxWriter
from observer.store.announcements import AnnouncementRole

MOST_MENTIONS = 25


def show_storm(writer: OutboxWriter, storm: str, members: Sequence[Member]) -> None:
    """The first page is in the channel, and the others are in its thread."""
    to = members[0].announcement.to
    ageless = _pages(writer, storm, [Member(a, content.ageless(i)) for a, i in members])
    for key, page in _pages(writer, storm, members).items():
        writer.show(key, to, page, ageless=ageless[key], under=None if key == storm else storm)


def storm_summary(writer: OutboxWriter, members: Sequence[Member]) -> Message:
    """For a channel that has one message for the storm, and no pages."""
    return _summary(writer, members, sorted(members, key=_order)[:PAGE_SIZE], "not listed")


def _pages(writer: OutboxWriter, storm: str, members: Sequence[Member]) -> dict[str, Message]:
    pages: dict[str, list[Member]] = defaultdict(list)
    for member in sorted(members, key=_order):
        pages[member.announcement.post].append(member)
    rest = "in the thread" if writer.has_threads(members[0].announcement.to) else "below"
    messages = {storm: _summary(writer, members, pages.pop(storm, []), rest)}
    for key, page in pages.items():
        rows = (Row("", tuple(_line(writer, member) for member in page)),)
        messages[key] = Message("🌩️", ("The storm, continued",), rows)
    return messages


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
        ("🔁", "open again", _with_news(live, News.RECURRED, News.REOPENED), False),
        ("✅", "resolved", _with_news(live, News.RESOLVED), False),
        ("⏰", "not acknowledged", forgotten, True),
    )
    for mark, what, some, mention in replies:
        if some:
            roots = tuple(content.root_name(m.incident.diagnosis, writer.catalog) for m in some)
            title = (f"{len(some):,} {what}: ", NameList(roots))
            rows = _owners(writer, some) if mention else ()
            message = Message(mark, title, rows, (_waiting(members),))
            writer.say(members[0].announcement.to, message, under=storm)


def _with_news(members: Sequence[Member], *news: News) -> list[Member]:
    return [
        member
        for member in members
        if member.announcement.role is AnnouncementRole.LEAD
        and any(e.news in news for e in untold(member.incident, member.announcement.told)[-1:])
    ]


def _order(member: Member) -> tuple[object, ...]:
    return member.announcement.made_at, -member.incident.diagnosis.severity.rank, member.incident.id


def _summary(
    writer: OutboxWriter, members: Sequence[Member], page: Sequence[Member], rest: str
) -> Message:
    lines = [_line(writer, member) for member in page]
    if len(members) > len(page):
        lines.append((f"and {len(members) - len(page):,} more {rest}",))
    lines.append((Name("observer incidents ID"), " shows one in full."))
    is_over = all(member.incident.status is Status.RESOLVED for member in members)
    where = " upstream" if members[0].announcement.role is AnnouncementRole.NOTICE else ""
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
    leads = (m.announcement for m in members if m.announcement.role is AnnouncementRole.LEAD)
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
    if announcement.role is AnnouncementRole.FORMER:
        return *line, " · moved to a newer message"
    if announcement.role is AnnouncementRole.NOTICE:
        affected = content.assets_of(announcement.owners, diagnosis, writer.catalog)
    else:
        owners = content.teams(diagnosis.owners, writer.settings, mention=False)
        line += (" · ", *(owners or ("no owner",)))
        affected = content.listing(diagnosis.blast_radius, writer.catalog)
    return (*line, " · affects ", affected) if affected.names else line


def _waiting(members: Sequence[Member]) -> str:
    unresolved = sum(member.incident.status is not Status.RESOLVED for member in members)
    return f"{unresolved:,} of {len(members):,} unresolved"
