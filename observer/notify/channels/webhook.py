"""An incident's JSON, posted to any address and signed as Standard Webhooks says."""

import hmac
import json
import time
from base64 import b64encode

from observer.config.channels import WebhookSettings, signing_key
from observer.notify.channels.base import Outgoing
from observer.notify.channels.http import Endpoint
from observer.report import time_json
from observer.store.outbox import Hold

_HOLDS = {410: Hold.CHANNEL, 413: Hold.MESSAGE}


class WebhookChannel:
    def __init__(self, settings: WebhookSettings, timeout: int) -> None:
        self._key = signing_key(settings.secret) if settings.secret else None
        self._endpoint = Endpoint("the webhook", settings.url, timeout, _HOLDS)

    def deliver(self, outgoing: Outgoing) -> None:
        change = outgoing.entry.change
        if change is None or change.incident is None:
            return  # it was queued while the name stood for another type of channel
        event = {
            "type": f"incident.{change.transition}",
            "timestamp": time_json(outgoing.entry.queued_at),
            "data": change.incident,
        }
        body = json.dumps(event, separators=(",", ":")).encode()
        self._endpoint.post(body, self._headers(change.id, body))

    def _headers(self, identifier: str, body: bytes) -> dict[str, str]:
        """Each attempt is signed anew, since receivers refuse an old timestamp."""
        timestamp = str(int(time.time()))
        headers = {"webhook-id": identifier, "webhook-timestamp": timestamp}
        if self._key:
            digest = hmac.digest(self._key, f"{identifier}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{b64encode(digest).decode()}"
        return headers
