"""Clicks on the buttons of a message. They arrive by Socket Mode, which needs no public address."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from slack_sdk.errors import SlackClientError
from slack_sdk.socket_mode.builtin import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from observer.config.channels import SlackSettings
from observer.config.settings import Settings
from observer.model.errors import ObserverError
from observer.model.messages import Action
from observer.notify.channels.slack.mrkdwn import escape
from observer.notify.channels.slack.transport import SILENT, SlackError, Transport, web_client

log = logging.getLogger(__name__)

LONGEST_RETRY_SECONDS = 120
_CLOSE_SECONDS = 0.5  # the socket closes at once; the client's idle threads take seconds more


class Buttons:
    """Calls `act(action, incident id, actor)` for each click. Idle without an `app_token`."""

    def __init__(self, settings: Settings, act: Callable[[Action, int, str], object]) -> None:
        self._slack = settings.slack
        self._act = act
        self._transport = Transport(settings.slack)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="slack-buttons", daemon=True)

    def start(self) -> None:
        """Returns at once: a Slack that is down must not hold up the daemon."""
        if self._slack.app_token and self._slack.token:
            self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)

    def _listen(self) -> None:
        """Reconnects by itself, since the client would neither back off nor say why it failed."""
        client = _Client(self._transport, self._slack)
        client.socket_mode_request_listeners.append(self._receive)
        pause = 1
        while not self._stop.is_set():
            if not client.is_connected() and (reason := _connect(client)):
                log.warning("the Slack buttons are not connected: %s", reason)
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            else:
                pause = 1
            self._stop.wait(pause)
        client.close()

    def _receive(self, client: BaseSocketModeClient, request: SocketModeRequest) -> None:
        # First, because Slack waits only three seconds.
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        if request.payload.get("type") != "block_actions":
            return
        for click in request.payload.get("actions", ()):
            if click.get("action_id") in tuple(Action) and str(click.get("value")).isdecimal():
                self._carry_out(Action(click["action_id"]), int(click["value"]), request.payload)

    def _carry_out(self, action: Action, incident: int, payload: dict[str, Any]) -> None:
        user = payload.get("user") or {}
        try:
            self._act(action, incident, user.get("username") or user.get("id") or "Slack")
        except ObserverError as error:
            log.warning("a click on incident %d did nothing: %s", incident, error)
            self._apologise(payload, str(error))
        except Exception:  # the client's own log of it is silenced
            log.exception("a click on incident %d failed", incident)
            self._apologise(payload, "see the observer's log")

    def _apologise(self, payload: dict[str, Any], reason: str) -> None:
        channel, user = ((payload.get(key) or {}).get("id", "") for key in ("channel", "user"))
        try:
            self._transport.whisper(channel, user, f"That did not work: {escape(reason, 500)}")
        except SlackError as refusal:
            log.warning("%s", refusal)


def _connect(client: SocketModeClient) -> str | None:
    """Says why, if it fails."""
    try:
        client.connect_to_new_endpoint()
    except SlackError as refusal:
        return str(refusal)
    except (SlackClientError, OSError) as error:  # its text may hold the socket's secret address
        return type(error).__name__
    return None if client.is_connected() else "the WebSocket did not open"


class _Client(SocketModeClient):
    def __init__(self, transport: Transport, settings: SlackSettings) -> None:
        super().__init__(
            "", SILENT, web_client(settings), auto_reconnect_enabled=False, concurrency=4
        )
        self._transport = transport

    def issue_new_wss_url(self) -> str:
        return self._transport.socket_address()
