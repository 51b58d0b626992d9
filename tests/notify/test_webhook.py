import pytest

from observer.model.incidents import News
from observer.report import incident_json
from tests.notify.examples import CATALOG, full_incident, incident


@pytest.fixture(autouse=True)
def tickets(office, hook):
    office.configure({}, channels={"tickets": hook.settings()}, notify=["tickets"])


def test_each_change_is_one_signed_event_with_the_incident_as_it_then_was(office, hook):
    office.cycle(latest := full_incident())
    steps = News.WIDENED, News.ACKNOWLEDGED, News.MUTED, News.RESOLVED, News.RECURRED
    for news in steps:
        latest = office.happen(latest, news)
        office.cycle()
    assert [kind.removeprefix("incident.") for kind, _ in hook.told()] == [
        "opened",
        "updated",
        "acknowledged",
        "updated",
        "resolved",
        "opened",
    ]
    assert hook.events[0].body == {
        "type": "incident.opened",
        "timestamp": "2026-03-10T06:00:00Z",
        "data": incident_json(full_incident(), CATALOG),
    }
    assert len({each.id for each in hook.events}) == 6


def test_a_storm_is_not_folded(office, hook):
    office.cycle(*(incident(n, f"feed.t{n}") for n in range(1, 31)))
    assert hook.told() == [("incident.opened", n) for n in range(1, 31)]


def test_an_owner_that_was_told_of_an_incident_hears_its_end(office, hook):
    office.configure({}, channels={"own": hook.settings()}, owners={"docks": {"notify": "own"}})
    office.cycle(opened := incident(), incident(2, "feed.vans", ("fleet",)))
    office.happen(office.happen(opened, News.ROOT_MOVED, owners=("fleet",)), News.RESOLVED)
    assert hook.told() == [(f"incident.{kind}", 1) for kind in ("opened", "updated", "resolved")]


@pytest.mark.parametrize("status", [302, 404, 429, 500])
def test_only_a_success_ends_the_retries_and_they_share_an_id(office, hook, status):
    hook.refusals = [(status, {"Location": hook.url})] * 2
    office.queue(incident())
    assert office.drain().error == f"the webhook answered HTTP {status}"
    assert office.drain(timeout=20).waiting == 0
    assert [attempt["webhook-id"] for attempt in hook.attempts] == [hook.events[0].id] * 3


def test_retry_after_is_obeyed(office, hook):
    hook.refusals = [(429, {"Retry-After": "90"})]
    office.queue(incident())
    assert [office.drain().sent for _ in range(2)] == [0, 0]
    office.wait(seconds=90)
    assert office.drain().sent == 1


def test_an_address_that_is_gone_gets_nothing_more_until_it_is_changed(office, hook):
    hook.refusals = [410]
    office.queue(incident(), incident(2, "feed.vans"))
    assert [office.drain(timeout=5).waiting for _ in range(2)] == [2, 2]
    assert len(hook.attempts) == 1
    moved = hook.settings(url=f"{hook.url}/v2")
    office.configure({}, channels={"tickets": moved}, notify=["tickets"])
    assert office.drain().waiting == 0 and [number for _, number in hook.told()] == [1, 2]
