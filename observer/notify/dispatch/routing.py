"""Which channels hear of an incident."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from observer.config.settings import Settings
from observer.model.incidents import Diagnosis, Severity

_NOT_A_NAME = re.compile(r"[CGDUW][A-Z0-9]*\d[A-Z0-9]*|@.+")


class Audience(NamedTuple):
    channel: str
    owners: tuple[str, ...]


def lead_audience(diagnosis: Diagnosis, settings: Settings) -> Audience | None:
    """Who gets the whole story. None if it is too slight for all owners of the root cause."""
    keen = [owner for owner in diagnosis.owners if _wants(owner, diagnosis.severity, settings)]
    if diagnosis.owners and not keen:
        return None
    return Audience(channel_of(keen, settings), diagnosis.owners)


def notice_audiences(diagnosis: Diagnosis, settings: Settings) -> list[Audience]:
    """The affected teams that have a channel of their own, grouped by channel."""
    downstream = (owner for affected in diagnosis.blast_radius for owner in affected.owners)
    by_channel = defaultdict(list)
    for owner in sorted({*diagnosis.owners, *downstream}):
        if _own_channel(owner, settings) and _wants(owner, diagnosis.severity, settings):
            by_channel[channel_of([owner], settings)].append(owner)
    return [Audience(channel, tuple(owners)) for channel, owners in by_channel.items()]


def channel_of(owners: Iterable[str], settings: Settings) -> str:
    """The first of their channels, else the default one. A webhook has one nameless channel."""
    if not settings.slack.token:
        return ""
    own = (_own_channel(owner, settings) for owner in owners)
    return channel_name(next(filter(None, own), settings.slack.channel))


def channel_name(given: str | None) -> str:
    """One spelling for `Data`, `data` and `#data`. Ids stay as they are."""
    name = (given or "").strip()
    return name if not name or _NOT_A_NAME.fullmatch(name) else f"#{name.lstrip('#').lower()}"


def _own_channel(owner: str, settings: Settings) -> str | None:
    return settings.owners[owner].slack if owner in settings.owners else None


def _wants(owner: str, severity: Severity, settings: Settings) -> bool:
    return owner not in settings.owners or severity.rank >= settings.owners[owner].min_severity.rank
