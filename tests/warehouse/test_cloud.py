"""Engines that have no server here: their SQL must parse, and their catalog rows be understood."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlglot
from sqlglot import exp

from observer.config.settings import ConnectionSettings
from observer.model.errors import UnreachableError, WarehouseError
from observer.model.names import TableName
from observer.model.scans import Dimension, ForeignKey, LoggedQuery, Scan
from observer.model.tables import Column, Defaults, Family, Table
from observer.warehouse.connection import offline_defaults
from observer.warehouse.engines.registry import engine_for
from observer.warehouse.runner import Runner, marked
from tests.warehouse.asking import days, every_metric, field, hours, march, metric
from tests.warehouse.sites import warehouse_at

DEFAULTS = {
    "snowflake://me@org-account/shop?warehouse=w": ("SHOP", "PUBLIC", "snowflake"),
    "bigquery://my-project/raw?location=EU": ("my-project", "raw", "bigquery"),
    "databricks://token:t@host?http_path=/p&catalog=Shop": ("shop", "default", "databricks"),
    "redshift://me@host/shop": ("shop", "public", "redshift"),
    "clickhouse://me@host/raw": ("default", "raw", "clickhouse"),
    "mssql+pyodbc://me@host/shop": ("shop", "dbo", "tsql"),
    "oracle://me@host/shop": ("shop", "ME", "oracle"),
}
SNOWFLAKE, BIGQUERY, DATABRICKS, REDSHIFT, CLICKHOUSE, *_ = DEFAULTS
CLOUD = list(DEFAULTS)[:5]
TABLE = Table(
    TableName("wh", "my-project", "raw", "order"),
    (
        Column("at", "", Family.TIMESTAMPTZ),
        *(Column(f"a {family}", "", family) for family in Family),
        Column("doc", "JSON", Family.OTHER, is_nested=True),
    ),
)


@pytest.fixture
def server(monkeypatch):
    """Parses each query, and answers as an empty warehouse or from `answers`, by a word in it."""

    class Server:
        def __init__(self):
            self.trees, self.shown, self.answers = [], [], {}

    def ask(runner, sql):
        (tree,) = sqlglot.parse(marked(sql), runner._engine.dialect)
        assert isinstance(tree, exp.Query)
        found.trees.append(tree)
        if known := [rows for word, rows in found.answers.items() if word in sql]:
            return known[0]
        if isinstance(tree, exp.Union):
            return []
        is_single = tree.selects[0].find(exp.AggFunc) or not tree.args.get("from_")
        return [[0 if s.find(exp.Count) else None for s in tree.selects]] * bool(
            is_single and not tree.args.get("group")
        )

    def ask_records(runner, sql):
        found.shown.append(sql)
        assert isinstance(
            sqlglot.parse_one(sql.replace("UNIQUE", "PRIMARY"), "snowflake"), exp.Show
        )
        answer = next((rows for word, rows in found.answers.items() if word in sql), [])
        if isinstance(answer, Exception):
            raise answer
        return answer

    found = Server()
    monkeypatch.setattr(Runner, "ask_records", ask_records)
    monkeypatch.setattr(Runner, "ask", ask)
    return found


def read_in_every_way(warehouse, table, window):
    inside = [metric(stat, "a text") for stat in ("top", "personal", "log_size")]
    inside += [field("magnitude", "a text", "it's.n"), field("nulls", "doc", "a"), *hours("at")]
    metrics = (*every_metric(table), *inside, metric("repeats", "at", "a text"))
    dimensions = Dimension("a boolean"), Dimension("doc", "a")
    scan = Scan(table, metrics, window, "1 = 1", dimensions, (metric("zeros", "a number"),))
    warehouse.scan(scan)
    warehouse.scan(replace(scan, sample=10))
    warehouse.recount(table, window, None)
    warehouse.documents(table, "doc", window, None, 10)
    warehouse.orphans(scan, ForeignKey(("a text",), table, ("a integer",)))
    warehouse.newest(table, window)
    warehouse.row_count(table, 10)


@pytest.mark.parametrize(("url", "expected"), DEFAULTS.items())
def test_defaults_come_from_the_url(url, expected):
    assert offline_defaults(ConnectionSettings(url=url)) == Defaults(*expected)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("duckdb:///data/my shop.v2.duckdb", ("my shop", "main")),
        ("duckdb:///main.db", ("main_db", "main")),
        ("postgres://me@host", ("me", "public")),
        ("postgresql://host/shop?options=-csearch_path%3DCore,raw", ("shop", "core")),
        ('snowflake://me@account/"lower"/raw', ("lower", "RAW")),
        ("trino://host", ("", "default")),
    ],
)
def test_defaults_of_less_usual_urls(url, expected):
    found = offline_defaults(ConnectionSettings(url=url))
    assert (found.catalog, found.schema) == expected


@pytest.mark.parametrize("url", DEFAULTS)
def test_every_query_of_a_table_parses_and_reads_only_that_table(url, server):
    times = [("at", None), ("a date", None), ("a integer", "epoch_ms"), ("a text", "iso")]
    for column, format in times + [("a timestamp", None)] * (url != CLICKHOUSE):
        read_in_every_way(warehouse_at(url), TABLE, days(1, 9, column=column, format=format))
    assert len(server.trees) >= 16
    for tree in server.trees:
        tables = {(table.db, table.name) for table in tree.find_all(exp.Table)}
        assert tables - {("", "observer_rows")} == {("raw", "order")}


@pytest.mark.parametrize("url", CLOUD)
def test_catalog_and_log_queries_parse(url, server):
    warehouse = warehouse_at(url)
    server.answers = {"catalog_name FROM": [("it's",)], "SHOW DATABASES": [{"name": "it's"}]}
    assert warehouse.tables(["it's"]) == warehouse.query_log(march(2)) == []
    if url in (SNOWFLAKE, BIGQUERY, DATABRICKS):  # the others see one catalog
        assert sum("it's" in sql for sql in [*map(str, server.trees), *server.shown]) >= 2
    assert "2025-03-0" in server.trees[-1].sql()


@pytest.mark.parametrize(("url", "lag"), [(SNOWFLAKE, 45), (DATABRICKS, 60)])
def test_a_log_that_lags_is_read_with_an_overlap(url, lag, server):
    warehouse_at(url).query_log(march(2))
    (since,) = re.findall(r"2025-[\d: -]+", server.trees[-1].sql())
    assert f"{since}+00:00" <= str(march(2) - timedelta(minutes=lag))


@pytest.mark.parametrize("column", ["at", "a date", "a integer", "_PARTITIONTIME"])
def test_every_query_has_a_partition_filter_that_is_required(column, server):
    table, warehouse = replace(TABLE, partition_column=column), warehouse_at(BIGQUERY)
    read_in_every_way(warehouse, table, days(10, 2))
    warehouse.recount(table, days(10, 2, column="a date"))
    assert len(server.trees) == 8
    for tree in server.trees:
        for read in (table for table in tree.find_all(exp.Table) if table.db):
            where = read.parent_select.args["where"]
            assert column in [bound.this.name for bound in where.find_all(exp.GTE)]


def test_bigquery_tables_and_saved_results(server):
    server.answers = {
        "TABLE_OPTIONS": [("raw", "events", False, None, None, "day")],
        "is_hidden": [("raw", "events", "day", "DATE")],
        "KEY_COLUMN_USAGE": [("raw", "events", "events.pk$", "day")],
        "TABLE_STORAGE": [("raw", "events", 7, "2025-03-01 05:00:00+00")],
        "JOBS": [("SELECT 1", "a@example.com", march(1), True, "my-project", "mart", "one")],
    }
    warehouse = warehouse_at(BIGQUERY)
    (table,) = warehouse.tables()
    assert (table.id, table.partition_column) == ("wh:my-project.raw.events", "day")
    assert (table.keys, table.row_estimate, bool(table.change_mark)) == ((("day",),), 7, True)
    assert "`my-project`.`region-eu`" in server.trees[-1].sql("bigquery")
    assert warehouse.query_log(None)[0].destination.id == "wh:my-project.mart.one"


def test_snowflake_is_listed_in_smaller_parts_where_it_must_be_and_by_show_alone(server):
    place = {"schema_name": "RAW", "table_name": "T"}
    fixed = '{"type": "FIXED", "precision": 38, "scale": 0}'
    table = {"schema_name": "RAW", "name": "T", "created_on": march(1), "rows": 3, "bytes": 512}
    server.answers = {
        "SCHEMAS": [{"name": "RAW"}, {"name": "INFORMATION_SCHEMA"}],
        "TABLES IN DATABASE": WarehouseError("too many rows"),
        "TABLES IN SCHEMA": [table],
        "COLUMNS IN TABLE": [place | {"column_name": "ID", "data_type": fixed}],
        "COLUMNS": [{}] * 10_000,
        "PRIMARY": [place | {"constraint_name": "K", "column_name": "ID", "key_sequence": 1}],
    }
    (found,) = warehouse_at(SNOWFLAKE).tables()
    assert found.columns == (Column("ID", "NUMBER(38,0)", Family.INTEGER),)
    assert (found.keys, found.row_estimate, bool(found.change_mark)) == ((("ID",),), 3, True)
    assert [tree.find(exp.Table) for tree in server.trees] == [None]


def test_a_column_named_like_its_bigquery_table_is_not_the_whole_row():
    table = replace(TABLE, columns=(Column("ORDER", "STRING", Family.TEXT),))
    (sql,) = warehouse_at(BIGQUERY).sql(Scan(table, every_metric(table), None))
    assert sqlglot.parse_one(sql, "bigquery").find(exp.Table).alias == "observer_table"


def test_a_databricks_view_is_asked_once_for_the_definition_that_the_catalog_hides(monkeypatch):
    asked = []

    def ask(runner, sql):
        asked.append(sql)
        if sql.startswith("SHOW CREATE"):
            return [("CREATE VIEW v AS SELECT 1",)]
        known = {"CURRENT_": [("shop", "raw")], "view_def": [("raw", "v", True, None, march(1))]}
        return next((rows for word, rows in known.items() if word in sql), [])

    monkeypatch.setattr(Runner, "ask", ask)
    warehouse = warehouse_at(DATABRICKS)
    assert warehouse.tables() == warehouse.tables()
    assert warehouse.tables()[0].definition == "CREATE VIEW v AS SELECT 1"
    assert sum(sql.startswith("SHOW") for sql in asked) == 1


def test_redshift_statements_are_put_together_from_their_pieces(server):
    pieces = ["INSERT INTO a\\r\\nSEL", "ECT\\t1"]
    server.answers = {"sys_query_text": [(7, "etl", march(1), "shop", text) for text in pieces]}
    expected = LoggedQuery("INSERT INTO a\r\nSELECT\t1", "etl", march(1), "shop")
    assert warehouse_at(REDSHIFT).query_log(None) == [expected]


@pytest.mark.parametrize(
    ("url", "type_name", "family"),
    [
        (BIGQUERY, "TIMESTAMP", Family.TIMESTAMPTZ),
        (BIGQUERY, "DATETIME", Family.TIMESTAMP),
        (BIGQUERY, "BIGNUMERIC(40, 2)", Family.NUMBER),
        (BIGQUERY, "ARRAY<STRING(3)>", Family.OTHER),
        (BIGQUERY, "INTERVAL", Family.OTHER),
        (DATABRICKS, "timestamp_ntz", Family.TIMESTAMP),
        (DATABRICKS, "string collate UTF8_LCASE", Family.TEXT),
        (DATABRICKS, "struct<a:int>", Family.OTHER),
        (SNOWFLAKE, "TIMESTAMP_LTZ", Family.TIMESTAMPTZ),
        (SNOWFLAKE, "VARIANT", Family.OTHER),
        (REDSHIFT, "character varying", Family.TEXT),
        (REDSHIFT, "super", Family.OTHER),
        (CLICKHOUSE, "LowCardinality(Nullable(String))", Family.TEXT),
        (CLICKHOUSE, "Nullable(DateTime('Asia/Tokyo'))", Family.TIMESTAMPTZ),
        (CLICKHOUSE, "Array(Nullable(UInt8))", Family.OTHER),
    ],
)
def test_type_families(url, type_name, family):
    assert engine_for(ConnectionSettings(url=url)).family(type_name) == family


@pytest.mark.parametrize("extra", ["snowflake", "bigquery", "databricks", "clickhouse", "mysql"])
def test_a_missing_driver_names_its_extra(extra, monkeypatch):
    def absent(name):
        raise ModuleNotFoundError(f"No module named {name!r}")

    monkeypatch.setattr("sqlalchemy.dialects.registry.load", absent)
    with pytest.raises(UnreachableError, match=f"install observer with its `{extra}` extra"):
        warehouse_at(f"{extra}://me:pw@host/shop").tables()


def test_an_unknown_kind_of_url_is_named():
    with pytest.raises(UnreachableError, match="there is no driver for postgress"):
        warehouse_at("postgress://me@host/shop").tables()
