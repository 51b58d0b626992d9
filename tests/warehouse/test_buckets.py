"""Which bucket a row falls in, for every way of keeping time, on every engine."""

import random
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
import sqlglot
from sqlglot import exp

from observer.model.errors import InputError
from observer.model.scans import Scan
from tests.warehouse.asking import BERLIN, counts, days, march, metric, window
from tests.warehouse.sites import but, on

# 30 March has 23 hours in Berlin. The last bucket is still open.
EDGES = (*(march(day, zone=BERLIN) for day in (29, 30, 31)), march(31, 12, 30, BERLIN))
SECOND, NONE = timedelta(seconds=1), timedelta(0)
MOMENTS = [edge + step for edge in EDGES for step in (-SECOND, NONE)]
EAST = timezone(timedelta(hours=5, minutes=30))
WEST = timezone(timedelta(hours=-8))


def wall(moment):
    return moment.replace(tzinfo=None)


# A column's type, its format, and how it keeps a moment.
FORMS = [
    ("naive", None, wall),
    ("zoned", None, lambda moment: moment.astimezone(EAST)),
    ("int", "epoch_s", lambda moment: int(moment.timestamp())),
    ("float", "epoch_s", lambda moment: moment.timestamp()),
    ("text", "epoch_s", lambda moment: str(int(moment.timestamp()))),
    ("int", "epoch_ms", lambda moment: int(moment.timestamp()) * 10**3),
    ("int", "epoch_us", lambda moment: int(moment.timestamp()) * 10**6),
    ("text", "iso", lambda moment: str(wall(moment))),
    ("text", "iso", lambda moment: wall(moment).isoformat(timespec="milliseconds")),
    ("text", "iso", lambda moment: f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}Z"),
    ("text", "iso", lambda moment: moment.astimezone(EAST).isoformat()),
    ("text", "iso", lambda moment: f"{moment.astimezone(EAST):%Y-%m-%dT%H:%M:%S.%f%z}"),
    ("text", "iso", lambda moment: str(moment.astimezone(WEST)).removesuffix(":00")),
]
DAY_FORMS = [
    ("date", None, lambda day: day),
    ("text", "iso", str),
    ("int", "yyyymmdd", lambda day: int(f"{day:%Y%m%d}")),
    ("text", "yyyymmdd", lambda day: f"{day:%Y%m%d}"),
]


def readings_by_form(site, forms, values, edges=EDGES):
    forms = [form for form in forms if site.types[form[0]]]
    columns = {f"c{i}": kind for i, (kind, _, _) in enumerate(forms)}
    rows = [[keep(value) for _, _, keep in forms] for value in values]
    table = site.create(columns, rows, name=f"of_{type(values[0]).__name__}")
    for name, (_, format, _) in zip(columns, forms, strict=True):
        asked = window(*edges, zone=BERLIN, format=format, column=name)
        found = [(r.rows, r.newest) for r in site.warehouse.scan(Scan(table, (), asked))]
        yield name, found, site.warehouse.newest(table, asked)


def test_every_form_of_timestamp_gives_the_same_buckets(site):
    expected = [(2, edge - SECOND) for edge in EDGES[1:]]
    for name, found, newest in readings_by_form(site, FORMS, MOMENTS):
        assert (name, found, newest) == (name, expected, EDGES[-1] - SECOND)


def test_a_date_stands_for_its_local_midnight_and_today_is_in_the_open_bucket(site):
    dates = [date(2025, 3, 28) + timedelta(days=i) for i in range(5)]
    expected = [(1, edge) for edge in EDGES[:-1]]
    for name, found, newest in readings_by_form(site, DAY_FORMS, dates):
        assert (name, found, newest) == (name, expected, EDGES[-2])


def test_forms_of_text_may_be_mixed_in_one_column(site):
    texts = ["2025-03-30", "2025-03-30T09:00", "2025-03-30 22:00:00", "2025-03-29T23:30:00Z"]
    table = site.create({"at": "text", "n": "int"}, [(t, 1) for t in [*texts, "", "n/a", None]])
    asked = window(*EDGES, zone=BERLIN, format="iso")
    scan = Scan(table, (metric("duplicates", "n"), metric("nulls", "at")), asked)
    readings = site.warehouse.scan(scan)
    assert [reading.rows for reading in readings] == [0, 4, 0]
    assert readings[1].newest == march(30, 22, zone=BERLIN)
    assert readings[1].values[metric("duplicates", "n")] == 3


def test_a_day_without_a_midnight(site):
    havana = ZoneInfo("America/Havana")  # 9 March begins at one o'clock
    table = site.create({"at": "date"}, [(date(2025, 3, day),) for day in (8, 9, 9, 10)])
    edges = march(8, zone=havana), march(9, 1, zone=havana), march(10, zone=havana)
    assert counts(site.warehouse, table, window(*edges, zone=havana)) == [1, 2]


@but("clickhouse")
def test_the_repeated_hour_counts_every_row_once(site):
    start = datetime(2025, 10, 25, 23, tzinfo=UTC)
    edges = [(start + timedelta(minutes=30 * i)).astimezone(BERLIN) for i in range(9)]
    table = site.create({"at": "zoned", "wall": "naive"}, [(e, wall(e)) for e in edges[:-1]])
    assert counts(site.warehouse, table, window(*edges, zone=BERLIN)) == [1] * 8
    assert sum(counts(site.warehouse, table, window(*edges, zone=BERLIN, column="wall"))) == 8


