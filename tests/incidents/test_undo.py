import sys

import pytest

from tests.incidents.conftest import STATED

BREAKS = {
    "limit": "UPDATE refunds SET label = NULL WHERE side = 'a'",
    "column": "ALTER TABLE refunds DROP COLUMN side",
    "table": "DROP TABLE refunds",
}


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


def roots(observer, status):
    return [
        (i["id"], i["status"]) for i in observer("check", "--json", status=status).json["incidents"]
    ]


@pytest.mark.parametrize("steps", ["--expected", "--noise", "plain --noise"])
def test_reopening_takes_back_what_the_checks_were_taught(shop, observer, steps):
    for flag in steps.split():
        observer("resolve", 1, *[flag] * (flag != "plain"))
    assert roots(observer, status=0) == []
    assert "no longer counts as" in observer("reopen", 1).out
    observer("status", "raw.orders", status=1)
    assert roots(observer, status=1) == [(1, "open")]


@pytest.mark.parametrize("flag", ["--expected", "--noise"])
@pytest.mark.parametrize("fault", ["limit", "column", "table", "job"])
def test_every_kind_of_verdict_holds_and_can_be_taken_back(works, observer, fault, flag):
    works.configure(
        tables=[{"name": "refunds", "timestamp": False, "monitors": [*STATED, "schema"]}]
    )
    observer("check")
    if fault == "job":
        job = "track", "--job", "load", "--output", "refunds", "--"
        observer(*job, sys.executable, "-c", "exit(1)", status=1)
    else:
        works.plant.execute(BREAKS[fault])
    assert roots(observer, status=1) == [(1, "open")]
    observer("resolve", 1, flag)
    observer("check", "refunds")
    observer("reopen", 1)
    assert roots(observer, status=1) == [(1, "open")]
