import sys

import pytest

from observer.model.findings import OperationalError
from observer.model.incidents import News
from observer.notify.dispatch.errors import announce_errors
from tests.notify.examples import CATALOG, full_incident, incident


@pytest.fixture(autouse=True)
def by_mail(office, mail):
    office.configure({}, channels={"mail": mail.settings()}, notify=["mail"])


def text_of(message, kind="plain"):
    return message.get_body((kind,)).get_content().replace("\r\n", "\n")


def test_the_story_and_its_news_arrive_by_mail(office, mail):
    office.cycle(opened := full_incident())
    office.happen(opened, News.RESOLVED)
    assert mail.subjects() == [
        "🔴 feed.rides.dock_id: 22% null, usually 0%",
        "✅ feed.rides.dock_id: Resolved after 30m",
    ]
    assert "Path: feed.rides → clean.rides → report.fares" in text_of(mail.messages[0])


def test_each_team_gets_its_own_part_and_is_told_of_a_move(office, mail):
    teams = "docks", "billing"
    owners = {team: {"notify": team} for team in teams}
    office.configure({}, channels={team: mail.settings(team) for team in teams}, owners=owners)
    office.cycle(opened := full_incident())
    assert mail.subjects("billing")[0].startswith("⚠️ Upstream: feed.rides")
    office.happen(opened, News.ROOT_MOVED, owners=("fleet",))
    (_, moved) = (each for each in mail.messages if each["To"].startswith("docks"))
    assert "Now with fleet" in text_of(moved)


def test_a_storm_is_a_summary(office, mail):
    office.cycle(*(incident(n, f"feed.t{n}") for n in range(1, 16)))
    assert mail.subjects() == ["🌩️ A storm: 15 incidents collected here"]


def test_the_observers_own_errors_need_no_slack(office, mail):
    with office.store.write() as db:
        down = OperationalError(None, "refused", "dw")
        announce_errors(db, [down], office.settings, CATALOG, office.now)
    office.drain()
    assert "dw: refused" in text_of(mail.messages[0])


def test_text_from_the_data_stays_text(office, mail):
    office.configure({}, channels={"m": mail.settings(options="&format=html")}, notify=["m"])
    value = "<b>bold</b> [here](https://x.example) @everyone\r\nBcc: x@example.com"
    office.cycle(incident(summary=value, evidence=(value,)))
    (message,) = mail.messages
    assert "&lt;b&gt;bold" in text_of(message, "html") and message["Bcc"] is None
    assert not any(mark in message["Subject"] for mark in ("<b>", "](", "@everyone"))


def test_a_refused_mail_is_sent_later(office, mail):
    mail.refuses = True
    office.queue(incident())
    assert "Apprise could not deliver by E-Mail" in office.drain().error
    mail.refuses = False
    assert office.drain().sent == len(mail.messages) == 1


def test_without_the_extra_the_error_names_it(office, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    office.queue(incident())
    assert "observer[apprise]" in office.drain().error
