from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise

import pytest

from observer.cycle.agenda import SECOND_TRY, agenda
from observer.cycle.run import EVERYTHING, Scope
from observer.incidents import actions
from observer.notify.dispatch.sender import Sender, SenderTiming
from tests.faults.plant import (
    NOON,
    Plant,
    alerts,
    besides_queries,
    checked_at,
    cycle,
    error_notices,
    in_process,
    statuses,
)
from tests.support.site import eventually

HOUR = timedelta(hours=1)


def deliver(runtime):
    Sender(runtime.store, runtime.settings, SenderTiming(pace=0)).drain(partial(datetime.now, UTC))


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_a_lost_warehouse_is_one_notice_and_is_caught_up_with(
    site, slack, fragile_server, fragile_url, fault
):
    slack.rate = None
    plant = Plant(fragile_url, "orders", "refunds")
    plant.spoil("orders")
    site.configure(**plant.settings(slack, timeout="2s"))
    with site.daemon():
        eventually(lambda: alerts(slack, "orders"))
        with getattr(fragile_server, fault)():
            eventually(lambda: "cannot reach plant" in site.get("/api/v1/incidents"))
            site.wait_for_cycles(2)
            assert statuses(site.incidents()) == [("orders", "open")]
        plant.spoil("refunds")
        eventually(lambda: alerts(slack, "refunds"))
        eventually(lambda: any("recovered" in notice.text for notice in error_notices(slack)))
        assert statuses(site.incidents()) == [("orders", "open"), ("refunds", "open")]
    assert len(slack.top_level()) == 3
    lines = [line.split(" ", 1)[1] for line in site.log.splitlines() if " DEBUG " not in line]
    assert any("WARNING plant: cannot reach" in line for line in lines)
    assert all(one != other for one, other in pairwise(lines))  # a retry is no news


def test_a_connection_that_is_back_need_not_wait_for_its_schedule(tmp_path, plant):
    with in_process(tmp_path, plant.settings(schedule="1d")) as runtime:
        cycle(runtime, NOON)
        plant.spoil("orders")
        away = plant.place.rename(tmp_path / "away.db")
        (error,) = cycle(runtime, NOON + 12 * HOUR)["errors"]
        assert (error["asset"], error["connection"]) == (None, "plant")
        away.rename(plant.place)
        assert agenda(runtime, NOON + 13 * HOUR).connections == {"plant"}
        report = cycle(runtime, NOON + 13 * HOUR)
        assert (statuses(report["incidents"]), report["errors"]) == ([("orders", "open")], [])
        assert not agenda(runtime, NOON + 14 * HOUR).connections


