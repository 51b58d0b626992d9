"""All that a channel is: one `deliver`. Order, retries, storms and reminders are done for it."""

from dataclasses import dataclass
from typing import Protocol

from observer.model.errors import ObserverError
from observer.store.outbox import Hold, OutboxEntry, Receipt

# Generous, because a call that is given up may still arrive, and its retry would arrive again.
TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Outgoing:
    """An entry of the outbox, and the receipts of the posts that it names."""

    entry: OutboxEntry
    post: Receipt | None = None
    under: Receipt | None = None
    link_to: Receipt | None = None


class DeliveryError(ObserverError):
    """The message has not arrived. The text is stored and shown, so it holds no address or key."""

    def __init__(
        self, reason: str, retry_after: float | None = None, hold: Hold | None = None
    ) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.hold = hold


class Channel(Protocol):
    def deliver(self, outgoing: Outgoing) -> Receipt | None:
        """Says where the message now is, if it can be edited. Raises `DeliveryError`."""
