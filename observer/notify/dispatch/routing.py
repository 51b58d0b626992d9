"""Who hears of an incident, and where."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from observer.config.channels import SLACK, ChannelStyle, ProseSettings
from observer.config.settings import Settings
from observer.model.incidents import Diagnosis, Severity
from observer.model.messages import Destination

# Slack's ids are in capitals, which a name never is. A short word in capitals is taken for a name.
_NOT_A_NAME = re.compile(r"[CGDUW](?:[A-Z0-9]*\d[A-Z0-9]*|[A-Z]{8,10})|@.+")


class Audience(NamedTuple):
    to: Destination
    owners: tuple[str, ...]


def lead_audience(channel: str, diagnosis: Diagnosis, settings: Settings) -> Audience | None:
    """Who gets the whole story. None if it is not this channel's, or too slight for it."""
    severity = diagnosis.severity
    keen = [owner for owner in diagnosis.owners if _wants(owner, severity, settings)]
    if channel == SLACK:
        is_wanted = bool(keen or not diagnosis.owners) and _takes(SLACK, severity, settings)
        to = Destination(SLACK, room_of(keen, settings))
    else:
        names = (*settings.notify, *_named_by(keen, settings))
        is_wanted, to = _is_among(channel, names, severity, settings), Destination(channel)
    return Audience(to, diagnosis.owners) if is_wanted else None


def is_routed(channel: str, diagnosis: Diagnosis, settings: Settings) -> bool:
    """Whether the incident is this channel's, however slight it is."""
    names = (*settings.notify, *_named_by(diagnosis.owners, settings))
    return channel == SLACK or _is_among(channel, names, Severity.HIGH, settings)


def notice_audiences(channel: str, diagnosis: Diagnosis, settings: Settings) -> list[Audience]:
    """The affected teams that have a place of their own here. None is paged for another's fault."""
    if settings.active_channels[channel].style.keeps_state:
        return []
    downstream = (owner for affected in diagnosis.blast_radius for owner in affected.owners)
    teams = defaultdict(list)
    for owner in sorted({*diagnosis.owners, *downstream}):
        to = _own_destination(channel, owner, diagnosis.severity, settings)
        if to and _wants(owner, diagnosis.severity, settings):
            teams[to].append(owner)
    return [Audience(to, tuple(owners)) for to, owners in teams.items()]


def prose_channels(settings: Settings) -> dict[str, ProseSettings]:
    """The channels that people read. Only they get what is no incident."""
    active = settings.active_channels.items()
    return {name: channel for name, channel in active if isinstance(channel, ProseSettings)}


def destination_of(channel: str, owner: str | None, settings: Settings) -> Destination | None:
    """Where in a channel goes what concerns this owner, or no owner, and is no incident."""
    owners = [owner] if owner else []
    if channel == SLACK:
        return Destination(SLACK, room_of(owners, settings))
    is_named = channel in (*settings.notify, *_named_by(owners, settings))
    return Destination(channel) if is_named else None


def same_channel(name: str, settings: Settings) -> str:
    """Two names for one pager share their alerts: one must not resolve what the other opened."""
    channel = settings.channels[name]
    if channel.style is not ChannelStyle.ALERTS:
        return name
    alike = (n for n, other in settings.channels.items() if other.secrets == channel.secrets)
    return next(alike)


def room_of(owners: Iterable[str], settings: Settings) -> str:
    """The first of their Slack channels, else the default one. A webhook's has no name."""
    if not settings.slack.token:
        return ""
    own = (settings.owners[owner].slack for owner in owners if owner in settings.owners)
    return room_name(next(filter(None, own), settings.slack.channel))


def room_name(given: str | None) -> str:
    """One spelling for `Data`, `data` and `#data`. Ids stay as they are."""
    name = (given or "").strip()
    return name if not name or _NOT_A_NAME.fullmatch(name) else f"#{name.lstrip('#').lower()}"


def _own_destination(
    channel: str, owner: str, severity: Severity, settings: Settings
) -> Destination | None:
    if owner not in settings.owners or not _takes(channel, severity, settings):
        return None
    own = settings.owners[owner]
    has_one = bool(own.slack) if channel == SLACK else channel in own.notify
    return destination_of(channel, owner, settings) if has_one else None


def _named_by(owners: Collection[str], settings: Settings) -> list[str]:
    known = (settings.owners[owner] for owner in owners if owner in settings.owners)
    return [name for owner in known for name in owner.notify]


def _is_among(channel: str, names: Iterable[str], severity: Severity, settings: Settings) -> bool:
    return any(
        same_channel(name, settings) == channel and _takes(name, severity, settings)
        for name in names
    )


def _takes(channel: str, severity: Severity, settings: Settings) -> bool:
    own = settings.slack if channel == SLACK else settings.channels[channel]
    return severity.rank >= own.min_severity.rank


def _wants(owner: str, severity: Severity, settings: Settings) -> bool:
    return owner not in settings.owners or severity.rank >= settings.owners[owner].min_severity.rank
