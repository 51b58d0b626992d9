import os
import sys
from functools import partial

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import Process, require, running
from tests.support.web import TOKENS, Site, bearer, table
from tests.web.browsing import LargeSite, build

TABLES = (
    table("raw.orders"),
    table("raw.refunds"),
    table("stg.orders", sql="select id, amount, note from raw.orders"),
    table("mart.sales", ("total",), "select sum(amount) as total from stg.orders"),
    table("mart.notes", ("note",), "select note from stg.orders"),
)
SETTINGS = {
    "owners": {"ingest": {"assets": ["raw.orders"]}, "finance": {"assets": ["mart.sales"]}},
    "exposures": [
        {
            "name": "revenue",
            "owner": "finance",
            "url": "https://bi.example.com/revenue",
            "depends_on": ["mart.sales.total"],
        }
    ],
}


@pytest.fixture
def site(store):
    return Site(store, TABLES, **SETTINGS)


class Demo(Process):
    """`observer demo`, serving, with tokens."""

    timeout = 180

    def command(self):
        return [sys.executable, "-m", "observer", "demo", "--serve"]

    def start(self):
        self.url = f"http://127.0.0.1:{self.port}"
        variables = {
            "OBSERVER_LISTEN": f"127.0.0.1:{self.port}",
            "OBSERVER_TOKEN": TOKENS["token"],
            "OBSERVER_READ_TOKEN": TOKENS["read_token"],
        }
        self.launch(env=os.environ | variables)
        self.wait()

    def ready(self):
        try:
            metrics = httpx.get(f"{self.url}/metrics", headers=bearer("token"), trust_env=False)
        except httpx.TransportError:
            return False
        return "\nobserver_last_cycle_success " in metrics.text


@pytest.fixture(scope="session")
def demo():
    with running(Demo) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    program = require("chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Fails the test on a script error, a breach of the policy, or a request to another host."""
    complaints, contexts = [], []

    def heard(message):
        if not message.text.startswith("Failed to load resource"):  # as some tests intend
            complaints.append(message.text)

    def opened(address, path, **options):
        contexts.append(browser.new_context(base_url=address, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", complaints.append)
        page.on("console", heard)
        page.on("request", lambda r: r.url.startswith(address) or complaints.append(r.url))
        page.goto(path)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture(scope="session")
def large_store(tmp_path_factory):
    build(folder := tmp_path_factory.mktemp("large"))
    return folder


@pytest.fixture
def large(large_store, tmp_path):
    with LargeSite(large_store, tmp_path) as served:
        yield served


@pytest.fixture
def browse(large, visit):
    return partial(visit, large.url)
