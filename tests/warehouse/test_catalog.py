"""Listing tables and reading query logs, on every engine."""

from datetime import UTC, datetime, timedelta

import pytest
import sqlglot

from observer.config.settings import ConnectionSettings
from observer.model.errors import WarehouseError
from observer.model.scans import Dimension, Scan
from observer.model.tables import Family
from observer.warehouse.connection import offline_defaults
from tests.warehouse.asking import counts, days, measure
from tests.warehouse.sites import but, on, warehouse_at

FAMILIES = {
    "int": Family.INTEGER,
    "float": Family.NUMBER,
    "decimal": Family.NUMBER,
    "text": Family.TEXT,
    "bool": Family.BOOLEAN,
    "date": Family.DATE,
    "naive": Family.TIMESTAMP,
    "zoned": Family.TIMESTAMPTZ,
}


def test_columns_come_in_order_with_their_families(site):
    expected = {kind: family for kind, family in FAMILIES.items() if site.types[kind]}
    if site.kind == "mysql":
        expected["bool"] = Family.INTEGER
    table = site.create({kind: kind for kind in expected})
    assert [(column.name, column.family) for column in table.columns] == list(expected.items())
    assert table.name == ("wh", site.warehouse.defaults().catalog, site.schema, "t")


def test_the_url_alone_gives_the_same_defaults(site):
    assert offline_defaults(ConnectionSettings(url=site.url)) == site.warehouse.defaults()


def test_a_view_has_a_definition_and_no_estimate(site):
    site.create({"n": "int"}, [(1,)], name="source")
    site.execute(f"CREATE VIEW {site.path('v')} AS SELECT * FROM {site.path('source')}")
    view = site.table("v")
    assert (view.is_view, view.row_estimate, site.table("source").is_view) == (True, None, False)
    read = sqlglot.parse_one(view.definition, site.dialect).find_all(sqlglot.exp.Table)
    assert "source" in {table.name for table in read}
    assert counts(site.warehouse, view) == [1]


@but("postgres", "generic", "snowflake")  # these refuse to break a view, or emulate too little
def test_a_broken_view_stays_listed_and_hides_nothing(site):
    site.create({"n": "int"}, name="source")
    view = f"CREATE VIEW {site.path('v')} AS SELECT n FROM {site.path('source')}"
    site.execute(view, f"DROP TABLE {site.path('source')}")
    assert site.create({"renamed": "int"}, name="source").columns[0].name == "renamed"
    site.execute(f"CREATE VIEW {site.path('sound')} AS SELECT * FROM {site.path('source')}")
    assert [column.name for column in site.table("sound").columns] == ["renamed"]
    with pytest.raises(WarehouseError):
        measure(site.warehouse, site.table("v"))


@on("duckdb", "sqlite")
def test_a_view_follows_the_columns_of_its_input(site):
    site.create({"kept": "int", "old": "int"}, [(1, 2)])
    site.execute('CREATE VIEW "it\'s" AS SELECT * FROM t', "ALTER TABLE t RENAME old TO new")
    view = site.table("it's")
    assert view.columns == site.table("t").columns
    assert measure(site.warehouse, view)["magnitude", "new"] == 2


@on("postgres")
def test_a_table_that_is_being_reloaded_does_not_hold_up_the_catalog(site):
    site.execute(
        f"SET search_path = {site.schema}",
        "CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE p PARTITION OF t DEFAULT",
        "CREATE VIEW near AS SELECT n FROM t; CREATE VIEW far AS SELECT n FROM near",
    )
    with site.writer.begin() as writer:
        writer.exec_driver_sql(f"TRUNCATE {site.path('t')}")
        far, near, table = site.tables(site.connect(timeout="5s"))
    assert ("near" in far.definition, near.definition, table.definition) == (True, "", None)
    assert site.table("near").definition


@but("generic", "snowflake")  # its emulator shows keys only schema by schema
def test_the_catalog_takes_two_queries_however_many_tables(site):
    for number in range(5):
        site.create({"n": "int"}, name=f"t{number}")
    before = site.warehouse.stats.queries
    tables = site.tables()
    assert (len(tables), site.warehouse.stats.queries - before) == (5, 2)
    assert tables[0].columns[0] is tables[4].columns[0]


def test_system_schemas_and_unknown_catalogs_are_passed_over(site):
    table = site.create({"n": "int"})
    assert table.id in [table.id for table in site.warehouse.tables(["no_such_catalog"])]
    schemas = {table.name.schema.lower() for table in site.warehouse.tables()}
    assert site.schema.lower() in schemas
    assert not schemas & {"information_schema", "pg_catalog", "mysql", "sys", "system"}


