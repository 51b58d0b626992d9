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
from observer.notify.content.incident import FLAPPING, local_time
from observer.notify.content.message import Line, Message, Name, Names, Row
from observer.notify.content.news import MOST_RETURNS
from observer.notify.dispatch.routing import channel_of
from observer.notify.dispatch.writer import OutboxWriter
from observer.store import outbox
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

SAME_SPELL = timedelta(hours=6)  # an error that is back within this keeps its message
MOST_LINES = 10

_STATE = "slack_error"
_ERROR = "The observer cannot check everything"
_RECOVERED = "The observer has recovered"


class _Spell(BaseModel):
    began: datetime
    channel: str
    ended: datetime | None = None
    returns: int = 0
    spoke_at: datetime
    cause: str = ""  # the first that the message names
    told: dict[str, datetime] = {}  # when each place that was reported was last seen failing

    @property
    def post(self) -> str:
        return f"trouble:{self.began.isoformat()}"


def announce_errors(
    db: sa.Connection,
    errors: Sequence[OperationalError],
    settings: Settings,
    catalog: Catalog,
    now: datetime,
) -> None:
    """`errors` is all that is wrong now, so none means recovery."""
    if not settings.slack.enabled:
        return
    lock_until_commit(db, _STATE)
    writer = OutboxWriter(db, settings, catalog, now)
    stored = get_value(db, _STATE)
    spell = _Spell.model_validate_json(stored) if stored else None
    if errors:
        ranked = sorted(errors, key=lambda t: (t.asset or "", t.connection or "", t.message))
        spell = _report(writer, spell, ranked)
    elif spell and not spell.ended:
        _recover(writer, spell)
    else:
        return
    set_value(db, _STATE, spell.model_dump_json())


def _report(
    writer: OutboxWriter, spell: _Spell | None, errors: Sequence[OperationalError]
) -> _Spell:
    now = writer.now
    if spell is None or (spell.ended and now - spell.ended >= SAME_SPELL):
        outbox.forget(writer.db, {spell.post} if spell else set())
        channel, told = channel_of((), writer.settings), {_place(t): now for t in errors}
        spell = _Spell(began=now, channel=channel, spoke_at=now, told=told)
    since = f"since {local_time(spell.began, writer.settings)}"
    footer = (since, "This says nothing about the data, and open incidents stay open")
    writer.show(spell.post, spell.channel, _message(errors, writer.catalog, footer))
    spell.returns += spell.ended is not None
    if news := _news(spell, errors, now):
        last_word = (FLAPPING,) if spell.ended and spell.returns == MOST_RETURNS else ()
        writer.say(spell.channel, _message(news, writer.catalog, last_word), under=spell.post)
        spell.spoke_at = now
    still = {_place(error): now for error in errors if news or _place(error) in spell.told}
    spell.told = {place: at for place, at in spell.told.items() if now - at < SAME_SPELL} | still
    spell.ended, spell.cause = None, errors[0].message
    return spell


def _news(
    spell: _Spell, errors: Sequence[OperationalError], now: datetime
) -> Sequence[OperationalError]:
    """An error that lasts must not hide a new one. Only a lost connection cannot wait."""
    if spell.ended and spell.returns <= MOST_RETURNS:
        return errors
    new = [error for error in errors if _place(error) not in spell.told]
    is_urgent = any(error.connection and not error.asset for error in new)
    return new if is_urgent or now - spell.spoke_at >= SAME_SPELL else ()


def _place(error: OperationalError) -> str:
    return error.asset or error.connection or ""


def _recover(writer: OutboxWriter, spell: _Spell) -> None:
    spell.ended = writer.now
    title = f"{_RECOVERED} after {format_duration(abs(writer.now - spell.began))}"
    footer = (f"It began {local_time(spell.began, writer.settings)}", spell.cause)
    writer.show(spell.post, spell.channel, Message("✅", (title,), footer=footer))
    if spell.returns < MOST_RETURNS:
        writer.say(spell.channel, Message("✅", (title,)), under=spell.post)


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
        (Names(tuple(map(Name, names))), ": ", cause) if names else (cause,)
        for cause, names in list(places.items())[:MOST_LINES]
    ]
    if len(places) > MOST_LINES:
        lines.append((f"and {len(places) - MOST_LINES:,} more: see ", Name("observer incidents")))
    return tuple(lines)
