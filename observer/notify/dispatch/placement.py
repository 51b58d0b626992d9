"""Decides which messages the incidents have: their own, or a line in a storm's summary."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from observer.config.settings import Settings
from observer.model.incidents import Incident, Status
from observer.notify.dispatch.routing import Audience, lead_audience, notice_audiences
from observer.store.announcements import Announcement, Role

# More new incidents than this in one channel, within the window, are a storm.
STORM_SIZE = 8
STORM_WINDOW = timedelta(minutes=15)
PAGE_SIZE = 20


def place(
    incidents: Sequence[Incident], known: Sequence[Announcement], settings: Settings, now: datetime
) -> list[Announcement]:
    """All announcements: the known ones, some in a new role, and then the new ones."""
    by_incident: dict[int, list[Announcement]] = defaultdict(list)
    for announcement in known:
        by_incident[announcement.incident].append(announcement)
    new: dict[tuple[str, bool], list[Announcement]] = defaultdict(list)
    for incident in sorted(incidents, key=_urgency):
        if incident.status in (Status.OPEN, Status.ACKNOWLEDGED):
            by_incident[incident.id], owed = _owed(
                incident, by_incident[incident.id], settings, now
            )
            for announcement in owed:
                new[_stream(announcement)].append(announcement)
    placed = [announcement for some in by_incident.values() for announcement in some]
    for newcomers in new.values():
        placed += _gathered(newcomers, known, settings, now)
    return placed


def _stream(announcement: Announcement) -> tuple[str, bool]:
    """Notices are counted apart, so that a storm upstream never buries a team's own incident."""
    return announcement.channel, announcement.role is Role.NOTICE


def _urgency(incident: Incident) -> tuple[int, int, int]:
    return -incident.diagnosis.severity.rank, -len(incident.diagnosis.blast_radius), incident.id


def _owed(
    incident: Incident, known: list[Announcement], settings: Settings, now: datetime
) -> tuple[list[Announcement], list[Announcement]]:
    """The incident's announcements in their present roles, and those that it lacks."""
    lacking: list[tuple[Role, Audience]] = []
    lead = lead_audience(incident.diagnosis, settings)
    if lead and not any(a.role is Role.LEAD and _reaches(a, lead) for a in known):
        lacking.append((Role.LEAD, lead))
        known = [
            replace(a, role=Role.FORMER) if a.role is Role.LEAD or a.channel == lead.channel else a
            for a in known
        ]
    informed = {a.channel for a in known} | ({lead.channel} if lead else set())
    teams = notice_audiences(incident.diagnosis, settings)
    lacking += [(Role.NOTICE, team) for team in teams if team.channel not in informed]
    told = len(incident.timeline)
    return known, [
        Announcement(incident.id, n, role, *audience, f"incident:{incident.id}:{n}", now, told)
        for n, (role, audience) in enumerate(lacking, start=len(known))
    ]


def _reaches(lead: Announcement, audience: Audience) -> bool:
    """A renamed channel is no reason to post again. A new owner is."""
    nobody_new = set(audience.owners) <= set(lead.owners)
    return audience.owners == lead.owners or (nobody_new and audience.channel == lead.channel)


def _gathered(
    new: list[Announcement], known: Sequence[Announcement], settings: Settings, now: datetime
) -> list[Announcement]:
    """The new announcements of one stream, moved into a summary if there is a storm."""
    stream = _stream(new[0])
    recent = [a for a in known if _stream(a) == stream and abs(now - a.made_at) < STORM_WINDOW]
    can_edit = settings.slack.token is not None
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
