from contextlib import closing

import pytest

from observer.incidents import lifecycle
from observer.model.errors import InputError
from observer.model.incidents import News, Resolution
from observer.notify.channels.slack.buttons import Action, Buttons
from tests.notify.examples import incident
from tests.support.fake_slack import APP_TOKEN


@pytest.fixture
def alert(office, slack):
    office.configure(
        slack.settings(app_token=APP_TOKEN), server={"public_url": "https://observer.example/"}
    )
    office.cycle(incident(7))
    return slack.messages[0]


@pytest.fixture
def clicks():
    return []


@pytest.fixture
def buttons(office, alert, clicks):
    with closing(Buttons(office.settings, lambda *click: clicks.append(click))) as made:
        yield made


def test_each_button_acts_on_its_incident(slack, alert, buttons, clicks):
    buttons.start()
    assert alert.buttons["Open"]["url"] == "https://observer.example/incidents/7"
    for label in alert.buttons:
        slack.click(alert, label, user="night.shift")
    slack.wait_for(lambda: len(clicks) == 5)
    offered = sorted(set(Action) - {Action.REOPEN})
    assert sorted(clicks) == [(action, 7, "night.shift") for action in offered]


def test_the_buttons_follow_the_status(office, alert):
    seen = office.happen(incident(7), News.ACKNOWLEDGED, actor="oncall")
    assert list(alert.buttons) == [
        "Open",
        "Mute 4h",
        "Resolve",
        "This is expected",
        "False alarm",
        "Reopen",
    ]
    office.happen(seen, News.RESOLVED)
    assert not alert.buttons and "/incidents/7|Open>" in alert.shown


def test_what_a_person_resolved_can_be_reopened(office, slack, alert):
    closed = lifecycle.resolved(incident(7), office.wait(hours=1), "sam", Resolution.NOISE)
    office.cycle(closed)
    assert list(alert.buttons) == ["Open", "Reopen"]
    office.cycle(lifecycle.reopened(closed, office.wait(hours=1), "kim"))
    assert "Acknowledge" in alert.buttons and "Reopen" not in alert.buttons
    noise, undone = (reply.text for reply in slack.replies(alert))
    assert "Resolved as a false alarm by sam after 1h: this check now allows" in noise
    assert "Reopened by kim: it no longer counts as a false alarm" in undone


def test_a_click_that_fails_is_explained_to_whoever_clicked(office, slack, alert):
    def refuse(*_):
        raise InputError("incident 7 is <already> resolved")

    with closing(Buttons(office.settings, refuse)) as buttons:
        buttons.start()
        slack.click(alert, "Resolve")
        (whisper,) = slack.wait_for(lambda: slack.whispers)
    assert whisper["user"] == "U0CLICKER" and "&lt;already&gt; resolved" in whisper["text"]


def test_it_connects_when_slack_is_back_and_again_after_losing_it(
    slack, alert, buttons, clicks, caplog
):
    with slack.down():
        buttons.start()
        slack.wait_for(lambda: "buttons are not connected" in caplog.text)
    for interrupt in (slack.sockets.ask_to_reconnect, slack.sockets.hang_up):
        (first,) = slack.wait_for(lambda: list(slack.sockets.connections))
        interrupt()
        slack.wait_for(lambda first=first: first not in slack.sockets.connections)
    slack.click(alert, "Acknowledge")
    assert slack.wait_for(lambda: clicks) == [(Action.ACKNOWLEDGE, 7, "oncall")]
    assert APP_TOKEN not in caplog.text


def test_without_an_app_token_there_are_no_buttons_and_no_connection(office, slack):
    with closing(Buttons(office.settings, print)) as buttons:
        buttons.start()
        office.cycle(incident())
    assert not slack.messages[0].buttons
    assert [call.method for call in slack.calls] == ["chat.postMessage"]