def test_a_first_run_of_two_thousand_buckets(site):
    edges = [march(1) + timedelta(hours=hour) for hour in range(2_161)]
    draw = random.Random(1)
    moments = [march(1) + timedelta(minutes=draw.randrange(2_160 * 60)) for _ in range(200)]
    table = site.create({"at": "zoned", "iso": "text"}, [(m, m.isoformat()) for m in moments])
    waiting = Counter(bisect_right(edges, moment) - 1 for moment in moments)
    expected = [waiting[bucket] for bucket in range(2_160)]
    assert counts(site.warehouse, table, window(*edges)) == expected
    assert counts(site.warehouse, table, window(*edges, column="iso", format="iso")) == expected


def test_many_buckets_give_the_same_result_for_every_form(site):
    start = march(29, zone=BERLIN).astimezone(UTC)
    edges = [start + timedelta(hours=hour) for hour in range(72)]
    moments = [
        (edges[hour] - step).astimezone(BERLIN) for hour in (1, 27) for step in (SECOND, NONE)
    ]
    for name, found, _ in readings_by_form(site, FORMS[::3], moments, edges):
        assert (name, [i for i, (rows, _) in enumerate(found) if rows]) == (name, [0, 1, 26, 27])
    dates = [date(2025, 3, 29), date(2025, 3, 31)]
    for name, found, _ in readings_by_form(site, DAY_FORMS, dates, edges):
        assert (name, [i for i, (rows, _) in enumerate(found) if rows]) == (name, [0, 47])


def test_no_rows_means_no_newest(site):
    table = site.create({"at": "zoned", "n": "int"}, [(march(1), 1), (march(5), 2)])
    assert site.warehouse.newest(table, days(2, 3)) is None
    assert site.warehouse.newest(table, days(1, 9), f"{site.quote('n')} = 1") == march(1)


@pytest.mark.parametrize(
    ("kind", "value", "format", "advice"),
    [
        ("int", 1_740_800_000, None, "set timestamp_format to iso, epoch_s"),
        ("text", "20250301", None, "set timestamp_format: yyyymmdd"),
        ("int", 1_740_800_000_000, "epoch_s", "set timestamp_format: epoch_ms"),
        ("int", 20_250_301, "epoch_ms", "set timestamp_format: yyyymmdd"),
        ("text", "1740800000", "iso", "set timestamp_format: epoch_s"),
        ("text", "01/03/2025", "iso", "convert it in a view"),
    ],
)
def test_a_wrong_format_says_what_to_set(site, kind, value, format, advice):
    table = site.create({"at": kind}, [(value,)])
    with pytest.raises(InputError, match=advice):
        counts(site.warehouse, table, days(1, 2, format=format))


def test_a_right_format_is_checked_only_once(site):
    table = site.create({"at": "text"}, [("",), ("2020-01-01",)])
    before = site.warehouse.stats.queries
    for _ in range(3):
        assert counts(site.warehouse, table, days(1, 1, format="iso")) == [0]
    assert site.warehouse.stats.queries == before + 4


@on("sqlite")
def test_numbers_in_a_column_declared_as_datetime(site):
    table = site.create({"at": "DATETIME"}, [(int(march(1, 5).timestamp()) * 1000,)])
    with pytest.raises(InputError, match="timestamp_format: epoch_ms"):
        counts(site.warehouse, table, days(1, 1))
    assert counts(site.warehouse, table, days(1, 1, format="epoch_ms")) == [1]


@on("duckdb", "postgres")
def test_the_time_column_is_bounded_bare_on_both_sides(site):
    forms = FORMS + DAY_FORMS
    table = site.create({f"c{i}": kind for i, (kind, _, _) in enumerate(forms)})
    for column, (_, format, _) in zip(table.columns, forms, strict=True):
        (sql,) = site.warehouse.sql(Scan(table, (), days(1, 3, column=column.name, format=format)))
        reader = sqlglot.parse_one(sql, site.dialect).find(exp.Table).parent_select
        lower, upper = reader.args["where"].this.flatten()
        assert (type(lower), type(upper)) == (exp.GTE, exp.LT)
        assert lower.this == upper.this == exp.column(column.name, quoted=True)


@on("postgres")
def test_only_the_partitions_of_the_window_are_read(site):
    site.execute(f"CREATE TABLE {site.path('t')} (at timestamptz) PARTITION BY RANGE (at)")
    for day in range(1, 6):
        bounds = f"FROM ('{march(day)}') TO ('{march(day + 1)}')"
        site.execute(
            f"CREATE TABLE {site.schema}.day{day} PARTITION OF {site.path('t')} FOR VALUES {bounds}"
        )
    (sql,) = site.warehouse.sql(Scan(site.table("t"), (), days(3, 2)))
    plan = str(site.execute(f"EXPLAIN {sql}"))
    assert [day for day in range(1, 6) if f"day{day}" in plan] == [3, 4]


def test_a_required_partition_filter_loses_no_recent_row(site):
    rows = [(march(10), date(2025, 3, day)) for day in (1, 9, 10)] + [(march(10), None)]
    table = replace(site.create({"at": "zoned", "day": "date"}, rows), partition_column="day")
    assert counts(site.warehouse, table, days(10, 1)) == [3]
    assert counts(site.warehouse, table) == [4]
