"""Random days of faults, actions and Slack failures, through the real lifecycle."""

import random
import re
from dataclasses import replace

import pytest

from observer.incidents import lifecycle
from observer.model.incidents import Status
from observer.notify.content import incident as content
from observer.store import announcements, incidents
from tests.notify.examples import affected, anomaly, incident

FAILURES = ("internal_error", "hang_up", "html", "invalid_auth", "invalid_blocks")
TEAMS = ("docks", "billing", "fleet", "research")


def diagnose(broken, now):
    """Table n feeds table n + 1, in chains of three, so roots move and incidents merge."""
    for n in sorted(broken):
        chain = range(n + 1, n - n % 3 + 3)
        if not any(m in broken for m in range(n - n % 3, n)):
            symptoms = tuple(anomaly(f"feed.t{m}", bad_at=broken[m]) for m in chain if m in broken)
            radius = tuple(affected(f"feed.t{m}", TEAMS[m % 4]) for m in chain)
            root = anomaly(f"feed.t{n}", f"{now.hour} rows", bad_at=broken[n])
            made = incident(root=root, owners=(TEAMS[n % 4],)).diagnosis
            yield replace(made, symptoms=symptoms, blast_radius=radius)


def live_through(office, chance, tables):
    broken = dict.fromkeys(range(tables), office.now)
    for _ in range(14):
        now = office.wait(minutes=chance.choice((1, 5, 60)))
        for n in chance.sample(range(tables), chance.choice((1, 2, tables // 3))):
            if not broken.pop(n, None):
                broken[n] = now
        with office.store.read() as db:
            previous, next_id = incidents.recent(db), incidents.next_id(db)
        changes = lifecycle.track(previous, list(diagnose(broken, now)), now, next_id)
        changed = [change.after for change in changes]
        chance.choice((office.queue, office.queue, office.save))(*changed)
        if unresolved := [each for each in changed if each.status is not Status.RESOLVED]:
            one = chance.choice(unresolved)
            acted = chance.choice((lifecycle.acknowledged, lifecycle.resolved))(one, now, "oncall")
            office.queue(acted, only=one.id)
        office.slack.fail(chance.choice(FAILURES), times=chance.choice((0, 1, 5)))
        office.drain()


@pytest.mark.parametrize(("seed", "tables"), [(1, 6), (2, 12), (3, 120)])
def test_in_the_end_slack_shows_each_incident_as_it_is(office, slack, seed, tables):
    live_through(office, random.Random(seed), tables)
    slack.recover()
    office.cycle()
    with office.store.read() as db:
        stored, told = incidents.recent(db), announcements.load(db)
    announced = {a.incident for a in told if a.role is announcements.AnnouncementRole.LEAD}
    assert announced >= {each.id for each in stored if each.status is not Status.RESOLVED}
    assert tables < 120 or any(a.storm for a in told)
    assert len(slack.top_level()) == len({a.storm or a.post for a in told})
    for each in (each for each in stored if each.id in announced):
        mark = content.mark(each)
        current = rf"(?s)\A{mark}.*Root cause.*Incident {each.id} |{mark} {each.id} feed"
        assert any(re.search(current, message.text) for message in slack.messages)
    calls = len(slack.calls)
    office.cycle()
    assert len(slack.calls) == calls
