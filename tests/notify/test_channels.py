"""What holds for all channels together."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from observer.config.loading import load_settings
from observer.model.errors import InputError
from observer.model.incidents import News
from observer.notify.probe import check_channels
from tests.notify.conftest import Office
from tests.notify.examples import START, after, incident
from tests.support.servers import free_port


@pytest.fixture
def everything(pager, hook, mail):
    channels = {"pager": pager.settings(), "hook": hook.settings(), "mail": mail.settings()}
    return {"channels": channels, "notify": list(channels)}


def test_channels_that_hang_delay_no_other(any_store, slack, everything, pager, hook, mail):
    office, teams = Office(any_store, slack), [f"team{n}" for n in range(8)]
    owners = {team: {"slack": team} for team in (*teams, "docks")}
    office.configure(owners=owners, **everything)
    slack.slow(600)
    hook.answering.clear()
    office.queue(*(incident(n, f"feed.t{n}", (team,)) for n, team in enumerate(teams, 1)))
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(office.drain, stop=stop)
        try:
            slack.wait_for(lambda: pager.pages == len(mail.messages) == 8, seconds=25)
        finally:
            stop.set()
        draining.result()
    assert not hook.events


def test_a_channel_that_is_off_for_one_command_misses_nothing(office, everything, pager):
    office.configure(**everything)
    office.cycle(opened := incident())
    office.configure()
    office.happen(opened, News.RESOLVED)
    office.configure(**everything)
    office.cycle()
    assert pager.actions() == ["trigger", "resolve"]


def test_the_messages_of_a_channel_that_was_removed_are_given_up_in_time(office, everything):
    office.configure(**everything)
    office.queue(opened := incident())
    office.configure()
    assert office.drain().waiting == 0 and office.backlog().count == 3
    office.wait(days=8)
    office.cycle(after(opened, News.RESOLVED, office.now))
    assert office.backlog().count == 0


def test_addresses_and_keys_reach_neither_logs_nor_the_store(office, pager, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "observer")
    closed = f"127.0.0.1:{free_port()}"
    channels = {
        "pager": pager.settings(),
        "hook": {"type": "webhook", "url": f"http://me:hush@{closed}/hush", "secret": "hush"},
        "chat": {"type": "apprise", "url": f"json://{closed}/hush"},
        "typo": {"type": "apprise", "url": "hush://hush"},
    }
    pager.refusals = [500] * 99
    office.configure({}, channels=channels, notify=list(channels))
    office.queue(incident())
    result = office.drain()
    assert result.waiting == 4 and result.error.count("; ") >= 3
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("state.db*") if path.is_file())
    assert "hush" not in caplog.text + result.error and b"hush" not in stored
    assert {pager.key("main"), channels["hook"]["url"], "hush"} <= office.settings.secrets


def test_a_test_reaches_each_and_leaves_no_page_open(office, everything, slack, pager, hook, mail):
    office.configure(**everything)
    assert all(result.ok for result in check_channels(office.settings, False, START))
    assert not (pager.attempts or hook.attempts or mail.messages)
    assert all(result.ok for result in check_channels(office.settings, True, START))
    assert list(pager.states().values()) == ["resolved"] and slack.messages and mail.messages
    assert hook.told() == [("incident.opened", 0), ("incident.resolved", 0)]
    hook.refusals = [404]
    failed = [each.text for each in check_channels(office.settings, True, START) if not each.ok]
    assert failed == ["the channel hook: the webhook answered HTTP 404"]


def test_a_channel_that_can_send_nothing_is_pointed_out(office, hook):
    channels = {"idle": hook.settings(), "blank": hook.settings(url="")}
    office.configure({}, channels=channels | {"typo": {"type": "apprise", "url": "x://y"}})
    said = "\n".join(result.text for result in check_channels(office.settings, False, START))
    for part in ("idle hears of nothing", "blank is off", "typo: its `url` is not one"):
        assert part in said


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"notify": ["pagr"]}, "there is no channel pagr; did you mean pager?"),
        ({"owners": {"a": {"notify": "teams"}}}, "there is no channel teams"),
        ({"channels": {"slack": {"type": "webhook", "url": "https://h.example"}}}, "not `slack`"),
        ({"channels": {"a": {"type": "sms"}}}, "unknown type `sms`"),
        ({"channels": {"a": {"type": "pagerduty"}}}, "routing_key"),
        ({"channels": {"a": {"type": "webhook", "url": "hush.example"}}}, "https://"),
        ({"channels": {"a": {"type": "webhook", "url": "http://h", "secret": "hush1"}}}, "base64"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_the_secret(tmp_path, mistake, named):
    given = {"connections": {"w": {"url": "sqlite:///w.db"}}}
    given["channels"] = {"pager": {"type": "pagerduty", "routing_key": "hush"}}
    (tmp_path / "observer.yml").write_text(json.dumps(given | mistake))
    with pytest.raises(InputError) as caught:
        load_settings(tmp_path / "observer.yml", {})
    assert named in str(caught.value) and "hush" not in str(caught.value)
