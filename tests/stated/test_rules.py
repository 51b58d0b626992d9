"""A broken rule over the days that follow."""

from datetime import timedelta

import pytest

from observer.cycle.preview import preview
from observer.cycle.run import run_cycle
from observer.incidents.health import status_report
from observer.incidents.standing import incidents_report
from observer.model.incidents import Resolution

SANE = {"name": "sane", "column": "amount", "min": 0, "max": 100}


def spoil(*numbers, back=0):
    ids = ", ".join(map(str, numbers))
    day = f"placed_at::DATE = {{day}} - INTERVAL {back} DAY"
    return f"UPDATE raw.orders SET amount = 101 WHERE {day} AND order_id % 10000 IN ({ids})"


def orders(market, *rules, **entry):
    return market(raw_orders={"rules": list(rules), "monitors": [], **entry})


def summaries(incidents):
    return [each["root_cause"]["summary"] for each in incidents]


def test_it_lasts_until_the_rows_are_mended_however_old_they_grow(market):
    site = orders(market, SANE | {"severity": "high", "description": "Ask finance."})
    (first,) = site.night(spoil(1, 2))
    assert (first["severity"], first["root_cause"]["column"]) == ("high", "amount")
    assert first["root_cause"]["summary"] == "2 rows (0.2%) break the rule sane"
    assert first["root_cause"]["evidence"][:2] == [
        "Ask finance.",
        "amount must be at least 0 and at most 100.",
    ]
    for _ in range(10):
        (incident,) = site.night()
    (incident,) = site.night(spoil(7))
    assert incident["id"] == first["id"] and "3 rows" in incident["root_cause"]["summary"]
    assert len(site.execute(incident["root_cause"]["query"])) == 3
    assert site.night("UPDATE raw.orders SET amount = 9 WHERE amount > 100") == []


def test_a_first_check_looks_at_the_last_week(market):
    site = orders(market, SANE)
    assert summaries(site.night(f"{spoil(1, back=6)}; {spoil(1, 2, back=7)}")) == [
        "1 row (0.1%) breaks the rule sane"
    ]


def test_a_row_that_comes_days_late_is_found(market):
    site = orders(market, SANE)
    assert site.night() == []
    assert len(site.night(spoil(1, back=5))) == 1


def test_a_rule_that_is_added_later_looks_back_and_one_that_is_removed_ends(market):
    site = orders(market, monitors=["volume"])
    assert site.night(spoil(1, back=5)) == []
    site.settings["tables"][0]["rules"] = [SANE]
    assert len(site.check()) == 1
    site.settings["tables"][0]["rules"] = []
    assert site.check() == []


@pytest.mark.parametrize("how", [Resolution.EXPECTED, Resolution.NOISE])
def test_accepting_excuses_those_rows_and_no_others(market, how):
    site = orders(market, SANE)
    site.resolve(*site.night(spoil(*range(20))), how)
    assert site.check() == site.night() == []
    assert len(site.night(spoil(1))) == 1
    site.execute(
        f"UPDATE raw.orders SET amount = 9 WHERE placed_at >= {{day}}; {spoil(20, back=2)}"
    )
    (incident,) = site.night()
    assert "21 rows" in incident["root_cause"]["summary"]


def test_in_a_whole_table_mended_rows_make_no_room_for_new_ones(market):
    site = orders(market, SANE, timestamp=False)
    site.resolve(*site.night(spoil(1, 2, 3)), Resolution.EXPECTED)
    assert site.night() == []
    assert site.night("UPDATE raw.orders SET amount = 9 WHERE order_id % 10000 = 1") == []
    assert len(site.night(spoil(5))) == 1


@pytest.mark.parametrize(
    ("keys", "most"),
    [
        ({"tolerate": 3}, 3),
        ({"tolerate": "1%"}, 7),
        ({"tolerate": "10%", "where": "order_id % 10000 < 50"}, 5),
    ],
)
def test_some_rows_may_be_tolerated(market, keys, most):
    site = orders(market, SANE | keys)
    assert site.night(spoil(*range(most))) == []
    assert len(site.night(spoil(*range(most + 1 if most != 7 else 11)))) == 1


def test_a_share_is_not_taken_of_the_first_rows_of_a_day(market):
    site = orders(market, SANE | {"tolerate": "1%"})
    early = "INSERT INTO raw.orders (amount, placed_at) VALUES (101, {day} + INTERVAL 25 HOUR)"
    assert site.night(early) == []


