import pytest

from observer.model.findings import OperationalError
from observer.notify.dispatch.errors import announce_errors
from tests.notify.examples import CATALOG, asset

DOWN = OperationalError(None, "the connection was refused", "dw")


def denied(name):
    return OperationalError(asset(name), "permission denied", "dw")


@pytest.fixture
def hour(office):
    def passes(*errors):
        with office.store.write() as db:
            announce_errors(db, errors, office.settings, CATALOG, office.wait(hours=1))
        assert office.drain().waiting == 0

    return passes


def test_no_error_is_no_news(hour, slack):
    hour()
    assert not slack.calls


@pytest.mark.parametrize("through_webhook", [False, True])
def test_an_outage_is_one_notice_and_one_recovery(office, hour, slack, through_webhook):
    office.configure(slack.webhook_settings() if through_webhook else None)
    for _ in range(20):
        hour(DOWN, *(denied(f"feed.t{n}") for n in range(500)))
    assert len(slack.calls) == 1
    assert "dw: the connection was refused" in slack.messages[0].text
    assert "and 470 more: permission denied" in slack.messages[0].text
    hour()
    hour()
    _, recovery = slack.messages
    assert "recovered after 20h" in recovery.text


def test_error_that_comes_and_goes_does_not_flood(hour, slack):
    for _ in range(12):
        hour(DOWN)
        hour()
    (notice,) = slack.top_level()
    assert len(slack.replies(notice)) == 4 and "recovered" in notice.text


def test_error_after_a_long_calm_is_a_new_notice(office, hour, slack):
    hour(DOWN)
    hour()
    office.wait(days=1)
    hour(DOWN)
    assert [notice.channel for notice in slack.top_level()] == ["#data-alerts"] * 2


def test_a_lasting_error_does_not_hide_a_lost_connection(hour, slack):
    for _ in range(2):
        for _ in range(8):
            hour(denied("feed.a"))
        hour(denied("feed.a"), DOWN)
    (notice,) = slack.top_level()
    assert ["refused" in reply.text for reply in slack.replies(notice)] == [True, True]


def test_tables_that_fail_one_after_another_are_told_in_batches(hour, slack):
    for count in range(1, 8):
        hour(*(denied(f"feed.t{n}") for n in range(count)))
    _, reply = slack.messages
    assert "feed.t1, " in reply.text and "feed.t6" in reply.text and "feed.t0" not in reply.text