@on("trino")
def test_other_catalogs_are_read_when_named(site):
    found = {table.id: table for table in site.warehouse.tables(["TPCH"])}
    assert counts(site.warehouse, found["wh:tpch.tiny.region"]) == [5]


@on("duckdb", "postgres", "mysql", "clickhouse")
def test_tables_have_row_estimates(site):
    site.create({"n": "int"}, [(n,) for n in range(40)])
    if analyze := {"postgres": "ANALYZE", "mysql": "ANALYZE TABLE"}.get(site.kind):
        site.execute(f"{analyze} {site.path('t')}")
    assert site.table("t").row_estimate == 40


def test_postgres_in_particular(postgres_server, postgres_url):
    postgres_server.execute(
        """
        CREATE EXTENSION pg_stat_statements;
        CREATE TYPE mood AS ENUM ('glad');
        CREATE DOMAIN amount AS numeric(9, 2);
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
        CREATE TABLE whole (n int, m mood, a amount, s text COLLATE loose) PARTITION BY LIST (n);
        CREATE TABLE part1 PARTITION OF whole FOR VALUES IN (1);
        CREATE TABLE part2 PARTITION OF whole FOR VALUES IN (2);
        INSERT INTO whole VALUES (1, 'glad', -1, 'Ã©'), (2, NULL, 2, 'a');
        CREATE MATERIALIZED VIEW kept AS SELECT n FROM whole;
        ANALYZE
        """,
        postgres_url.rpartition("/")[2],
    )
    warehouse = warehouse_at(postgres_url)
    kept, whole = warehouse.tables()
    assert (kept.is_view, kept.row_estimate, whole.row_estimate) == (False, 2, 2)
    assert "public.whole" in kept.definition
    assert [c.family for c in whole.columns[1:3]] == [Family.TEXT, Family.NUMBER]
    found = measure(warehouse, whole)
    assert (found["corrupted", "s"], found["negatives", "a"], found["nulls", "m"]) == (1, 1, 1)
    warehouse.close()


@on("postgres", "mysql", "trino")
def test_the_log_has_what_others_ran_and_nothing_of_ours(site):
    source = site.create({"day": "date", "into": "int"}, name="logged_source")
    if site.kind == "postgres":
        site.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    site.create({"day": "date"}, name="logged_target")
    site.execute(
        f"INSERT INTO {site.path('logged_target')} SELECT day FROM {site.path('logged_source')}"
        f" WHERE day > DATE '2025-01-01' AND {site.quote('into')} IN (1, 2, 3)"
    )
    site.execute(f"SELECT day FROM {site.path('logged_source')}")
    measure(site.warehouse, source)
    site.warehouse.scan(Scan(source, (), None, dimensions=(Dimension("into"),)))
    site.warehouse.newest(source, days(1, 1, column="day"))
    site.warehouse.row_count(source, 5)
    log = site.warehouse.query_log(None)
    parsed = [sqlglot.parse_one(q.sql, site.dialect) for q in log if "logged_source" in q.sql]
    assert sorted(tree.key for tree in parsed if tree.key != "create") == ["insert", "select"]
    if site.kind == "postgres":  # whose log counts calls and has no times
        assert {query.calls for query in log if "logged_source" in query.sql} == {1}
    else:
        assert abs(log[-1].at - datetime.now(UTC)) < timedelta(minutes=10)
        assert site.warehouse.query_log(datetime.now(UTC) + timedelta(minutes=1)) == []


@on("duckdb", "sqlite", "generic")
def test_an_engine_without_a_log_says_so(site):
    with pytest.raises(WarehouseError, match="has no query log"):
        site.warehouse.query_log(None)


def test_a_missing_log_extension_is_named(postgres_url):
    warehouse = warehouse_at(postgres_url)
    with pytest.raises(WarehouseError, match="CREATE EXTENSION pg_stat_statements"):
        warehouse.query_log(None)
    warehouse.close()


@on("mysql")
def test_a_digest_has_no_phantom_column_and_does_not_pass_for_whole_when_cut(site):
    names = [f"a_rather_long_column_{n}" for n in range(31)]
    site.create(dict.fromkeys(names, "naive"), name="wide")
    site.execute(
        f"INSERT INTO wide ({', '.join(names)}) SELECT {', '.join(names)} FROM wide",
        f"INSERT INTO wide ({names[0]}) SELECT CURRENT_TIMESTAMP FROM wide",
    )
    log = [query.sql for query in site.warehouse.query_log(None) if "INTO `wide`" in query.sql]
    short, cut = sorted(log, key=len)
    assert not sqlglot.parse_one(short, "mysql").expression.find(sqlglot.exp.Column)
    with pytest.raises(sqlglot.errors.SqlglotError):
        sqlglot.parse_one(cut, "mysql")
