"""The queries beside a scan, and the SQL that people paste, on every engine."""

from datetime import UTC, datetime

import pytest

from observer.model.scans import Dimension, ForeignKey, Metric, Recount, Scan, Segment, Stat
from tests.warehouse.asking import BERLIN, days, field, march, metric, window
from tests.warehouse.sites import but, on

NEW_YEAR_1970 = datetime(1970, 1, 1, 12, tzinfo=UTC)
FORMS = {
    "zoned": (lambda moment: moment, None),
    "text": (datetime.isoformat, None),
    "int": (lambda moment: int(moment.timestamp()), "epoch_s"),
}


def ids(site, sql):
    return sorted(row[0] for row in site.paste(sql))


@pytest.mark.parametrize("kind", FORMS)
def test_a_recount_has_the_rows_that_no_window_holds(site, kind):
    written, form = FORMS[kind]
    moments = [march(1), march(1, 5), march(3), march(9), NEW_YEAR_1970, None, None]
    rows = [(i, moment and written(moment)) for i, moment in enumerate(moments)]
    table = site.create({"id": "int", "at": kind}, rows)
    asked, where = days(1, 3, format=form), f"{site.quote('id')} < 6"
    before = site.warehouse.stats.queries
    assert site.warehouse.recount(table, asked, where) == Recount((2, 0, 1), 2)
    assert site.warehouse.stats.queries == before + 1
    assert ids(site, site.warehouse.undated_rows_sql(table, asked, where)) == [4, 5]
    counted = [tuple(row) for row in site.paste(site.warehouse.counts_sql(table, asked, where))]
    assert counted == [("2025-03-01", 2), ("2025-03-02", 0), ("2025-03-03", 1)]
    assert site.paste(site.warehouse.counts_sql(table, None, where))[0][0] == 6
    assert ids(site, site.warehouse.rows_sql(table, metric("rows"), asked, where)) == [0, 1, 2]


@pytest.mark.parametrize("kind", ["int", "text"])
def test_orphans_are_rows_whose_key_no_parent_has(site, kind):
    keys = [(1, 7), (1, 7), (1, 8), (1, None), (3, 0), (9, 8)]
    rows = [(i, march(day), key) for i, (day, key) in enumerate(keys)]
    table = site.create({"id": "int", "at": "zoned", "owner": "int"}, rows)
    seven = 7 if kind == "int" else "7"
    parent = site.create({"id": kind}, [(seven,), (seven,), (None,)], name="owners")
    orphans, key = site.warehouse.orphans, ForeignKey(("owner",), parent, ("id",))
    assert orphans(Scan(table, (), days(1, 3)), key) == [(3, 1), (0, 0), (1, 1)]
    assert orphans(Scan(table, (), None), key) == [(5, 3)]
    assert orphans(Scan(table, (), None), key._replace(parent=table)) == [(5, 4)]
    sql = site.warehouse.orphan_rows_sql(Scan(table, (), days(1, 3)), key)
    assert ids(site, sql) == [2, 4]


def test_pasted_sql_returns_the_rows_that_a_metric_counts(site):
    rows = [
        (0, march(1, 5), 1, "it's", -1.0, '{"a": 1}'),
        (1, march(1, 6), 1, "it's", None, "{}"),
        (2, march(1, 23), 2, "IT'S", 0.0, '{"a": 1}'),
        (3, march(2, 5), 2, "it's", None, '{"a": 2}'),
        (4, march(2, 6), None, "", 1.0, '{"a": 2}'),
        (5, march(2, 7), None, None, 1.0, '{"a": 2}'),
        (6, march(9), 1, "it's", None, None),
    ]
    columns = {"id": "int", "at": "zoned", "k": "int", "s": "text", "x": "float", "doc": "text"}
    table = site.create(columns, rows)
    asked = days(1, 2, zone=BERLIN)
    expected = {
        metric("nulls", "x"): [1, 3],
        metric("negatives", "x"): [0],
        metric("empties", "s"): [4],
        metric("duplicates", "k"): [0, 1],
        metric("repeats", "k"): [0, 1, 2, 3],
        metric("repeats", "k", "s"): [0, 1],
        metric("top", "s"): [0, 1, 3],
        metric("magnitude", "x"): [0, 1, 2, 3, 4, 5],
        Metric(Stat.MATCHING, ("x",), detail="{0} > 0 OR {0} < 0"): [0, 4, 5],
    }
    if site.kind != "generic":
        expected[Metric(Stat.HOUR, ("at",), detail="6")] = [0, 3]
        expected[field("nulls", "doc", "a")] = [1]
        expected[field("top", "doc", "a")] = [3, 4, 5]
    offline = site.connect()
    assert {m: ids(site, offline.rows_sql(table, m, asked, None)) for m in expected} == expected
    segment = Segment(Dimension("s"), "it's")
    assert ids(site, offline.rows_sql(table, metric("nulls", "x"), None, None, segment)) == [
        1,
        3,
        6,
    ]
    noons = window(march(1, 12), march(2, 12), zone=BERLIN)
    (row,) = site.paste(offline.counts_sql(table, noons, None, segment))
    assert tuple(row) == ("2025-03-01 13:00+01:00", 1)
    assert offline.stats.queries == 0


@but("generic", "trino", "snowflake")  # whose text has a stated length here
def test_documents_come_from_the_window_and_are_never_huge(site):
    huge = f'{{"a": "{"x" * 30_000}"}}'
    rows = [(march(1), '{"a": 1}'), (march(1), huge), (march(1), "{"), (march(5), '{"a": 5}')]
    table = site.create({"at": "zoned", "doc": "TEXT"}, rows)
    assert site.warehouse.documents(table, "doc", days(1, 1), None, 9) == [{"a": 1}]


@on("postgres")
def test_an_index_answers_for_the_undated_rows(site):
    table = site.create({"at": "zoned"})
    site.execute(
        f"INSERT INTO {site.path('t')} SELECT now() FROM generate_series(1, 20000)",
        f'CREATE INDEX ON {site.path("t")} ("at")',
        f"ANALYZE {site.path('t')}",
    )
    plan = site.execute(f"EXPLAIN {site.warehouse.undated_rows_sql(table, days(1, 1), None)}")
    assert "Seq Scan" not in str(plan)


@on("postgres", "mysql")
def test_an_estimate_tells_whether_an_index_bounds_the_scan(site):
    table = site.create({"at": "zoned"}, [(march(1 + i // 200, i % 24),) for i in range(5_000)])
    analyze = f"ANALYZE {'TABLE ' * (site.kind == 'mysql')}{site.path('t')}"
    site.execute(analyze)
    scan = Scan(table, (metric("nulls", "at"),), days(2, 1))
    assert site.warehouse.estimate(scan).rows == pytest.approx(5_000, rel=0.2)
    site.execute(f"CREATE INDEX by_time ON {site.path('t')} ({site.quote('at')})", analyze)
    assert site.warehouse.estimate(scan).rows == pytest.approx(200, rel=0.5)


@on("clickhouse", "trino")
def test_a_columnar_engine_has_an_estimate(site):
    table = site.create({"at": "zoned", "n": "int"}, [(march(1), n) for n in range(50)])
    assert site.warehouse.estimate(Scan(table, (metric("zeros", "n"),), days(1, 1))).rows == 50
