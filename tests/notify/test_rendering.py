"""Run with UPDATE_EXPECTED=1 to rewrite the saved messages after a deliberate change."""

import io
import json
import os
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from slack_sdk.models.blocks import Block

from observer.model.findings import Aspect, Kind
from observer.model.incidents import Affected, News
from observer.notify.channels import terminal
from observer.notify.channels.slack import blocks, mrkdwn
from observer.notify.content import incident as content
from tests.notify import examples
from tests.notify.examples import CATALOG, START, affected, after, anomaly, full_incident, incident
from tests.support.slack_limits import refusal

SETTINGS = examples.settings(
    {"token": "xoxb-unused", "app_token": "xapp-unused"},
    timezone="Europe/Lisbon",
    server={"public_url": "https://observer.example"},
)
FAILED_JOB = anomaly(
    None, "nightly failed twice", job="nightly", kind=Kind.JOB_FAILURE, aspect=Aspect.FAILED
)
RESOLVED = after(full_incident(), News.RESOLVED, START + timedelta(minutes=135))


def story(told, configured=SETTINGS):
    return content.incident_message(told, configured, CATALOG)


def on_screen(message):
    console = Console(file=io.StringIO(), width=100, color_system=None)
    console.print(terminal.render(message))
    return "".join(f"{line.rstrip()}\n" for line in console.file.getvalue().splitlines())


def assert_as_saved(name, text):
    path = Path(__file__).with_name("expected") / name
    if os.environ.get("UPDATE_EXPECTED"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


SAVED = {
    "incident": story(full_incident()),
    "resolved": story(RESOLVED),
    "unsettled_job": story(incident(2, FAILED_JOB, (), runner_up=examples.asset("feed.docks"))),
    "downstream": content.downstream_message(full_incident(), ("billing",), SETTINGS, CATALOG),
    "reply": content.news_message(RESOLVED, RESOLVED.timeline[-1:], CATALOG),
}


@pytest.mark.parametrize("name", SAVED)
def test_slack_messages_are_as_saved(name):
    payload = blocks.render(SAVED[name])
    assert_as_saved(f"{name}.json", json.dumps(payload, indent=2, ensure_ascii=False) + "\n")
    assert [block.to_dict() for block in Block.parse_all(payload["blocks"])] == payload["blocks"]


def test_the_terminal_message_is_as_saved():
    assert_as_saved("incident.txt", on_screen(SAVED["incident"]))


def test_times_are_in_the_configured_zone():
    message = story(incident(), examples.settings(timezone="America/New_York"))
    assert "since 9 Mar 20:00 EDT" in message.footer


@pytest.mark.parametrize("teams", [1, 7, 500])
def test_a_blast_radius_of_500_fits_and_counts_what_is_left_out(teams):
    radius = [affected(f"report.{'wide_' * 10}{n}", f"team{n % teams}") for n in range(499)]
    board = Affected("exposure:takings", "dashboard", (), ("team0",), 9, ())
    payload = blocks.render(story(incident(blast_radius=(*radius, board))))
    assert refusal(payload, is_update=True) is None
    for text in (payload["text"], json.dumps(payload["blocks"])):
        left_out = re.findall(r"(\d+) more assets of [^\n]*|and (\d+) more", text)
        assert text.count("report.wide_") + 1 + sum(int(a or b) for a, b in left_out) == 500
        assert "takings" in text


def test_a_long_path_keeps_both_ends():
    path = tuple(examples.asset(f"step.t{n}") for n in range(50))
    text = blocks.render(story(incident(path=path)))["text"]
    assert "step.t2 → (44 more) → step.t47 → step.t48 → step.t49" in text


@pytest.mark.parametrize(
    ("given_id", "written"),
    [
        ("U012AB3CD", "<@U012AB3CD>"),
        ("W012AB3CD", "<@W012AB3CD>"),
        ("S012AB3CD", "<!subteam^S012AB3CD>"),
        ("@U012AB3CD", "<@U012AB3CD>"),
        ("<!subteam^S012AB3CD>", "<!subteam^S012AB3CD>"),
        ("@here", "<!here>"),
        ("Ursula", None),
        ("oncall@hire.example", None),
    ],
)
def test_ids_become_mentions(given_id, written):
    assert mrkdwn.mention(given_id) == written


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a < b & c > d", "a &lt; b &amp; c &gt; d"),
        ("tag = '<!channel>'", "tag = '&lt;!channel&gt;'"),
        ("dock_id and bike_id", "dock_id and bike_id"),
        ("_loaded_ is *not* ~set~", "`_loaded_` is `*not*` `~set~`"),
        ("two\r\nlines in `code`", "two lines in 'code'"),
        ("&" * 50, "&amp;" * 19 + "…"),
    ],
)
def test_data_stays_text(text, written):
    assert mrkdwn.write((text,), mrkdwn.Room(1, 100)) == written


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("https://bi.example/a b|c>?x=1&y=2", "<https://bi.example/a%20b%7Cc%3E?x=1&amp;y=2|it>"),
        ("bi.example", "it"),
        ("https://bi.example/" + "a" * 5000, "it"),
    ],
)
def test_only_sound_addresses_are_linked(url, written):
    assert mrkdwn.link(url, "it") == written


def test_data_stays_text_in_the_terminal():
    shown = on_screen(story(incident(summary="[bold]x[/nothing] :bike: \x1b[2J")))
    assert "[bold]x[/nothing] :bike:" in shown and "\x1b" not in shown


PIECES = st.sampled_from(
    ["<!channel>", "<@U1>", "&", "*", "`", "\n", "\0", "\ud800", "é", "🚲", "x"]
)
AWKWARD = st.builds(
    lambda parts, n: "".join(parts) * n, st.lists(PIECES), st.sampled_from([1, 300])
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(AWKWARD, st.sampled_from([0, 3, 60]), st.sampled_from([1, 30]))
def test_any_text_of_any_size_fits_and_mentions_nobody(text, assets, teams):
    radius = [affected(f"s.{n}{text}", f"{n % teams}{text}") for n in range(assets)]
    root = replace(anomaly(f"s.{text}", text, column=text), job=text)
    path = tuple(each.asset for each in radius)
    told = incident(1, root, (text,), evidence=(text,) * 9, blast_radius=tuple(radius), path=path)
    payload = blocks.render(story(told))
    noted = blocks.with_note(
        blocks.with_note(payload, f"Meant for {text}"), "link", "https://slack.example/a"
    )
    assert "blocks" in noted and refusal(noted, is_update=True) is None
    assert not re.search(rb"<[!@]", json.dumps(noted, ensure_ascii=False).encode())


def test_evidence_is_cut_short_unless_all_of_it_is_asked_for():
    told = incident(evidence=tuple(f"clue {number}" for number in range(7)))
    assert "and 2 more" in on_screen(story(told))
    assert "clue 6" in on_screen(
        content.incident_message(told, SETTINGS, CATALOG, all_evidence=True)
    )
