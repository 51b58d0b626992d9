"""Which events of an incident are worth a reply."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from observer.model.incidents import Incident, News, Status, TimelineEvent
from observer.store.announcements import Announcement

# A fault that has come back this often within the window is flapping: only people make news of it.
MOST_RETURNS = 2
FLAPPING_WINDOW = timedelta(hours=12)

_WORTH_A_REPLY = {
    News.ROOT_MOVED,
    News.WIDENED,
    News.LASTING,
    News.MERGED,
    News.ACKNOWLEDGED,
    News.RESOLVED,
    News.RECURRED,
    News.REOPENED,
}
_ENDS_A_MUTE = {News.UNMUTED, News.ACKNOWLEDGED, News.RESOLVED, News.REOPENED}


def untold(incident: Incident, told: int) -> list[TimelineEvent]:
    """The news after the first `told` events."""
    if incident.status is Status.MUTED:
        return []
    news, muted = [], False
    for index, event in enumerate(incident.timeline):
        if event.merged_from:
            continue
        if index >= told and event.news in _WORTH_A_REPLY:
            earlier = incident.timeline[:index]
            repeated = event.news is News.WIDENED and any(e.text == event.text for e in earlier)
            if event.actor or not (muted or repeated or is_flapping(earlier, event.at)):
                news.append(event)
        muted = event.news is News.MUTED or (muted and event.news not in _ENDS_A_MUTE)
    return news


def is_flapping(timeline: Sequence[TimelineEvent], now: datetime) -> bool:
    returns = (
        event.at for event in timeline if event.news is News.RECURRED and not event.merged_from
    )
    return sum(now - at < FLAPPING_WINDOW for at in returns) >= MOST_RETURNS


def needs_reminder(
    incident: Incident, announcement: Announcement, every: timedelta | None, now: datetime
) -> bool:
    if every is None or incident.status is not Status.OPEN:
        return False
    latest = (event.at for event in incident.own_events[-1:])
    return now - max((announcement.reminded_at or announcement.made_at, *latest)) >= every
