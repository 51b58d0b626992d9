"""Drains the outbox: in order within each channel, and the channels side by side."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from time import monotonic
from typing import TypeAlias

from observer.config.settings import Settings
from observer.notify.channels.slack.channel import Delivery, SlackChannel
from observer.notify.channels.slack.transport import TIMEOUT_SECONDS, Refusal, Transport
from observer.store import outbox
from observer.store.database import Store
from observer.store.outbox import Address, OutboxEntry
from observer.system.threads import in_background

log = logging.getLogger(__name__)

Clock: TypeAlias = Callable[[], datetime]
_Call: TypeAlias = Future[Address | None]

MOST_AT_ONCE = 8
_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    pace: float = 1  # between two posts to one channel
    first_retry: float = 1
    longest_retry: float = 120
    longest_retry_after: float = 3_600
    timeout: int = TIMEOUT_SECONDS
    overtime: float = 60  # how long a drain that is making progress may outlast its patience
    grace: float = 5  # for calls under way when the sender is stopped


@dataclass(frozen=True, slots=True)
class DrainResult:
    sent: int
    waiting: int
    error: str | None


@dataclass(slots=True)
class _Lane:
    """A channel's posts, or its edits: Slack limits them apart, and no alert waits for an edit."""

    ready_at: float = 0
    failures: int = 0
    obeyed: datetime | None = None  # the stored Retry-After that `ready_at` already allows for


class Sender:
    """Backing off is remembered only in memory, so a new sender tries at once."""

    def __init__(self, store: Store, settings: Settings, timing: Timing | None = None) -> None:
        self._store = store
        self._timing = timing or Timing()
        self.use(settings)
        # Outlives a drain, so that a store that fails for a while makes nothing go out twice.
        self._calls: dict[_Call, OutboxEntry] = {}

    def use(self, settings: Settings) -> None:
        """Takes effect at once, from any thread. Calls under way are seen to their end."""
        self._enabled = settings.slack.enabled
        self._slack = SlackChannel(settings.slack, Transport(settings.slack, self._timing.timeout))
        self._lanes: dict[tuple[str, bool], _Lane] = defaultdict(_Lane)

    def drain(
        self, clock: Clock, stop: threading.Event | None = None, patience: float = 0
    ) -> DrainResult:
        """Sends all that can be sent, waiting up to `patience` seconds for its turn or a retry."""
        stop, deadline = stop or threading.Event(), monotonic() + patience
        sent, had_turn = 0, False
        while True:
            with self._store.read() as db:
                backlog = outbox.undelivered(db)
            if had_turn or not self._enabled or not (backlog.count or self._calls):
                break
            with self._store.exclusive("sender") as had_turn:
                sent = self._work(clock, stop, deadline) if had_turn else 0
            if not had_turn and (monotonic() >= deadline or stop.wait(_POLL_SECONDS)):
                break
        return DrainResult(sent, backlog.count, backlog.error)

    def _work(self, clock: Clock, stop: threading.Event, deadline: float) -> int:
        sent = self._record(clock)
        while not stop.is_set():
            in_time = self._enabled and monotonic() < deadline + self._timing.overtime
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
        """Starts the letters whose turn it is, and says when the turns worth waiting for come."""
        turns, due = [], list[Delivery]()
        busy = {(letter.channel, letter.is_edit) for letter in self._calls.values()}
        with self._store.read() as db:
            for letter in outbox.next_letters(db):
                if (letter.channel, letter.is_edit) in busy:
                    continue
                lane = self._lane(letter)
                if letter.not_before and letter.not_before != lane.obeyed:
                    self._obey(lane, letter.not_before, clock())
                if lane.ready_at > monotonic():
                    if not lane.failures or lane.ready_at <= deadline:
                        turns.append(lane.ready_at)
                elif len(busy) + len(due) < MOST_AT_ONCE:
                    keys = letter.post, letter.under, letter.link_to
                    due.append(Delivery(letter, *(outbox.address_of(db, key) for key in keys)))
        for delivery in due:
            self._calls[in_background(partial(self._slack.deliver, delivery))] = delivery.letter
        return turns

    def _record(self, clock: Clock) -> int:
        """Stores the outcomes of the calls that have ended, and counts the deliveries."""
        sent = 0
        for call in [call for call in self._calls if call.done()]:
            letter = self._calls[call]
            if error := call.exception():
                self._put_off(letter, error, clock())
            else:
                with self._store.write() as db:
                    outbox.delivered(db, letter, call.result())
                self._lanes[letter.channel, letter.is_edit] = _Lane(monotonic() + self._timing.pace)
                sent += 1
            del self._calls[call]
        return sent

    def _put_off(self, letter: OutboxEntry, error: BaseException, now: datetime) -> None:
        timing, lane = self._timing, self._lane(letter)
        refusal = error if isinstance(error, Refusal) else None
        reason = str(refusal or f"sending failed with {type(error).__name__}")
        not_before = None
        if refusal and refusal.retry_after:
            not_before = now + timedelta(
                seconds=min(refusal.retry_after, timing.longest_retry_after)
            )
            self._obey(lane, not_before, now)
        else:
            pause = timing.first_retry * 2 ** min(lane.failures, 20)
            lane.ready_at = monotonic() + min(pause, timing.longest_retry)
            lane.failures += 1
        with self._store.write() as db:
            outbox.failed(db, letter, reason, not_before)
        log.warning("%s; the message to %s stays owed", reason, letter.channel or "Slack")

    def _obey(self, lane: _Lane, not_before: datetime, now: datetime) -> None:
        """Retry-After is stored, because it binds the other replicas and the next run too."""
        pause = min((not_before - now).total_seconds(), self._timing.longest_retry_after)
        lane.ready_at, lane.obeyed = monotonic() + pause, not_before
        lane.failures = max(lane.failures, 1)

    def _lane(self, letter: OutboxEntry) -> _Lane:
        return self._lanes[letter.channel, letter.is_edit]
