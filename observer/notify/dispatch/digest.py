"""What is worth knowing and not worth a page, once a day for each channel."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.findings import Notice
from observer.model.messages import Destination, Line, Message, Name, NameList, Row
from observer.model.wording import plural
from observer.notify.dispatch.routing import destination_of, prose_channels
from observer.notify.dispatch.writer import OutboxWriter, fingerprint
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

MOST_LINES = 25


class _LastDigest(BaseModel):
    at: datetime
    told: list[str]  # fingerprints


def digest_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    """Lets the caller spare itself the gathering of notices."""
    channels = prose_channels(settings)
    return any(_is_due(name, _last(db, name), settings, now) for name in channels)


def announce_digest(
    db: sa.Connection,
    notices: Sequence[Notice],
    unowned: Sequence[str],
    owners_of: Callable[[Notice], Sequence[str]],
    settings: Settings,
    catalog: Catalog,
    now: datetime,
) -> None:
    """Sends what no earlier digest has told. `unowned` has the assets that matter most first."""
    lock_until_commit(db, "digest")
    writer = OutboxWriter(db, settings, catalog, now)
    for channel in prose_channels(settings):
        if not _is_due(channel, last := _last(db, channel), settings, now):
            continue
        # The first one only starts the schedule: a first run is no time for a digest.
        told = last.told if last else []
        if last and last.at <= now:
            _send(writer, channel, notices, unowned, owners_of, set(told))
            told = [*map(_key, notices), *map(fingerprint, unowned)]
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


def _send(
    writer: OutboxWriter,
    channel: str,
    notices: Sequence[Notice],
    unowned: Sequence[str],
    owners_of: Callable[[Notice], Sequence[str]],
    told: set[str],
) -> None:
    settings = writer.settings
    theirs: dict[Destination | None, list[Notice]] = defaultdict(list)
    for notice in notices:
        for to in {
            destination_of(channel, owner, settings) for owner in owners_of(notice) or ("",)
        }:
            theirs[to].append(notice)
    default = destination_of(channel, None, settings)
    for to in sorted(filter(None, {*theirs, default})):
        new = [notice for notice in theirs[to] if _key(notice) not in told]
        orphans = [a for a in unowned if fingerprint(a) not in told] if to == default else []
        if new or orphans:
            writer.say(to, _digest(new, len(theirs[to]) - len(new), orphans, writer.catalog))


def _key(notice: Notice) -> str:
    return fingerprint(f"{notice.asset}|{notice.job}|{notice.topic}")


def _digest(new: Sequence[Notice], older: int, unowned: Sequence[str], catalog: Catalog) -> Message:
    lines = [_line(notice, catalog) for notice in new[:MOST_LINES]]
    if len(new) > MOST_LINES:
        lines.append((f"and {len(new) - MOST_LINES:,} more: see ", Name("observer incidents")))
    rows = [Row("Notices", tuple(lines))] if lines else []
    if unowned:
        rows.append(
            Row("No owner", ((NameList(tuple(Name(catalog.display(a)) for a in unowned)),),))
        )
    footer = (f"Still standing: {plural(older, 'earlier notice')}",) if older else ()
    return Message("📋", ("Digest: worth knowing, not urgent",), tuple(rows), footer)


def _line(notice: Notice, catalog: Catalog) -> Line:
    subject, verdict = catalog.headline(notice)
    return (Name(subject), ": ", verdict) if subject else (verdict,)
