"""Drains the outbox, and listens for Slack's buttons."""

import threading
from datetime import UTC, datetime
from functools import partial

from observer.daemon.journal import Journal
from observer.incidents import actions
from observer.model.messages import Action
from observer.notify.channels.slack.buttons import Buttons
from observer.notify.dispatch.sender import Sender
from observer.runtime import Runtime

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 6  # for a post under way to be recorded, so that it is not sent twice


class DeliveryLoop:
    """Outlives a reload, since a new sender would repeat the posts that are under way."""

    def __init__(self, runtime: Runtime, journal: Journal) -> None:
        self._runtime = runtime
        self._journal = journal
        self._sender = Sender(runtime.store, runtime.settings)
        self._buttons = Buttons(runtime.settings, self._act)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._send, name="delivery", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._buttons.start()

    def use(self, runtime: Runtime) -> None:
        before, self._runtime = self._runtime, runtime
        if runtime.settings.active_channels != before.settings.active_channels:
            self._sender.use(runtime.settings)
        if runtime.settings.slack != before.settings.slack:
            self._buttons.close()
            self._buttons = Buttons(runtime.settings, self._act)
            self._buttons.start()

    def stop(self) -> None:
        self._stop.set()
        self._buttons.close()
        self._thread.join(_GRACE_SECONDS)

    def _send(self) -> None:
        while not self._stop.wait(_POLL_SECONDS):
            try:
                self._sender.drain(partial(datetime.now, UTC), self._stop)
                self._journal.worked("delivery")
            except Exception as error:  # noqa: BLE001 - or every alert would wait for ever
                self._journal.failed("delivery", error)

    def _act(self, action: Action, incident_id: int, actor: str) -> None:
        actions.perform(self._runtime, action, incident_id, datetime.now(UTC), actor)
