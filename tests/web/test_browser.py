"""The demo's pages in headless Chromium."""

import re
from functools import partial

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.web import TOKENS, bearer
from tests.web.browsing import node, refresh


@pytest.fixture
def open_page(visit, demo):
    credentials = {"username": "on-call", "password": TOKENS["token"]}
    return partial(visit, demo.url, http_credentials=credentials)


@pytest.fixture(scope="module")
def incident(demo):
    report = httpx.get(f"{demo.url}/api/v1/incidents", headers=bearer("token"), trust_env=False)
    return next(i["id"] for i in report.json()["incidents"] if i["root_cause"]["kind"] == "nulls")


@pytest.mark.parametrize(("width", "scheme"), [(1400, "light"), (360, "dark")])
def test_every_page_fits_the_window_in_its_colour_scheme(open_page, incident, width, scheme):
    page = open_page("/", viewport={"width": width, "height": 800}, color_scheme=scheme)
    for path in ("/", f"/incidents/{incident}", "/lineage?asset=core.parcels", "/coverage"):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red > 128) == (scheme == "light")


def test_from_the_list_to_the_chart_to_an_acknowledgement(open_page):
    page = open_page("/")
    page.get_by_role("link", name=re.compile("raw.orders.postcode")).click()
    expect(page.locator(".chart .band")).to_be_visible()
    expect(page.locator(".chart .outlier")).to_have_count(1)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".timeline li").last).to_contain_text("by on-call")
    expect(page.locator(".pill.acknowledged")).to_be_visible()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_table_opens_its_panel_and_a_column_lights_its_path(open_page, scripts):
    page = open_page("/lineage", java_script_enabled=scripts)
    node(page, "core.parcels").click()
    expect(page.locator("#panel pre")).to_contain_text("staging.orders")
    page.locator("#panel .picks a", has_text="postcode").click()
    expect(page.locator(".lit", has=page.locator("text", has_text="depot"))).to_be_visible()
    expect(node(page, "raw.labels")).not_to_have_class(re.compile("lit"))
    page.go_back()
    expect(page.locator(".lit")).to_have_count(0)


def test_the_map_pans_and_zooms_and_holds_still_when_a_table_is_chosen(open_page):
    page = open_page("/lineage?asset=raw.orders")
    target = node(page, "core.sales")
    before = target.bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] - 40, before["y"] + 70, steps=3)
    page.mouse.up()
    assert target.bounding_box()["x"] == pytest.approx(before["x"] - 60, abs=1)
    assert "raw.orders" in page.url, "a drag is not a click"
    page.mouse.wheel(0, -200)
    page.wait_for_function(
        "([node, width]) => node.getBoundingClientRect().width > width",
        arg=[target.element_handle(), before["width"] * 1.2],
    )
    zoomed = target.bounding_box()
    target.click()
    expect(page.locator("#panel h1")).to_have_text("core.sales")
    assert target.bounding_box() == pytest.approx(zoomed, abs=2)


def test_search_answers_while_typing_and_enter_takes_the_first(open_page):
    page = open_page("/lineage")
    page.keyboard.press("/")
    page.keyboard.type("rout dep")
    expect(page.locator(".matches a")).to_have_text(["mart.routes.depot"])
    page.keyboard.press("Enter")
    expect(node(page, "raw.orders")).to_have_class(re.compile("lit"))


def test_a_page_admits_that_it_is_out_of_date(open_page):
    page = open_page("/")
    page.route("**/*", lambda route: route.abort())
    refresh(page)
    expect(page.get_by_role("alert")).to_be_visible()
    page.unroute("**/*")
    refresh(page)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_query_is_copied_whole(open_page, incident):
    page = open_page(f"/incidents/{incident}", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    root = page.request.get(f"/api/v1/incidents/{incident}").json()["root_cause"]
    assert page.evaluate("navigator.clipboard.readText()") == root["query"]


def test_a_tables_page_has_its_profile_segments_and_a_chart_of_any_series(open_page):
    page = open_page("/table?name=raw.orders")
    expect(page.locator("#facts")).to_contain_text("events, dated by")
    expect(page.locator("#segments")).to_contain_text("'ios'")
    expect(page.locator("#incidents")).to_contain_text("raw.orders.postcode")
    page.locator("#checks").get_by_role("link", name="nulls in app").click()
    expect(page.locator("#chart figcaption")).to_contain_text("Nulls in app")
