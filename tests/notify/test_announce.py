from dataclasses import replace

import pytest
import sqlalchemy as sa

from observer.incidents import lifecycle
from observer.model.findings import Kind
from observer.model.incidents import News, Resolution, Severity
from observer.store import announcements, outbox
from tests.notify.conftest import Office
from tests.notify.examples import OWNERS, affected, after, anomaly, full_incident, incident, revised


def channels(slack):
    return sorted(message.channel for message in slack.top_level())


def test_one_fault_with_twenty_symptoms_is_one_message(office, slack):
    names = [f"clean.t{n:02}" for n in range(20)]
    radius = tuple(affected(name, "research") for name in names)
    office.cycle(incident(symptoms=tuple(map(anomaly, names)), blast_radius=radius))
    (message,) = slack.messages
    assert message.channel == "#docks"
    for text in (message.text, message.shown):
        assert all(word in text for word in ("feed.rides", "docks", "research", *names))
        assert "20 downstream alerts are folded" in text


def test_an_unchanged_incident_costs_no_call_even_after_a_restart(office, slack):
    office.cycle(full_incident())
    calls = len(slack.calls)
    for _ in range(3):
        office.wait(days=1)
        office.cycle()
    assert len(slack.calls) == calls


def test_each_affected_team_is_told_once_of_its_own_assets(office, slack):
    opened = full_incident()
    office.cycle(opened)
    office.happen(opened, News.RESOLVED)
    assert channels(slack) == ["#billing", "#docks", "#fleet"]
    (notice,) = slack.top_level("#billing")
    assert all(name in notice.shown for name in ("feed.rides", "report.fares", "takings"))
    assert "rebalancing" not in str(notice.versions)
    assert "<@" not in str(notice.versions) and "<!" not in str(notice.versions)
    assert "Resolved after 30m" in notice.shown and not slack.replies(notice)


def test_teams_that_share_a_channel_share_a_message(office, slack):
    owners = {"billing": {"slack": "Docks"}, "fleet": {"slack": "#x"}, "research": {"slack": "x"}}
    office.configure(owners=OWNERS | owners)
    office.cycle(full_incident())
    assert channels(slack) == ["#docks", "#x"]
    assert all(name in slack.top_level("#x")[0].text for name in ("rebalancing", "lab.demand"))


def test_only_the_owners_of_the_root_are_mentioned(office, slack):
    office.cycle(revised(full_incident(), owners=("docks", "fleet")))
    (parent,) = slack.top_level("#docks")
    assert all(m in parent.shown for m in ("<!subteam^S01DOCKS>", "<@U01FLEET>", "<@W02FLEET>"))
    assert "U01BILL" not in parent.shown


@pytest.mark.parametrize("owners", [(), ("research",), ("someone@from.dbt",)])
def test_without_a_channel_of_its_own_it_goes_to_the_default(office, slack, owners):
    office.cycle(incident(owners=owners))
    assert channels(slack) == ["#data-alerts"]
    assert (owners[0] if owners else "no owner") in slack.messages[0].shown


def test_min_severity_holds_a_message_back_until_severity_passes_it(office, slack):
    picky = {name: OWNERS[name] | {"min_severity": "high"} for name in ("docks", "billing")}
    office.configure(owners=OWNERS | picky)
    office.cycle(revised(full_incident(), severity=Severity.MEDIUM))
    assert channels(slack) == ["#fleet"]
    office.cycle(full_incident())
    assert channels(slack) == ["#billing", "#docks", "#fleet"]
    office.happen(revised(full_incident(), severity=Severity.LOW), News.RESOLVED)
    assert "Resolved" in slack.top_level("#docks")[0].shown


def test_what_happened_while_notifications_were_off_is_made_up_for(office, slack):
    told, untold, over = incident(1, "feed.a"), incident(2, "feed.b"), incident(3, "feed.c")
    office.cycle(told)
    office.save(untold, *(after(i, News.RESOLVED, office.wait(hours=1)) for i in (told, over)))
    office.cycle()
    first, second = slack.top_level()
    assert "Resolved" in first.shown and "feed.b" in second.shown
    assert "feed.c" not in str(slack.calls)


def test_an_action_announces_its_own_incident_alone(office, slack):
    office.queue(incident(1, "feed.a"), incident(2, "feed.b"), only=2)
    office.drain()
    assert ["feed.b" in message.text for message in slack.messages] == [True]


