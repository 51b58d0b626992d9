from dataclasses import replace

import pytest

from observer.checks.measure import judge_missing, judge_schema_only
from observer.model.tables import Column, Family
from tests.checks.simulation import COLUMNS, DAY, HOUR, Sim, at

ID, PRICE, NOTE, SOLD_AT = COLUMNS


def changed_to(*columns, **settings):
    sim = Sim(**settings).days(-20, 12, 100, lag=HOUR)
    sim.check(at(0, 2))
    sim.table = replace(sim.table, columns=columns)
    return sim


@pytest.mark.parametrize(
    ("columns", "finding", "summary"),
    [
        ((ID, NOTE, SOLD_AT), "schema dropped price", "was dropped"),
        ((ID, replace(PRICE, name="x"), NOTE, SOLD_AT), "schema renamed price", "was renamed to x"),
        (
            (ID, NOTE, SOLD_AT, replace(PRICE, name="net_price")),
            "schema renamed price",
            "was renamed to net_price",
        ),
        (
            (ID, Column("price", "VARCHAR", Family.TEXT), NOTE, SOLD_AT),
            "schema retyped price",
            "changed type from DECIMAL(10,2) to VARCHAR",
        ),
        (
            (ID, replace(PRICE, type="DECIMAL(10,0)"), NOTE, SOLD_AT),
            "schema retyped price",
            "changed type from DECIMAL(10,2) to DECIMAL(10,0)",
        ),
        ((), "schema dropped", "its columns cannot be read"),
    ],
)
def test_a_change_is_one_finding_until_it_is_undone(columns, finding, summary):
    sim = changed_to(*columns)
    for day in (1, 2, 9):
        assert sim.check(at(day, 2)) == [finding]
    anomaly = sim.anomaly
    assert (anomaly.summary, anomaly.healthy_at, anomaly.bad_at) == (summary, at(0, 2), at(1, 2))
    sim.table = replace(sim.table, columns=COLUMNS)
    assert (sim.check(at(10, 2)), sim.state.notices) == ([], ())


@pytest.mark.parametrize(
    "columns",
    [
        (SOLD_AT, NOTE, PRICE, ID),
        (ID, replace(PRICE, type="DECIMAL(18,4)"), NOTE, SOLD_AT),
        (Column("id", "DECIMAL(38,0)", Family.NUMBER), PRICE, NOTE, SOLD_AT),
    ],
)
def test_a_new_order_or_a_wider_type_is_harmless(columns):
    assert changed_to(*columns).check(at(1, 2)) == []


def test_an_added_column_is_a_notice_for_a_week():
    sim = changed_to(*COLUMNS, Column("colour", "VARCHAR", Family.TEXT))
    assert sim.watch_over(at(1, 2), at(7, 2), DAY) == {}
    assert [notice.summary for notice in sim.state.notices] == ["column colour was added"]
    sim.check(at(8, 2))
    assert sim.state.notices == ()


@pytest.mark.parametrize(
    "price", [(), (replace(PRICE, name="cost"),), (Column("price", "TEXT", Family.TEXT),)]
)
def test_an_accepted_change_is_the_new_schema(price):
    sim = changed_to(ID, *price, NOTE, SOLD_AT)
    assert sim.check(at(1, 2))
    sim.accept(at(1, 3))
    assert (sim.watch_over(at(1, 4), at(3, 4), DAY), sim.state.notices) == ({}, ())
    sim.table = replace(sim.table, columns=(ID, *price, SOLD_AT))
    assert sim.check(at(4, 4)) == ["schema dropped note"]


@pytest.mark.parametrize("settings", [{"timestamp": "sold_at"}, {}])
def test_a_vanished_timestamp_is_a_finding_and_the_history_waits_for_its_return(settings):
    sim = changed_to(ID, PRICE, NOTE, **settings)
    assert sim.check(at(1, 2)) == ["schema dropped sold_at"]
    sim.table = replace(sim.table, columns=COLUMNS)
    assert sim.check(at(2, 2)) == []
    assert sim.scan.window.edges[0] > at(-5)


def test_a_check_of_the_schema_alone_keeps_what_else_is_wrong():
    sim = Sim().days(-20, -2)
    sim.check(at(0, 2))
    state, history = judge_schema_only(sim.subject(), at(0, 3))
    assert (state.anomalies, history) == (sim.state.anomalies, sim.history)
    assert (state.checked_at, state.scanned_at) == (at(0, 3), at(0, 2))


def test_a_dropped_table_is_one_finding_until_it_is_accepted():
    sim = Sim().days(-20, -2)
    sim.check(at(0, 2))
    for day in (1, 2):
        sim.state = judge_missing(sim.state, sim.table.id, at(day))
    assert (sim.found(), sim.anomaly.bad_at) == (["schema dropped"], at(1))
    sim.accept(at(2))
    assert judge_missing(sim.state, sim.table.id, at(3)).anomalies == ()


def test_the_schema_monitor_needs_no_scan_and_can_be_turned_off():
    alone = changed_to(ID, SOLD_AT, monitors=["schema"])
    assert (len(alone.check(at(1, 2))), alone.scan) == (2, None)
    assert changed_to(ID, SOLD_AT, monitors={"schema": False}).check(at(1, 2)) == []
