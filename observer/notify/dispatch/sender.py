"""Drains the outbox: in order within each room, and all rooms and channels side by side."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from time import monotonic
from typing import TypeAlias

from observer.config.channels import ChannelSettings, ChannelStyle
from observer.config.settings import Settings
from observer.model.messages import Destination
from observer.notify.channels.base import TIMEOUT_SECONDS, Channel, DeliveryError, Outgoing
from observer.notify.channels.http import reveal
from observer.notify.channels.registry import open_channel
from observer.notify.dispatch.writer import fingerprint
from observer.store import outbox
from observer.store.database import Store
from observer.store.outbox import FailedAttempt, OutboxEntry, Receipt
from observer.system.threads import in_background

log = logging.getLogger(__name__)

Clock: TypeAlias = Callable[[], datetime]
_Call: TypeAlias = Future[Receipt | None]

MOST_AT_ONCE = 8  # calls to one channel
_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class SenderTiming:
    """In seconds."""

    pace: float = 1  # between two posts to one room
    first_retry: float = 1
    longest_retry: float = 120
    longest_retry_after: float = 3_600
    timeout: int = TIMEOUT_SECONDS
    overtime: float = 60  # how long a drain that is making progress may outlast its timeout
    grace: float = 5  # for calls under way when the sender is stopped


@dataclass(frozen=True, slots=True)
class DrainResult:
    sent: int
    waiting: int
    error: str | None


@dataclass(slots=True)
class _Queue:
    """A room's posts, or its edits: Slack limits them apart, and no alert waits for an edit."""

    ready_at: float = 0
    failures: int = 0
    obeyed: datetime | None = None  # the stored Retry-After that `ready_at` already allows for


@dataclass(frozen=True, slots=True)
class _OpenChannel:
    channel: Channel
    settings: ChannelSettings

    @property
    def fingerprint(self) -> str:
        return fingerprint(repr([reveal(secret) for secret in self.settings.secrets]))


