import sys

import pytest


@pytest.mark.parametrize("action", ["ack", "mute", "resolve"])
def test_reopening_pages_again_and_stays_the_same_incident(pager, broken, observer, action):
    observer(action, 1)
    assert "Incident 1 is open" in observer("reopen", 1).out
    found = observer("check", "--json", status=1).json["incidents"]
    assert [(each["id"], each["status"]) for each in found] == [(1, "open")]
    assert list(pager.states().values()) == ["triggered"] and pager.pages == 2


def test_an_incident_whose_fault_has_a_newer_one_stays_resolved(broken, observer):
    observer("resolve", 1)
    observer("check", "--at", "2999-01-01", status=1)
    assert "is now incident 2" in observer("reopen", 1, status=2).err


def test_a_job_that_fails_once_more_after_a_resolve_is_back(works, observer):
    def fail():
        observer("track", "--job", "load", "--", sys.executable, "-c", "exit(1)", status=1)

    fail()
    observer("check", status=1)
    observer("resolve", 1)
    observer("check")
    fail()
    observer("check", status=1)


def test_it_cannot_be_both_expected_and_noise(broken, observer):
    assert "either" in observer("resolve", 1, "--expected", "--noise", status=2).err


def test_the_whole_night_on_a_postgresql_store(works, pager, observer, postgres_url):
    works.configure(store=postgres_url)
    works.plant.spoil("orders")
    observer("check", status=1)
    for command in ("ack 1", "silence * --for 1h", "check", "unsilence 1", "resolve 1", "report"):
        observer(*command.split())
    assert works.health("sales", status=1) == ["affected"]
    observer("reopen", 1)
    assert pager.actions() == ["trigger", "acknowledge", "resolve", "trigger"]