def test_nothing_is_queued_without_slack(office):
    office.configure(slack={"channel": "#data-alerts"})
    office.queue(incident())
    assert office.backlog().count == 0


def test_a_rolled_back_transaction_owes_nothing(office, slack, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(announcements, "save", lambda *_: 1 / 0)
        office.queue(incident())
    assert office.backlog().count == 0
    office.cycle(incident())
    assert len(slack.messages) == 1


def test_a_ticking_age_is_refreshed_only_now_and_then(office, slack):
    for hours in range(18, 31):
        age = f"{hours}h 5m" if hours < 24 else f"1d {hours - 24}h".removesuffix(" 0h")
        office.cycle(
            incident(root=anomaly("feed.rides", f"no rows for {age}", kind=Kind.FRESHNESS))
        )
        office.wait(hours=1)
    (parent,) = slack.messages
    assert len(parent.versions) == 3 and "1d 6h" in parent.shown


def test_a_changed_measurement_is_an_edit_and_no_reply(office, slack):
    office.cycle(incident(summary="15% null"))
    office.cycle(incident(summary="60% null"))
    (parent,) = slack.messages
    assert "60% null" in parent.shown


def test_the_life_of_an_incident_is_one_thread(any_store, slack):
    office = Office(any_store, slack)
    office.cycle(opened := incident())
    radius = (affected("report.fares", "billing"),)
    wider = office.happen(
        opened, News.WIDENED, "Now also affects report.fares", blast_radius=radius
    )
    seen = office.happen(wider, News.ACKNOWLEDGED, actor="oncall")
    office.happen(seen, News.RESOLVED)
    office.cycle()
    (parent,) = slack.top_level("#docks")
    assert [reply.text.splitlines()[0] for reply in slack.replies(parent)] == [
        "📈 feed.rides: Now also affects report.fares",
        "👀 feed.rides: Acknowledged by oncall",
        "✅ feed.rides: Resolved after 1h 30m",
    ]
    assert parent.text.startswith("✅") and len(slack.top_level("#billing")) == 1


def test_a_muted_incident_is_only_edited(office, slack):
    office.cycle(opened := incident())
    muted = office.happen(opened, News.MUTED, actor="oncall")
    assert "Muted by oncall until 10 Mar 10:30 UTC" in slack.messages[0].shown
    wider = office.happen(muted, News.WIDENED, blast_radius=(affected("report.fares", "billing"),))
    office.happen(wider, News.RESOLVED)
    (parent,) = slack.messages
    assert "Resolved" in parent.shown


def test_what_a_mute_held_back_goes_out_when_it_ends(office, slack):
    muted = office.happen(incident(), News.MUTED, actor="oncall")
    assert not slack.messages
    office.happen(muted, News.UNMUTED)
    assert channels(slack) == ["#docks"] and len(slack.messages) == 1


def test_a_flapping_fault_neither_reposts_nor_floods(office, slack):
    office.cycle(current := incident())
    for _ in range(10):
        current = office.happen(office.happen(current, News.RESOLVED), News.RECURRED)
    (parent,) = slack.top_level()
    assert len(slack.replies(parent)) == 4
    assert "comes and goes" in slack.messages[-1].text and "Open again" in parent.shown
    office.happen(current, News.ACKNOWLEDGED, actor="oncall")
    assert "Acknowledged" in slack.replies(parent)[4].text


def test_a_moved_root_with_the_same_owner_stays_in_its_thread(office, slack):
    office.cycle(opened := incident())
    office.happen(opened, News.ROOT_MOVED, "The root cause moved", root=anomaly("feed.docks"))
    parent, reply = slack.messages
    assert "feed.docks" in parent.shown and reply.thread_ts == parent.ts


@pytest.mark.parametrize("new_channel", ["#fleet", "#docks"])
def test_a_new_owner_gets_a_new_message_that_the_old_one_links_to(office, slack, new_channel):
    office.configure(owners=OWNERS | {"fleet": {"slack": new_channel, "mention": "U01FLEET"}})
    office.cycle(opened := incident())
    radius = (affected("feed.rides", "docks"),)
    moved = {"root": anomaly("iot.bikes"), "owners": ("fleet",), "blast_radius": radius}
    office.happen(office.happen(opened, News.ROOT_MOVED, **moved), News.RESOLVED)
    old, new = slack.top_level()
    assert new.channel == new_channel and "<@U01FLEET>" in new.shown
    (pointer,) = slack.replies(old)
    assert slack.permalink(new) in pointer.shown and slack.permalink(new) in old.shown
    assert "Resolved" in old.shown and "Resolved" in slack.replies(new)[0].text


def test_a_team_that_had_a_notice_is_mentioned_when_the_root_becomes_its_own(office, slack):
    office.cycle(opened := full_incident())
    office.happen(opened, News.ROOT_MOVED, root=anomaly("report.fares"), owners=("billing",))
    notice, lead = slack.top_level("#billing")
    assert "<@U01BILL>" in lead.shown and slack.permalink(lead) in notice.shown


def test_a_renamed_channel_reposts_nothing(office, slack):
    office.cycle(incident(blast_radius=(affected("clean.rides", "docks"),)))
    office.configure(owners={"docks": OWNERS["docks"] | {"slack": "#stations"}})
    office.cycle()
    assert len(slack.messages) == 1


def test_a_merged_incident_points_to_the_survivor(office, slack):
    office.cycle(first := incident(1, "report.fares", ("billing",)))
    office.cycle(incident(2), after(first, News.MERGED, office.now, "Merged into 2", into=2))
    merged, survivor = slack.top_level()
    assert "Merged into incident 2" in merged.shown and "Resolved" not in merged.shown
    assert slack.permalink(survivor) in merged.shown
    assert slack.permalink(survivor) in slack.replies(merged)[0].shown


def test_reminders_come_until_someone_acknowledges(office, slack):
    office.configure(slack.settings(reminder="2h"))
    office.cycle(opened := full_incident())
    for _ in range(5):
        office.wait(hours=1)
        office.cycle()
    reminders = [message for message in slack.messages if message.thread_ts]
    assert [(m.channel, "<!subteam^S01DOCKS>" in m.shown) for m in reminders] == [
        ("#docks", True)
    ] * 2
    office.happen(opened, News.ACKNOWLEDGED, actor="oncall")
    said = len(slack.messages)
    office.wait(days=1)
    office.cycle()
    assert len(slack.messages) == said


def test_reminders_do_not_pile_up_during_an_outage(office, slack):
    office.configure(slack.settings(reminder="1h"))
    office.cycle(incident())
    for _ in range(10):
        office.wait(hours=1)
        office.queue()
    assert office.backlog().count == 1


def test_a_webhook_gets_one_message_and_its_news_without_edits(office, slack):
    office.configure(slack.webhook_settings(app_token="xapp-unused"))
    office.cycle(opened := full_incident())
    office.cycle(worse := revised(opened, root=replace(opened.diagnosis.root, summary="all null")))
    office.happen(worse, News.RESOLVED)
    alert, resolution = slack.top_level()
    assert {call.method for call in slack.calls} == {"webhook"} and len(slack.calls) == 2
    assert "<!subteam^S01DOCKS>" in alert.shown and not alert.buttons
    assert "feed.rides.dock_id: Resolved after 30m" in resolution.text


def test_a_token_can_take_over_from_a_webhook(office, slack):
    office.configure(slack.webhook_settings())
    office.cycle(opened := incident())
    office.configure()
    office.happen(opened, News.RESOLVED)
    assert len(slack.messages) == 2 and "Resolved" in slack.messages[1].text


def test_nothing_is_kept_of_an_incident_that_is_long_over(any_store, slack):
    office = Office(any_store, slack)
    opened = [full_incident(number) for number in range(1, 31)]
    office.cycle(opened[0])
    office.cycle(*opened)
    office.cycle(*(after(each, News.RESOLVED, office.now) for each in opened))
    office.wait(days=8)
    office.cycle()
    with any_store.read() as db:
        for table in (outbox.outbox, outbox.posts, announcements.announcements):
            assert db.scalar(sa.select(sa.func.count()).select_from(table)) == 0


def test_a_fault_that_returns_every_day_is_told_every_day(office, slack):
    office.cycle(current := incident())
    for _ in range(4):
        current = office.happen(current, News.RESOLVED)
        office.wait(days=1)
        current = office.happen(current, News.RECURRED)
    (parent,) = slack.top_level()
    assert len(slack.replies(parent)) == 8


def test_a_resolution_as_expected_says_so_and_by_whom(office, slack):
    office.cycle(incident())
    office.cycle(
        lifecycle.resolved(incident(), office.wait(hours=2), "oncall", Resolution.EXPECTED)
    )
    assert ["Resolved as expected by oncall after 2h" in m.shown for m in slack.messages] == [
        True
    ] * 2
