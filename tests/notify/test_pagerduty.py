from dataclasses import replace

import pytest

from observer.model.incidents import News, Severity
from tests.notify.examples import affected, after, full_incident, incident


@pytest.fixture(autouse=True)
def two_pagers(office, pager):
    office.configure(
        slack={},
        channels={"main": pager.settings(), "other": pager.settings("other")},
        owners={"docks": {"notify": "main"}, "fleet": {"notify": "other"}, "billing": {}},
        server={"public_url": "https://observer.example"},
    )


def test_an_incident_is_triggered_acknowledged_and_resolved_on_one_key(office, pager):
    office.cycle(opened := full_incident())
    office.cycle()
    office.happen(office.happen(opened, News.ACKNOWLEDGED, actor="sam"), News.RESOLVED)
    office.cycle()
    assert pager.actions() == ["trigger", "acknowledge", "resolve"]
    assert list(pager.states().values()) == ["resolved"]  # so fleet, downstream, was not paged
    trigger = pager.events[0]
    assert trigger["client_url"] == "https://observer.example/incidents/1"
    assert trigger["payload"]["summary"] == "feed.rides.dock_id: 22% null, usually 0%"
    assert trigger["payload"]["severity"] == "critical"
    assert "firmware = 'v9'" in trigger["payload"]["custom_details"]["Why"]


def test_a_new_owner_is_paged_and_the_old_one_is_released(office, pager):
    office.cycle(opened := incident())
    moved = office.happen(opened, News.ROOT_MOVED, owners=("fleet",))
    assert (pager.actions(), pager.actions("other")) == (["trigger", "resolve"], ["trigger"])
    back = office.happen(moved, News.ROOT_MOVED, owners=("docks",))
    assert list(pager.states().values()) == ["triggered", "resolved"]
    office.happen(back, News.RESOLVED)
    assert list(pager.states().values()) == ["resolved", "resolved"]


def test_two_names_for_one_service_keep_one_alert_across_owners(office, pager):
    office.configure(
        slack={},
        channels={"main": pager.settings(), "twin": pager.settings()},
        owners={"docks": {"notify": "main"}, "fleet": {"notify": "twin"}},
    )
    office.cycle(opened := incident())
    office.happen(opened, News.ROOT_MOVED, owners=("fleet",))
    assert "resolve" not in pager.actions() and pager.pages == 1


def test_a_merged_incident_is_resolved_where_it_was_triggered(office, pager):
    office.cycle(incident(), second := incident(2, "feed.vans", ("fleet",)))
    office.happen(second, News.MERGED, into=1)
    assert (pager.actions(), pager.actions("other")) == (["trigger"], ["trigger", "resolve"])


def test_a_mute_stops_the_escalation_and_its_end_pages_again(office, pager):
    office.cycle(opened := incident())
    muted = office.happen(opened, News.MUTED, actor="sam")
    assert list(pager.states().values()) == ["acknowledged"]
    office.happen(muted, News.UNMUTED)
    assert list(pager.states().values()) == ["triggered"] and pager.pages == 2


def test_a_fault_that_comes_and_goes_stops_paging_and_is_resolved_in_the_end(office, pager):
    office.cycle(latest := incident())
    for _ in range(6):
        latest = office.happen(office.happen(latest, News.RESOLVED), News.RECURRED)
    office.happen(latest, News.RESOLVED)
    assert pager.pages == 3 and list(pager.states().values()) == ["triggered"]
    office.wait(hours=6)
    office.cycle()
    assert list(pager.states().values()) == ["resolved"]


def test_a_slight_incident_pages_once_it_has_grown(office, pager):
    office.configure({}, channels={"main": pager.settings(min_severity="high")}, notify=["main"])
    office.cycle(slight := incident(severity=Severity.MEDIUM))
    assert not pager.events
    office.happen(slight, News.WIDENED, severity=Severity.HIGH)
    assert pager.actions() == ["trigger"]


def test_a_storm_is_one_page_that_lasts_as_long_as_any_of_its_incidents(office, pager):
    office.cycle(*(storm := [incident(n, f"feed.t{n}") for n in range(1, 41)]))
    office.cycle(late := incident(41, "feed.late"))
    assert pager.pages == 1 and "41 incidents" in pager.events[-1]["payload"]["summary"]
    office.cycle(*(after(each, News.RESOLVED, office.now) for each in storm))
    assert list(pager.states().values()) == ["triggered"]
    office.happen(late, News.RESOLVED)
    assert list(pager.states().values()) == ["resolved"]


def test_a_reminder_triggers_again(office, pager):
    office.configure({}, channels={"main": pager.settings(reminder="1h")}, notify=["main"])
    for _ in range(4):
        office.cycle(incident())
        office.wait(minutes=30)
    assert pager.actions() == ["trigger", "trigger"]


def test_the_largest_incident_keeps_within_the_limits(office, pager):
    long = "🚲" * 5_000
    radius = tuple(affected(f"{long}.{n}", f"{long}{n % 30}") for n in range(300))
    huge = incident(root=f"feed.{long}", summary=long, evidence=(long,) * 50, blast_radius=radius)
    office.cycle(replace(huge, id=2**60))
    assert pager.pages == 1


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_outage_loses_nothing_and_keeps_the_order(office, pager, status):
    pager.refusals = [status] * 3
    office.queue(opened := incident())
    office.queue(seen := after(opened, News.ACKNOWLEDGED, office.now, actor="sam"))
    office.queue(after(seen, News.RESOLVED, office.now))
    assert office.drain(timeout=20).waiting == 0
    assert pager.actions() == ["trigger", "acknowledge", "resolve"]


def test_a_bad_request_is_not_repeated_until_the_key_is_mended(office, pager):
    pager.refusals = [400]
    office.queue(incident())
    assert "PagerDuty answered HTTP 400" in office.drain(timeout=20).error
    assert office.drain().waiting == 1 and len(pager.attempts) == 1
    office.configure({}, channels={"main": pager.settings("mended")}, notify=["main"])
    assert office.drain().waiting == 0 and pager.actions("mended") == ["trigger"]


def test_a_bad_request_holds_up_no_later_page(office, pager):
    pager.refusals = [400]
    office.cycle(incident(), incident(2, "feed.vans"))
    assert len(pager.attempts) == 2 and "feed.vans" in pager.events[0]["payload"]["summary"]
