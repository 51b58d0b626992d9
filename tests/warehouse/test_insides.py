"""What a scan sees inside the totals: keys, hours, segments and fields, on every engine."""

import json
import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from observer.model.scans import MOST_VALUES, Dimension, Metric, Reading, Scan, Segment, Stat
from tests.warehouse.asking import BERLIN, days, field, hours, march, metric, values, window
from tests.warehouse.sites import but, on

PERSONAL = [
    "ann@example.com",
    "write to Ann <ann.b@mail.example.org>",
    "+31 20 555 0100",
    "(202) 555-0100",
    "020 7946 0000",
    "4111 1111 1111 1111",
    "378282246310005",
    "192.0.2.1",
    "2001:db8::1",
]
IMPERSONAL = ["NL", "2025-03-01", "01-03-2025", "10:00:00", "1740787200", "1.2.3", "@home", "A-17"]


def test_keys_and_frequent_values_are_counted_in_one_query(site):
    first = [(1, "a"), (1, "a"), (1, "A"), (2, None), (None, "a"), (None, None), (None, None)]
    second = [(1, "a"), (3, "b"), (3, "c")]
    rows = [(march(day), *key) for day, keys in ((1, first), (3, second)) for key in keys]
    table = site.create({"at": "zoned", "id": "int", "part": "text"}, rows)
    expected = {
        metric("top", "part"): [3, 0, 1],
        metric("distinct", "part"): [2, 0, 3],
        metric("duplicates", "id"): [2, 0, 1],
        metric("repeats", "id"): [2, 0, 2],
        metric("top", "id", "part"): [2, 0, 1],
        metric("distinct", "id", "part"): [2, 0, 3],
        metric("repeats", "part", "id"): [1, 0, 1],
        metric("top", "at"): [7, 0, 3],
        metric("nulls", "id"): [3, 0, 0],
    }
    before = site.warehouse.stats.queries
    assert values(site.warehouse, table, expected, days(1, 3)) == expected
    assert site.warehouse.stats.queries == before + 1
    whole = {metric("repeats", "id"): [4], metric("top", "part"): [4]}
    assert values(site.warehouse, table, whole) == whole


def test_more_keys_than_a_query_takes_are_split(site):
    names = [f"c{i}" for i in range(61)]
    table = site.create(dict.fromkeys(names, "int"), [range(61), [0] * 61])
    expected = {metric("distinct", name): [1 if name == "c0" else 2] for name in names}
    assert values(site.warehouse, table, expected) == expected


@but("generic")
@pytest.mark.parametrize("zone", [BERLIN, ZoneInfo("America/St_Johns")], ids=str)
def test_hours_are_local_across_a_change_of_clocks(site, zone):
    moments = [march(d) + timedelta(minutes=97 * i) for d in (8, 29) for i in range(30)]
    local = [moment.astimezone(zone) for moment in moments]
    columns = {"zoned": "zoned", "ms": "int", "iso": "text", "wall": "text", "naive": "naive"}
    rows = [
        (m, int(m.timestamp() * 1000), m.isoformat(), f"{w:%Y-%m-%dT%H:%M}", w.replace(tzinfo=None))
        for m, w in zip(moments, local, strict=True)
    ]
    if not site.types["naive"]:
        del columns["naive"]
    table = site.create(columns, [row[: len(columns)] for row in rows])
    expected = [Counter(moment.hour for moment in half) for half in (local[:30], local[30:])]
    edges = march(1), march(20), datetime(2025, 4, 5, tzinfo=UTC)
    for name in columns:
        asked = window(*edges, zone=zone, column=name, format="epoch_ms" if name == "ms" else None)
        readings = site.warehouse.scan(Scan(table, hours(name), asked))
        found = [{int(m.detail): n for m, n in r.values.items() if n} for r in readings]
        assert found == expected, name


@but("sqlite")  # its dates are text
def test_a_date_has_no_hours(site):
    table = site.create({"at": "date"}, [(march(1).date(),)])
    assert site.warehouse.scan(Scan(table, hours("at"), days(1, 1))) == [Reading(1, march(1), {})]


def test_nan_and_infinity_are_counted_apart(site):
    odd = {"mysql": [], "sqlite": [math.inf]}.get(site.kind, [math.nan, math.inf])
    rows = [(x, 1) for x in (2.0, -8.0, 0.0, None, 1.7e308, *odd)]
    table = site.create({"x": "float", "n": "int"}, rows)
    assert [column.is_float for column in table.columns] == [site.kind != "mysql", False]
    expected = {
        metric("non_finite", "x"): [len(odd)],
        metric("non_finite", "n"): [0],
        metric("negatives", "x"): [1],
        metric("zeros", "x"): [1],
        metric("log_size", "x"): [pytest.approx(4)],
        metric("log_size", "n"): [pytest.approx(1)],
    }
    assert values(site.warehouse, table, expected) == expected


