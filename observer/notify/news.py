"""Which events of an incident are worth a reply."""

from datetime import datetime

from observer.config.settings import Settings
from observer.model.incidents import Event, Incident, News, Status
from observer.store.announcements import Announcement

MOST_RETURNS = 2  # after these a fault counts as flapping, and only people make news

_WORTH_A_REPLY = {
    News.ROOT_MOVED,
    News.WIDENED,
    News.MERGED,
    News.ACKNOWLEDGED,
    News.RESOLVED,
    News.RECURRED,
}
_ENDS_A_MUTE = {News.UNMUTED, News.ACKNOWLEDGED, News.RESOLVED}


def untold(incident: Incident, told: int) -> list[Event]:
    """The news after the first `told` events."""
    if incident.status is Status.MUTED:
        return []
    news, muted, returns, widenings = [], False, 0, set[str]()
    for index, event in enumerate(incident.timeline):
        repeated = event.news is News.WIDENED and event.text in widenings
        quiet = not event.actor and (muted or repeated or returns >= MOST_RETURNS)
        if index >= told and event.news in _WORTH_A_REPLY and not quiet:
            news.append(event)
        muted = event.news is News.MUTED or (muted and event.news not in _ENDS_A_MUTE)
        returns += event.news is News.RECURRED
        widenings.add(event.text)
    return news


def is_flapping(incident: Incident) -> bool:
    return sum(event.news is News.RECURRED for event in incident.timeline) >= MOST_RETURNS


def needs_reminder(
    incident: Incident, announcement: Announcement, settings: Settings, now: datetime
) -> bool:
    every = settings.slack.reminder
    if every is None or incident.status is not Status.OPEN:
        return False
    latest = (event.at for event in incident.timeline[-1:])
    return now - max((announcement.reminded_at or announcement.made_at, *latest)) >= every
