"""What a scan measures, on every engine."""

import math
from dataclasses import replace
from datetime import timedelta

import pytest

from observer.config.settings import ConnectionSettings
from observer.model.errors import InputError, WarehouseError
from observer.model.scans import Dimension, Reading, Scan
from observer.model.tables import Family
from observer.warehouse.engines.registry import engine_for
from tests.warehouse.asking import counts, days, every_metric, march, measure, metric, window
from tests.warehouse.sites import but, on

HONEST = [
    "plain text, 100% of it",
    "SÃO PAULO",
    "Zoë Ångström",
    "ÂGE, âme, Île, naïve",
    "« un été\xa0»",
    "un café…”",
    "Łódź, příšerně, İstanbul",
    "Москва Αθήνα 東京 🙂",
    "it’s 5 € – ½ off",
    "tab\tand\r\nnewline",
]
DAMAGED = [
    "Zo\ufffd",
    "bell\x07",
    "next line\x85",
    *(text.encode().decode("latin-1") for text in ("Zoë", "SÃO", "it’s", "Москва")),
    *(
        text.encode().decode("cp1252")
        for text in ("é", "it’s", "5 €", "Wrocław", "\ufeffid", "🙂", "日本", "Αθήνα", "à la")
    ),
]


def segments(site, table, columns, *metrics):
    (reading,) = site.warehouse.scan(
        Scan(table, (), None, None, tuple(map(Dimension, columns)), metrics)
    )
    return reading.segments


def test_one_query_measures_every_column_in_every_bucket(site):
    table = site.create(
        {"at": "zoned", "n": "int", "price": "decimal", "note": "text"},
        [
            (march(1, 5), -4, 1.5, "a"),
            (march(1, 9), 0, None, ""),
            (march(1, 7), 8, -2.5, "  "),
            (march(3, 1), None, None, None),
            (march(9), 1, 1, "later"),
            (None, 1, 1, "undated"),
        ],
    )
    expected = {
        metric("nulls", "n"): [0, 0, 1],
        metric("negatives", "n"): [1, 0, 0],
        metric("zeros", "n"): [1, 0, 0],
        metric("magnitude", "n"): [4, None, None],
        metric("nulls", "price"): [1, 0, 1],
        metric("magnitude", "price"): [2, None, None],
        metric("empties", "note"): [2, 0, 0],
    }
    before = site.warehouse.stats.queries
    readings = site.warehouse.scan(Scan(table, tuple(expected), days(1, 3)))
    assert site.warehouse.stats.queries == before + 1
    assert [(r.rows, r.newest) for r in readings] == [(3, march(1, 9)), (0, None), (1, march(3, 1))]
    assert {m: [r.values.get(m) for r in readings] for m in expected} == expected


def test_the_spelling_of_keys_is_measured_over_those_that_are_not_null(site):
    rows = [("N123", 2, True), ("n1", 4, True), ("zoë", 6, False), ("4711-ab", 8, True)]
    table = site.create({"code": "text", "n": "int", "paid": "bool"}, [*rows, (None,) * 3])
    expected = {metric("length", "code"): 4, metric("capitals", "code"): 0.25}
    expected |= {metric("level", "n"): 5, metric("trues", "paid"): 0.75}
    assert site.warehouse.scan(Scan(table, tuple(expected), None)) == [Reading(5, None, expected)]


def test_an_empty_table_has_counts_of_zero_and_no_mean(site):
    table = site.create({"n": "float"})
    scan = Scan(table, (metric("nulls", "n"), metric("magnitude", "n")), None)
    assert site.warehouse.scan(scan) == [Reading(0, None, {metric("nulls", "n"): 0})]


def test_extreme_numbers_leave_the_mean_finite(site):
    odd = [] if site.kind == "mysql" else [math.nan, math.inf, -math.inf]  # it cannot store them
    floats = [3.0, -5.0, 1.7e308, 1.7e308, *odd]
    rows = [(x, -(2**63) if i % 2 else 2**63 - 1) for i, x in enumerate(floats)]
    found = measure(site.warehouse, site.create({"x": "float", "n": "int"}, rows))
    assert found["magnitude", "x"] == 4
    assert found["magnitude", "n"] == pytest.approx(2**63)


@but("generic")
def test_damaged_text_is_told_from_honest_accents(site):
    texts = HONEST + DAMAGED
    table = site.create({"at": "int", "s": "text"}, list(enumerate(texts)))
    damage = metric("corrupted", "s")
    found = segments(site, table, ["at"], damage).items()
    assert {texts[int(each.value)] for each, part in found if part.values[damage]} == set(DAMAGED)
    assert measure(site.warehouse, table)["corrupted", "s"] == len(DAMAGED)


