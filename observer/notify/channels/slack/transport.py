"""Single calls to Slack. Every failure becomes a `SlackError` that holds no secret."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, InvalidURL
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.webhook import WebhookClient

from observer.config.channels import SlackSettings
from observer.notify.channels.base import TIMEOUT_SECONDS, DeliveryError
from observer.notify.channels.slack.blocks import Payload

UNREACHABLE = "unreachable"

_AS_WRITTEN = {"parse": "none", "link_names": False}
_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
_CODE = re.compile(r"[a-z_]{1,60}")
_NO_SUCCESS = re.compile(r'^\s*<|"ok"\s*:\s*false')
_ADVICE = {
    "invalid_auth": "the token is wrong",
    "not_authed": "the token is wrong",
    "token_revoked": "install the app again and use its new token",
    "account_inactive": "install the app again and use its new token",
    "missing_scope": "give the app the scopes chat:write and chat:write.public",
    "channel_not_found": "check the name, and invite the app if the channel is private",
    "not_in_channel": "invite the app to the channel",
    "no_permission": "the app may not post there",
    "messages_tab_disabled": "turn on the Messages tab of the app, or use a channel",
    "is_archived": "the channel is archived",
}

# slack-sdk logs the addresses that it calls, and that of a webhook is a secret.
SILENT = logging.Logger("slack", logging.CRITICAL + 1)


class SlackError(DeliveryError):
    def __init__(self, code: str, detail: str = "", retry_after: float | None = None) -> None:
        detail = detail or _ADVICE.get(code, "")
        what = "cannot be reached" if code == UNREACHABLE else f"answered {code}"
        super().__init__(f"Slack {what}: {detail}" if detail else f"Slack {what}", retry_after)
        self.code = code


def web_client(settings: SlackSettings, timeout: int = TIMEOUT_SECONDS) -> WebClient:
    """It never retries by itself: after a dropped connection that would post twice."""
    token = settings.token.get_secret_value().strip() if settings.token else None
    base_url = settings.base_url.rstrip("/") + "/"
    return WebClient(token, base_url, timeout, retry_handlers=[], logger=SILENT)


class Transport:
    def __init__(self, settings: SlackSettings, timeout: int = TIMEOUT_SECONDS) -> None:
        self._settings = settings
        self._timeout = timeout

    def post(self, channel: str, payload: Payload, thread_ts: str | None = None) -> tuple[str, str]:
        """The id of the channel, and the message's own."""
        thread = {"thread_ts": thread_ts} if thread_ts else {}
        body = {"channel": channel, **payload, **thread, **_AS_WRITTEN, **_NO_PREVIEWS}
        answer = self._call("chat.postMessage", json=body)
        return str(answer.get("channel") or channel), str(answer.get("ts") or "")

    def edit(self, channel_id: str, ts: str, payload: Payload) -> None:
        # Slack keeps the old blocks unless it is given others, or an empty list.
        body = {"channel": channel_id, "ts": ts, "blocks": [], **payload, **_AS_WRITTEN}
        self._call("chat.update", json=body)

    def permalink(self, channel_id: str, ts: str) -> str | None:
        answer = self._call("chat.getPermalink", params={"channel": channel_id, "message_ts": ts})
        return answer.get("permalink")

    def identity(self) -> tuple[str, str]:
        """The app's user name, and its workspace."""
        answer = self._call("auth.test")
        return answer.get("user", "the app"), answer.get("team", "its workspace")

    def socket_address(self) -> str:
        token = self._settings.app_token
        params = {"token": token.get_secret_value().strip() if token else ""}
        return str(self._call("apps.connections.open", params=params).get("url"))

    def whisper(self, channel_id: str, user: str, text: str) -> None:
        body = {"channel": channel_id, "user": user, "text": text, **_AS_WRITTEN}
        self._call("chat.postEphemeral", json=body)

    def hook(self, payload: Payload) -> None:
        url = self._settings.webhook.get_secret_value().strip() if self._settings.webhook else ""
        with _refusals():
            client = WebhookClient(url, self._timeout, retry_handlers=[], logger=SILENT)
            response = client.send_dict(payload | _NO_PREVIEWS)
        if response.status_code >= 300:
            raise _refusal(response.status_code, response.body, response.headers)
        # A mistyped address may be redirected to a web page, which is a success only to HTTP.
        if _NO_SUCCESS.search(response.body):
            raise SlackError(
                "HTTP 200", "the answer is not that of a webhook that took the message"
            )

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        with _refusals():
            answer = web_client(self._settings, self._timeout).api_call(method, **arguments).data
        return answer if isinstance(answer, dict) else {}


@contextmanager
def _refusals() -> Iterator[None]:
    """Errors of the libraries may quote a token or an address, so none is passed on or chained."""
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if isinstance(response, dict):  # the answer was not JSON
            raise _refusal(response.get("status", 0), "", response.get("headers", {})) from None
        code = response.data.get("error") if isinstance(response.data, dict) else ""
        raise _refusal(response.status_code, code, response.headers) from None
    except (OSError, HTTPException, SlackClientError, ValueError) as error:
        raise SlackError(UNREACHABLE, _reason(error)) from None


def _reason(error: Exception) -> str:
    cause = getattr(error, "reason", error)
    if isinstance(cause, TimeoutError):
        return "it did not answer in time"
    if isinstance(cause, OSError):
        return (cause.strerror or "the connection was lost").lower()
    if isinstance(error, HTTPException) and not isinstance(error, InvalidURL):
        return "its answer broke off"
    return "the address or the token is malformed"


def _refusal(status: int, code: object, headers: Mapping[str, Any]) -> SlackError:
    if status == 429 or code in ("ratelimited", "rate_limited"):
        asked = str({name.lower(): value for name, value in headers.items()}.get("retry-after"))
        return SlackError("ratelimited", retry_after=float(asked) if asked.isdecimal() else None)
    return SlackError(str(code) if _CODE.fullmatch(str(code or "")) else f"HTTP {status}")
