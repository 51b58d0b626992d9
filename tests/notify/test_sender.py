import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest

from observer.model.errors import StoreError
from observer.model.incidents import News
from observer.notify.dispatch.sender import SenderTiming
from observer.store import outbox
from tests.notify.conftest import QUICK, Office
from tests.notify.examples import START, after, incident
from tests.support.fake_slack import FakeSlack


def numbered(count, owner="docks", first=1):
    return [incident(n, f"feed.t{n}", (owner,)) for n in range(first, first + count)]


def roots(slack, channel=None):
    return [message.text.split()[1].rstrip(":") for message in slack.top_level(channel)]


@pytest.mark.parametrize(
    ("error", "status", "reported"),
    [
        ("invalid_auth", 200, "Slack answered invalid_auth: the token is wrong"),
        ("internal_error", 200, "Slack answered internal_error"),
        ("never_heard_of", 200, "Slack answered never_heard_of"),
        ("service_unavailable", 503, "Slack answered service_unavailable"),
        ("html", 502, "Slack answered HTTP 502"),
        ("hang_up", 200, "Slack cannot be reached: the connection was lost"),
    ],
)
def test_a_failure_is_visible_and_messages_wait_in_order(office, slack, error, status, reported):
    slack.fail(error, status=status)
    office.queue(*numbered(3))
    result = office.drain(office.sender(SenderTiming(first_retry=60)))
    assert (result.sent, result.waiting, result.error) == (0, 3, reported)
    assert office.backlog() == outbox.Backlog(3, START, reported)
    assert len(slack.calls) == 1  # slack-sdk did not resend by itself
    slack.recover()
    assert office.drain().sent == 3
    assert roots(slack) == ["feed.t1", "feed.t2", "feed.t3"]
    assert office.backlog() == outbox.Backlog(0, None, None)


def test_a_whole_incident_that_passes_during_an_outage_is_told_afterwards(any_store, slack):
    office = Office(any_store, slack)
    with slack.down():
        office.queue(opened := incident())
        assert "connection refused" in office.drain().error
        for percent in range(20, 30):
            office.queue(incident(summary=f"{percent}% null"))
        office.queue(after(opened, News.RESOLVED, office.wait(hours=1)))
        assert office.backlog().count == 3  # the post, the latest edit, the reply
    office.drain()
    parent, reply = slack.messages
    assert [version["text"][0] for version in parent.versions] == ["🔴", "✅"]
    assert reply.thread_ts == parent.ts


@pytest.mark.parametrize("through_webhook", [False, True])
def test_after_a_429_the_message_waits_as_told_and_arrives_once(office, slack, through_webhook):
    office.configure(slack.webhook_settings() if through_webhook else None)
    slack.fail("ratelimited", times=1, retry_after=1)
    office.queue(incident())
    assert office.drain(timeout=30).waiting == 0
    refused, accepted = slack.calls
    assert accepted.at - refused.at >= 1 and len(slack.messages) == 1


def test_retry_after_binds_the_next_process_too(office, slack):
    slack.fail("ratelimited", times=1, retry_after=90)
    office.queue(incident())
    office.drain(timeout=5)
    office.wait(seconds=60)
    assert office.drain(timeout=5).waiting == 1 and len(slack.calls) == 1
    office.wait(seconds=30)
    assert office.drain().sent == 1


def test_a_sender_backs_off_and_a_new_one_tries_at_once(office, slack):
    slack.fail("internal_error", times=1)
    office.queue(incident())
    patient = replace(QUICK, first_retry=100, longest_retry=100)
    sender = office.sender(patient)
    assert [office.drain(sender).sent for _ in range(3)] == [0, 0, 0] and len(slack.calls) == 1
    assert office.drain(office.sender(patient)).sent == 1


