import os
import sys

import httpx
import pytest

from tests.support.servers import Process, running
from tests.support.web import TOKENS, Site, bearer, table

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

    patience = 180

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
