import random
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median

import pytest

from observer.store import incidents, outbox
from tests.faults.plant import NEVER, Plant, alerts, metric, own_channels, statuses, store_of
from tests.support.forking import QuickSite
from tests.support.receivers import FakePagerDuty, MailServer, WebhookReceiver
from tests.support.site import eventually

pytestmark = pytest.mark.slow

KILLS = 50
CYCLES = 2_000


@pytest.fixture
def receivers():
    with FakePagerDuty() as pager, WebhookReceiver() as hook, MailServer() as mail:
        yield pager, hook, mail


def test_fifty_kills_lose_no_incident_and_no_message(tmp_path, slack, receivers):
    """Each life of the daemon has a new fault to find, and is killed a little after some step."""
    chance, tables = random.Random(8), [f"t{number:02}" for number in range(KILLS)]
    plant = Plant(tmp_path / "plant.db", "idle_one", "idle_two")
    site = QuickSite(tmp_path, **plant.settings(slack, schedule=NEVER), **own_channels(tables))
    pager, hook, mail = receivers
    owners = {
        t: site.settings["owners"][t] | {"notify": [f"page_{t}", f"mail_{t}"]} for t in tables
    }
    channels = {f"page_{t}": pager.settings(t) for t in tables}
    channels |= {f"mail_{t}": mail.settings(t) for t in tables} | {"hook": hook.settings()}
    site.configure(owners=owners, channels=channels, notify=["hook"])
    slack.slow(0.05)  # widens the one window in which a kill may repeat a message
    steps = [
        lambda: True,
        lambda: site.log.count("serving on"),
        lambda: site.log.count(" opened: "),
        lambda: len(slack.calls),
    ]
    lives_undelivered, reached = Counter(), Counter()
    (tmp_path / "daemon.log").touch()
    for life, table in enumerate(tables):
        plant.add(table)
        plant.spoil(table)
        step = chance.choice(steps) if life else None
        before = step and step()
        daemon = site.launch()
        try:
            if step and step is not steps[0]:
                slack.wait_for(lambda: step() > before, 60)  # noqa: B023
            time.sleep(chance.uniform(0, 0.1 if step is steps[-1] else 0.6))
        finally:
            daemon.kill()
        assert daemon.wait(30) == -signal.SIGKILL, site.log
        with store_of(site) as store, store.read() as db:
            undelivered = [
                row.room[1:]
                for row in db.execute(outbox.outbox.select())
                if row.channel == "slack" and row.post and not row.is_edit and not row.under
            ]
            opened = {each.diagnosis.root.asset[-3:] for each in incidents.unresolved(db)}
        lives_undelivered.update(set(undelivered))
        is_sent = table in opened and alerts(slack, table)
        reached["sent" if is_sent else "opened" if table in opened else "nothing"] += 1

    with site.daemon():
        eventually(lambda: len(site.incidents()) == KILLS)
        eventually(lambda: all(alerts(slack, table) for table in tables))
        eventually(lambda: metric(site, "undelivered_messages") == 0)
        assert sorted(statuses(site.incidents())) == [(table, "open") for table in tables]
    assert len(reached) == 3, reached
    for table in tables:
        # Once a message is recorded as delivered, it never goes out again.
        assert len(alerts(slack, table)) <= 1 + lives_undelivered[table]
    assert sum(len(alerts(slack, table)) for table in tables) == len(slack.top_level())
    assert sorted(pager.states().values()) == ["triggered"] * KILLS
    assert {key for key, _ in pager.states()} == {pager.key(table) for table in tables}
    assert {each["To"] for each in mail.messages} == {f"{table}@example.com" for table in tables}
    # A request that a kill made go out twice has the same id both times.
    opened = {each.id: each.body for each in hook.events if each.body["type"] == "incident.opened"}
    assert sorted(body["data"]["id"] for body in opened.values()) == list(range(1, KILLS + 1))
    with closing(sqlite3.connect(tmp_path / "state.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*) FROM observer_incidents").fetchall() == [(KILLS,)]


def footprint(pid):
    """Resident megabytes, open files and threads."""
    process = Path("/proc", str(pid))
    pages = int((process / "statm").read_text().split()[1])
    return pages / 256, *(len(list((process / part).iterdir())) for part in ("fd", "task"))


def test_memory_files_and_threads_stay_flat(tmp_path, plant, slack):
    """Cycles run back to back, while faults come and go, pages are read and files reloaded."""
    slack.rate = None
    site = QuickSite(tmp_path, **plant.settings(slack, schedule="0.01s", concurrency=1))
    samples = []
    with site.daemon() as daemon:
        for number, cycles in enumerate(range(0, CYCLES, 20)):
            if number % 5 == 0:
                (plant.mend if number % 10 else plant.spoil)("orders")
            if number % 10 == 0:
                site.configure(exposures=[{"name": f"board_{number}", "depends_on": ["orders"]}])
            eventually(lambda: site.cycles() >= cycles + 20)  # noqa: B023
            assert site.get("/metrics") and site.get("/")
            samples.append(footprint(daemon.pid))
    assert slack.messages
    assert site.log.count("reloaded the configuration") >= 5
    warm, last = (
        [median(each) for each in zip(*part, strict=True)]
        for part in (samples[20:40], samples[80:])
    )
    assert last[0] <= warm[0] + 5
    assert last[1] <= warm[1] + 4
    assert last[2] <= warm[2] + 4