def test_backing_off_doubles_up_to_a_limit(office, slack):
    slack.fail("internal_error", times=12)  # without the limit the last pause would be 40 s
    office.queue(incident())
    assert office.drain(timeout=20).sent == 1
    pauses = [later.at - earlier.at for earlier, later in pairwise(slack.calls)]
    assert all(pause >= least for pause, least in zip(pauses, (0.02, 0.04, 0.08), strict=False))


def test_pacing_keeps_within_the_rate_of_a_channel(store):
    with FakeSlack(rate=10) as slack:
        office = Office(store, slack)
        office.queue(*numbered(8))
        assert office.drain(office.sender(SenderTiming(pace=0.1))).sent == 8
        assert [call.error for call in slack.calls] == [None] * 8


def test_a_refusing_channel_delays_no_other(office, slack):
    slack.fail("ratelimited", channel="#docks", retry_after=600)
    office.queue(*numbered(2), *numbered(2, "fleet", first=3))
    assert office.drain().waiting == 2
    assert roots(slack, "#fleet") == ["feed.t3", "feed.t4"]


def test_a_hanging_channel_delays_neither_another_nor_the_stop(office, slack):
    slack.slow(600, channel="#docks")
    office.queue(*numbered(2), *numbered(2, "fleet", first=3))
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(office.drain, stop=stop)
        slack.wait_for(lambda: office.backlog().count == 2, seconds=20)
        stop.set()
        assert draining.result(timeout=9).waiting == 2
    assert roots(slack, "#fleet") == ["feed.t3", "feed.t4"]


def test_a_failing_edit_delays_no_alert(office, slack):
    office.cycle(incident())
    slack.fail("ratelimited", method="chat.update", retry_after=60)
    office.queue(incident(summary="no rows"), incident(2, "feed.t2"))
    assert office.drain().waiting == 1 and len(slack.messages) == 2


def test_a_slow_answer_is_waited_for_and_nothing_repeats(office, slack):
    slack.slow(0.5)
    office.cycle(*numbered(2))
    assert roots(slack) == ["feed.t1", "feed.t2"]


def test_an_answer_that_never_comes_leaves_the_message_undelivered(office, slack):
    slack.slow(600)
    office.queue(incident())
    result = office.drain(office.sender(replace(QUICK, timeout=1)))
    assert (result.waiting, result.error) == (
        1,
        "Slack cannot be reached: it did not answer in time",
    )


def test_an_edit_made_while_another_is_under_way_is_not_lost(office, slack):
    office.cycle(incident())
    slack.slow(0.5, times=1)
    office.queue(incident(summary="second"))
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(office.drain)
        slack.wait_for(lambda: "second" in slack.messages[0].text)
        office.queue(incident(summary="third"))
        draining.result()
    office.drain()
    assert "third" in slack.messages[0].text


def test_senders_side_by_side_deliver_each_message_once(any_store, slack):
    office = Office(any_store, slack)
    slack.slow(0.03)
    office.queue(*numbered(8))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: office.drain(timeout=30), range(3)))
    assert sum(result.sent for result in results) == len(slack.messages) == 8
    assert [result.waiting for result in results] == [0, 0, 0]


def test_a_store_that_fails_after_slack_accepted_repeats_nothing(office, slack, monkeypatch):
    def full_disk(*_):
        raise StoreError("the disk is full")

    office.queue(incident())
    sender = office.sender()
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(outbox, "delivered", full_disk)
        office.drain(sender)
    assert office.drain(sender).waiting == 0 and len(slack.messages) == 1


@pytest.mark.parametrize("refusal", ["no_permission", "ekm_access_denied", "messages_tab_disabled"])
def test_a_channel_that_will_never_take_a_message_is_passed_over(office, slack, refusal):
    slack.fail(refusal, channel="#docks")
    office.cycle(incident())
    (message,) = slack.top_level("#data-alerts")
    assert "Meant for #docks" in message.text and refusal in message.text


