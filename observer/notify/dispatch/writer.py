"""Puts messages into the outbox, unless they would say nothing new."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b

import sqlalchemy as sa

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.notify.channels.slack.blocks import render
from observer.notify.content.message import Message
from observer.store import outbox
from observer.store.outbox import OutboxEntry, Shown

REFRESH_AGES = timedelta(hours=6)
_AGE = re.compile(r"\b\d+[dhms]\b(?: \d+[hms]\b)?")


@dataclass(frozen=True, slots=True)
class OutboxWriter:
    db: sa.Connection
    settings: Settings
    catalog: Catalog
    now: datetime

    @property
    def has_threads(self) -> bool:
        """A webhook can neither edit nor reply."""
        return self.settings.slack.token is not None

    def show(
        self,
        key: str,
        channel: str,
        message: Message,
        *,
        under: str | None = None,
        link_to: str | None = None,
    ) -> None:
        """Posts the message the first time, and from then on edits it when it has changed."""
        before = outbox.shown(self.db, key)
        if before and not self.has_threads:
            return
        payload = render(message)
        said = json.dumps([payload, link_to], ensure_ascii=False)
        after = Shown(fingerprint(said), fingerprint(_AGE.sub("", said)), self.now)
        if before is None or _differs(before, after):
            outbox.set_shown(self.db, key, after)
            is_edit = before is not None
            outbox.add(
                self.db, OutboxEntry(channel, payload, self.now, is_edit, key, under, link_to)
            )

    def say(
        self,
        channel: str,
        message: Message,
        *,
        under: str | None = None,
        link_to: str | None = None,
    ) -> None:
        """Posts a message that is never edited."""
        letter = OutboxEntry(channel, render(message), self.now, under=under, link_to=link_to)
        outbox.add(self.db, letter)


def fingerprint(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _differs(before: Shown, after: Shown) -> bool:
    """A stale table is older in every cycle, which is not worth an edit each time."""
    if before.ageless != after.ageless:
        return True
    return before.exact != after.exact and abs(after.at - before.at) >= REFRESH_AGES
