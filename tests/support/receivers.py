"""A local PagerDuty, a receiver of webhooks and a mail server."""

import json
import threading
from base64 import b64encode
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import jsonschema
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.servers import free_port

SIGNING_SECRET = "whsec_" + b64encode(b"a signing secret of thirty bytes").decode()


class _Server:
    """Answers with the statuses in `refusals` first. It fails its test if a request was invalid."""

    def __init__(self):
        self.refusals, self.attempts, self.invalid = [], [], []
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/hush-path"
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
        assert self.invalid == []

    def answer(self, headers, body):
        self.attempts.append(headers)
        self.answering.wait()
        if self.refusals:
            refusal = self.refusals.pop(0)
            return refusal if isinstance(refusal, tuple) else (refusal, {})
        try:
            assert headers["Content-Type"] == "application/json"
            return self.take(headers, body), {}
        except (AssertionError, jsonschema.ValidationError, WebhookVerificationError) as error:
            self.invalid.append(error)
            return 400, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) < length:  # the client was killed
            return
        status, headers = self.server.owner.answer(self.headers, body)
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": "0"}.items():
                self.send_header(name, value)
            self.end_headers()
        except ConnectionError:
            pass  # the client gave up, as some tests intend

    def log_message(self, *_):
        pass


def _text(most=None):
    return {"type": "string", "minLength": 1} | ({"maxLength": most} if most else {})


def _record(required, **properties):
    shape = {"type": "object", "properties": properties, "additionalProperties": False}
    return shape | {"required": required}


# The fields of /v2/enqueue in PagerDuty's OpenAPI description, with the limits from its manual.
_EVENT = _record(
    ["routing_key", "event_action", "dedup_key"],
    routing_key=_text(32) | {"minLength": 32},
    event_action={"enum": ["trigger", "acknowledge", "resolve"]},
    dedup_key=_text(255),
    client=_text(),
    client_url=_text() | {"pattern": "^https?://"},
    payload=_record(
        ["summary", "severity", "source"],
        summary=_text(1_024),
        severity={"enum": ["critical", "error", "warning", "info"]},
        source=_text(),
        custom_details={"type": "object"},
    ),
) | {
    "if": {"properties": {"event_action": {"const": "trigger"}}},
    "then": {"required": ["payload"]},
}


class FakePagerDuty(_Server):
    """An alert belongs to one routing key, and a trigger after its resolve opens a new one."""

    def __init__(self):
        super().__init__()
        self.events, self.pages, self._alerts = [], 0, {}

    @staticmethod
    def key(service):
        return f"hush-{service}".ljust(32, "0")

    def settings(self, service="main", **more):
        return {"type": "pagerduty", "routing_key": self.key(service), "url": self.url, **more}

    def states(self):
        """By routing key and dedup key."""
        return dict(self._alerts)

    def actions(self, service="main"):
        return [e["event_action"] for e in self.events if e["routing_key"] == self.key(service)]

    def take(self, headers, body):
        assert len(body) <= 512_000
        jsonschema.validate(event := json.loads(body), _EVENT)
        self.events.append(event)
        alert, action = (event["routing_key"], event["dedup_key"]), event["event_action"]
        is_live = self._alerts.get(alert, "resolved") != "resolved"
        if action == "trigger" and not is_live:
            self._alerts[alert], self.pages = "triggered", self.pages + 1
        elif action != "trigger" and is_live:
            self._alerts[alert] = f"{action}d"
        return 202


class Received(NamedTuple):
    id: str
    body: dict


class WebhookReceiver(_Server):
    """Verifies each request with the reference library of Standard Webhooks."""

    def __init__(self):
        super().__init__()
        self.events = []

    def settings(self, **more):
        return {"type": "webhook", "url": self.url, "secret": SIGNING_SECRET, **more}

    def told(self):
        return [(each.body["type"], each.body["data"]["id"]) for each in self.events]

    def take(self, headers, body):
        verified = Webhook(SIGNING_SECRET).verify(body, dict(headers))
        self.events.append(Received(headers["webhook-id"], verified))
        return 204


class MailServer:
    """A real SMTP server."""

    def __init__(self):
        self.messages, self.refuses = [], False
        self._controller = Controller(self, hostname="127.0.0.1", port=free_port())

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def settings(self, to="oncall", options="", **more):
        people = f"from=observer@example.com&to={to}@example.com"
        url = f"mailto://127.0.0.1:{self._controller.port}?{people}{options}"
        return {"type": "apprise", "url": url, **more}

    def subjects(self, to="oncall"):
        return [each["Subject"] for each in self.messages if each["To"] == f"{to}@example.com"]

    async def handle_DATA(self, server, session, envelope):
        if self.refuses:
            return "451 try again later"
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
