from datetime import timedelta

import pytest

from observer.notify.dispatch.announce import announce
from observer.notify.dispatch.sender import Sender, SenderTiming
from observer.store import incidents, outbox
from tests.notify import examples
from tests.support.fake_slack import FakeSlack
from tests.support.receivers import FakePagerDuty, MailServer, WebhookReceiver

QUICK = SenderTiming(pace=0, first_retry=0.02, longest_retry=0.1, grace=0.1)


class Office:
    """Plays the cycle's part. Each drain has a new sender, as after a restart."""

    def __init__(self, store, slack):
        self.store, self.slack, self.now = store, slack, examples.START
        self.configure()

    def configure(self, slack=None, **more):
        """`slack={}` turns Slack off."""
        self.settings = examples.settings(self.slack.settings() if slack is None else slack, **more)

    def wait(self, **length):
        self.now += timedelta(**length)
        return self.now

    def save(self, *changed):
        with self.store.write() as db:
            incidents.save(db, changed)

    def queue(self, *changed, only=None):
        with self.store.write() as db:
            incidents.save(db, changed)
            announce(db, self.settings, examples.CATALOG, self.now, only)

    def sender(self, timing=QUICK):
        return Sender(self.store, self.settings, timing)

    def drain(self, sender=None, **options):
        return (sender or self.sender()).drain(lambda: self.now, **options)

    def cycle(self, *changed):
        self.queue(*changed)
        assert self.drain().waiting == 0

    def happen(self, incident, news, *details, **more):
        """Half an hour later, something happens and is announced."""
        changed = examples.after(incident, news, self.wait(minutes=30), *details, **more)
        self.cycle(changed)
        return changed

    def backlog(self):
        with self.store.read() as db:
            return outbox.undelivered(db)


@pytest.fixture
def slack():
    with FakeSlack(rate=None) as fake:
        yield fake


@pytest.fixture
def pager():
    with FakePagerDuty() as fake:
        yield fake


@pytest.fixture
def hook():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def office(store, slack):
    return Office(store, slack)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """slack-sdk would send even a loopback WebSocket through the proxy of the environment."""
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
