"""Faults that a table's totals do not show, from the rows to the incident."""

import json
from datetime import timedelta

import pytest

from observer.config.monitors import TableSettings
from observer.model.incidents import Resolution
from tests.checks.market import Market
from tests.checks.simulation import HOUR, Sim, at

TONIGHT = "placed_at >= {day}"
NL_LOST = f"DELETE FROM raw.orders WHERE {TONIGHT} AND country = 'NL'"


def change(assignment, condition="true"):
    return f"UPDATE raw.orders SET {assignment} WHERE {TONIGHT} AND {condition}"


def again(condition, replace=""):
    copies = f"SELECT * {replace} FROM raw.orders WHERE {TONIGHT} AND {condition}"
    return f"INSERT INTO raw.orders {copies}"


# The damage, and the table, column and words that the one incident must have.
FAULTS = {
    "a value is missing": (NL_LOST, "raw.orders", None, "no rows have country = 'NL', usually 7%"),
    "a value is inflated": (
        ";".join(
            again("country = 'NL'", f"REPLACE (order_id + {n} AS order_id)") for n in (2000, 4000)
        ),
        "raw.orders",
        None,
        "of the rows have country = 'NL'",
    ),
    "a label is renamed": (
        change("country = 'Holland'", "country = 'NL'"),
        "raw.orders",
        "country",
        "gone to 'Holland'",
    ),
    "a new label takes a share": (
        change("channel = 'other'", "order_id % 6 = 0"),
        "raw.orders",
        "channel",
        "new value 'other'",
    ),
    "nulls in a segment": (
        change("buyer_id = NULL", "country = 'NL'"),
        "raw.orders",
        "buyer_id",
        "100% null where country = 'NL'",
    ),
    "a new scale in a segment": (
        change("amount = amount / 2", "country = 'DE'"),
        "raw.orders",
        "amount",
        "where country = 'DE'",
    ),
    "hours are lost": (
        f"DELETE FROM raw.orders WHERE {TONIGHT} AND hour(placed_at) IN (9, 10)",
        "raw.orders",
        None,
        "no rows from 09:00 to 11:00",
    ),
    "a key repeats": (again("order_id % 50 = 0"), "raw.orders", None, "repeat the key order_id"),
    "a key repeats across days": (
        change("order_id = order_id - 10000", "order_id % 20 = 0"),
        "raw.orders",
        None,
        "repeat the key order_id of older rows",
    ),
    "a dimension fans out": (
        "INSERT INTO raw.products SELECT * FROM raw.products WHERE product_id < 20",
        "raw.products",
        None,
        "repeat the key product_id",
    ),
    "new keys match nothing": (
        change("product_id = product_id + 300", "order_id % 10 = 0"),
        "raw.orders",
        "product_id",
        "match no raw.products.product_id",
    ),
    "a dimension loses keys": (
        "UPDATE raw.products SET product_id = product_id + 300 WHERE product_id % 12 = 0",
        "raw.products",
        "product_id",
        "lacks the keys of",
    ),
    "a field is renamed": (
        change("doc = replace(doc, 'tier', 'rank')"),
        "raw.orders",
        "doc",
        "field card.tier: 100% null",
    ),
    "one id takes over": (
        change("buyer_id = 7", "channel = 'app'"),
        "raw.orders",
        "buyer_id",
        "one and the same value",
    ),
    "values are capped": (
        change("amount = least(amount, 45)"),
        "raw.orders",
        "amount",
        "one and the same value",
    ),
    "not a number": (
        change("amount = 'NaN'", "order_id % 10 = 0"),
        "raw.orders",
        "amount",
        "10% NaN or infinite",
    ),
    "rows have no date": (
        change("placed_at = '1970-01-01'", "order_id % 12 = 0"),
        "raw.orders",
        "placed_at",
        "have no date",
    ),
    "yesterday again": (
        f"DELETE FROM raw.orders WHERE {TONIGHT}; INSERT INTO raw.orders SELECT * REPLACE"
        " (order_id + 10000 AS order_id, placed_at + INTERVAL 1 DAY AS placed_at)"
        " FROM raw.orders WHERE placed_at >= {day} - INTERVAL 1 DAY",
        "raw.orders",
        None,
        "the very same figures",
    ),
    "old days are deleted": (
        "DELETE FROM raw.orders WHERE placed_at >= '2025-02-10' AND placed_at < '2025-02-12'",
        "raw.orders",
        None,
        "older rows have vanished: no rows left of",
    ),
}
HARMLESS = {
    "a quiet day": f"DELETE FROM raw.orders WHERE {TONIGHT} AND order_id % 8 = 0",
    "a rare new value": change("country = 'BE'", "order_id % 100 = 0"),
    "a new field": change("doc = json_merge_patch(doc, '{\"bag\": true}')"),
    "retention": "DELETE FROM raw.orders WHERE placed_at < '2025-02-05 12:00'",
    "new products": "INSERT INTO raw.products VALUES (900, 'toys'), (901, 'food')",
}