def test_duplicates_are_counted_within_a_bucket_and_without_null_keys(site):
    keys = [(1, "a"), (1, "a"), (1, "a"), (1, "b"), (2, None), (2, None), (None, "a"), (None, "a")]
    rows = [(march(1), *key) for key in keys] + [(march(2), 1, "a")]
    table = site.create({"at": "zoned", "id": "int", "part": "text"}, rows)
    metrics = (metric("duplicates", "id"), metric("duplicates", "id", "part"))
    for asked, expected in [(days(1, 2), [[4, 2], [0, 0]]), (None, [[5, 3]])]:
        readings = site.warehouse.scan(Scan(table, metrics, asked))
        assert [[reading.values[m] for m in metrics] for reading in readings] == expected


def test_names_stay_text(site):
    names = ["select", "Mixed Case", 'a"b`c', "it's", "100%s %%", ":name ?", "a.b", "{0}", "b\\s"]
    table_name = "Order \"by\" 'x'; --% :t"
    if site.kind == "snowflake":  # the emulator cannot create names with apostrophes
        names[3], table_name = "its", "Order by"
    if site.kind == "trino":  # it folds every name
        names, table_name = [name.lower() for name in names], table_name.lower()
    columns = {"from %": "zoned"} | dict.fromkeys(names, "text")
    table = site.create(columns, [(march(1), None, *"abcdefg", "")], name=table_name)
    assert (table.name.table, [c.name for c in table.columns]) == (table_name, list(columns))

    window = days(1, 1, column="FROM %")
    (reading,) = site.warehouse.scan(Scan(table, every_metric(table), window))
    counted = {m for m, value in reading.values.items() if value}
    filled = {metric("length", name) for name in names[1:-1]}
    assert counted == {metric("nulls", "select"), metric("empties", "b\\s"), *filled}
    assert len(segments(site, table, names[1:-1])) == len(names) - 2
    assert site.warehouse.newest(table, window) == march(1)
    assert site.warehouse.row_count(table, 10) == 1


def test_where_stays_text_and_cannot_widen_the_window(site):
    notes = ["50%% :off {x}", "it's; --", "other"]
    rows = [(march(day), note) for day in (1, 5) for note in notes]
    table = site.create({"at": "zoned", "note": "text"}, rows)
    note = site.quote("note")
    where = f"{note} = '50%% :off {{x}}' -- the first\n OR {note} LIKE 'it''s; -%'; -- the end"
    assert counts(site.warehouse, table, days(1, 1), where) == [2]
    with pytest.raises(InputError, match="one SQL condition"):
        counts(site.warehouse, table, None, f"1 = 1); DROP TABLE {site.path('t')}; SELECT (1")


UNUSUAL = {
    "duckdb": {
        "JSON": "'{}'",
        "INTEGER[]": "[1]",
        "STRUCT(a INT)": "{'a': 1}",
        "MAP(INT, INT)": "MAP {1: 2}",
        "BLOB": "'\\xff'",
        "UUID": "uuid()",
        "INTERVAL": "INTERVAL 1 DAY",
        "TIME": "'10:00'",
        "ENUM('a', 'b')": "'a'",
        "HUGEINT": "-170141183460469231731687303715884105727",
        "UBIGINT": "18446744073709551615",
    },
    "sqlite": {"BLOB": "x'ff'", "JSON": "'{}'", "": "1", "INT": "'word'", "TEXT": "x'ff'"},
    "postgres": {
        "json": "'{}'",
        "jsonb": "'[]'",
        "integer[]": "'{1}'",
        "varchar(3)[]": "'{a}'",
        "bytea": "'\\xff'",
        "uuid": "gen_random_uuid()",
        "money": "1",
        "interval": "'1 day'",
        "point": "'(1,2)'",
        "xml": "'<a/>'",
        "int4range": "'[1,2)'",
        "inet": "'::1'",
        "numeric": "1e400",
        "real": "'NaN'",
        "char(5)": "'a'",
    },
    "mysql": {
        "JSON": "'{}'",
        "BLOB": "x'ff'",
        "BIT(3)": "1",
        "ENUM('a', 'b')": "'a'",
        "SET('a')": "'a'",
        "POINT": "POINT(1, 2)",
        "TIME": "'10:00'",
        "YEAR": "2025",
        "BIGINT UNSIGNED": "18446744073709551615",
        "TEXT CHARACTER SET latin1": "'é'",
    },
    "trino": {
        "JSON": "JSON '{}'",
        "ARRAY(INTEGER)": "ARRAY[1]",
        "MAP(INTEGER, INTEGER)": "MAP()",
        "ROW(a INTEGER)": "CAST(ROW(1) AS ROW(a INTEGER))",
        "VARBINARY": "x'ff'",
        "UUID": "uuid()",
        "INTERVAL DAY TO SECOND": "INTERVAL '1' DAY",
        "CHAR(5)": "'a'",
        "REAL": "REAL '1'",
    },
    "clickhouse": {
        "Enum8('a' = 1)": "'a'",
        "UUID": "generateUUIDv4()",
        "IPv4": "'1.2.3.4'",
        "FixedString(2)": "unhex('ffff')",
        "UInt256": "1",
    },
}
UNUSUAL["generic"] = {k: v for k, v in UNUSUAL["postgres"].items() if k != "numeric"}


