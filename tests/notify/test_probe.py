import pytest

from observer.notify.probe import check_channels
from tests.notify.examples import START, settings
from tests.support.fake_slack import APP_TOKEN


def failures(configured, send_test=False):
    return [check.text for check in check_channels(configured, send_test, START) if not check.ok]


def test_it_sends_nothing_unless_asked(slack):
    assert not failures(settings(slack.settings(app_token=APP_TOKEN)))
    assert not failures(settings(slack.webhook_settings()))
    assert [call.method for call in slack.calls] == ["auth.test", "apps.connections.open"]


def test_a_test_goes_to_each_channel_and_names_the_one_that_fails(slack):
    slack.channels = {"#data-alerts", "#docks", "#billing"}
    (failure,) = failures(settings(slack.settings()), send_test=True)
    assert failure.startswith("#fleet: Slack answered channel_not_found")
    assert sorted(message.channel for message in slack.messages) == sorted(slack.channels)
    assert "S01DOCKS" not in str(slack.messages)


def test_a_webhook_gets_one_test(slack):
    assert not failures(settings(slack.webhook_settings()), send_test=True)
    assert len(slack.messages) == 1


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"token": "xoxb-hush"}, "`slack.token`: Slack answered invalid_auth"),
        ({"app_token": "xapp-hush"}, "`slack.app_token`: Slack answered invalid_auth"),
        ({"channel": None}, "`slack.channel` is not set"),
        ({"token": None, "webhook": "hush"}, "`slack.webhook` is not a web address"),
    ],
)
def test_a_mistake_is_named(slack, mistake, named):
    (failure,) = failures(settings(slack.settings(**mistake)))
    assert failure.startswith(named) and "hush" not in failure


def test_no_slack_is_a_failure_only_when_a_test_is_asked_for():
    assert not failures(settings())
    assert failures(settings(), send_test=True)


def test_a_name_given_as_a_mention_is_pointed_out(slack):
    checks = check_channels(
        settings(slack.settings(), {"docks": {"mention": "@oncall"}}), False, START
    )
    assert any("@oncall" in check.text and "notifies nobody" in check.text for check in checks)
