"""Ordinary tables that are not simply appended to, with nothing configured."""

from datetime import timedelta

import numpy as np
import pytest

from observer.cycle.run import Scope, run_cycle
from observer.incidents.standing import incidents_report
from observer.model.personal import is_personal_name
from observer.model.profiles import ColumnRole, Shape
from observer.model.scans import Dimension
from observer.store.tables import all_states
from tests.checks.simulation import DAY, HOUR, Sim, at
from tests.faults.plant import NOON, Plant, in_process

STALE = "freshness stale"


def upsert(sim, day, share):
    touched = sim.random.random(len(sim.rows["id"])) < share
    sim.rows["time"][touched] = at(day).timestamp() + sim.random.uniform(0, 86_400, touched.sum())


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3])
def test_rows_that_move_to_the_day_of_their_last_change_are_quiet_until_they_stop(share):
    sim = Sim()
    sim.add(at(-100), 8000)
    for day in range(-99, 20):
        upsert(sim, day, share)
        assert day < 0 or sim.check(at(day + 1, 0, 1)) == [], day
    assert sim.state.profile.shape is Shape.UPSERTED
    assert sim.check(at(21, 0, 1)) == [STALE]


def test_a_table_that_only_grows_fast_turns_out_to_be_events():
    sim = Sim().days(-30, 2, lambda day: 100 * 1.07 ** (day + 30), lag=HOUR)
    sim.watch_over(at(0, 2), at(3, 2), DAY)
    assert sim.state.profile.shape is Shape.EVENTS