@pytest.mark.parametrize(
    ("given", "room"),
    [("CGBHFNVUK",) * 2, ("C012AB3CD",) * 2, ("DATA", "#data"), ("#COMPLAINTS", "#complaints")],
)
def test_an_id_is_sent_as_it_is_and_a_name_in_one_spelling(office, slack, given, room):
    office.configure(owners={"docks": {"slack": given}})
    office.cycle(incident())
    assert slack.calls[0].body["channel"] == room


def test_an_unknown_channel_falls_back_to_the_default_and_says_so(office, slack):
    slack.channels = {"#data-alerts"}
    office.cycle(opened := incident())
    office.happen(opened, News.RESOLVED)
    parent, reply = slack.messages
    assert parent.channel == "#data-alerts" and reply.thread_ts == parent.ts
    assert len(parent.versions) == 2
    assert all("Meant for #docks" in version["text"] for version in parent.versions)


@pytest.mark.parametrize("default", ["#nowhere", None])
def test_with_no_channel_to_fall_back_on_it_stays_undelivered(office, slack, default):
    slack.channels = {"#data-alerts"}
    office.configure(slack.settings(channel=default))
    office.queue(incident(1, owners=()), incident(2))
    result = office.drain()
    assert result.waiting == 2 and "channel_not_found" in result.error
    office.configure()
    assert office.drain().waiting == 0 and len(slack.top_level("#data-alerts")) == 2


@pytest.mark.parametrize("through_webhook", [False, True])
def test_refused_blocks_fall_back_to_plain_text(office, slack, through_webhook):
    office.configure(slack.webhook_settings() if through_webhook else None)
    slack.fail("invalid_blocks", times=1)
    office.cycle(incident())
    (message,) = slack.messages
    assert not message.blocks and "feed.rides" in message.text


def test_a_plain_edit_leaves_no_stale_blocks(office, slack):
    office.cycle(incident())
    slack.fail("msg_blocks_too_long", times=1)
    office.cycle(incident(summary="no rows"))
    assert not slack.messages[0].blocks and "no rows" in slack.messages[0].text


def test_a_deleted_message_is_posted_afresh_and_followed_there(office, slack):
    office.cycle(incident())
    slack.messages.clear()
    office.cycle(worse := incident(summary="no rows"))
    office.happen(worse, News.RESOLVED)
    parent, reply = slack.messages
    assert "Resolved" in parent.text and reply.thread_ts == parent.ts


def test_a_link_is_made_up_when_slack_gives_none(office, slack):
    slack.fail("internal_error", method="chat.getPermalink")
    office.cycle(opened := incident())
    office.happen(opened, News.ROOT_MOVED, owners=("fleet",))
    old, new = slack.top_level()
    assert f"/p{new.ts.replace('.', '')}|" in old.shown


def test_a_webhook_that_answers_with_a_web_page_has_not_delivered(office, slack, monkeypatch):
    office.configure(slack.webhook_settings())
    monkeypatch.setattr(slack, "answer", lambda *_: (200, {}, "<!DOCTYPE html><p>Welcome"))
    office.queue(incident())
    assert office.drain().waiting == 1


@pytest.mark.parametrize(
    "mistake",
    [
        lambda slack: slack.settings(token="xoxb-hush"),
        lambda slack: slack.settings(token="xoxb-hush\nsecond line"),
        lambda slack: slack.settings(token="xoxb-hush…"),
        lambda slack: {"webhook": f"{slack.webhook_url}-hush"},
        lambda slack: {"webhook": f"{slack.webhook_url} hush"},
        lambda slack: {"webhook": "services/hush"},
    ],
)
def test_secrets_reach_neither_logs_nor_errors_nor_the_store(
    office, slack, mistake, caplog, tmp_path
):
    caplog.set_level(logging.DEBUG)
    office.configure(mistake(slack))
    office.queue(incident())
    result = office.drain()
    assert result.waiting == 1 and result.error.startswith("Slack") and result.error in caplog.text
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("state.db*") if path.is_file())
    assert result.error.encode() in stored
    assert "hush" not in caplog.text and b"hush" not in stored
