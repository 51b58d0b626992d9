"""Business metrics, learned from the rows that are there."""

import pytest

from observer.checks.charts import all_charts
from observer.cycle.measuring import Measurer
from observer.model.incidents import Resolution
from tests.stated.conftest import roots

REVENUE = {"name": "revenue", "sql": "sum(amount)", "by": "country"}
GERMAN = "WHERE country = 'DE' AND placed_at >= {day}"
HALVED = f"UPDATE raw.orders SET amount = amount / 2 {GERMAN}"


def orders(market, *metrics, settings=(), **entry):
    return market(settings, raw_orders={"metrics": list(metrics), "monitors": [], **entry})


def test_revenue_in_one_country_halves(market):
    site = orders(market, REVENUE)
    for _ in range(7):
        assert site.night() == []
    (incident,) = site.night(HALVED)
    root = incident["root_cause"]
    assert (root["kind"], root["check"], root["column"]) == ("metric", "revenue", "amount")
    assert root["segment"] == {"column": "country", "value": "DE"}
    assert root["summary"].startswith("revenue where country = 'DE' is 3,")
    with site.runtime() as runtime:
        subject = Measurer(runtime, runtime.metadata(), (), site.now).subject("w:w.raw.orders")
    fired = {c.title: [p.anomalous for p in c.points].count(True) for c in all_charts(subject)}
    assert fired == {f"revenue where country = '{c}'": c == "DE" for c in ("DE", "FR", "NL", "US")}
    assert site.night() == []


def test_a_lasting_fall_stays_open_until_it_is_accepted(market):
    site = orders(market, REVENUE)
    site.night()
    for _ in range(12):
        (incident,) = site.night(HALVED)
    site.resolve(incident, Resolution.EXPECTED)
    assert site.night(HALVED) == site.night(HALVED) == []
    assert len(site.night(f"UPDATE raw.orders SET amount = amount / 20 {GERMAN}")) == 1


@pytest.mark.parametrize(
    ("sql", "damage"),
    [
        ("sum(amount)", f"DELETE FROM raw.orders {GERMAN}"),
        ("count(*)", f"DELETE FROM raw.orders {GERMAN}"),
        ("avg(amount)", HALVED),
        ("-sum(amount)", HALVED),
        ("sum(amount)", f"UPDATE raw.orders SET amount = -amount {GERMAN}"),
        ("sum(amount - 30)", HALVED),
        (
            "count(*) FILTER (channel = 'web') / count(*)",
            f"UPDATE raw.orders SET channel = 'app' {GERMAN}",
        ),
    ],
)
def test_any_aggregate_is_learned(market, sql, damage):
    site = orders(market, REVENUE | {"sql": sql})
    assert site.night() == site.night() == []
    (incident,) = site.night(damage)
    assert incident["root_cause"]["segment"]["value"] == "DE"


def test_one_that_is_added_later_learns_from_the_past_at_once(market):
    site = orders(market, monitors=["volume"])
    site.night()
    site.settings["tables"][0]["metrics"] = [REVENUE]
    assert len(site.night(HALVED)) == 1


def test_it_is_a_symptom_of_rows_that_are_lost_upstream(market):
    takings = {"name": "takings", "sql": "sum(price)", "by": "land"}
    site = market(mart_sales={"metrics": [takings], "monitors": []}, raw_orders={})
    assert site.night() == []
    found = site.night(f"DELETE FROM raw.orders {GERMAN}")
    assert roots(found) == [("raw.orders", "volume")]
    assert "takings" in [each["check"] for each in found[0]["symptoms"]]


def test_values_that_may_not_be_kept_are_not_told(market):
    site = orders(market, REVENUE, settings={"evidence": {"values": False}})
    site.night()
    (incident,) = site.night(HALVED)
    summary = incident["root_cause"]["summary"]
    assert summary == "revenue where country = a hidden value is lower than usual"
    assert b'"DE"' not in site.stored()


def test_a_new_value_is_no_fault(market):
    site = orders(market, REVENUE, REVENUE | {"name": "floor", "min": 100})
    site.night()
    opened = "UPDATE raw.orders SET country = 'BE' WHERE placed_at >= {day} AND order_id % 20 = 0"
    early = "INSERT INTO raw.orders (country, placed_at) VALUES ('LU', {day} + INTERVAL 25 HOUR)"
    assert site.night(f"{opened}; {early}") == []
