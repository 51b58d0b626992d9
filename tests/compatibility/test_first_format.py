"""What a format 1 store may hold besides what the frozen one does, on both databases."""

import json
from contextlib import closing
from datetime import datetime

import pytest
import sqlalchemy as sa
from alembic import command

from observer.config.urls import parse_url
from observer.notify.dispatch.errors import announce_errors
from observer.store import incidents
from observer.store.database import Store
from observer.store.errors import all_errors
from observer.store.silences import all_silences, take_id
from observer.store.upgrade import alembic_config
from tests.compatibility.freeze import HERE
from tests.notify.conftest import Office
from tests.notify.examples import CATALOG
from tests.support.fake_slack import FakeSlack

FROZEN = (HERE / "stores/0001.sql").read_text().splitlines()
THEN = datetime(2026, 3, 10, 5)


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, tmp_path):
    """Opens a format 1 store that has the given rows, by table."""
    on_sqlite = request.param == "sqlite"
    given = "sqlite:///state.db" if on_sqlite else request.getfixturevalue("postgres_url")
    url = parse_url(given, tmp_path)

    def open_with(**tables):
        engine = sa.create_engine(url if on_sqlite else url.set(drivername="postgresql+psycopg"))
        with engine.begin() as db:
            command.upgrade(alembic_config(db), "0001")
            for name, rows in tables.items():
                db.execute(
                    sa.Table(f"observer_{name}", sa.MetaData(), autoload_with=db).insert(), rows
                )
        engine.dispose()
        return closing(Store(url))

    return open_with


def test_an_undelivered_message_is_sent_with_its_mentions_and_its_text_as_text(upgraded):
    text = "🔴 a.b: 3 &lt; 4\nRoot cause: a.b · docks <!subteam^S01DOCKS>\nWhy: &lt;!here&gt;"
    entry = {"channel": "#docks", "payload": json.dumps({"text": text}), "queued_at": THEN}
    with upgraded(outbox=[entry | {"is_edit": False}]) as store, FakeSlack() as slack:
        assert Office(store, slack).drain().waiting == 0
        assert [(each.channel, each.text) for each in slack.messages] == [("#docks", text)]


def test_an_outage_that_was_announced_ends_in_the_same_thread(upgraded):
    began, error = "2026-03-10T05:00:00+00:00", {"asset": None, "message": "down"}
    episode = {"began": began, "channel": "#data-alerts", "spoke_at": began}
    with FakeSlack() as slack:
        posted = slack.answer(
            "chat.postMessage", slack.settings()["token"], {"channel": "#data-alerts", "text": "x"}
        )[2]
        post = {"key": f"trouble:{began}", "shown": "", "shown_ageless": "", "shown_at": THEN}
        with upgraded(
            state=[{"key": "slack_trouble", "value": json.dumps(episode)}],
            posts=[post | {"channel_id": posted["channel"], "ts": posted["ts"]}],
            troubles=[{"scope": "connection dw", "troubles": json.dumps([error])}],
        ) as store:
            office = Office(store, slack)
            with store.write() as db:
                assert [each.message for each in all_errors(db)] == ["down"]
                announce_errors(db, [], office.settings, CATALOG, office.now)
            office.drain()
    notice, reply = slack.messages
    assert "recovered after 1h" in notice.text and reply.thread_ts == notice.ts


def test_the_rows_of_one_silence_share_an_id_and_the_next_gets_another(upgraded):
    terms = {"start": THEN, "end": datetime(2026, 5, 1), "reason": None}
    rows = [terms | {"asset": "a"}, terms | {"asset": "b"}, terms | {"asset": "c", "reason": "x"}]
    with upgraded(silences=rows) as store, store.write() as db:
        ids = {each.asset: each.id for each in all_silences(db)}
        assert ids["a"] == ids["b"] != ids["c"] and take_id(db) == 3


def test_a_timeline_says_how_it_was_resolved(upgraded):
    row = next(line for line in FROZEN if line.startswith('INSERT INTO "observer_incidents"'))
    stored = json.loads(row[row.index("{") : row.rindex("}") + 1])
    endings = [
        ("Recovered after 1d", None),
        ("Resolved", "sam"),
        ("Resolved as expected: the new level is normal", "sam"),
    ]
    rows = []
    for number, (text, actor) in enumerate(endings, start=1):
        stored["timeline"][-1] |= {"text": text, "actor": actor}
        rows.append({"id": number, "resolved_at": THEN, "incident": json.dumps(stored)})
    with upgraded(incidents=rows) as store, store.read() as db:
        found = incidents.recent(db)[::-1]
    assert [each.resolution for each in found] == ["recovered", "manual", "expected"]
    assert [each.timeline[-1].in_full for each in found] == [text for text, _ in endings]
