"""On a large site, in Chromium: the pages say what is so, and all of it can be reached."""

import re

import pytest
from playwright.sync_api import expect

from observer.model.findings import SKIPPED, Notice
from observer.model.tables import Defaults
from observer.questions.impact import impact_report
from observer.store import catalog
from tests.support.web import NOW, TOKENS, asset
from tests.web.browsing import LONG, TABLES, node, refresh

pytestmark = pytest.mark.slow


def attributes(locator, name):
    return set(locator.evaluate_all(f"all => all.map(each => each.getAttribute('{name}'))"))


@pytest.mark.parametrize(("column", "count"), [("legacy_code", 1), ("amount", 256)])
def test_a_columns_dependents_are_those_of_impact(large, browse, column, count):
    report = impact_report(large.site.runtime.metadata(), [f"raw.hub.{column}"])
    broken = {each["asset_id"] for each in report["blast_radius"]}
    page = browse("/lineage?asset=raw.hub")
    page.locator("#panel .picks a", has_text=column).click()
    expect(page.locator("#extent")).to_contain_text(f"{count} dependent")
    assert attributes(page.locator("[data-dependent]"), "data-dependent") == broken
    drawn, lit = (attributes(page.locator(each), "data-asset") for each in (".node", ".node.lit"))
    assert lit - {asset("raw.hub")} == drawn & broken != set()
    if count > 1:
        expect(page.locator("#extent")).to_contain_text(f"has room for {len(lit) - 1}")
        expect(page.locator("[data-dependent]").first).to_contain_text("board_00 dashboard@finance")


def test_what_is_not_measured_or_owned_is_a_gap(large, browse):
    large.configure(
        tables=["*", {"name": "raw.feed_108", "monitors": []}], owners={"all": {"assets": ["*"]}}
    )
    large.site.state("raw.feed_108")
    large.site.state("raw.feed_107", notices=(Notice(asset("raw.feed_107"), SKIPPED, "too large"),))
    page = browse("/coverage")
    expect(page.locator("#unmonitored .name")).to_have_text(["raw.feed_107", "raw.feed_108"])
    expect(page.locator("#unowned .name")).to_have_text(["load_hub"])
    expect(page.locator(".tile", has_text="Owned")).to_contain_text("99%")
    expect(page.locator(".tile", has_text="Done learning")).to_contain_text(" 1 of ")
    page.get_by_role("link", name="raw.feed_107").click()
    expect(page.locator(".heading .pill")).to_have_text("not monitored")


def test_an_old_incident_is_first_among_the_recently_resolved_and_after_back(browse):
    page = browse("/")
    page.locator("#incident-3 a").click()
    page.wait_for_url("/incidents/3")  # until its script is there, a form leaves the page
    page.get_by_label("Your name").fill("sam")
    page.get_by_role("button", name="Resolve").click()
    expect(page.locator(".status")).to_contain_text("resolved by sam")
    page.go_back()
    expect(page.locator("#resolved tr").first).to_contain_text("#3 raw.feed_003")
    expect(page.locator("#incident-3")).to_have_count(0)


def test_a_dropped_table_and_a_replaced_token_are_called_that(large, browse):
    large.configure(server=TOKENS)
    credentials = {"username": "sam", "password": TOKENS["token"]}
    page = browse("/lineage?asset=raw.feed_109", http_credentials=credentials)
    expect(page.locator("#panel .pill")).to_have_text("healthy")
    with large.store.write() as db:
        gone = [each for each in TABLES if each.name.table == "feed_109"]
        catalog.save_listing(db, "w", Defaults("db", "public", "postgres"), (), gone, NOW)
    refresh(page)
    expect(page.locator("main")).to_contain_text("there is no table or column raw.feed_109")
    page.goto("/")
    large.configure(server={"token": "another"})
    refresh(page)
    expect(page.locator("main")).to_contain_text("it has been replaced")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_selection_neither_stops_the_refresh_nor_is_lost_to_it(large, browse):
    page = browse("/incidents/3")
    page.locator("h1").select_text()
    large.site.client.post("/api/v1/incidents/3/ack")
    refresh(page)
    expect(page.locator(".pill.acknowledged")).to_be_visible()
    assert "raw.feed_003" in page.evaluate("String(getSelection())")
    large.stop()
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_a_column_that_does_not_exist_is_an_error(browse):
    page = browse("/lineage?asset=raw.hub&column=amont")
    expect(page.locator("main")).to_contain_text("has no column amont; did you mean amount?")


def test_every_list_that_is_cut_can_be_opened(browse):
    page = browse("/coverage")
    for path, section, last in (
        ("/coverage", "#unowned", "stg.s119"),
        ("/incidents/1", "#affected", "mart.m114"),
        ("/table?name=raw.hub", "#readers", "stg.s119"),
    ):
        page.goto(path)
        link = page.locator(section).get_by_text(last)
        expect(link).to_be_hidden()
        page.locator(f"{section} details", has_text=last).locator("summary").click()
        refresh(page)
        expect(link).to_be_visible()
    page.goto("/lineage?asset=raw.hub")
    page.locator("g", has=node(page, "raw.hub")).locator(".more").click()
    expect(page.locator("#readers h2")).to_be_in_viewport()
    expect(page.locator("#readers").get_by_text("stg.s119")).to_be_visible()
    page.goto("/lineage?q=feed_")
    page.get_by_role("link", name="and 70 more").click()
    expect(page.locator(".matches a")).to_have_count(110)


def test_filters_live_in_the_address_and_the_history_has_pages(browse):
    page = browse("/")
    page.get_by_label("Owner").select_option("growth")
    expect(page.locator(".incident")).to_have_count(1)
    assert page.url.endswith("/?owner=growth")
    page.go_back()
    expect(page.get_by_label("Owner")).to_have_value("")
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pages")).to_contain_text("Page 2 of 5")
    page.get_by_label("Opened from").fill("2025-01-20")
    expect(page.locator("#incidents h1")).to_have_text("Incidents 43")
    page.get_by_label("Severity").select_option("low")
    page.reload()
    expect(page.locator(".incident")).to_have_text([re.compile("feed_100.*began", re.DOTALL)])


def test_a_job_can_be_found_and_opened(browse):
    page = browse("/lineage")
    page.get_by_role("searchbox").fill("load hub")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("load_hub")
    expect(page.locator("#runs .pill.failed")).to_have_count(1)
    expect(page.locator(".chart .failure")).to_have_count(1)


def test_long_names_that_differ_in_the_middle_look_different(browse):
    page = browse("/lineage?asset=raw.feed_000")
    for kind in ("gross", "net"):
        expect(node(page, LONG.format(kind)).locator(".label")).to_contain_text(kind)


def test_the_header_says_who_is_signed_in_and_a_refusal_is_a_page(large, browse):
    large.configure(server=TOKENS)
    page = browse(
        "/incidents/1", http_credentials={"username": "kim", "password": TOKENS["read_token"]}
    )
    expect(page.locator("#who")).to_have_text("kim · read only")
    expect(page.get_by_role("button", name="Resolve")).to_have_count(0)
    refused = browse("/", http_credentials={"username": "kim", "password": TOKENS["ingest_token"]})
    expect(refused.locator("main")).to_contain_text("This token may not read.")
    expect(
        browse("/", http_credentials={"username": "kim", "password": "x"}).locator("h1")
    ).to_have_text("Sign in")
