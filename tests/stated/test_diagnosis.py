"""Who is blamed for a broken rule."""

import pytest

from observer.model.incidents import Resolution
from tests.stated.conftest import roots

SANE = {"name": "sane", "column": "price", "max": 100}
ONE_ROW = "WHERE placed_at >= {day} AND order_id % 10000 = 1"
AT_SOURCE = f"UPDATE raw.orders SET amount = 101 {ONE_ROW}"


def test_a_rule_on_a_mart_blames_the_source_that_breaks_it(market):
    owners = {"ingest": {"assets": ["raw.*"]}, "analytics": {"assets": ["mart.*"]}}
    site = market({"owners": owners}, mart_sales={"rules": [SANE | {"severity": "high"}]})
    (incident,) = site.night(AT_SOURCE)
    root, (symptom,) = incident["root_cause"], incident["symptoms"]
    assert (root["asset"], root["column"], root["kind"]) == ("raw.orders", "amount", "rule")
    assert (symptom["asset"], symptom["column"], symptom["check"]) == (
        "mart.sales",
        "price",
        "sane",
    )
    assert (root["owners"], incident["severity"]) == (["ingest"], "high")
    assert [row[6] for row in site.execute(root["query"])] == [101]
    reached = {each["asset"] for each in incident["blast_radius"]}
    assert reached == {"stg.orders", "stg.sales", "mart.sales", "mart.daily"}

    for again in (site.check(), site.night()):
        assert [(each["id"], each["root_cause"]["asset"]) for each in again] == [(1, "raw.orders")]
    assert site.night("UPDATE raw.orders SET amount = 9 WHERE amount > 100") == []


def test_accepting_it_at_the_source_ends_it(market):
    site = market(mart_sales={"rules": [SANE]})
    site.resolve(*site.night(AT_SOURCE), Resolution.EXPECTED)
    assert site.check() == site.night() == []


@pytest.mark.parametrize(
    ("rule", "raw", "after", "blamed"),
    [
        (SANE, None, {"stg_sales": f"UPDATE stg.sales SET total = 101 {ONE_ROW}"}, "stg.sales"),
        (SANE, None, {"mart_sales": f"UPDATE mart.sales SET price = 101 {ONE_ROW}"}, "mart.sales"),
        ({"column": "tax", "max": 20}, AT_SOURCE, {}, "mart.sales"),  # computed, not copied
        ({"condition": "price < 100 OR land = 'XX'"}, AT_SOURCE, {}, "raw.orders"),
        (SANE | {"where": "land <> 'XX'"}, AT_SOURCE, {}, "raw.orders"),
        (
            {"column": "land", "required": True},
            f"UPDATE raw.orders SET country = NULL {ONE_ROW}",
            {},
            "raw.orders",
        ),
        ({"column": "aisle", "values": ["toys", "food"]}, None, {}, "raw.products"),
        (
            {"unique": "order_id"},
            f"UPDATE raw.orders SET order_id = order_id + 1 {ONE_ROW}",
            {},
            "raw.orders",
        ),
    ],
)
def test_the_first_table_where_it_breaks_is_blamed(market, rule, raw, after, blamed):
    site = market(mart_sales={"rules": [rule | {"name": "it"}], "monitors": []})
    assert roots(site.night(raw, **after)) == [(blamed, "it")]


def test_what_the_monitors_see_of_it_is_the_same_incident(market):
    site = market(mart_sales={"rules": [SANE]}, raw_orders={}, mart_daily={})
    assert site.night() == []
    cents = "UPDATE raw.orders SET amount = 100 * amount WHERE placed_at >= {day}"
    assert roots(site.night(cents)) == [("raw.orders", "sane")]


@pytest.mark.parametrize("lost", ["true", "order_id % 4 > 0"])
def test_a_wrong_amount_is_no_symptom_of_missing_rows(market, lost):
    site = market(mart_sales={"rules": [SANE]}, raw_orders={})
    assert site.night() == site.night() == []
    wrong = (
        "UPDATE mart.sales SET price = 101 WHERE order_id = (SELECT max(order_id) FROM mart.sales)"
    )
    found = site.night(
        f"DELETE FROM raw.orders WHERE placed_at >= {{day}} AND {lost}", mart_sales=wrong
    )
    assert [asset for asset, _ in roots(found)] == ["mart.sales", "raw.orders"]


def test_orphans_join_the_incident_of_the_table_that_lost_their_keys(market):
    known = {"name": "known", "column": "product_id", "references": "raw.products.product_id"}
    site = market(raw_orders={"rules": [known]}, raw_products={})
    for _ in range(4):
        assert site.night() == []
    (incident,) = site.night("DELETE FROM raw.products WHERE product_id < 200")
    assert incident["root_cause"]["asset"] == "raw.products"
    assert "known" in [each["check"] for each in incident["symptoms"]]


def test_a_copy_that_differs_joins_the_fault_of_its_original(market):
    whole = {"name": "whole", "matches": "raw.orders", "sums": ["amount"]}
    site = market(raw_orders={}, raw_replica={"rules": [whole]})
    copy = "CREATE OR REPLACE TABLE raw.replica AS FROM raw.orders;"
    assert site.night(copy) == []
    cents = "UPDATE raw.orders SET amount = 100 * amount WHERE placed_at >= {day}"
    (incident,) = site.night(copy + cents)
    assert incident["root_cause"]["asset"] == "raw.orders"
    assert "whole" in [each["check"] for each in incident["symptoms"]]
