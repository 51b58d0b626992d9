"""On a large site, in Chromium: acting, and keeping one's place by mouse, keyboard and finger."""

from datetime import UTC, datetime
from itertools import combinations

import pytest
from playwright.sync_api import expect

from observer.notify.dispatch.sender import Sender
from tests.notify.conftest import QUICK
from tests.support.fake_slack import FakeSlack
from tests.support.receivers import FakePagerDuty, WebhookReceiver
from tests.web.browsing import PHONE, refresh

pytestmark = pytest.mark.slow

PAGES = (
    "/",
    "/incidents/1",
    "/lineage?asset=raw.hub&column=amount",
    "/table?name=raw.hub",
    "/job?name=load_hub",
    "/coverage",
    "/silences",
    "/report",
)
# The least contrast of a pill's or a tag's text with the colours that it lies on.
LEAST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const pill = document.querySelector(".pill");
  const tones = ["open", "medium", "unknown", "learning", "healthy", "low"];
  return Math.min(...[...tones.map((tone) => `pill ${tone}`), "tag"].map((name) => {
    pill.className = name;
    const [style, page] = [pill, document.body].map((each) => getComputedStyle(each));
    const pair = [[style.color], [page.backgroundColor, style.backgroundColor]].map(luminance);
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_actions_reach_the_channels_under_a_name_that_is_asked_for_once(large, browse):
    with FakeSlack(rate=None) as slack, FakePagerDuty() as pager, WebhookReceiver() as hook:
        channels = {"pager": pager.settings(), "hook": hook.settings()}
        large.configure(slack=slack.settings(), channels=channels, notify=list(channels))
        page = browse("/incidents/3")
        press(page, "Acknowledge")
        expect(page.get_by_label("Your name")).to_be_focused()
        page.keyboard.type("Zoë")
        press(page, "Acknowledge")
        expect(page.locator("#who")).to_have_text("Zoë · may act")
        press(page, "This is expected")
        expect(page.locator(":popover-open")).to_contain_text("the new level is normal")
        press(page, "Cancel")
        press(page, "False alarm")
        press(page, "Mark as a false alarm")
        expect(page.locator(".status")).to_contain_text("as a false alarm by Zoë")
        press(page, "Reopen")
        expect(page.locator(".status .pill.open")).to_be_visible()
        Sender(large.store, large.site.runtime.settings, QUICK).drain(lambda: datetime.now(UTC))
    assert pager.actions() == ["trigger", "acknowledge", "resolve", "trigger"]
    assert [kind for kind, _ in hook.told()][-2:] == ["incident.resolved", "incident.opened"]
    assert any("Reopened by Zoë" in message.text for message in slack.messages)


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_acts_once(large, browse, scripts):
    page = browse("/incidents/3", java_script_enabled=scripts)
    page.get_by_label("Your name").fill("sam")
    for button, status in (("Mute", "muted by sam until"), ("Resolve", "resolved by sam")):
        page.get_by_role("button", name=button, exact=True).dblclick()
        expect(page.locator(".status")).to_contain_text(status)
    again = large.site.client.post("/incidents/3", data={"action": "resolve"})
    assert again.status_code == 200
    assert [each.news for each in large.site.stored_incident(3).timeline][1:] == [
        "muted",
        "resolved",
    ]


def test_a_refresh_keeps_the_mute_time_the_focus_and_the_scroll(large, browse):
    page = browse("/incidents/1")
    page.get_by_label("Mute for").select_option("1w")
    page.get_by_label("Your name").fill("sam")
    large.site.client.post("/api/v1/incidents/1/ack")
    refresh(page)
    expect(page.locator(".pill.acknowledged")).to_be_visible()
    expect(page.get_by_label("Your name")).to_be_focused()
    press(page, "Mute")
    expect(page.locator(".timeline")).to_contain_text("Muted for 7d")

    page.goto("/lineage?asset=stg.s000")
    sql = page.locator("#panel pre")
    sql.evaluate("pre => { pre.focus(); pre.scrollTop = 200 }")
    large.site.client.post("/api/v1/incidents/1/resolve")
    refresh(page)
    expect(page.locator("#panel")).not_to_contain_text("Incident #1")
    expect(sql).to_be_focused()
    assert sql.evaluate("pre => pre.scrollTop") == 200


def test_search_by_keyboard_and_back_leads_to_the_table(browse):
    page = browse("/lineage?asset=raw.hub")
    results, title = page.locator(".matches a"), page.locator("#panel h1")
    page.keyboard.press("/")
    page.keyboard.type("feed_10")
    expect(results).to_have_count(10)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowUp")
    expect(results.first).to_be_focused()
    page.keyboard.press("Escape")
    expect(title).to_have_text("raw.hub")
    page.keyboard.type("feed_105")
    expect(results).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(title).to_have_text("raw.feed_105")
    page.go_back()
    expect(title).to_have_text("raw.hub")
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_on_a_phone_buttons_are_apart_and_stay_put_and_a_link_lands_at_its_title(browse):
    page = browse("/incidents/3", **PHONE)

    def boxes():
        return [each.bounding_box() for each in page.locator("#actions > :is(button, span)").all()]

    def gap(one, other, start, size):
        return max(one[start] - other[start] - other[size], other[start] - one[start] - one[size])

    before = boxes()
    assert len(before) == 6 and all(box["height"] >= 44 for box in before)
    for pair in combinations(before, 2):
        assert max(gap(*pair, "x", "width"), gap(*pair, "y", "height")) >= 12
    page.get_by_label("Your name").fill("sam")
    press(page, "Mute")
    expect(page.locator(".pill.muted")).to_be_visible()
    assert boxes() == before

    page.goto("/lineage?asset=raw.hub")
    page.locator("#readers").get_by_text("stg.s020").click()
    expect(page.locator("#panel h1")).to_have_text("stg.s020")
    expect(page.locator("#panel h1")).to_be_in_viewport()


def test_a_silence_is_made_seen_and_ended(browse):
    page = browse("/table?name=raw.feed_109")
    page.get_by_role("link", name="Silence", exact=True).click()
    page.wait_for_url("/silences?*")  # until its script is there, a form leaves the page
    page.get_by_label("Your name").fill("sam")
    page.get_by_label("Table or glob").fill("raw.nope")
    press(page, "Silence")
    expect(page.get_by_role("alert")).to_contain_text("there is no table or column raw.nope")
    page.get_by_label("Table or glob").fill("raw.feed_10*")
    press(page, "Silence")
    expect(page.locator("#current")).to_contain_text("raw.feed_10* (10 tables)")
    page.goto("/")
    page.locator("#silences").get_by_role("link", name="manage").click()
    press(page, "End")
    expect(page.locator("main")).to_contain_text("Nothing is silenced")


@pytest.mark.parametrize(("width", "scheme"), [(1400, "dark"), (360, "light")])
def test_every_page_fits_its_window_and_pills_can_be_read(browse, width, scheme):
    page = browse("/incidents/3", viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    for path in PAGES:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