def test_a_bucket_that_fills_over_four_nights_is_judged_when_it_has():
    sim = Sim()
    for day in range(-40, 20):
        for wait, rows in enumerate((400, 250, 200, 150), 1):
            sim.add(at(day), rows // 4 if day == 12 else rows, lands=at(day + wait, 1))
    sim.watch_over(at(0, 6), at(4, 6), DAY)
    assert sim.watch_over(at(5, 6), at(20, 6), DAY) == {"volume low": at(16, 6)}


def firsts(days):
    return [day for day in days if at(day).day == 1]


@pytest.mark.parametrize("wait", [1, 33])
def test_a_monthly_summary_is_stale_only_when_it_misses_a_month(wait):
    sim = Sim()
    for day in firsts(range(-130, 100)):  # the last is 1 September
        sim.add(at(day), 500, 0 * DAY, lands=at(day + wait))
    (late,) = sim.watch_over(at(0, 9), at(170, 9), 2 * DAY).values()
    assert at(120 + wait) < late < at(128 + wait)  # 1 October is day 120


@pytest.mark.parametrize(("every", "due"), [(2, range(47, 56)), (71, [78])])
def test_so_is_one_that_never_loads_after_the_first_check(every, due):
    sim = Sim()
    for day in firsts(range(-400, 0)):  # the last is 1 June, day -2
        sim.add(at(day), 500, 0 * DAY)
    (late,) = sim.watch_over(at(7, 9), at(80, 9), every * DAY).values()
    assert late in [at(day, 9) for day in due]


def test_so_is_a_table_that_gets_a_month_of_days_at_once():
    sim, months = Sim(), firsts(range(-100, 100))
    for day in range(months[0], months[-1]):
        sim.add(at(day), 200, lands=at(next(each for each in months if each > day) + 2))
    (late,) = sim.watch_over(at(10, 9), at(140, 9), 2 * DAY).values()
    assert at(122) < late < at(130)


def test_one_that_may_have_stopped_at_a_months_end_is_a_notice():
    sim = Sim().days(-40, -3)
    assert sim.check(at(2, 9)) == []
    assert [each.topic for each in sim.state.notices] == ["monthly"]


def test_a_table_that_had_stopped_long_ago_is_a_notice_until_it_runs_again():
    sim = Sim().days(-80, -36).days(3, 8, lag=HOUR)
    assert sim.check(at(0, 9)) == []
    assert [each.summary for each in sim.state.notices] == ["has had no new rows since 28 Apr"]
    assert sim.watch_over(at(1, 9), at(11, 9), DAY) == {STALE: at(10, 9)}


def test_an_empty_table_and_its_first_rows_are_notices():
    sim, said = Sim(timestamp=False), []
    sim.add(at(2), 50, HOUR)
    for day in (0, 3):
        assert sim.check(at(day)) == []
        said += [each.summary for each in sim.state.notices]
    assert said == ["is empty", "was empty, and now has 50 rows"]


@pytest.mark.parametrize(("profile", "timestamp"), [("snapshot", None), ("events", "sold_at")])
def test_a_stated_profile_comes_first(profile, timestamp):
    sim = Sim(profile=profile)
    sim.add(at(-60), 3)
    sim.watch_over(at(0), at(0, 1))
    assert (sim.state.profile.shape, sim.state.profile.timestamp) == (profile, timestamp)


def test_where_counting_is_dear_a_slice_a_day_finds_old_damage_within_a_month():
    sim = Sim(monitors=["volume", "history"]).days(-60, 30, 4000, lag=HOUR)
    sim.counts_cheaply = False
    sim.watch_over(at(0, 2), at(1, 2), DAY)
    assert [len(each.edges) - 1 for each in sim.queries.recounts] <= [3]
    sim.keep(~sim.during(at(-30), at(-29)))
    assert list(sim.watch_over(at(2, 2), at(31, 2), DAY)) == ["volume low"]
    assert sim.anomaly.since == at(-30)


def test_old_buckets_are_counted_once_a_day():
    sim, recounts = Sim().days(-40, 3, lag=HOUR), []
    for hour in range(2, 3 * 24 + 2, 2):
        sim.check(at(0, hour))
        recounts.append(len(sim.queries.recounts))
    assert np.flatnonzero(recounts).tolist() == [0, 12, 24]


def test_columns_get_their_roles(healthy_market):
    with healthy_market.runtime() as runtime, runtime.store.read() as db:
        profile = all_states(db)["w:w.raw.orders"].profile
    assert (profile.shape, profile.key) == (Shape.EVENTS, ("order_id",))
    assert {place.name: role for place, role in profile.roles} == {
        **dict.fromkeys(["order_id", "product_id", "buyer_id"], "key"),
        **dict.fromkeys(["country", "channel", "doc.card.tier"], "category"),
        **dict.fromkeys(["amount", "doc.tip"], "measure"),
        "email": "personal",
        "doc": "nested",
        "placed_at": "time",
    }


def test_a_stated_role_comes_first():
    sim = Sim(roles={"pr*": "Category"}).days(-3, -1)
    sim.check(at(0))
    assert sim.subject().roles[Dimension("price")] is ColumnRole.CATEGORY


@pytest.mark.parametrize(
    ("column", "table", "personal"),
    [
        ("customerEmail", "t", True),
        ("LAST_NAME", "t", True),
        ("name", "employees", True),
        ("created_by", "t", True),
        ("name", "cities", False),
        ("email_status", "t", False),
        ("user_type", "t", False),
        ("ship_mode", "t", False),
    ],
)
def test_names_that_look_personal(column, table, personal):
    assert is_personal_name(column, table) == personal


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_table_that_is_found_emptied_is_looked_at_again_first(market, comes_back):
    def cycle(minutes):
        with market.runtime() as runtime:
            run_cycle(runtime, market.now + timedelta(minutes=minutes), Scope(due_only=True))
            return incidents_report(runtime, include_resolved=True)["incidents"]

    market.execute("CREATE TABLE kept AS FROM stg.sales; TRUNCATE stg.sales")
    assert cycle(60) == []
    if comes_back:
        market.execute("INSERT INTO stg.sales FROM kept")
    assert [each["root_cause"]["asset"] for each in cycle(66)] == ["stg.sales"] * (not comes_back)


def test_a_command_looks_again_after_a_moment(tmp_path, monkeypatch):
    plant = Plant(tmp_path / "plant.db", "orders")
    with in_process(tmp_path, {"connections": {"plant": {"url": plant.url}}}) as runtime:
        for hours in range(4):
            run_cycle(runtime, NOON + hours * HOUR)
        plant.execute("CREATE TABLE kept AS SELECT * FROM orders; DELETE FROM orders")
        reload = "INSERT INTO orders SELECT * FROM kept"
        monkeypatch.setattr("observer.cycle.executor.sleep", lambda _: plant.execute(reload))
        run_cycle(runtime, NOON + 4 * HOUR)
        assert incidents_report(runtime, include_resolved=True)["incidents"] == []
