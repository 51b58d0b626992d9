import time

from tests.faults.plant import alerts, besides_queries, metric
from tests.support.site import eventually


def test_messages_wait_in_order_for_slack_and_go_out_soon_after_a_restart(site, plant, slack):
    plant.spoil("refunds")
    with slack.down(), site.daemon():
        eventually(site.incidents)
        plant.spoil("orders")
        eventually(lambda: metric(site, "undelivered_messages") == 4)  # each with its query
        assert metric(site, "oldest_undelivered_timestamp_seconds")
        eventually(lambda: "is undelivered" in site.log)
    report = site.json("incidents", status=None)
    assert report["undelivered"] == 4
    assert "Slack cannot be reached" in report["errors"][0]["message"]

    restarted = time.monotonic()
    with site.daemon():
        eventually(lambda: metric(site, "undelivered_messages") == 0)
    assert besides_queries(slack) == alerts(slack, "refunds") + alerts(slack, "orders")
    assert len(besides_queries(slack)) == 2
    assert slack.messages[-1].at - restarted < 30


def test_a_message_outlasts_every_kind_of_refusal_and_arrives_once(site, plant, slack):
    slack.fail("internal_error", times=1)  # HTTP 200, with ok: false
    slack.fail("ratelimited", times=1, retry_after=1)
    slack.slow(1, times=1)
    plant.spoil("orders")
    with site.daemon():
        eventually(lambda: slack.messages)
    # It was stopped while Slack was slow to answer, and has still recorded the answer.
    assert [call.error for call in slack.calls[:3]] == ["internal_error", "ratelimited", None]
    assert slack.calls[2].at - slack.calls[1].at >= 1
    with site.daemon():
        eventually(lambda: metric(site, "undelivered_messages") == 0)
        site.wait_for_cycles()
    assert len(besides_queries(slack)) == 1


def test_an_unknown_channel_falls_back_to_the_default_one(site, plant, slack):
    slack.channels = {"#data-alerts"}
    site.configure(owners={"shop": {"slack": "#gone", "assets": ["orders"]}})
    plant.spoil("orders")
    with site.daemon():
        (message,) = eventually(lambda: alerts(slack, "orders"))
    assert message.channel == "#data-alerts"
    assert "#gone" in message.shown
