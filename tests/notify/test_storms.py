import pytest

from observer.model.incidents import News, Severity
from observer.notify.dispatch.placement import STORM_SIZE
from tests.notify.examples import affected, after, incident


def many(count, first=1, **more):
    return [incident(n, f"feed.t{n:04}", **more) for n in range(first, first + count)]


def names_all(messages, incidents):
    names = [f"feed.t{each.id:04}" for each in incidents]
    texts = " ".join(m.text for m in messages), " ".join(m.shown for m in messages)
    return all(name in text for name in names for text in texts)


def test_a_handful_of_faults_get_a_message_each(office, slack):
    office.cycle(*many(STORM_SIZE))
    assert len(slack.top_level()) == STORM_SIZE


def test_a_storm_is_one_summary_that_loses_nothing(office, slack):
    storm = [*many(299, severity=Severity.LOW), *many(1, first=300)]
    office.cycle(*storm)
    (summary,) = slack.top_level()
    assert "300 incidents" in summary.text and "280 more in the thread" in summary.text
    assert summary.text.index("feed.t0300") < summary.text.index("feed.t0001")
    assert names_all(slack.messages, storm)
    assert sum("S01DOCKS" in message.shown for message in slack.messages) == 1
    calls = len(slack.calls)
    office.cycle()
    assert len(slack.calls) == calls


def test_a_storm_that_builds_up_is_collected_and_its_owners_hear_of_newcomers(office, slack):
    storm = many(STORM_SIZE + 3)
    for each in storm:
        office.wait(minutes=1)
        office.cycle(each)
    *own, summary = slack.top_level()
    assert len(own) == STORM_SIZE and names_all([summary], storm[STORM_SIZE:])
    assert ["S01DOCKS" in reply.shown for reply in slack.replies(summary)] == [True, True]


def test_after_a_storm_an_incident_has_its_own_message_again(office, slack):
    office.cycle(*many(20))
    office.wait(minutes=20)
    office.cycle(incident(21))
    assert "Root cause" in slack.top_level()[1].shown


def test_a_storm_upstream_is_one_notice_and_buries_no_incident_of_the_team(office, slack):
    office.cycle(*many(15, blast_radius=(affected("report.fares", "billing"),)))
    office.cycle(incident(16, "report.refunds", ("billing",)))
    notice, own = slack.top_level("#billing")
    assert "A storm upstream" in notice.text and "report.fares" in notice.text
    assert "<@" not in notice.shown and "<!" not in notice.shown
    assert "Root cause" in own.shown and "<@U01BILL>" in own.shown


@pytest.mark.parametrize("through_webhook", [False, True])
def test_resolutions_in_a_storm_are_told_together(office, slack, through_webhook):
    office.configure(slack.webhook_settings() if through_webhook else None)
    office.cycle(*(storm := many(30)))
    assert len(slack.messages) == 2 and names_all(slack.messages, storm)
    for some in (storm[:25], storm[25:]):
        office.cycle(*(after(each, News.RESOLVED, office.now) for each in some))
    first, last = slack.messages[2:]
    assert "25 resolved" in first.text and "0 of 30 unresolved" in last.text
    assert through_webhook or slack.messages[0].text.startswith("✅")


def test_a_storm_has_one_reminder(office, slack):
    office.configure(slack.settings(reminder="1h"))
    office.cycle(*many(12))
    office.wait(hours=1)
    office.cycle()
    office.cycle()
    _, reminder = slack.messages
    assert "12 not acknowledged" in reminder.text


def test_an_incident_leaves_a_storm_for_a_new_owner(office, slack):
    office.cycle(*(storm := many(12)))
    office.happen(storm[0], News.ROOT_MOVED, owners=("fleet",))
    summary, moved = slack.top_level()
    assert moved.channel == "#fleet" and "moved to a newer message" in summary.shown