@on(*UNUSUAL)
@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_unusual_columns_stop_nothing(site):
    values = UNUSUAL[site.kind]
    table = site.create({f"c{i}": kind for i, kind in enumerate(values)}, [[None] * len(values)])
    site.execute(f"INSERT INTO {site.path('t')} VALUES ({', '.join(values.values())})")
    found = measure(site.warehouse, table)
    assert [found["nulls", column.name] for column in table.columns] == [1] * len(values)
    assert all(map(math.isfinite, found.values()))
    usual = {column.name for column in table.columns if column.family != Family.OTHER}
    assert {each.dimension.column for each in segments(site, table, usual)} == usual


def test_a_scan_is_split_only_past_the_engines_limit(site):
    limit = engine_for(ConnectionSettings(url=site.url)).max_aggregates
    names = [f"c{i}" for i in range(limit // 4 + 1)]
    table = site.create(
        {"at": "zoned"} | dict.fromkeys(names, "float"), [(march(1), *[-2] * len(names))]
    )
    scan = Scan(table, every_metric(table), days(1, 2))
    assert len(site.warehouse.sql(replace(scan, metrics=scan.metrics[:limit]))) == 1
    assert len(site.warehouse.sql(scan)) == 2
    full, empty = site.warehouse.scan(scan)
    assert (full.rows, full.newest, empty.rows) == (1, march(1), 0)
    assert [full.values[metric("magnitude", name)] for name in names] == [2] * len(names)


def test_counting_stops_at_the_limit(site):
    table = site.create({"n": "int"}, [(i,) for i in range(7)])
    assert [site.warehouse.row_count(table, limit) for limit in (3, 100)] == [3, 7]


def test_a_failed_query_is_one_line_and_spoils_no_other(site):
    table, gone = site.create({"n": "int"}, [(1,)]), site.create({"n": "int"}, name="gone")
    site.execute(f"DROP TABLE {site.path('gone')}")
    before = site.warehouse.stats.errors
    with pytest.raises(WarehouseError, match="gone") as raised:
        counts(site.warehouse, gone)
    assert raised.type is WarehouseError
    assert "\n" not in str(raised.value)
    assert counts(site.warehouse, table) == [1]
    assert site.warehouse.stats.errors == before + 1


def test_a_column_that_cannot_be_measured_is_named_and_costs_the_others_nothing(site):
    table = site.create({"n": "int", "dropped": "text", "m": "int"})
    site.execute(f"DROP TABLE {site.path('t')}")
    site.create({"n": "int", "m": "int"}, [(1, 2)])
    found = measure(site.warehouse, table)
    assert (found["magnitude", "n"], found["magnitude", "m"]) == (1, 2)
    assert {column for _, column in found} == {"n", "m"}
    ((column, reason),) = site.warehouse.unmeasured(table).items()
    assert column == "dropped" and column in reason
    before = site.warehouse.stats.queries
    assert measure(site.warehouse, table) == found
    assert site.warehouse.stats.queries == before + 1


@on("postgres", "duckdb")
def test_a_column_that_fails_on_one_late_row_is_found_too(site):
    site.create({"s": "text"}, [*[("1",)] * 5_000, ("secret",)])
    select = f"SELECT s, CAST(s AS int) n FROM {site.path('t')}"
    site.execute(f"CREATE VIEW {site.path('v')} AS {select}")
    view = site.table("v")
    assert measure(site.warehouse, view)["nulls", "s"] == 0
    assert "secret" not in site.warehouse.unmeasured(view)["n"]


@on("mysql")
def test_a_very_long_text_is_measured(site):
    table = site.create({"s": "MEDIUMTEXT"}, [("é" * 70_000,)])
    assert measure(site.warehouse, table)["corrupted", "s"] == 0


@on("mysql", "sqlite", "postgres")
def test_a_date_that_does_not_exist_costs_no_scan(site):
    table = site.create({"at": "date" if site.kind == "mysql" else "text"})
    odd = "2025-03-00T05:00:00Z" if site.kind == "postgres" else "2025-03-00"
    lenient = ["SET sql_mode = ''"] if site.kind == "mysql" else []
    site.execute(*lenient, f"INSERT INTO {site.path('t')} VALUES ('{odd}'), ('2025-03-01')")
    asked = window(march(1) - timedelta(days=1), march(1), march(2))
    assert site.warehouse.scan(Scan(table, (), asked))[1] == Reading(1, march(1), {})


@on("postgres")
def test_a_materialized_view_without_data_is_empty(site):
    site.execute(f"CREATE MATERIALIZED VIEW {site.path('m')} AS SELECT 1 AS n WITH NO DATA")
    assert counts(site.warehouse, site.table("m")) == [0]
