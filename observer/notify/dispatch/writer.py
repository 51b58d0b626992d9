"""Puts messages into the outbox, unless they would say nothing new."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b

import sqlalchemy as sa

from observer.config.channels import ChannelStyle
from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.messages import Destination, Message, StateChange
from observer.store import outbox
from observer.store.outbox import OutboxEntry, Shown

REFRESH_AGES = timedelta(hours=6)


@dataclass(frozen=True, slots=True)
class OutboxWriter:
    db: sa.Connection
    settings: Settings
    catalog: Catalog
    now: datetime

    def style(self, to: Destination) -> ChannelStyle:
        return self.settings.active_channels[to.channel].style

    def has_threads(self, to: Destination) -> bool:
        return self.style(to) is ChannelStyle.THREADS

    def show(
        self,
        key: str,
        to: Destination,
        message: Message,
        *,
        ageless: Message | None = None,
        under: str | None = None,
        link_to: str | None = None,
        has_news: bool = True,
    ) -> bool:
        """Posts the message the first time, edits it when it has changed, and says if it did.

        `ageless` is the message without what changes through time alone. A post that has no
        fingerprints, as after a migration, is taken to be current unless it `has_news`.
        """
        before = outbox.shown(self.db, key)
        if before and not self.has_threads(to):
            return False
        exact, essence = (fingerprint(repr((m, link_to))) for m in (message, ageless or message))
        after = Shown(exact, essence, self.now)
        if before and not _differs(before, after):
            return False
        outbox.set_shown(self.db, key, after)
        if before and not (before.exact or has_news):
            return False
        is_edit = before is not None
        entry = OutboxEntry(to.channel, to.room, message, self.now, is_edit, key, under, link_to)
        outbox.add(self.db, entry)
        return True

    def say(
        self,
        to: Destination,
        message: Message,
        *,
        under: str | None = None,
        link_to: str | None = None,
        change: StateChange | None = None,
    ) -> None:
        """Posts a message that is never edited."""
        entry = OutboxEntry(
            to.channel, to.room, message, self.now, under=under, link_to=link_to, change=change
        )
        outbox.add(self.db, entry)


def fingerprint(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _differs(before: Shown, after: Shown) -> bool:
    """A stale table is older in every cycle, which is not worth an edit each time."""
    if before.ageless != after.ageless:
        return True
    return before.exact != after.exact and abs(after.at - before.at) >= REFRESH_AGES