@but("generic")
def test_personal_values_and_documents_are_recognised(site):
    texts = [*PERSONAL, *IMPERSONAL, ' { "a": 1}', "{}", "{6F9619FF}"]
    table = site.create({"s": "text"}, [(text,) for text in texts])
    asked = personal, documents = metric("personal", "s"), metric("documents", "s")
    (reading,) = site.warehouse.scan(Scan(table, (), None, None, (Dimension("s"),), asked))
    found = reading.segments.items()
    assert {s.value for s, r in found if r.values[personal]} == set(PERSONAL)
    assert {s.value for s, r in found if r.values[documents]} == {' { "a": 1}', "{}"}


@on("generic")
def test_what_an_engine_cannot_measure_is_left_out(site):
    table = site.create({"at": "zoned", "s": "text"}, [(march(1), "{}")])
    asked = (metric("personal", "s"), field("nulls", "s", "a"), field("top", "s", "a"))
    scan = Scan(table, asked + hours("at"), days(1, 1), None, (Dimension("s", "a"),))
    assert site.warehouse.scan(scan) == [Reading(1, march(1), {})]


def test_a_condition_may_name_other_columns(site):
    table = site.create({"low": "int", "high": "int", "s": "text"}, [(1, 2, "{5}"), (3, 2, "b")])
    expected = {
        Metric(Stat.MATCHING, ("low",), detail=f"{{0}} > {site.quote('high')} -- note"): [1],
        Metric(Stat.MATCHING, ("s",), detail="{0} IN ('{5}', 'b')"): [2],
        Metric(Stat.MATCHING, detail=f"{site.quote('high')} = 7"): [0],
    }
    assert values(site.warehouse, table, expected) == expected


def test_segments_have_their_own_measures(site):
    rows = [(march(1), "ios", True, 2), (march(1), "ios", True, 8), (march(1), "IOS", False, None)]
    rows += [(march(2), None, None, 1), (march(2), "ios", True, 0)]
    table = site.create({"at": "zoned", "channel": "text", "paid": "bool", "n": "int"}, rows)
    channel, paid = Dimension("channel"), Dimension("paid")
    nulls, mean = metric("nulls", "n"), metric("magnitude", "n")
    before = site.warehouse.stats.queries
    scan = Scan(table, (metric("top", "n"),), days(1, 3), None, (channel, paid), (nulls, mean))
    first, second, third = site.warehouse.scan(scan)
    assert site.warehouse.stats.queries == before + 1
    yes, no = ("1", "0") if site.kind == "mysql" else ("true", "false")  # it has no booleans
    full, empty = Reading(2, None, {nulls: 0, mean: 5}), Reading(1, None, {nulls: 1})
    assert first.segments == {
        Segment(channel, "ios"): full,
        Segment(channel, "IOS"): empty,
        Segment(paid, yes): full,
        Segment(paid, no): empty,
    }
    assert set(second.segments) == {Segment(channel, "ios"), Segment(paid, yes)}
    assert (first.rows, first.newest, second.rows, third.segments) == (3, march(1), 2, {})


def test_only_the_largest_segments_come_back_and_their_values_are_cut(site):
    rows = [(f"v{i}",) for i in range(2 * MOST_VALUES)] + [("z" * 200 + end,) for end in "ab"]
    table = site.create({"s": "VARCHAR(300)"}, rows)
    (reading,) = site.warehouse.scan(Scan(table, (), None, None, (Dimension("s"),)))
    assert len(reading.segments) == MOST_VALUES
    assert reading.segments[Segment(Dimension("s"), "z" * 200)].rows == 2


def test_a_sample_limits_the_rows_that_are_read(site):
    table = site.create({"at": "zoned", "id": "int"}, [(march(1 + i % 2), i) for i in range(20)])
    distinct = metric("distinct", "id")
    (reading,) = site.warehouse.scan(Scan(table, (distinct,), days(2, 1), sample=7))
    assert (reading.rows, reading.values) == (7, {distinct: 7})


DOCUMENTS = [
    {"user": {"tier": "gold", "age": 2, "vip": True}, "it's a/b~": "x", "tags": [1, {"a": []}]},
    {"user": {"tier": "gold", "age": -8.0, "vip": False}},
    {"user": {"tier": "", "age": "old", "vip": None}},
    {"user": None},
    [1],
]
IN_DOCUMENTS = {
    field("nulls", "doc", "user"): [3],
    field("nulls", "doc", "user.tier"): [3],
    field("nulls", "doc", "user.vip"): [4],
    field("nulls", "doc", "absent.too"): [6],
    field("nulls", "doc", "it's a/b~"): [5],
    field("empties", "doc", "user.tier"): [1],
    field("negatives", "doc", "user.age"): [1],
    field("magnitude", "doc", "user.age"): [5],
    field("log_size", "doc", "user.age"): [pytest.approx(4)],
    field("trues", "doc", "user.vip"): [0.5],
    field("top", "doc", "user.tier"): [2],
    field("distinct", "doc", "user.tier"): [2],
    Metric(Stat.MATCHING, ("doc",), "user.tier", "{0} = 'gold'"): [2],
}
JSON_TYPES = {"postgres": "jsonb", "snowflake": "VARIANT"}


