"""What is worth knowing and not worth a page, once a day for each channel."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

import sqlalchemy as sa

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.findings import Notice
from observer.model.wording import plural
from observer.notify.content.message import Line, Message, Name, Names, Row
from observer.notify.dispatch.routing import channel_of
from observer.notify.dispatch.writer import OutboxWriter, fingerprint
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

MOST_LINES = 25

_LAST = "slack_digest_at"
_TOLD = "slack_digest_told"


def digest_due(db: sa.Connection, settings: Settings, now: datetime) -> bool:
    """Lets the caller spare itself the gathering of notices."""
    if not settings.slack.enabled:
        return False
    last = get_value(db, _LAST)
    if last is None:
        return True
    # A clock that was far ahead when the last one went out must not hold up the next.
    earlier, later = sorted((datetime.fromisoformat(last), now))
    return settings.slack.digest.after(earlier, settings.timezone) <= later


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
    lock_until_commit(db, _LAST)
    if not digest_due(db, settings, now):
        return
    last = get_value(db, _LAST)
    set_value(db, _LAST, now.isoformat())
    if last is None or datetime.fromisoformat(last) > now:
        return  # this starts the schedule: a first run is no time for a digest
    told = set((get_value(db, _TOLD) or "").split())
    set_value(db, _TOLD, " ".join([*map(_key, notices), *map(fingerprint, unowned)]))
    by_channel: dict[str, list[Notice]] = defaultdict(list)
    for notice in notices:
        for channel in {channel_of([owner], settings) for owner in owners_of(notice) or ("",)}:
            by_channel[channel].append(notice)
    writer, default = OutboxWriter(db, settings, catalog, now), channel_of((), settings)
    for channel in sorted({*by_channel, default}):
        new = [notice for notice in by_channel[channel] if _key(notice) not in told]
        orphans = [a for a in unowned if fingerprint(a) not in told] if channel == default else []
        if new or orphans:
            writer.say(channel, _digest(new, len(by_channel[channel]) - len(new), orphans, catalog))


def _key(notice: Notice) -> str:
    return fingerprint(f"{notice.asset}|{notice.job}|{notice.topic}")


def _digest(new: Sequence[Notice], older: int, unowned: Sequence[str], catalog: Catalog) -> Message:
    lines = [_line(notice, catalog) for notice in new[:MOST_LINES]]
    if len(new) > MOST_LINES:
        lines.append((f"and {len(new) - MOST_LINES:,} more: see ", Name("observer incidents")))
    rows = [Row("Notices", tuple(lines))] if lines else []
    if unowned:
        rows.append(Row("No owner", ((Names(tuple(Name(catalog.display(a)) for a in unowned)),),)))
    footer = (f"Still standing: {plural(older, 'earlier notice')}",) if older else ()
    return Message("📋", ("Digest: worth knowing, not urgent",), tuple(rows), footer)


def _line(notice: Notice, catalog: Catalog) -> Line:
    subject, verdict = catalog.headline(notice)
    return (Name(subject), ": ", verdict) if subject else (verdict,)
