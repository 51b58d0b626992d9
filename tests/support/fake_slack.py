"""A Slack on the loopback interface: the Web API, an incoming webhook and Socket Mode.

with FakeSlack() as slack:
    settings = {"slack": slack.settings(), ...}     # or slack.webhook_settings()
    slack.fail("ratelimited", times=1, retry_after=2)
    ...
    slack.wait_for(lambda: slack.top_level("#ingest"))
"""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.support.slack_limits import refusal

TOKEN = "xoxb-fake-bot-secret"
APP_TOKEN = "xapp-fake-app-secret"
WEBHOOK_PATH = "/services/fake-webhook-secret"
WEBHOOK_CHANNEL = "#webhook"
BURST = 3  # posts that a channel may be ahead of its rate


@dataclass
class Message:
    channel: str  # the name
    ts: str
    thread_ts: str | None
    versions: list[dict]  # as posted, and after each edit
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        return self.versions[-1].get("text", "")

    @property
    def blocks(self):
        return self.versions[-1].get("blocks", [])

    @property
    def shown(self):
        """All the text of its blocks."""
        parts = (part for block in self.blocks for part in block.get("elements", [block]))
        texts = (part["text"] for part in parts if "text" in part)
        return "\n".join(text["text"] if isinstance(text, dict) else text for text in texts)

    @property
    def buttons(self):
        rows = (block for block in self.blocks if block["type"] == "actions")
        return {button["text"]["text"]: button for row in rows for button in row["elements"]}


@dataclass
class Call:
    method: str
    body: dict
    at: float = field(default_factory=time.monotonic)
    error: str | None = None


@dataclass
class _Fault:
    error: str | None
    times: float
    method: str | None
    channel: str | None
    status: int
    retry_after: int
    delay: float = 0