@but("generic")
@pytest.mark.parametrize("kind", ["text", "json"])
def test_fields_of_json_are_measured_like_columns(site, kind):
    if kind == "json" and site.kind == "clickhouse":
        pytest.skip("its JSON type holds only objects")
    table = site.create({"doc": "text"}, [*((json.dumps(d),) for d in DOCUMENTS), (None,)])
    if kind == "json":
        type_name = JSON_TYPES.get(site.kind, "JSON")
        table = site.create({"doc": type_name}, name="typed")
        casts = {"postgres": "CAST({} AS jsonb)", "trino": "JSON_PARSE({})"}
        cast = (casts | {"snowflake": "PARSE_JSON({})"}).get(site.kind, "{}")
        parsed = cast.format(site.quote("doc"))
        site.execute(f"INSERT INTO {site.path('typed')} SELECT {parsed} FROM {site.path('t')}")
        assert table.columns[0].is_nested or table.columns[0].type == "longtext"  # MariaDB's JSON
    assert values(site.warehouse, table, IN_DOCUMENTS) == IN_DOCUMENTS

    vip = Dimension("doc", "user.vip")
    age = field("magnitude", "doc", "user.age")
    (reading,) = site.warehouse.scan(Scan(table, (), None, None, (vip,), (age,)))
    assert {s.value: r.values[age] for s, r in reading.segments.items()} == {"true": 2, "false": 8}
    found = site.warehouse.documents(table, "doc", None, None, 10)
    assert sorted(found, key=DOCUMENTS.index) == DOCUMENTS[:4]
    assert len(site.warehouse.documents(table, "doc", None, None, 2)) <= 2


@but("generic")
def test_text_that_is_not_json_has_no_fields(site):
    broken = ['{"a": 1', "", "a", '{"a": 1}}', '{"a" 1}', '{"a": 1 2}', '{"a": [1}]', '{"a": "\\']
    valid = [
        '{"a": 1, "b": "}\\"\\u00e9\\ud83d\\ude42"}',
        ' {"b": [[], {"c": -1.5e3}],\n"a": "3"} ',
    ]
    odd = ['{"b": "\\u0000"}', '{"b": "\\ud83d"}', '{"b": 1e999999}', '{"b": 01}']
    table = site.create({"doc": "text"}, [(text,) for text in broken + valid + odd])
    expected = {
        field("nulls", "doc", "a"): [len(broken + odd)],
        field("magnitude", "doc", "a"): [2],
    }
    assert values(site.warehouse, table, expected) == expected


@but("generic")
def test_a_key_stays_text_or_is_left_out(site):
    keys = ['a"b', "b\\s", "é", "{0}", "*", "0", "a[0]", "100%", "'); --"]
    table = site.create(
        {"doc": "text"}, [(json.dumps(dict.fromkeys(keys, 1), ensure_ascii=False),)]
    )
    found = values(site.warehouse, table, [field("magnitude", "doc", key) for key in keys])
    missed = {metric.field for metric, value in found.items() if value != [1]}
    assert missed == ({'a"b', "é"} if site.kind == "sqlite" else set())


STRUCTS = {
    "duckdb": ('STRUCT("my n" INT, "inner" STRUCT(ok BOOLEAN))', "ROW({}, ROW(true))"),
    "trino": ('ROW("my n" INTEGER, "inner" ROW(ok BOOLEAN))', "ROW(ROW({}, ROW(true)))"),
    "clickhouse": ("Tuple(`my n` Int32, inner Tuple(ok Bool))", "tuple({}, tuple(true))"),
    "postgres": ("{schema}.number", "ROW({}, ROW(true))"),
}


@on(*STRUCTS)
def test_members_of_a_struct_are_fields(site):
    kind, value = STRUCTS[site.kind]
    if site.kind == "postgres":
        site.execute(
            f"CREATE TYPE {site.schema}.flag AS (ok boolean)",
            f'CREATE TYPE {site.schema}.number AS ("my n" int, "inner" {site.schema}.flag)',
        )
    ending = " ENGINE = Memory" if site.kind == "clickhouse" else ""
    site.execute(
        f"CREATE TABLE {site.path('t')} (s {kind.format(schema=site.schema)}){ending}",
        f"INSERT INTO {site.path('t')} VALUES ({value.format(2)}), ({value.format(-4)})",
    )
    table = site.table("t")
    assert table.columns[0].is_nested
    expected = {
        field("magnitude", "s", "my n"): [3],
        field("trues", "s", "inner.ok"): [1],
        field("nulls", "s", "inner"): [0],
        field("nulls", "s", "gone"): [2],
        field("zeros", "s", "gone"): [0],
    }
    assert values(site.warehouse, table, expected) == expected
    assert {"my n": 2, "inner": {"ok": True}} in site.warehouse.documents(table, "s", None, None, 5)
