import re
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from observer.model.findings import OperationalError
from observer.model.states import Health
from observer.store import leases
from observer.store.errors import replace_errors
from tests.support.servers import require
from tests.support.web import NOW, Site, anomaly, asset, event, table

RATES = (("id", 0.0), ("amount", 0.15), ("note", 0.5))
HEALTH = Health(100, 80, 120, NOW - timedelta(hours=1), NOW + timedelta(hours=3), RATES)


def scrape(site, name):
    """The samples of one metric, by their labels' values in the order of the labels' names."""
    families = text_string_to_metric_families(site.client.get("/metrics").text)
    samples = [each for family in families for each in family.samples if each.name == name]
    found = {tuple(value for _, value in sorted(s.labels.items())): s.value for s in samples}
    assert len(found) == len(samples), "Prometheus refuses a series that is repeated"
    return found


def refreshed(site, name):
    site.metrics.refresh(site.runtime)
    return scrape(site, name)


def test_incidents_are_counted_by_owner_with_zeros_and_follow_an_action(site):
    site.incident(anomaly("raw.orders"))
    site.incident(anomaly("raw.refunds"))
    counts = refreshed(site, "observer_incidents")
    assert counts["finance", "low", "open"] == 0
    assert {key for key, count in counts.items() if count} == {
        ("ingest", "high", "open"),
        ("", "high", "open"),
    }
    site.client.post("/incidents/1", data={"action": "acknowledge"})
    counts = scrape(site, "observer_incidents")
    assert (counts["ingest", "high", "open"], counts["ingest", "high", "acknowledged"]) == (0, 1)


@pytest.mark.parametrize(
    ("columns", "anomalies", "exported"),
    [
        (["*"], (), set()),
        (["*"], (anomaly("raw.orders"),), {"amount"}),
        (["*"], (anomaly("raw.orders", suspect=True),), set()),
        (["NOTE", "a*"], (), {"note"}),
    ],
)
def test_a_column_has_a_series_only_while_anomalous_or_named(site, columns, anomalies, exported):
    site.configure(tables=[{"name": "raw.orders", "monitors": {"nulls": {"columns": columns}}}])
    site.state("raw.orders", health=HEALTH, anomalies=anomalies)
    assert {column for column, *_ in refreshed(site, "observer_column_null_ratio")} == exported


def test_a_table_costs_eight_samples_and_none_once_it_is_not_monitored(site):
    def samples():
        site.metrics.refresh(site.runtime)
        return site.metrics.render().count(b'table="raw.orders"')

    site.state("raw.orders", health=HEALTH)
    assert samples() == 8
    site.configure(tables=["mart.*"])
    assert samples() == 0


def test_what_is_unknown_has_no_sample(site):
    site.state("raw.orders")
    site.state("raw.refunds", health=HEALTH)
    newest = refreshed(site, "observer_table_newest_timestamp_seconds")
    assert newest == {("w", "raw.refunds"): HEALTH.newest_at.timestamp()}
    assert scrape(site, "observer_heartbeat_timestamp_seconds") == {}


def test_two_faults_of_one_column_are_one_series_from_the_earlier(site):
    early = NOW - timedelta(days=5)
    site.state("raw.orders", anomalies=(anomaly("raw.orders", since=early), anomaly("raw.orders")))
    since = refreshed(site, "observer_anomaly_since_timestamp_seconds")
    assert list(since.values()) == [early.timestamp()]


def test_the_next_check_is_that_of_the_table_due_first(site):
    site.configure(tables=["raw.*", {"name": "raw.refunds", "schedule": "15m"}])
    with site.store.write() as db:
        leases.finish(db, [asset("raw.orders"), asset("raw.refunds")], NOW)
    due = refreshed(site, "observer_next_check_timestamp_seconds")
    assert due == {("w",): (NOW + timedelta(minutes=15)).timestamp()}


def test_the_observers_own_figures(site):
    with site.store.write() as db:
        replace_errors(
            db,
            {"a": [OperationalError(asset("raw.orders"), "slow"), OperationalError(None, "bad")]},
        )
    site.metrics.cycle_finished(1.5, True, NOW)
    site.metrics.cycle_finished(2.5, False, NOW)
    site.metrics.config_loaded(False)
    site.client.post("/api/v1/lineage/batch", json=[event(), event(), 0])
    assert refreshed(site, "observer_errors") == {("w",): 1, ("",): 1}
    assert scrape(site, "observer_cycles_total") == {("ok",): 1, ("failed",): 1}
    assert scrape(site, "observer_last_cycle_success") == {(): 0}
    assert scrape(site, "observer_config_valid") == {(): 0}
    assert scrape(site, "observer_lineage_events_total") == {("accepted",): 2, ("refused",): 1}


def test_a_scrape_does_not_touch_the_store(site):
    site.state("raw.orders", health=HEALTH)
    site.metrics.refresh(site.runtime)
    site.runtime.store = None
    assert scrape(site, "observer_table_rows") == {("w", "raw.orders"): 100}


def test_promtool_accepts_the_metrics_whatever_the_names(store):
    name = 'raw.a"} 1\nb\\ü'
    site = Site(store, [table(name, [name])], owners={name: {"assets": ["*"]}})
    fault = anomaly(name, name)
    site.state(name, health=Health(1, 0, float("inf"), null_rates=((name, 1),)), anomalies=(fault,))
    site.incident(fault)
    assert refreshed(site, "observer_column_null_ratio") == {(name, "w", name): 1}
    command = [require("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=site.metrics.render(), capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def test_the_manual_lists_exactly_the_metrics_that_exist(site):
    site.metrics.refresh(site.runtime)
    names = set(re.findall(r"^# TYPE (\S+)", site.metrics.render().decode(), re.MULTILINE))
    manual = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| `(observer_\w+)`", manual, re.MULTILINE))
    assert listed == {name for name in names if not name.startswith("observer_process_")}
