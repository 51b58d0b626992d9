"""Which column dates the rows, and which buckets are read."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from pydantic import TypeAdapter

from observer.checks.measure import plan_scan
from observer.model.errors import InputError
from observer.model.lineage import Annotation
from observer.model.states import TableState
from observer.model.tables import Column, Family
from tests.checks.simulation import COLUMNS, DAY, HOUR, Sim, at


def dated_by(*names, **settings):
    kinds = {True: ("DATE", Family.DATE), False: ("TIMESTAMP", Family.TIMESTAMP)}
    return Sim([Column(name, *kinds["date" in name.lower()]) for name in names], **settings)


def chosen(sim):
    window = plan_scan(sim.subject(), at(0)).window
    return window and window.column


@pytest.mark.parametrize(
    ("names", "timestamp"),
    [
        (["created_at", "updated_at"], "created_at"),
        (["_loaded_at", "occurredAt"], "occurredAt"),
        (["_loaded_at", "updated_at"], "_loaded_at"),
        (["SALE_DATE", "SHIP_DATE", "DUE_DATE"], "SALE_DATE"),
        (["event_date", "event_time"], "event_time"),
        (["day"], "day"),
        (["birth_date"], None),
        (["updated_at"], None),
        (["valid_from", "valid_to"], None),
        (["last_login_at"], None),
        (["paid_at", "shipped_at"], None),
    ],
)
def test_a_timestamp_is_inferred_only_where_it_clearly_fits(names, timestamp):
    assert chosen(dated_by(*names)) == timestamp


def test_a_required_partition_and_then_dbt_come_before_names():
    sim = dated_by("created_at", "a", "b")
    sim.annotations = [Annotation(sim.table.id, timestamp="A")]
    assert chosen(sim) == "a"
    sim.table = replace(sim.table, partition_column="b")
    assert chosen(sim) == "b"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"timestamp": "sold"}, "'sold' is not a column of this table; did you mean sold_at"),
        ({"timestamp": "id"}, "'id' is of type .*; set timestamp_format"),
        ({"timestamp": "id", "timestamp_format": "yyyymmdd", "bucket": "1h"}, "holds dates"),
    ],
)
def test_an_unusable_timestamp_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        chosen(Sim(**settings))


def test_a_misspelt_timestamp_stays_an_error_after_the_schema_is_known():
    sim = Sim(monitors=["schema"])
    sim.check(at(0))
    sim.configure(timestamp="nope")
    with pytest.raises(InputError):
        sim.check(at(1))


def test_the_first_run_reads_the_history_and_later_ones_three_buckets():
    sim = Sim(history="30d").days(-60, 3, 100, lag=HOUR)
    sim.check(at(0, 2))
    assert (sim.scan.window.edges[0], sim.scan.window.edges[-1]) == (at(-29), at(0, 2))
    sim.watch_over(at(1, 2), at(2, 2), DAY)
    assert sim.scan.window.edges == (at(0), at(1), at(2), at(2, 2))


def test_downtime_is_caught_up_but_never_beyond_the_history():
    sim = Sim(history="30d").days(-30, 70, 100, lag=HOUR)
    sim.check(at(0, 2))
    assert sim.check(at(10, 2)) == []
    assert at(-3) <= sim.scan.window.edges[0] <= at(0)
    assert sim.check(at(70, 2)) == []
    assert sim.scan.window.edges[0] == at(41)


def test_what_is_remembered_stays_small():
    sim = Sim().days(-90, 30, 50, lag=HOUR)
    sim.watch_over(at(0, 2), at(30, 2), 3 * DAY)
    assert len(sim.history.starts) == 100
    assert len(TypeAdapter(TableState).dump_json(sim.state)) < 1600  # with its columns' roles


@pytest.mark.parametrize(
    "change", [{"where": "id > 0"}, {"bucket": "6h"}, {"bucket": "1w"}, {"timestamp": False}]
)
def test_other_settings_start_another_history(change):
    sim = Sim().days(-40, 2, 400)
    sim.check(at(0, 2))
    sim.configure(**change)
    assert sim.check(at(0, 3)) == []
    assert sim.scan.window is None or sim.scan.window.edges[0] < at(-30)
    assert sim.watch_over(at(1, 3), at(2, 3), DAY) == {}


@pytest.mark.parametrize(
    ("now", "bucket", "hours"),
    [
        (datetime(2024, 4, 1, 12, tzinfo=UTC), "1d", {23, 24}),
        (datetime(2024, 10, 28, 12, tzinfo=UTC), "1d", {24, 25}),
        (datetime(2024, 10, 28, 12, tzinfo=UTC), "1h", {1}),
        (datetime(2024, 4, 1, 12, tzinfo=UTC), "6h", {5, 6}),
    ],
)
def test_buckets_follow_the_local_clock_when_it_changes(now, bucket, hours):
    sim = Sim(zone="Europe/Berlin", bucket=bucket, history="5d")
    edges = plan_scan(sim.subject(), now).window.edges[:-1]
    assert {(end - start) / HOUR for start, end in pairwise(edges)} == hours


@pytest.mark.parametrize("days", [[-400], [-80, -61, -33, -12, -2]])
def test_a_dimension_table_with_old_or_sparse_dates_is_measured_whole(days):
    sim = Sim()
    for day in days:
        sim.add(at(day), 3)
    assert (sim.check(at(0, 2)), sim.state.scanned_at) == ([], None)
    sim.check(at(0, 2))
    assert (sim.scan.window, sim.state.health.rows) == (None, 3 * len(days))


def test_a_table_that_was_empty_gets_its_timestamp_when_it_fills():
    sim = Sim()
    sim.watch_over(at(0), at(0, 2))
    sim.days(-30, -1)
    sim.watch_over(at(0, 3), at(0, 4))
    assert (sim.state.profile.timestamp, sim.state.health.learning) == ("sold_at", ())


def test_a_stated_timestamp_without_rows_is_a_notice_and_a_later_backfill_is_read():
    sim = Sim(timestamp="sold_at")
    assert sim.watch_over(at(0, 2), at(3, 2), DAY) == {}
    assert [each.summary for each in sim.state.notices] == ["has no rows dated in the last 90d"]
    sim.days(-30, 2)
    assert (sim.check(at(3, 3)), sim.state.notices, sim.state.health.learning) == ([], (), ())


def test_a_trial_row_long_ago_gives_a_young_table_no_past():
    sim = Sim().days(-70, -70, 1).days(-3, -1)
    assert sim.check(at(0, 2)) == []
    assert sim.history.starts[0] == at(-3).timestamp()


def test_a_new_column_is_learned_beside_the_others():
    sim = Sim(columns=(*COLUMNS[:2], COLUMNS[3])).days(-20, 4, lag=HOUR)
    sim.days(5, 5, lag=HOUR, nulls=0.5).check(at(0, 2))
    sim.table = replace(sim.table, columns=COLUMNS)
    assert sim.watch_over(at(1, 2), at(6, 2), DAY) == {"nulls high note": at(6, 2)}
