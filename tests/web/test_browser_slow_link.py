"""In Chromium on a slow link: nothing typed or chosen is lost while something is on its way."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@contextmanager
def delayed(page, pattern):
    """Requests that match get no answer until the block ends."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))
    yield
    while not routes:
        page.wait_for_timeout(10)
    page.route(pattern, lambda route: route.continue_())
    for route in routes:
        route.continue_()


def test_filters_set_before_the_script_arrives_are_applied(browse):
    page = browse("/coverage")
    with delayed(page, "**/observer.js"):
        page.goto("/?status=all&page=2", wait_until="commit")
        page.get_by_label("Opened from").fill("2025-01-20")
        page.get_by_label("Severity").select_option("low")
    expect(page.locator("#incidents h1")).to_have_text("Incidents 1")
    assert page.url.endswith("/?status=all&severity=low&since=2025-01-20")
    page.go_back()
    expect(page.locator(".pages")).to_contain_text("Page 2 of 5")
    expect(page.get_by_label("Opened from")).to_have_value("")


def test_a_search_typed_before_the_script_arrives_is_answered(browse):
    page = browse("/coverage")
    with delayed(page, "**/observer.js"):
        page.goto("/lineage", wait_until="commit")
        page.get_by_role("searchbox").fill("feed_10")
    expect(page.locator(".matches a")).to_have_count(10)


def test_what_is_typed_while_a_table_opens_is_kept(browse):
    page = browse("/lineage?asset=raw.hub")
    page.clock.install()
    page.clock.pause_at("2100-01-01")  # the answer comes in the midst of typing
    with delayed(page, "**/lineage?*"):
        page.locator("#readers").get_by_text("stg.s020").click()
        page.get_by_role("searchbox").fill("feed_10")
    expect(page.locator("#panel h1")).to_have_text("stg.s020")
    page.clock.resume()
    expect(page.get_by_role("searchbox")).to_have_value("feed_10")
    expect(page.locator(".matches a")).to_have_count(10)


def test_a_filter_set_just_after_back_does_not_bring_back_the_one_that_was_left(browse):
    page = browse("/?status=all")
    page.get_by_label("Owner").select_option("growth")
    expect(page.locator(".incident")).to_have_count(1)
    with delayed(page, "**/?*"):
        page.go_back()
        page.get_by_label("Opened from").fill("2025-01-20")
    expect(page.locator("#incidents h1")).to_have_text("Incidents 43")
    assert page.url.endswith("/?status=all&since=2025-01-20")


def test_back_to_a_page_that_was_left_shows_the_filters_of_its_address(browse):
    page = browse("/")
    page.get_by_label("Owner").select_option("growth")
    expect(page.locator(".incident")).to_have_count(1)
    page.goto("/coverage")
    browser = page.context.new_cdp_session(page)  # as from the Back button's menu
    unfiltered = browser.send("Page.getNavigationHistory")["entries"][-3]
    browser.send("Page.navigateToHistoryEntry", {"entryId": unfiltered["id"]})
    page.wait_for_url("/")
    expect(page.locator("#incidents h1")).to_have_text("Incidents 40")
    expect(page.get_by_label("Owner")).to_have_value("")
    page.go_forward()
    expect(page.get_by_label("Owner")).to_have_value("growth")
    expect(page.locator(".incident")).to_have_count(1)
