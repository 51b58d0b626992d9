"""The query for the bad rows arrives whole, or not at all."""

from html import unescape

import pytest

from observer.model.incidents import News
from tests.notify.examples import anomaly, incident

QUERY = "SELECT *\nFROM `feed`.`rides`\nWHERE fare < 0 AND dock = '<!here> & *x*'"


def with_query(query=QUERY):
    return incident(root=anomaly("feed.rides", query=query))


def test_in_slack_it_is_in_the_thread_and_kept_current(office, slack):
    office.cycle(with_query())
    office.cycle(latest := with_query(QUERY + " -- later"))
    office.happen(latest, News.RESOLVED)
    alert, query, _ = slack.messages
    assert "SELECT" not in alert.shown and query.thread_ts == alert.ts
    assert f"```\n{QUERY} -- later\n```" in unescape(query.shown) and "<!here>" not in query.shown


def test_through_a_slack_webhook_it_is_in_the_alert(office, slack):
    office.configure(slack.webhook_settings())
    office.cycle(with_query())
    (alert,) = slack.messages
    assert QUERY in unescape(alert.shown)


@pytest.mark.parametrize("unfit", [QUERY * 100, "SELECT '```'"], ids=["long", "fenced"])
def test_one_that_slack_cannot_show_whole_is_pointed_to(office, slack, unfit):
    office.cycle(with_query(unfit))
    assert "SELECT" not in str(slack.messages) and "observer incidents" in slack.messages[1].shown


def test_the_other_channels_carry_it(office, pager, hook, mail):
    channels = {"pager": pager.settings(), "hook": hook.settings(), "mail": mail.settings()}
    office.configure({}, channels=channels, notify=list(channels))
    office.cycle(with_query())
    assert pager.events[0]["payload"]["custom_details"]["Query"] == QUERY
    assert hook.events[0].body["data"]["root_cause"]["query"] == QUERY
    text = mail.messages[0].get_body(("plain",)).get_content().replace("\r\n", "\n")
    assert QUERY in text.replace("\u200b", "")
