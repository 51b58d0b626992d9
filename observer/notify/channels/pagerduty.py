"""PagerDuty, through its Events API v2."""

import json
from typing import Any

from observer.config.channels import PagerDutySettings
from observer.model.incidents import Severity
from observer.model.messages import Message, StateChange, Transition
from observer.notify.channels.base import Outgoing
from observer.notify.channels.http import Endpoint, reveal
from observer.notify.channels.plain import plain_line, shortened
from observer.store.outbox import Hold

LONGEST_SUMMARY = 1_024
LONGEST_SOURCE = 255
# Of one detail. With the few that a message has, the event stays under PagerDuty's 512 KB.
LONGEST_DETAIL = 10_000

_ACTIONS = {Transition.ACKNOWLEDGED: "acknowledge", Transition.RESOLVED: "resolve"}
_SEVERITIES = {Severity.HIGH: "critical", Severity.MEDIUM: "error", Severity.LOW: "warning"}


class PagerDutyChannel:
    def __init__(self, settings: PagerDutySettings, timeout: int) -> None:
        self._routing_key = settings.routing_key
        self._endpoint = Endpoint("PagerDuty", settings.url, timeout, {400: Hold.MESSAGE})

    def deliver(self, outgoing: Outgoing) -> None:
        message, change = outgoing.entry.message, outgoing.entry.change
        if change is None:
            return  # it was queued while the name stood for a channel that people read
        event: dict[str, Any] = {
            "routing_key": reveal(self._routing_key),
            "dedup_key": change.key,
            "event_action": _ACTIONS.get(change.transition, "trigger"),
        }
        if change.transition not in _ACTIONS:
            event |= {"client": "observer", "payload": _payload(message, change)}
            event |= {"client_url": message.url} if message.url else {}
        self._endpoint.post(json.dumps(event, ensure_ascii=False).encode())


def _payload(message: Message, change: StateChange) -> dict[str, Any]:
    details = {
        row.label or "Details": "\n".join(map(plain_line, row.lines)) for row in message.rows
    }
    details["About"] = plain_line((" · ".join((*message.footer, *message.remarks)),))
    if message.query and len(message.query) <= LONGEST_DETAIL:
        details["Query"] = message.query
    return {
        "summary": shortened(plain_line(message.title), LONGEST_SUMMARY),
        "source": shortened(change.source, LONGEST_SOURCE),
        "severity": _SEVERITIES[change.severity],
        "custom_details": {key: shortened(text, LONGEST_DETAIL) for key, text in details.items()},
    }
