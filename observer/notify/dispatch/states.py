"""Tells a channel that keeps a state, such as a pager, when an incident's or a storm's changes."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from uuid import uuid4

from observer.config.channels import ChannelStyle
from observer.model.incidents import Incident, Resolution, Status
from observer.model.messages import StateChange, Transition
from observer.notify.content import incident as content
from observer.notify.content.news import is_flapping
from observer.notify.dispatch.placement import Member
from observer.notify.dispatch.storms import storm_summary
from observer.notify.dispatch.writer import OutboxWriter
from observer.report import incident_json
from observer.store.announcements import AnnouncementRole

# A fault that comes and goes keeps its page open until it has stayed away for this long.
SETTLED = timedelta(hours=6)

_MOST_PRESSING_FIRST = (Status.OPEN, Status.ACKNOWLEDGED, Status.MUTED, Status.RESOLVED)


def status_for(member: Member, style: ChannelStyle, now: datetime) -> Status:
    """The incident's status as the channel should have it. A pager knows no mute and no move."""
    announcement, incident = member
    if style is not ChannelStyle.ALERTS:
        return incident.status
    if announcement.role is AnnouncementRole.FORMER:
        return Status.RESOLVED
    if announcement.status and _may_come_back(incident, now):
        return announcement.status
    return Status.ACKNOWLEDGED if incident.status is Status.MUTED else incident.status


def tell_state(
    writer: OutboxWriter, members: Sequence[Member], forgotten: Sequence[Member]
) -> None:
    """`members` are one incident, or a storm, which is as pressing as its most pressing one."""
    style = writer.style(members[0].announcement.to)
    before = _most_pressing(member.announcement.status for member in members)
    after = _most_pressing(status_for(member, style, writer.now) for member in members)
    has_news = any(member in forgotten or _has_news(member) for member in members)
    transitions = _for_pager if style is ChannelStyle.ALERTS else _for_program
    for transition in transitions(before, after) if before != after else ():
        _say(writer, members, transition)
    # A trigger would open again an alert that someone has dealt with on the pager's side.
    if before == after and has_news and (style is ChannelStyle.EVENTS or after is Status.OPEN):
        _say(writer, members, Transition.UPDATED)


def _for_program(before: Status | None, after: Status | None) -> list[Transition]:
    if after is Status.RESOLVED:
        return [Transition.RESOLVED]
    opened = [Transition.OPENED] if before in (None, Status.RESOLVED) else []
    if after is Status.ACKNOWLEDGED:
        return [*opened, Transition.ACKNOWLEDGED]
    return opened or [Transition.UPDATED]


def _for_pager(before: Status | None, after: Status | None) -> list[Transition]:
    if (before, after) == (Status.ACKNOWLEDGED, Status.OPEN):
        return [Transition.RESOLVED, Transition.OPENED]  # only a new alert pages again
    return _for_program(before, after)


def _most_pressing(statuses: Iterable[Status | None]) -> Status | None:
    return min(filter(None, statuses), key=_MOST_PRESSING_FIRST.index, default=None)


def _has_news(member: Member) -> bool:
    announcement, incident = member
    return announcement.status is None or len(incident.timeline) > announcement.told


def _may_come_back(incident: Incident, now: datetime) -> bool:
    if incident.resolved_at is None or now - incident.resolved_at >= SETTLED:
        return False
    by_itself = incident.resolution is Resolution.RECOVERED
    return by_itself and is_flapping(incident.timeline, incident.resolved_at)


def _say(writer: OutboxWriter, members: Sequence[Member], transition: Transition) -> None:
    announcement, incident = min(members, key=lambda m: (m.announcement.made_at, m.incident.id))
    # With the time, so that two stores that page the same service never share a key.
    key = f"{incident.id}-{incident.opened_at.timestamp():.0f}"
    if announcement.storm:
        message, data = storm_summary(writer, members), None
        key, source = f"storm-{key}", "observer"
    else:
        message = content.incident_message(incident, writer.settings, writer.catalog)
        data = incident_json(incident, writer.catalog)
        source = content.root_name(incident.diagnosis, writer.catalog).text
    severity = max((m.incident.diagnosis.severity for m in members), key=lambda each: each.rank)
    change = StateChange(
        f"msg_{uuid4().hex}", transition, f"observer-{key}", severity, source, data
    )
    writer.say(
        announcement.to, message, under=announcement.storm or announcement.post, change=change
    )
