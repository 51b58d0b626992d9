from datetime import timedelta

import pytest

from observer.model.findings import Notice, Silence
from observer.model.incidents import SilenceGroup
from observer.notify.dispatch.digest import DigestItems, announce_digest, digest_due
from tests.notify.examples import CATALOG, asset

ADDED = Notice(asset("feed.rides"), "added:tip", "has a new column, tip")
SLOWER = Notice(None, "drift", "rebuild_fares has slowed by 40%", job="rebuild_fares")


def owners_of(notice):
    return ("docks",) if notice.asset else ()


@pytest.fixture
def offer(office):
    def after(notices=(), unowned=(), silences=(), **length):
        items = DigestItems({n: owners_of(n) for n in notices}, unowned, dict(silences))
        now = office.wait(**length)
        with office.store.write() as db:
            announce_digest(db, items, office.settings, CATALOG, now)
        assert office.drain().waiting == 0

    return after


def test_each_channel_gets_its_own_at_the_local_time(office, offer, slack):
    office.configure(timezone="America/Chicago")  # 09:00 there is 14:00 UTC, eight hours away
    everything = [ADDED, SLOWER], [asset("scratch.copy")]
    offer(*everything)
    offer(*everything, hours=7, minutes=59)
    assert not slack.messages
    offer(*everything, minutes=1)
    (docks,), (default,) = slack.top_level("#docks"), slack.top_level("#data-alerts")
    assert "new column" in docks.text and "scratch" not in docks.text and "<!" not in docks.text
    assert "rebuild_fares: has slowed" in default.text and "No owner: scratch.copy" in default.text
    with office.store.read() as db:
        assert not digest_due(db, office.settings, office.wait(hours=23))


def test_what_was_told_is_counted_and_not_repeated(offer, slack):
    for _ in range(4):
        offer([ADDED], [asset("scratch.copy")], days=1)
    assert len(slack.messages) == 2
    offer([ADDED, Notice(ADDED.asset, "drift", "is shrinking")], days=1)
    assert "tip" not in slack.messages[2].text and "1 earlier notice" in slack.messages[2].text


def test_a_week_of_downtime_is_one_digest_however_long(offer, slack):
    offer()
    notices = [Notice(asset(f"feed.t{n}"), "drift", "is shrinking") for n in range(1000)]
    offer(notices, days=7)
    offer([ADDED], minutes=5)
    (digest,) = slack.messages
    assert "and 975 more" in digest.shown


def test_a_clock_that_was_far_ahead_does_not_end_the_digests(offer, slack):
    offer(days=365)
    offer([ADDED], days=-365)
    offer([ADDED], days=1)
    assert len(slack.messages) == 1


def test_a_silence_is_told_every_day_for_as_long_as_it_lasts(office, offer, slack):
    terms = Silence(asset("feed.rides"), office.now, office.now + timedelta(days=60), id=4)
    silence = SilenceGroup(terms, (terms.asset,))
    for _ in range(3):
        offer(silences={silence: ["docks"]}, days=1)
    for channel in ("#docks", "#data-alerts"):
        assert ["observer unsilence 4" in m.text for m in slack.top_level(channel)] == [True, True]
