"""What the benchmarks of the whole product share: a site, and a daemon whose cycles are timed."""

import os
import re
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from observer.config.urls import parse_url
from observer.store import leases
from observer.store.database import Store
from tests.support.site import Site, eventually

CATALOG_QUERIES = 3  # tables, columns and routines
_CYCLE = re.compile(r"cycle of warehouse took ([\d.]+)s")


def midday_zone():
    """A zone where it is about noon, so that no result depends on the hour of the run."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


@contextmanager
def site_for(url, tables):
    with TemporaryDirectory() as folder:
        site = Site(
            Path(folder),
            store="sqlite:///state.db",
            timezone=midday_zone(),
            connections={"warehouse": {"url": url, "schedule": "1d"}},
            tables=tables,
        )
        # An installed package has its bytecode, as the peers do.
        site.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        yield site


@contextmanager
def writing_to_store(site):
    with closing(Store(parse_url("sqlite:///state.db", site.folder))) as store, store.write() as db:
        yield db


class Daemon:
    """`observer run`, in a process of its own. Its cycles are timed by its own log."""

    def __init__(self, site, process):
        self.site = site
        self.process = process
        self._seen = 0

    def await_cycle(self):
        """The seconds that the next cycle took, from listing the tables to refreshing /metrics."""
        self._seen += 1
        return float(eventually(lambda: self._cycles()[self._seen - 1 :], seconds=1_800)[0])

    def cycle(self, changed=True, errors=0):
        """Makes every table due, as the schedule would. `errors` are those expected so far."""
        with writing_to_store(self.site) as db:
            assets = leases.attempts(db).keys()
            leases.finish(db, assets, None)
        before = self.metric("warehouse_queries_total")
        seconds = self.await_cycle()
        queries = self.metric("warehouse_queries_total") - before
        assert queries >= len(assets) if changed else queries == CATALOG_QUERIES, queries
        assert self.metric("warehouse_query_errors_total") == errors, self.site.log
        return seconds

    def metric(self, name):
        values = re.findall(rf"^observer_{name}\b.* (\S+)$", self.site.get("/metrics"), re.M)
        return sum(map(float, values))

    @property
    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024

    @property
    def processor_seconds(self):
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def _cycles(self):
        assert self.process.poll() is None, self.site.log
        return _CYCLE.findall(self.site.log)


@contextmanager
def daemon_of(site):
    with site.daemon() as process:
        yield Daemon(site, process)


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def conclude(targets):
    """Exits with 1 unless all hold. A target is a description, a figure, `<=` or `>=`, a limit."""
    held = [
        figure <= limit if sense == "<=" else figure >= limit for _, figure, sense, limit in targets
    ]
    print()
    for (name, figure, sense, limit), holds in zip(targets, held, strict=True):
        print(f"{name}: {figure:,.2f} (target {sense} {limit:,}){'' if holds else ' MISSED'}")
    sys.exit(not all(held))
