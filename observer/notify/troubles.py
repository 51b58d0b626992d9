"""The observer's own trouble: one notice when it begins, and one when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.durations import format_duration
from observer.model.findings import Trouble
from observer.notify.content import FLAPPING, local_time
from observer.notify.desk import Desk
from observer.notify.message import Line, Message, Name, Names, Row
from observer.notify.news import MOST_RETURNS
from observer.notify.routing import channel_of
from observer.store import outbox
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

SAME_SPELL = timedelta(hours=6)  # trouble that is back within this keeps its message
MOST_LINES = 10

_STATE = "slack_trouble"
_TROUBLE = "The observer cannot check everything"
_RECOVERED = "The observer has recovered"


class _Spell(BaseModel):
    began: datetime
    channel: str
    ended: datetime | None = None
    returns: int = 0
    spoke_at: datetime
    cause: str = ""  # the first that the message names
    told: dict[str, datetime] = {}  # when each place that was reported was last seen in trouble

    @property
    def post(self) -> str:
        return f"trouble:{self.began.isoformat()}"


def announce_troubles(
    db: sa.Connection,
    troubles: Sequence[Trouble],
    settings: Settings,
    catalog: Catalog,
    now: datetime,
) -> None:
    """`troubles` is all that is wrong now, so none means recovery."""
    if not settings.slack.enabled:
        return
    lock_until_commit(db, _STATE)
    desk = Desk(db, settings, catalog, now)
    stored = get_value(db, _STATE)
    spell = _Spell.model_validate_json(stored) if stored else None
    if troubles:
        ranked = sorted(troubles, key=lambda t: (t.asset or "", t.connection or "", t.message))
        spell = _report(desk, spell, ranked)
    elif spell and not spell.ended:
        _recover(desk, spell)
    else:
        return
    set_value(db, _STATE, spell.model_dump_json())


def _report(desk: Desk, spell: _Spell | None, troubles: Sequence[Trouble]) -> _Spell:
    now = desk.now
    if spell is None or (spell.ended and now - spell.ended >= SAME_SPELL):
        outbox.forget(desk.db, {spell.post} if spell else set())
        channel, told = channel_of((), desk.settings), {_place(t): now for t in troubles}
        spell = _Spell(began=now, channel=channel, spoke_at=now, told=told)
    since = f"since {local_time(spell.began, desk.settings)}"
    footer = (since, "This says nothing about the data, and open incidents stay open")
    desk.show(spell.post, spell.channel, _message(troubles, desk.catalog, footer))
    spell.returns += spell.ended is not None
    if news := _news(spell, troubles, now):
        last_word = (FLAPPING,) if spell.ended and spell.returns == MOST_RETURNS else ()
        desk.say(spell.channel, _message(news, desk.catalog, last_word), under=spell.post)
        spell.spoke_at = now
    still = {_place(trouble): now for trouble in troubles if news or _place(trouble) in spell.told}
    spell.told = {place: at for place, at in spell.told.items() if now - at < SAME_SPELL} | still
    spell.ended, spell.cause = None, troubles[0].message
    return spell


def _news(spell: _Spell, troubles: Sequence[Trouble], now: datetime) -> Sequence[Trouble]:
    """Trouble that lasts must not hide new trouble. Only a lost connection cannot wait."""
    if spell.ended and spell.returns <= MOST_RETURNS:
        return troubles
    new = [trouble for trouble in troubles if _place(trouble) not in spell.told]
    is_urgent = any(trouble.connection and not trouble.asset for trouble in new)
    return new if is_urgent or now - spell.spoke_at >= SAME_SPELL else ()


def _place(trouble: Trouble) -> str:
    return trouble.asset or trouble.connection or ""


def _recover(desk: Desk, spell: _Spell) -> None:
    spell.ended = desk.now
    title = f"{_RECOVERED} after {format_duration(abs(desk.now - spell.began))}"
    footer = (f"It began {local_time(spell.began, desk.settings)}", spell.cause)
    desk.show(spell.post, spell.channel, Message("✅", (title,), footer=footer))
    if spell.returns < MOST_RETURNS:
        desk.say(spell.channel, Message("✅", (title,)), under=spell.post)


def _message(troubles: Sequence[Trouble], catalog: Catalog, footer: tuple[str, ...]) -> Message:
    return Message("🛠️", (_TROUBLE,), (Row("", _lines(troubles, catalog)),), footer)


def _lines(troubles: Sequence[Trouble], catalog: Catalog) -> tuple[Line, ...]:
    """One line for each cause."""
    places: dict[str, list[str]] = defaultdict(list)
    for trouble in troubles:
        place = catalog.display(trouble.asset) if trouble.asset else trouble.connection
        places[trouble.message] += [place] if place else []
    lines: list[Line] = [
        (Names(tuple(map(Name, names))), ": ", cause) if names else (cause,)
        for cause, names in list(places.items())[:MOST_LINES]
    ]
    if len(places) > MOST_LINES:
        lines.append((f"and {len(places) - MOST_LINES:,} more: see ", Name("observer incidents")))
    return tuple(lines)