def test_rows_that_are_older_than_the_history_are_looked_at_whole(market):
    site = orders(market, SANE, timestamp="placed_at")
    aged = f"{spoil(1)}; UPDATE raw.orders SET placed_at = placed_at - INTERVAL 2 YEAR"
    assert len(site.night(aged)) == 1


def test_twenty_row_rules_add_no_query(market, tmp_path):
    many = [SANE | {"name": f"sane_{n}", "max": 100 + n} for n in range(10)]
    many += [{"name": f"odd_{n}", "condition": f"buyer_id + amount > -{n}"} for n in range(10)]
    site = market(raw_orders={})
    site.night()
    counts = []
    for number, rules in enumerate(([], many)):
        site.settings |= {"tables": [{"name": "raw.orders", "rules": rules}]}
        site.settings |= {"store": f"sqlite:///{number}.db"}
        with site.runtime() as runtime:
            planned = len(preview(runtime, site.now)[0])
            for days in range(2):
                run_cycle(runtime, site.now + timedelta(days=days))
            counts.append((planned, runtime.query_stats()["w"].queries))
    assert counts[0] == counts[1]


def test_an_unchanged_table_is_checked_again_when_the_table_that_it_refers_to_changes(market):
    known = {"name": "known", "column": "product_id", "references": "raw.products.product_id"}
    site = orders(market, known)
    assert site.night() == []
    site.execute("DELETE FROM raw.products WHERE product_id = 5")
    assert len(site.check()) == 1


def test_a_rule_that_stops_running_is_no_pass(market):
    site = orders(market, {"name": "codes", "condition": "email::INT > 0 OR country <> 'XX'"})
    site.night("UPDATE raw.orders SET email = '1'")
    site.execute("UPDATE raw.orders SET email = 'secret', country = 'XX' WHERE placed_at >= {day}")
    with site.runtime() as runtime:
        run_cycle(runtime, site.now)
        (error,) = incidents_report(runtime)["errors"]
        (status,) = status_report(runtime, ["raw.orders"], site.now)["assets"]
    assert "the rule codes cannot run" in error["message"] and "secret" not in error["message"]
    assert status["health"] == "unknown"
    site.execute("UPDATE raw.orders SET email = '1'")
    assert site.check() == []


@pytest.mark.parametrize(
    ("other", "reason"),
    [({"scan": False}, "`scan: false`"), ({"url": "duckdb:///absent.duckdb"}, "cannot run")],
)
def test_an_original_that_may_not_be_read_fails_only_its_rule(market, other, reason):
    site = orders(market, SANE)
    site.night(spoil(1))
    connections = {
        "w": {"url": "duckdb:///w.duckdb"},
        "app": {"url": "duckdb:///w.duckdb", **other},
    }
    rules = [SANE, {"name": "whole", "matches": "app:raw.orders"}]
    site.settings |= {"connections": connections, "lineage": []}
    site.settings["tables"] = [{"name": "w:raw.orders", "monitors": [], "rules": rules}]
    with site.runtime() as runtime:
        run_cycle(runtime, site.now)
        report = incidents_report(runtime)
    assert len(report["incidents"]) == 1
    assert any("rule whole" in e["message"] and reason in e["message"] for e in report["errors"])


def test_a_rule_may_not_read_more_than_a_scan_may(market):
    site = orders(market, SANE)
    site.night()
    site.settings["connections"] = {"w": {"url": "duckdb:///w.duckdb", "max_scan_rows": 10_000}}
    site.settings["tables"][0]["rules"].append({"name": "once", "unique": "order_id"})
    with site.runtime() as runtime:
        run_cycle(runtime, site.now)
        (error,) = incidents_report(runtime)["errors"]
    assert "the rule once" in error["message"] and "`max_scan_rows`" in error["message"]


def test_the_rules_of_an_unchanged_table_stand_without_a_query(market):
    some = SANE | {"tolerate": "10%", "where": "order_id % 10000 < 50"}
    site = orders(market, some, {"name": "once", "unique": "order_id"})
    before = summaries(site.night(spoil(*range(10))))
    assert before == ["10 rows (20%) break the rule sane"]
    with site.runtime() as runtime, pytest.MonkeyPatch.context() as patch:
        patch.delattr("observer.warehouse.connection.Warehouse.scan")
        run_cycle(runtime, site.now + timedelta(hours=1))
        report = incidents_report(runtime)
    assert (summaries(report["incidents"]), report["errors"]) == (before, [])
