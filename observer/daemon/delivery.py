"""Drains the outbox, and listens for Slack's buttons."""

import logging
import threading
from datetime import UTC, datetime
from functools import partial

from observer import actions
from observer.model.errors import ObserverError
from observer.notify.buttons import MUTE_FOR, Buttons
from observer.notify.sender import Sender
from observer.runtime import Runtime

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5
_GRACE_SECONDS = 6  # for a post under way to be recorded, so that it is not sent twice


class Delivery:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._send, name="delivery", daemon=True)
        slack = runtime.settings.slack
        self._buttons = Buttons(runtime.settings, self._act) if slack.app_token else None

    def start(self) -> None:
        self._thread.start()
        if self._buttons:
            self._buttons.start()

    def stop(self) -> None:
        self._stop.set()
        if self._buttons:
            self._buttons.close()
        self._thread.join(_GRACE_SECONDS)

    def _send(self) -> None:
        sender = Sender(self._runtime.store, self._runtime.settings)
        while not self._stop.wait(_POLL_SECONDS):
            try:
                sender.drain(partial(datetime.now, UTC), self._stop)
            except Exception as error:  # if this thread ended, every alert would wait for ever
                expected = isinstance(error, ObserverError)
                log.error("delivery failed: %s", error, exc_info=not expected)
                self._stop.wait(_RETRY_SECONDS)

    def _act(self, action: str, incident_id: int, actor: str) -> None:
        runtime, now = self._runtime, datetime.now(UTC)
        if action == "acknowledge":
            actions.acknowledge(runtime, incident_id, now, actor)
        elif action == "mute":
            actions.mute(runtime, incident_id, MUTE_FOR, now, actor)
        else:
            actions.resolve(runtime, incident_id, now, actor, expected=action == "expected")
