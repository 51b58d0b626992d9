"""Tables made of other tables, tables that vanish, and the marks that tell of a change."""

import time
from dataclasses import replace

import pytest

from observer.model.scans import Recount, Scan
from observer.model.tables import SHARD_DAY
from tests.warehouse.asking import counts, days, march, metric, values
from tests.warehouse.sites import on, warehouse_at


def shards(site):
    """The first lacks a column, and the second has it in another type."""
    site.create({"at": "zoned"}, [(march(1),)], name="events_20250301")
    site.create({"n": "text", "at": "zoned"}, [("a", march(2))] * 2, name="events_20250302")
    site.create({"at": "zoned", "n": "int"}, [(march(3, 23), 5)] * 3, name="events_20250304")
    return site.table("events_*")


def test_date_shards_are_one_table_with_a_shard_for_each_bucket(site):
    for name in ("backup_20250301", "backup_20250302", "events_20251399"):
        site.create({"n": "int"}, name=name)
    table = shards(site)
    names = [table.name.table for table in site.tables()]
    assert names == ["backup_20250301", "backup_20250302", "events_*", "events_20251399"]
    assert [column.name for column in table.columns] == ["at", "n", table.partition_column]

    window = days(1, 5, column=SHARD_DAY.name)
    readings = site.warehouse.scan(Scan(table, (), window))
    assert [r.newest for r in readings] == [march(1), march(2), None, march(4), None]
    expected = {metric("nulls", "n"): [1, 2, 0, 0, 0], metric("top", "n"): [0, 0, 0, 3, 0]}
    assert values(site.warehouse, table, expected, window) == expected
    assert site.warehouse.recount(table, window) == Recount((1, 2, 0, 3, 0), 0)
    assert counts(site.warehouse, table, days(1, 3)) == [1, 2, 3]
    assert counts(site.warehouse, table, days(9, 1, column=SHARD_DAY.name)) == [0]
    assert counts(site.warehouse, table) == [6]
    assert len(site.paste(site.warehouse.rows_sql(table, metric("nulls", "n"), window, None))) == 3


@on("sqlite")
def test_only_the_shards_in_the_window_are_read_and_only_so_many_at_once(site, monkeypatch):
    table, window = shards(site), days(1, 4, column=SHARD_DAY.name)
    (sql,) = site.warehouse.sql(Scan(table, (), replace(window, edges=window.edges[1:])))
    assert "events_20250301" not in sql
    monkeypatch.setattr(type(site.warehouse._engine), "max_shards", 2)
    before = site.warehouse.stats.queries
    assert counts(site.warehouse, table, window) == [1, 2, 0, 3]
    assert site.warehouse.stats.queries == before + 2
    assert site.warehouse.newest(table, window) == march(4)


@on("sqlite")
def test_a_shard_that_is_named_is_also_listed_alone(site):
    shards(site)
    whole, named = site.warehouse.tables(is_named=lambda name: name.table == "events_20250302")
    assert (len(whole.parts), counts(site.warehouse, named)) == (3, [2])


@on("postgres")
def test_children_that_inherit_are_part_of_their_parent(site):
    site.execute(
        f"SET search_path = {site.schema}",
        "CREATE TABLE log (n int); CREATE TABLE log_20250301 () INHERITS (log)",
        "CREATE TABLE log_20250302 () INHERITS (log); CREATE TABLE log_20250303 () INHERITS (log)",
        "CREATE TABLE late () INHERITS (log_20250303); INSERT INTO late VALUES (1), (2)",
        "ANALYZE late",
    )
    (table,) = site.tables()
    assert (table.name.table, len(table.parts), table.row_estimate) == ("log", 4, 2)
    assert counts(site.warehouse, table) == [2]


def test_a_dropped_table_is_not_taken_for_a_hidden_one(site):
    table = site.create({"n": "int"})
    site.execute(f"DROP TABLE {site.path('t')}")
    assert not site.warehouse.still_has(table)


@on("mysql")
def test_a_lost_grant_is_told_from_a_drop(site):
    revoked, dropped, _ = (site.create({"n": "int"}, name=name) for name in "abc")
    user = f"guest_{site.schema}@localhost"
    site.execute(f"CREATE USER {user}", *(f"GRANT SELECT ON {name} TO {user}" for name in "abc"))
    site.execute(f"REVOKE SELECT ON a FROM {user}", "DROP TABLE b")
    guest = warehouse_at(site.url.replace("root@", f"guest_{site.schema}@"))
    assert [table.name.table for table in site.tables(guest)] == ["c"]
    assert (guest.still_has(revoked), guest.still_has(dropped)) == (True, False)
    guest.close()


def settled_mark(site, other_than=None):
    deadline = time.monotonic() + 20
    while (mark := site.table("t").change_mark) in (None, other_than):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return mark


@on("duckdb", "sqlite", "postgres", "mysql", "clickhouse")
@pytest.mark.parametrize("change", ["INSERT INTO {} VALUES (3)", "DELETE FROM {} WHERE n = 1"])
def test_a_change_mark_changes_with_the_rows_and_not_with_our_reading(site, change):
    table = site.create({"n": "int"}, [(1,), (2,)])
    mark = settled_mark(site)
    counts(site.warehouse, table)
    if site.kind != "postgres":  # whose counters may still be catching up
        assert site.table("t").change_mark == mark
    site.execute(change.format(site.path("t")))
    assert settled_mark(site, other_than=mark)


@on("clickhouse")
def test_a_parameterized_view_is_not_listed(site):
    site.create({"n": "int"})
    site.execute(
        f"CREATE VIEW {site.path('v')} AS SELECT n FROM {site.path('t')} WHERE n = {{n:Int64}}",
        f"CREATE VIEW {site.path('w')} AS SELECT n FROM {site.path('t')}",
    )
    assert [table.name.table for table in site.tables()] == ["t", "w"]