def reached(incident):
    return {each["asset"] for each in incident["blast_radius"]}


@pytest.mark.parametrize(("damage", "table", "column", "words"), FAULTS.values(), ids=FAULTS)
def test_it_is_one_incident_where_it_entered(market, damage, table, column, words):
    (incident,) = market.night(damage)
    root = incident["root_cause"]
    assert (root["asset"], root["column"]) == (table, column)
    assert words in root["summary"]
    assert market.execute(root["query"])


@pytest.mark.parametrize("damage", HARMLESS.values(), ids=HARMLESS)
def test_ordinary_changes_are_quiet(market, damage):
    assert market.night(damage) == []


def test_a_missing_segment_explains_the_mart_that_is_filtered_to_it_for_as_long_as_it_lasts(market):
    (first,), (second,) = market.night(NL_LOST), market.night(NL_LOST)
    assert second["id"] == first["id"]
    assert second["root_cause"]["segment"] == {"column": "country", "value": "NL"}
    assert "mart.dutch" in {each["asset"] for each in second["symptoms"]}
    assert market.night() == market.night() == []


def test_a_rare_new_value_is_no_fault_of_a_summary_that_gains_a_group(tmp_path):
    daily = "SELECT placed_at::DATE AS day, country, count(*) AS n FROM raw.orders GROUP BY ALL"
    market = Market(tmp_path, models={"mart.countries": daily})
    assert market.night() == []
    assert market.night(change("country = 'BE'", "order_id % 10000 = 1")) == []


def test_a_reader_of_another_field_is_spared(market):
    (incident,) = market.night(change("doc = replace(doc, 'tier', 'rank')"))
    assert incident["root_cause"]["field"] == "card.tier"
    assert reached(incident) == {"stg.orders", "mart.tiers"}


def test_a_copy_that_loses_a_few_rows_is_blamed_and_stays_so_until_they_are_back(market):
    lost = "DELETE FROM stg.orders WHERE placed_at::DATE = '2025-03-13' AND order_id % 16 = 0"
    (first,), (second,) = market.night(stg_orders=lost), market.night(stg_orders=lost)
    assert (second["id"], second["root_cause"]["asset"]) == (first["id"], "stg.orders")
    assert "6% fewer than the" in second["root_cause"]["summary"]
    assert market.night() == []


def test_a_model_that_skips_late_rows_is_an_incident(market):
    late = "REPLACE (order_id + 5000 AS order_id) FROM raw.orders WHERE order_id % 10 = 0"
    arrive = f"INSERT INTO raw.orders SELECT * {late} AND placed_at::DATE = '2025-03-09'"
    (incident,) = market.night(
        arrive, stg_orders="DELETE FROM stg.orders WHERE order_id % 10000 >= 5000"
    )
    assert (incident["root_cause"]["asset"], incident["root_cause"]["since"][:10]) == (
        "stg.orders",
        "2025-03-09",
    )


def test_a_table_is_given_time_to_take_in_its_inputs_late_rows(market):
    late = "REPLACE (order_id + 5000 AS order_id) FROM raw.orders WHERE order_id % 10 = 0"
    market.execute(f"INSERT INTO raw.orders SELECT * {late} AND {TONIGHT}")
    market.now += timedelta(hours=3)
    assert market.check() == []
    market.now -= timedelta(hours=3)
    assert market.night() == []


