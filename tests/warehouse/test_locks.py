"""A writer never waits long for us, and is never aborted."""

import time

import pytest

from observer.model.errors import BusyError
from tests.warehouse.asking import counts
from tests.warehouse.sites import on
from tests.warehouse.test_faults import RUNNING, by_any_caller, eventually


@on("postgres", "mysql")
def test_a_locked_table_is_not_waited_for(site):
    table = site.create({"n": "int"}, [(1,)])
    site.execute(f"CREATE VIEW {site.path('v')} AS SELECT n FROM {site.path('t')}")
    view = site.table("v")
    with site.writer.begin() as writer:
        writer.exec_driver_sql(f"LOCK TABLE {site.path('t')}" + " WRITE" * (site.kind == "mysql"))
        for asked in (table, view):
            with pytest.raises(BusyError):
                counts(site.warehouse, asked)
        listed = {each.id: each.columns for each in site.tables()}
        assert listed == {table.id: table.columns, view.id: view.columns}
    assert counts(site.connect(), site.table("v")) == [1]
    assert site.warehouse.stats.errors == 0


@on("postgres", "mysql")
@by_any_caller
def test_a_long_scan_gives_way_to_a_writer_and_to_no_one_else(site, callers):
    site.create({"n": "int"}, [(1,)])
    site.execute(f"CREATE VIEW {site.path('v')} AS SELECT n FROM {site.path('t')}")
    slow = "SLEEP(600) = 0" if site.kind == "mysql" else "pg_sleep(600) IS NULL"
    warehouse = site.connect(timeout="60s")
    warehouse.tables()
    with callers() as pool:
        scan = pool.submit(counts, warehouse, site.table("v"), None, slow)
        eventually(lambda: site.execute(RUNNING[site.kind]))
        site.execute(f"INSERT INTO {site.path('t')} VALUES (2)")
        time.sleep(1.2)
        assert not scan.done()
        site.execute(f"ALTER TABLE {site.path('t')} ADD COLUMN m int")
        assert isinstance(scan.exception(60), BusyError)
