"""Decides which messages the incidents have: their own, or a line in a storm's summary."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple, TypeAlias

from observer.config.channels import ChannelStyle
from observer.config.settings import Settings
from observer.model.incidents import Diagnosis, Incident, Status
from observer.model.messages import Destination
from observer.notify.dispatch.routing import Audience, is_routed, lead_audience, notice_audiences
from observer.store.announcements import Announcement, AnnouncementRole

# More new incidents than this in one channel, within the window, are a storm.
STORM_SIZE = 8
STORM_WINDOW = timedelta(minutes=15)
PAGE_SIZE = 20

_Lack: TypeAlias = tuple[AnnouncementRole, Audience]


class Member(NamedTuple):
    announcement: Announcement
    incident: Incident


def place(
    incidents: Sequence[Incident], known: Sequence[Announcement], settings: Settings, now: datetime
) -> list[Announcement]:
    """All announcements: the known ones, some in a new role, and then the new ones."""
    by_incident: dict[int, list[Announcement]] = defaultdict(list)
    for announcement in known:
        by_incident[announcement.incident].append(announcement)
    new: dict[tuple[Destination, bool], list[Announcement]] = defaultdict(list)
    for incident in sorted(incidents, key=_urgency):
        if incident.status not in (Status.OPEN, Status.ACKNOWLEDGED):
            continue
        own, lacking = by_incident[incident.id], list[_Lack]()
        for channel in settings.active_channels:
            own, more = _recast(channel, incident.diagnosis, own, settings)
            lacking += more
        by_incident[incident.id], told = own, len(incident.timeline)
        for number, (role, audience) in enumerate(lacking, start=len(own)):
            post = f"incident:{incident.id}:{number}"
            made = Announcement(incident.id, number, role, *audience, post, now, told)
            new[_stream(made)].append(made)
    placed = [announcement for some in by_incident.values() for announcement in some]
    for newcomers in new.values():
        placed += _gathered(newcomers, known, settings, now)
    return placed


def _stream(announcement: Announcement) -> tuple[Destination, bool]:
    """Notices are counted apart, so that a storm upstream never buries a team's own incident."""
    return announcement.to, announcement.role is AnnouncementRole.NOTICE


def _urgency(incident: Incident) -> tuple[int, int, int]:
    return -incident.diagnosis.severity.rank, -len(incident.diagnosis.blast_radius), incident.id


def _recast(
    channel: str, diagnosis: Diagnosis, known: list[Announcement], settings: Settings
) -> tuple[list[Announcement], list[_Lack]]:
    """An incident's announcements in their present roles, and those that this channel lacks."""
    here = [a for a in known if a.to.channel == channel]
    leads = [a for a in here if a.role is AnnouncementRole.LEAD]
    lead = lead_audience(channel, diagnosis, settings)
    lacking: list[_Lack] = []
    roles: dict[Announcement, AnnouncementRole] = {}
    if not is_routed(channel, diagnosis, settings):
        roles = dict.fromkeys(leads, AnnouncementRole.FORMER)
    elif lead and here and settings.active_channels[channel].style.keeps_state:
        roles = dict.fromkeys(here, AnnouncementRole.LEAD)  # one state, whoever the owner is
    elif lead and not any(_reaches(a, lead) for a in leads):
        lacking.append((AnnouncementRole.LEAD, lead))
        superseded = (a for a in here if a in leads or a.to == lead.to)
        roles = dict.fromkeys(superseded, AnnouncementRole.FORMER)
    informed = {a.to for a in here} | ({lead.to} if lead else set())
    teams = notice_audiences(channel, diagnosis, settings)
    lacking += [(AnnouncementRole.NOTICE, team) for team in teams if team.to not in informed]
    return [replace(a, role=roles[a]) if a in roles else a for a in known], lacking


def _reaches(lead: Announcement, audience: Audience) -> bool:
    """A renamed channel is no reason to post again. A new owner is."""
    nobody_new = set(audience.owners) <= set(lead.owners)
    return audience.owners == lead.owners or (nobody_new and audience.to == lead.to)


def _gathered(
    new: list[Announcement], known: Sequence[Announcement], settings: Settings, now: datetime
) -> list[Announcement]:
    """The new announcements of one stream, moved into a summary if there is a storm."""
    stream = _stream(new[0])
    recent = [a for a in known if _stream(a) == stream and abs(now - a.made_at) < STORM_WINDOW]
    style = settings.active_channels[new[0].to.channel].style
    if style is ChannelStyle.EVENTS:  # a program does not tire
        return new
    can_edit = style is not ChannelStyle.MESSAGES
    if len(recent) + len(new) <= STORM_SIZE or (len(new) == 1 and not can_edit):
        return new
    storm = next((a.storm for a in recent if a.storm and can_edit), f"storm:{new[0].post}")
    filled = Counter(a.storm for a in known)[storm]
    return [
        replace(announcement, storm=storm, post=_page(storm, position // PAGE_SIZE))
        for position, announcement in enumerate(new, start=filled)
    ]


def _page(storm: str, number: int) -> str:
    return f"{storm}/{number + 1}" if number else storm