def test_a_shifted_clock_is_blamed_on_the_timestamp(tmp_path):
    market, closed = (
        Market(tmp_path),
        "DELETE FROM raw.orders WHERE hour(placed_at) NOT BETWEEN 8 AND 19;",
    )
    assert market.night(closed) == []
    (incident,) = market.night(closed + change("placed_at = placed_at - INTERVAL 5 HOUR"))
    assert incident["root_cause"]["column"] == "placed_at"
    assert incident["root_cause"]["summary"] == "times of day are about 5 hours earlier than usual"


@pytest.mark.parametrize("how", [Resolution.EXPECTED, Resolution.NOISE])
@pytest.mark.parametrize("fault", ["a value is missing", "a label is renamed", "one id takes over"])
def test_what_a_person_has_allowed_is_quiet_when_it_comes_again(market, fault, how):
    damage = FAULTS[fault][0].replace("'NL'", "'FR'")  # or the Dutch mart would stop too
    (incident,) = market.night(damage)
    market.resolve(incident, how)
    assert market.check() == market.night(damage) == []


def test_accepted_damage_to_old_rows_is_quiet_and_more_is_not(market):
    (incident,) = market.night(FAULTS["old days are deleted"][0])
    market.resolve(incident, Resolution.EXPECTED)
    assert market.night() == []
    assert market.night("DELETE FROM raw.orders WHERE placed_at::DATE = '2025-02-20'")


@pytest.mark.parametrize(
    "off", [{"segments": False}, {"monitors": {"segments": False}}, {"segments": ["channel"]}]
)
def test_segments_can_be_turned_off_or_chosen(healthy_market, tmp_path, off):
    market = healthy_market.copy(tmp_path, tables=[{"name": "raw.orders", **off}])
    assert market.night(NL_LOST) == []


class TestPersonalValues:
    def test_an_untagged_address_is_neither_shown_nor_stored(self, market):
        (incident,) = market.night(change("amount = NULL", "email = 'p3@example.com'"))
        assert "example.com" not in json.dumps(incident)
        assert b"example.com" not in market.stored()

    def test_not_even_if_it_is_named_as_a_segment(self, healthy_market, tmp_path):
        market = healthy_market.copy(
            tmp_path, tables=["*", {"name": "raw.orders", "segments": ["email"]}]
        )
        assert market.night() == []
        (incident,) = market.night(f"DELETE FROM raw.orders WHERE {TONIGHT} AND email LIKE 'p3%'")
        assert incident["root_cause"]["segment"] == {"column": "email", "value": None}
        assert b"example.com" not in market.stored()

    def test_with_values_off_segments_are_still_watched(self, tmp_path):
        market = Market(tmp_path, evidence={"values": False})
        assert market.night() == []
        (incident,) = market.night(f"DELETE FROM raw.orders WHERE {TONIGHT} AND country = 'FR'")
        assert "country = a hidden value" in incident["root_cause"]["summary"]
        assert "FR'" not in json.dumps(incident)
        assert b'"FR"' not in market.stored() and b"'FR'" not in market.stored()

    def test_values_that_were_stored_go_when_they_are_turned_off(self, healthy_market, tmp_path):
        market = healthy_market.copy(tmp_path, evidence={"values": False})
        (incident,) = market.night(NL_LOST)
        assert "NL" not in json.dumps(incident)
        with market.runtime() as runtime, runtime.store.read() as db:
            series = db.exec_driver_sql("SELECT series FROM observer_table_states").scalars().all()
        assert '"NL"' not in "".join(series)


@pytest.mark.parametrize(
    ("opens", "hours", "found"), [(8, 8, []), (6, 8, []), (8, 7, ["volume low"])]
)
def test_summer_time_in_another_zone_loses_no_hour(opens, hours, found):
    sim = Sim()
    sim.settings = TableSettings.model_validate({"name": "shop.sales", "monitors": ["time_of_day"]})
    for day in range(-40, 0):
        sim.add(at(day, 7), 2000, 8 * HOUR)
    assert sim.check(at(0, 2)) == []
    sim.add(at(0, opens), 250 * hours, hours * HOUR)
    assert sim.check(at(1, 2)) == found


def test_a_new_column_that_is_still_empty_is_no_fault_of_any_segment(tmp_path):
    market = Market(tmp_path, models={"mart.all": "SELECT order_id, placed_at FROM raw.orders"})
    assert market.night() == []
    assert market.night("ALTER TABLE raw.orders ADD COLUMN note TEXT") == []
