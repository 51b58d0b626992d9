"""What is worth knowing and not worth a page, once a day for each channel."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.findings import Notice
from observer.model.incidents import SilenceGroup
from observer.model.messages import Destination, Line, Message, Name, NameList, Row
from observer.model.wording import plural
from observer.notify.content.notes import silence_line
from observer.notify.dispatch.routing import destination_of, prose_channels
from observer.notify.dispatch.writer import OutboxWriter, fingerprint
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

MOST_LINES = 25


@dataclass(frozen=True, slots=True)
class DigestItems:
    """Notices and silences come with their owners."""

    notices: Mapping[Notice, Sequence[str]]
    unowned: Sequence[str]  # the assets that matter most first
    silences: Mapping[SilenceGroup, Sequence[str]]


class _LastDigest(BaseModel):
    at: datetime
    told: list[str]  # fingerprints


def digest_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    """Lets the caller spare itself the gathering of notices."""
    channels = prose_channels(settings)
    return any(_is_due(name, _last(db, name), settings, now) for name in channels)


def announce_digest(
    db: sa.Connection,
    items: DigestItems,
    settings: Settings,
    catalog: Catalog,
    now: datetime,
) -> None:
    """Sends what no earlier digest has told. Silences are told for as long as they last."""
    lock_until_commit(db, "digest")
    writer = OutboxWriter(db, settings, catalog, now)
    for channel in prose_channels(settings):
        if not _is_due(channel, last := _last(db, channel), settings, now):
            continue
        # The first one only starts the schedule: a first run is no time for a digest.
        told = last.told if last else []
        if last and last.at <= now:
            _send(writer, channel, items, set(told))
            told = [*map(_key, items.notices), *map(fingerprint, items.unowned)]
        set_value(db, f"digest:{channel}", _LastDigest(at=now, told=told).model_dump_json())


def _last(db: sa.Connection, channel: str) -> _LastDigest | None:
    stored = get_value(db, f"digest:{channel}")
    return _LastDigest.model_validate_json(stored) if stored else None


def _is_due(channel: str, last: _LastDigest | None, settings: Settings, now: datetime) -> bool:
    if last is None:
        return True
    # A clock that was far ahead when the last one went out must not hold up the next.
    earlier, later = sorted((last.at, now))
    return prose_channels(settings)[channel].digest.after(earlier, settings.timezone) <= later


def _send(writer: OutboxWriter, channel: str, items: DigestItems, told: set[str]) -> None:
    settings, catalog = writer.settings, writer.catalog

    def destinations(owners: Sequence[str]) -> set[Destination | None]:
        return {destination_of(channel, owner, settings) for owner in owners}

    notices: dict[Destination | None, list[Notice]] = defaultdict(list)
    for notice, owners in items.notices.items():
        for to in destinations(owners or ("",)):
            notices[to].append(notice)
    silences: dict[Destination | None, list[Line]] = defaultdict(list)
    for silence, owners in items.silences.items():
        for to in destinations(list({"", *owners})):
            silences[to].append(silence_line(silence, settings, catalog))
    default = destination_of(channel, None, settings)
    orphans = [asset for asset in items.unowned if fingerprint(asset) not in told]
    for to in sorted(filter(None, {*notices, *silences, default})):
        new = [notice for notice in notices[to] if _key(notice) not in told]
        unowned = NameList(tuple(Name(catalog.display(asset)) for asset in orphans))
        rows = (
            Row("Silenced", _cut(silences[to], "observer silences")),
            Row("Notices", _cut([_line(notice, catalog) for notice in new], "observer incidents")),
            Row("No owner", ((unowned,),) if orphans and to == default else ()),
        )
        if any(row.lines for row in rows):
            writer.say(to, _digest(rows, len(notices[to]) - len(new)))


def _key(notice: Notice) -> str:
    return fingerprint(f"{notice.asset}|{notice.job}|{notice.topic}")


def _digest(rows: Sequence[Row], older: int) -> Message:
    footer = (f"Still standing: {plural(older, 'earlier notice')}",) if older else ()
    filled = tuple(row for row in rows if row.lines)
    return Message("📋", ("Digest: worth knowing, not urgent",), filled, footer)


def _cut(lines: Sequence[Line], command: str) -> tuple[Line, ...]:
    if len(lines) <= MOST_LINES:
        return tuple(lines)
    return *lines[:MOST_LINES], (f"and {len(lines) - MOST_LINES:,} more: see ", Name(command))


def _line(notice: Notice, catalog: Catalog) -> Line:
    subject, verdict = catalog.headline(notice)
    return (Name(subject), ": ", verdict) if subject else (verdict,)