def test_a_refused_permission_is_one_notice_and_resolves_nothing(tmp_path, postgres_plant, slack):
    plant, role = postgres_plant, f"reader_{postgres_plant.url.rpartition('/')[2]}"
    plant.execute(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON orders, refunds TO {role}")
    plant.spoil("orders")
    slack.rate, url = None, plant.url.replace("postgres@", f"{role}@")
    with in_process(tmp_path, plant.settings(slack, url=url)) as runtime:
        cycle(runtime, NOON)
        plant.execute(f"REVOKE SELECT ON orders, refunds FROM {role}")
        plant.mend("orders")
        for hours in range(1, 12):
            report = cycle(runtime, NOON + hours * HOUR)
            assert statuses(report["incidents"]) == [("orders", "open")]
            assert ["permission denied" in e["message"] for e in report["errors"]] == [True, True]
        deliver(runtime)
        assert besides_queries(slack) == alerts(slack, "orders") + error_notices(slack)
        assert len(besides_queries(slack)) == 2

        plant.execute(f"GRANT SELECT ON orders, refunds TO {role}")
        report = cycle(runtime, NOON + 12 * HOUR)
        assert (statuses(report["incidents"]), report["errors"]) == ([("orders", "resolved")], [])


@pytest.mark.parametrize("limit", [{"scan": False}, {"max_scan_rows": 10}])
def test_a_table_that_is_skipped_keeps_its_incident(tmp_path, plant, limit):
    plant.spoil("orders")
    with in_process(tmp_path, plant.settings()) as runtime:
        cycle(runtime, NOON)
    plant.mend("orders")
    with in_process(tmp_path, plant.settings(**limit)) as runtime:
        for days in (1, 5):
            report = cycle(runtime, NOON + timedelta(days=days))
            assert statuses(report["incidents"]) == [("orders", "open")]


def test_a_table_that_drops_out_of_the_listing_does_not_count_as_recovered(tmp_path, plant):
    """Most engines hide what may not be read, so this is also how a lost permission looks."""
    plant.spoil("orders")
    with in_process(tmp_path, plant.settings()) as runtime:
        cycle(runtime, NOON)
        plant.execute("DROP TABLE orders")
        for hours in (1, 2, 3):
            incidents = cycle(runtime, NOON + hours * HOUR)["incidents"]
            assert statuses(incidents) == [("orders", "open")]
        assert "no longer be read" in incidents[0]["root_cause"]["evidence"][0]
        actions.resolve(runtime, 1, NOON + 3 * HOUR, "oncall")
        assert statuses(cycle(runtime, NOON + 99 * HOUR)["incidents"]) == [("orders", "resolved")]


def test_a_table_that_fails_gets_one_early_second_try(tmp_path, plant):
    settings = plant.settings(schedule="1d")
    settings["tables"].append({"name": "orders", "where": "region = 'north'"})
    with in_process(tmp_path, settings) as runtime:
        assert "region" in cycle(runtime, NOON)["errors"][0]["message"]
        assert not agenda(runtime, NOON + SECOND_TRY / 2).connections
        assert agenda(runtime, NOON + SECOND_TRY).connections == {"plant"}
        cycle(runtime, NOON + SECOND_TRY)
        assert checked_at(runtime.store) == {"refunds": NOON}
        assert not agenda(runtime, NOON + 11 * HOUR).connections


def test_a_table_in_the_middle_of_a_rebuild_is_not_reported_as_dropped(tmp_path, plant):
    with in_process(
        tmp_path, plant.settings(names=["orders", "refunds"], schedule="1h")
    ) as runtime:
        cycle(runtime, NOON)
        plant.execute("DROP TABLE orders; DROP TABLE refunds; CREATE TABLE scratch (id int)")
        report = cycle(runtime, NOON + HOUR)
        assert (report["incidents"], report["errors"]) == ([], [])
        plant.add("orders")
        report = cycle(runtime, NOON + HOUR + SECOND_TRY)
        assert statuses(report["incidents"]) == [("refunds", "open")]
        assert checked_at(runtime.store)["orders"] == NOON + HOUR + SECOND_TRY
        assert not agenda(runtime, NOON + HOUR + 3 * SECOND_TRY).connections


def test_a_check_reports_a_missing_table_at_once(tmp_path, plant):
    with in_process(tmp_path, plant.settings(names=["orders"])) as runtime:
        cycle(runtime, NOON)
        plant.execute("DROP TABLE orders")
        assert statuses(cycle(runtime, NOON + HOUR, EVERYTHING)["incidents"]) == [
            ("orders", "open")
        ]


def test_a_table_is_not_missed_before_its_connection_has_been_listed(tmp_path, plant):
    settings = plant.settings(names=["orders", "other:parcels", "other:nothing"])
    settings["connections"]["other"] = {"url": Plant(tmp_path / "other.db", "parcels").url}
    with in_process(tmp_path, settings) as runtime:
        assert cycle(runtime, NOON, Scope(["plant"], due_only=True))["errors"] == []
        (error,) = cycle(runtime, NOON, Scope(["other"], due_only=True))["errors"]
        assert "other:nothing does not exist" in error["message"]


def test_a_named_table_that_vanishes_does_not_count_as_recovered(tmp_path, plant):
    plant.spoil("orders")
    with in_process(tmp_path, plant.settings(names=["orders"])) as runtime:
        cycle(runtime, NOON)
        plant.execute("DROP TABLE orders")
        (incident,) = cycle(runtime, NOON + HOUR, EVERYTHING)["incidents"]
        assert (incident["status"], incident["root_cause"]["kind"]) == ("open", "schema")
