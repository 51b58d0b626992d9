"""A site of several hundred assets and incidents, and ways about it in a browser."""

import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from observer.config.urls import parse_url
from observer.daemon.server import serving
from observer.incidents import lifecycle
from observer.model.incidents import Severity
from observer.model.jobs import Run, RunState
from observer.store import incidents, jobs
from observer.store.database import Store
from tests.support.servers import free_port
from tests.support.web import NOW, Site, anomaly, table

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
LONG = "mart.customer_lifetime_{}_value_by_acquisition_channel"
SQL = "select id, amount\n" + "".join(f"-- line {n}\n" for n in range(80)) + "from raw.hub"

# 120 views read the hub, 115 read those, and 21 dashboards read some of these.
TABLES = [
    table("raw.hub", ("id", "amount", "legacy_code")),
    *(table(f"raw.feed_{n:03}") for n in range(110)),
    table(
        "stg.imports", ("id",), "with i as (select id, legacy_code from raw.hub) select id from i"
    ),
    table("stg.after_imports", ("id",), "select id from stg.imports"),
    *(table(f"stg.s{n:03}", ("id", "amount"), SQL) for n in range(120)),
    *(table(f"mart.m{n:03}", ("amount",), f"select amount from stg.s{n:03}") for n in range(115)),
    *(table(LONG.format(kind), sql="select * from raw.feed_000") for kind in ("gross", "net")),
]
SETTINGS = {
    "owners": {"ingest": {"assets": ["raw.*"]}, "growth": {"assets": ["raw.feed_1*"]}},
    "exposures": [
        {"name": f"board_{n:02}", "owner": "finance", "depends_on": [f"mart.m{n:03}.amount"]}
        for n in range(21)
    ],
}


def node(page, name):
    return page.locator(f'.node[data-asset$="{name}"]')


def refresh(page):
    """As its timer would. Returns once the page has had its answer."""
    with page.expect_request(lambda request: request.resource_type == "fetch") as request:
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    if response := request.value.response():
        response.finished()
    page.evaluate("new Promise((done) => setTimeout(done, 100))")


def build(folder):
    """Incident 1 is in the hub. Up to 40 are open, and those up to 240 are resolved."""
    with closing(Store(parse_url("sqlite:///state.db", folder))) as store:
        site = Site(store, TABLES, **SETTINGS)
        site.state("raw.feed_109")
        made = [site.incident(anomaly("raw.hub"))]
        made.append(site.incident(anomaly("raw.feed_100"), severity=Severity.LOW))
        made += [site.incident(anomaly(f"raw.feed_{n:03}")) for n in range(3, 41)]
        past = (replace(made[-1], id=n, opened_at=NOW - timedelta(days=n)) for n in range(41, 241))
        start = datetime.now(UTC) - timedelta(days=20)
        states = [RunState.COMPLETE] * 18 + [RunState.FAILED, RunState.COMPLETE]
        runs = (
            Run("load_hub", str(n), state, at, at + timedelta(seconds=300 + n % 3 * 20))
            for n, state in enumerate(states)
            for at in [start + timedelta(days=n)]
        )
        with store.write() as db:
            incidents.save(db, (lifecycle.resolved(i, i.opened_at, "kim") for i in past))
            jobs.record_runs(db, runs)


class LargeSite(ExitStack):
    """Serves a copy of what `build` made."""

    def __init__(self, built, folder):
        super().__init__()
        shutil.copytree(built, folder, dirs_exist_ok=True)
        self.store = self.enter_context(closing(Store(parse_url("sqlite:///state.db", folder))))
        self._listen = f"127.0.0.1:{free_port()}"
        self.site = Site(self.store, TABLES, **SETTINGS, server={"listen": self._listen})
        self._server = self.enter_context(ExitStack())
        self.url = self._server.enter_context(
            serving(self.site.app, self.site.runtime.settings.server)
        )

    def configure(self, server=None, **settings):
        self.site.configure(
            **SETTINGS | settings, server={"listen": self._listen, **(server or {})}
        )

    def stop(self):
        self._server.close()