class FakeSlack:
    """`channels`: the only ones that exist; by default all do. `rate`: posts a second to one."""

    def __init__(self, channels=None, rate=1.0):
        self.channels = channels and set(channels)
        self.rate = rate
        self.messages, self.calls, self.whispers = [], [], []
        self._faults, self._ids, self._due = [], {}, {}
        self._serial = count(1)
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._port, self._server, self._sockets = 0, None, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.stop()
        if self._sockets:
            self._sockets.close()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.slack, self._port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self._port}/api/"

    @property
    def webhook_url(self):
        return f"http://127.0.0.1:{self._port}{WEBHOOK_PATH}"

    def settings(self, **more):
        return {"token": TOKEN, "channel": "#data-alerts", "base_url": self.base_url, **more}

    def webhook_settings(self, **more):
        return {"webhook": self.webhook_url, "base_url": self.base_url, **more}

    @contextmanager
    def down(self):
        """Connections are refused."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    def fail(self, error, times=float("inf"), method=None, channel=None, status=200, retry_after=1):
        """`ratelimited` is a 429, `hang_up` drops the connection, `html` is a proxy's 502 page."""
        self._faults.append(_Fault(error, times, method, channel, status, retry_after))

    def slow(self, seconds, times=float("inf"), channel=None):
        """The message is taken at once, and the answer comes late."""
        self._faults.append(_Fault(None, times, None, channel, 200, 0, seconds))

    def recover(self):
        self._faults.clear()

    def top_level(self, channel=None):
        return [m for m in self.messages if not m.thread_ts and channel in (None, m.channel)]

    def replies(self, parent):
        return [message for message in self.messages if message.thread_ts == parent.ts]

    def permalink(self, message):
        path = f"{self._ids[message.channel]}/p{message.ts.replace('.', '')}"
        return f"https://slack.example/archives/{path}"

    def wait_for(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still waiting, after these calls: {self.calls}"
            time.sleep(0.01)
        return result

    @property
    def sockets(self):
        from tests.support.fake_slack_sockets import SocketServer

        with self._lock:
            self._sockets = self._sockets or SocketServer()
        return self._sockets

    def click(self, message, label, user="oncall"):
        """Presses a button, and returns once the app has acknowledged it."""
        payload = {
            "type": "block_actions",
            "user": {"id": "U0CLICKER", "username": user},
            "channel": {"id": self._ids[message.channel]},
            "actions": [message.buttons[label]],
        }
        self.wait_for(lambda: self.sockets.connections)
        envelope = self.sockets.send("interactive", payload)
        self.wait_for(lambda: envelope in self.sockets.acknowledged, seconds=3)

    def answer(self, method, token, body):
        """The status, the headers and the answer; or None to drop the connection."""
        call = Call(method, body)
        with self._lock:
            self.calls.append(call)
            fault = self._take_fault(method, self._name(body.get("channel")))
            answer = {"error": fault.error} if fault.error else self._serve(method, token, body)
            call.error = answer.get("error")
        self._closing.wait(fault.delay)
        if call.error == "hang_up":
            return None
        if call.error == "html":
            return 502, {}, "<html>Bad gateway</html>"
        status, headers = fault.status, {}
        if call.error == "ratelimited":
            status, headers = 429, {"Retry-After": str(fault.retry_after or 1)}
        if method == "webhook":
            return max(status, 400) if call.error else 200, headers, call.error or "ok"
        return status, headers, {"ok": not call.error, **answer}

    def _take_fault(self, method, channel):
        for fault in self._faults:
            if (
                fault.times > 0
                and fault.method in (None, method)
                and fault.channel in (None, channel)
            ):
                fault.times -= 1
                return fault
        return _Fault(None, 0, None, None, 200, 0)

    def _serve(self, method, token, body):
        if method == "webhook":
            return self._post({**body, "channel": WEBHOOK_CHANNEL})
        if token != (APP_TOKEN if method == "apps.connections.open" else TOKEN):
            return {"error": "invalid_auth"}
        handlers = {
            "auth.test": lambda _: {"user": "observer", "team": "Example"},
            "apps.connections.open": lambda _: {"url": self.sockets.url},
            "chat.postMessage": self._post,
            "chat.update": self._update,
            "chat.getPermalink": self._permalink,
            "chat.postEphemeral": lambda body: self.whispers.append(body) or {},
        }
        return handlers[method](body) if method in handlers else {"error": "unknown_method"}

    def _post(self, body):
        channel = self._name(body.get("channel"))
        if not channel or (self.channels and channel not in self.channels):
            return {"error": "channel_not_found"}
        if error := refusal(body) or self._throttle(channel):
            return {"error": error}
        if body.get("thread_ts") and not self._find(body["channel"], body["thread_ts"]):
            return {"error": "thread_not_found"}
        ts = f"1700000000.{next(self._serial):06}"
        self.messages.append(Message(channel, ts, body.get("thread_ts"), [body]))
        return {"channel": self._ids.setdefault(channel, f"C{len(self._ids):08}"), "ts": ts}

    def _update(self, body):
        if body.get("channel") not in self._ids.values():  # names are not accepted here
            return {"error": "channel_not_found"}
        message = self._find(body["channel"], body.get("ts"))
        if error := refusal(body, is_update=True) if message else "message_not_found":
            return {"error": error}
        minute = [c for c in self.calls if c.method == "chat.update" and not c.error]
        if self.rate and sum(c.at > time.monotonic() - 60 / self.rate for c in minute) > 50:
            return {"error": "ratelimited"}
        message.versions.append({"blocks": message.blocks, **body})
        return {"channel": body["channel"], "ts": message.ts}

    def _permalink(self, body):
        message = self._find(body.get("channel"), body.get("message_ts"))
        return {"permalink": self.permalink(message)} if message else {"error": "message_not_found"}

    def _throttle(self, channel):
        if not self.rate:
            return None
        due = max(self._due.get(channel, 0), time.monotonic())
        if due - time.monotonic() > BURST / self.rate:
            return "ratelimited"
        self._due[channel] = due + 1 / self.rate
        return None

    def _name(self, channel):
        names = {channel_id: name for name, channel_id in self._ids.items()}
        return names.get(channel, channel)

    def _find(self, channel, ts):
        name = self._name(channel)
        return next((m for m in self.messages if (m.channel, m.ts) == (name, ts)), None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(raw) < length:  # the client was killed
            return
        is_json = "json" in self.headers.get("Content-Type", "")
        body = json.loads(raw or "{}") if is_json else dict(parse_qsl(raw.decode()))
        path = urlsplit(self.path).path
        method = "webhook" if path == WEBHOOK_PATH else path.removeprefix("/api/")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if path.startswith("/services/") and method != "webhook":
            self._reply(404, {}, "no_service")
        elif answer := self.server.slack.answer(method, token, body):
            self._reply(*answer)

    def _reply(self, status, headers, answer):
        data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        kind = "text/html" if isinstance(answer, str) else "application/json"
        try:
            self.send_response(status)
            for name, value in {
                **headers,
                "Content-Type": kind,
                "Content-Length": len(data),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the client gave up, as some tests intend

    def log_message(self, *_):
        pass