class Sender:
    """Backing off is remembered only in memory, so a new sender tries at once."""

    def __init__(
        self, store: Store, settings: Settings, timing: SenderTiming | None = None
    ) -> None:
        self._store = store
        self._timing = timing or SenderTiming()
        self._released: dict[str, _OpenChannel] = {}
        self.use(settings)
        # Outlives a drain, so that a store that fails for a while makes nothing go out twice.
        self._calls: dict[_Call, tuple[OutboxEntry, _OpenChannel]] = {}

    def use(self, settings: Settings) -> None:
        """Takes effect at once, from any thread. Calls under way are seen to their end."""
        self._channels = {
            name: _OpenChannel(open_channel(own, self._timing.timeout), own)
            for name, own in settings.active_channels.items()
        }
        self._queues: dict[tuple[Destination, bool], _Queue] = defaultdict(_Queue)

    def drain(
        self, clock: Clock, stop: threading.Event | None = None, timeout: float = 0
    ) -> DrainResult:
        """Sends all that can be sent, waiting up to `timeout` seconds for its turn or a retry."""
        stop, deadline = stop or threading.Event(), monotonic() + timeout
        sent, had_turn = 0, False
        while True:
            with self._store.read() as db:
                backlogs = [outbox.undelivered(db, name) for name in self._channels]
            waiting = sum(backlog.count for backlog in backlogs)
            if had_turn or not (waiting or self._calls):
                break
            with self._store.exclusive("sender") as had_turn:
                sent = self._work(clock, stop, deadline) if had_turn else 0
            if not had_turn and (monotonic() >= deadline or stop.wait(_POLL_SECONDS)):
                break
        errors = "; ".join(backlog.error for backlog in backlogs if backlog.error)
        return DrainResult(sent, waiting, errors or None)

    def _work(self, clock: Clock, stop: threading.Event, deadline: float) -> int:
        sent = self._record(clock)
        while not stop.is_set():
            in_time = monotonic() < deadline + self._timing.overtime
            turns = self._start_calls(clock, deadline) if in_time else []
            if not turns and not self._calls:
                break
            pause = max(0, min((_POLL_SECONDS, *(turn - monotonic() for turn in turns))))
            if self._calls:
                wait(self._calls, pause, FIRST_COMPLETED)
            else:
                stop.wait(pause)
            sent += self._record(clock)
        wait(self._calls, self._timing.grace)
        return sent + self._record(clock)

    def _start_calls(self, clock: Clock, deadline: float) -> list[float]:
        """Starts the entries whose turn it is, and says when the turns worth waiting for come."""
        channels, turns, due = self._channels, [], list[Outgoing]()
        self._release(channels)
        busy = {(entry.to, entry.is_edit) for entry, _ in self._calls.values()}
        load = Counter(to.channel for to, _ in busy)
        with self._store.read() as db:
            for entry in outbox.next_entries(db):
                if entry.channel not in channels or (entry.to, entry.is_edit) in busy:
                    continue
                queue = self._queue(entry)
                if entry.not_before and entry.not_before != queue.obeyed:
                    self._obey(queue, entry.not_before, clock())
                if queue.ready_at > monotonic():
                    if not queue.failures or queue.ready_at <= deadline:
                        turns.append(queue.ready_at)
                elif load[entry.channel] < MOST_AT_ONCE:
                    load[entry.channel] += 1
                    keys = entry.post, entry.under, entry.link_to
                    due.append(Outgoing(entry, *(outbox.receipt_of(db, key) for key in keys)))
        for outgoing in due:
            opened = channels[outgoing.entry.channel]
            call = in_background(partial(opened.channel.deliver, outgoing))
            self._calls[call] = outgoing.entry, opened
        return turns

    def _release(self, channels: dict[str, _OpenChannel]) -> None:
        """Whoever has mended an address or a key should not have to wait."""
        if channels is not self._released:
            with self._store.write() as db:
                for name, opened in channels.items():
                    outbox.release(db, name, opened.fingerprint)
            self._released = channels

    def _record(self, clock: Clock) -> int:
        """Stores the outcomes of the calls that have ended, and counts the deliveries."""
        sent = 0
        for call in [call for call in self._calls if call.done()]:
            entry, opened = self._calls[call]
            if error := call.exception():
                self._put_off(entry, opened, error, clock())
            else:
                with self._store.write() as db:
                    outbox.delivered(db, entry, call.result())
                pace = 0 if opened.settings.style is ChannelStyle.EVENTS else self._timing.pace
                self._queues[entry.to, entry.is_edit] = _Queue(monotonic() + pace)
                sent += 1
            del self._calls[call]
        return sent

    def _put_off(
        self, entry: OutboxEntry, opened: _OpenChannel, error: BaseException, now: datetime
    ) -> None:
        timing, queue = self._timing, self._queue(entry)
        if not isinstance(error, DeliveryError):  # its text may hold a secret
            error = DeliveryError(f"sending failed with {type(error).__name__}")
        not_before = None
        if error.retry_after:
            not_before = now + timedelta(seconds=min(error.retry_after, timing.longest_retry_after))
            self._obey(queue, not_before, now)
        elif not error.hold:
            pause = timing.first_retry * 2 ** min(queue.failures, 20)
            queue.ready_at = monotonic() + min(pause, timing.longest_retry)
            queue.failures += 1
        attempt = FailedAttempt(str(error), opened.fingerprint, not_before, error.hold)
        with self._store.write() as db:
            outbox.failed(db, entry, attempt)
        self._released = {}  # the settings may have changed while the call was under way
        log.warning("%s; the message to %s is undelivered", error, entry.room or entry.channel)

    def _obey(self, queue: _Queue, not_before: datetime, now: datetime) -> None:
        """Retry-After is stored, because it binds the other replicas and the next run too."""
        pause = min((not_before - now).total_seconds(), self._timing.longest_retry_after)
        queue.ready_at, queue.obeyed = monotonic() + pause, not_before
        queue.failures = max(queue.failures, 1)

    def _queue(self, entry: OutboxEntry) -> _Queue:
        return self._queues[entry.to, entry.is_edit]
