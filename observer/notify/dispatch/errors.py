"""The observer's own errors: one notice when it begins, and one when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.durations import format_duration
from observer.model.findings import OperationalError
from observer.model.messages import Destination, Line, Message, Name, NameList, Row
from observer.notify.content.incident import FLAPPING, local_time
from observer.notify.content.news import MOST_RETURNS
from observer.notify.dispatch.routing import destination_of, prose_channels
from observer.notify.dispatch.writer import OutboxWriter
from observer.store import outbox
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

SAME_EPISODE = timedelta(hours=6)  # an error that is back within this keeps its message
MOST_LINES = 10

_ERROR = "The observer cannot check everything"
_RECOVERED = "The observer has recovered"


class _Episode(BaseModel):
    began: datetime
    to: Destination
    ended: datetime | None = None
    returns: int = 0
    spoke_at: datetime
    cause: str = ""  # the first that the message names
    told: dict[str, datetime] = {}  # when each place that was reported was last seen failing

    @property
    def post(self) -> str:
        return f"errors:{self.to.channel}:{self.began.isoformat()}"


def announce_errors(
    db: sa.Connection,
    errors: Sequence[OperationalError],
    settings: Settings,
    catalog: Catalog,
    now: datetime,
) -> None:
    """`errors` is all that is wrong now, so none means recovery."""
    writer = OutboxWriter(db, settings, catalog, now)
    ranked = sorted(errors, key=lambda t: (t.asset or "", t.connection or "", t.message))
    for channel in prose_channels(settings):
        if to := destination_of(channel, None, settings):
            _announce(writer, to, ranked)


def _announce(writer: OutboxWriter, to: Destination, errors: Sequence[OperationalError]) -> None:
    key = f"errors:{to.channel}"
    lock_until_commit(writer.db, key)
    stored = get_value(writer.db, key)
    episode = _Episode.model_validate_json(stored) if stored else None
    if errors:
        episode = _report(writer, to, episode, errors)
    elif episode and not episode.ended:
        _recover(writer, episode)
    else:
        return
    set_value(writer.db, key, episode.model_dump_json())


def _report(
    writer: OutboxWriter,
    to: Destination,
    episode: _Episode | None,
    errors: Sequence[OperationalError],
) -> _Episode:
    now = writer.now
    if episode is None or (episode.ended and now - episode.ended >= SAME_EPISODE):
        outbox.forget(writer.db, {episode.post} if episode else set())
        told = {_place(t): now for t in errors}
        episode = _Episode(began=now, to=to, spoke_at=now, told=told)
    since = f"since {local_time(episode.began, writer.settings)}"
    footer = (since, "This says nothing about the data, and open incidents stay open")
    writer.show(episode.post, episode.to, _message(errors, writer.catalog, footer))
    episode.returns += episode.ended is not None
    if news := _news(episode, errors, now):
        last_word = (FLAPPING,) if episode.ended and episode.returns == MOST_RETURNS else ()
        writer.say(episode.to, _message(news, writer.catalog, last_word), under=episode.post)
        episode.spoke_at = now
    still = {_place(error): now for error in errors if news or _place(error) in episode.told}
    episode.told = {
        place: at for place, at in episode.told.items() if now - at < SAME_EPISODE
    } | still
    episode.ended, episode.cause = None, errors[0].message
    return episode


def _news(
    episode: _Episode, errors: Sequence[OperationalError], now: datetime
) -> Sequence[OperationalError]:
    """An error that lasts must not hide a new one. Only a lost connection cannot wait."""
    if episode.ended and episode.returns <= MOST_RETURNS:
        return errors
    new = [error for error in errors if _place(error) not in episode.told]
    is_urgent = any(error.connection and not error.asset for error in new)
    return new if is_urgent or now - episode.spoke_at >= SAME_EPISODE else ()


def _place(error: OperationalError) -> str:
    return error.asset or error.connection or ""


def _recover(writer: OutboxWriter, episode: _Episode) -> None:
    episode.ended = writer.now
    title = f"{_RECOVERED} after {format_duration(abs(writer.now - episode.began))}"
    footer = (f"It began {local_time(episode.began, writer.settings)}", episode.cause)
    writer.show(episode.post, episode.to, Message("✅", (title,), footer=footer))
    if episode.returns < MOST_RETURNS:
        writer.say(episode.to, Message("✅", (title,)), under=episode.post)


def _message(
    errors: Sequence[OperationalError], catalog: Catalog, footer: tuple[str, ...]
) -> Message:
    return Message("🛠️", (_ERROR,), (Row("", _lines(errors, catalog)),), footer)


def _lines(errors: Sequence[OperationalError], catalog: Catalog) -> tuple[Line, ...]:
    """One line for each cause."""
    places: dict[str, list[str]] = defaultdict(list)
    for error in errors:
        place = catalog.display(error.asset) if error.asset else error.connection
        places[error.message] += [place] if place else []
    lines: list[Line] = [
        (NameList(tuple(map(Name, names))), ": ", cause) if names else (cause,)
        for cause, names in list(places.items())[:MOST_LINES]
    ]
    if len(places) > MOST_LINES:
        lines.append((f"and {len(places) - MOST_LINES:,} more: see ", Name("observer incidents")))
    return tuple(lines)
