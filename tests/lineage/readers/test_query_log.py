from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from observer.lineage.readers import query_log
from observer.lineage.resolve.logged import MEMORY
from observer.model.errors import UnreachableError
from observer.model.scans import LoggedQuery
from observer.warehouse.connection import connect
from tests.support import servers

COPY = "insert into s.b (x) select x from s.a where mail = 'kept@out' and n = 734519"


@pytest.fixture
def logged(site):
    site.config["lineage"] = [{"type": "query_log", "exclude": ["dev_*.*"]}]
    site.table("s.a", "x mail n")
    site.table("s.b", "x")

    def log(*statements, **details):
        details = {"user": "etl", "at": site.now} | details
        site.logs = {"wh": lambda since: [LoggedQuery(sql, **details) for sql in statements]}
        return site.refresh()

    return log


def test_an_edge_lasts_while_its_target_exists_and_holds_no_literals(site, logged):
    assert "s.a.x > s.b.x" in logged(COPY).columns()
    assert "kept@out" not in site.stored_text()
    assert "734519" not in site.stored_text()
    site.now += timedelta(days=400)
    assert logged().edges() == {"s.a > s.b"}
    del site.tables["s.b"]
    assert logged().edges() == set()
    assert "insert into" not in logged().stored_text()


def test_a_statement_that_recurs_with_other_values_is_parsed_once(site, logged, parsed):
    noise = "insert into gone select * from s.a"
    logged(COPY, noise, "begin")
    parsed.clear()
    seen_at = site.now
    logged(COPY.replace("734519", "2"), noise)
    assert (parsed, site.derivation("s.b").seen_at) == ([], seen_at)


def test_excluded_targets_and_system_tables_are_left_out(site, logged):
    site.table("dev_x.b", "x")
    logged(
        "create table dev_x.b as select x from s.a", "select * from dev_x.b, pg_catalog.pg_class"
    )
    assert (site.edges(), site.graph.exposures, site.lineage.problems) == (set(), {}, ())


def test_lineage_runs_through_staging_tables_that_no_catalog_ever_saw(site, logged):
    logged(
        "create temp table stage as select mail, sum(n) as x from s.a group by mail",
        "insert into stage select * from stage",
        "create table s.b_new as select x from stage where mail is not null",
        "alter table s.b_new rename to b",
    )
    edges = {"s.a.n > s.b.x", "s.a.mail > s.b (group)", "s.a.mail > s.b (filter)"}
    assert (site.columns(), site.lineage.problems) == (edges, ())
    site.now += 2 * MEMORY
    logged()
    assert logged().columns() == edges


def test_a_dropped_table_is_no_staging_table(site, logged):
    site.table("s.c", "x")
    logged(COPY, "insert into s.c select x from s.b")
    del site.tables["s.b"]
    assert logged().edges() == logged().edges() == {"s.b > s.c"}


def test_with_no_search_path_in_the_log_a_short_name_is_the_only_such_table(site, logged):
    assert logged("insert into b select x from a").edges() == {"s.a > s.b"}


def test_a_former_definition_of_a_view_counts_for_nothing(site, logged):
    site.table("s.v", "x", definition="select x from s.b")
    assert logged("create view s.v as select x from s.a").edges() == {"s.b > s.v"}


def test_the_sessions_schema_and_a_saved_result(site, logged):
    logged("select x from a", schema="s", destination=site.tables["s.b"].name)
    assert site.columns() == {"s.a.x > s.b.x"}


def test_selects_become_a_reader_that_expires(site, logged):
    logged("select x from s.a", user="reports")
    used_at = site.now
    logged("/* tile 4 */ (select x from s.b) for update", user="reports")
    (reader,) = site.graph.exposures.values()
    assert (reader.type, reader.user, reader.last_used) == ("reader", "reports", used_at)
    assert site.columns() == {"s.a.x > queries by reports", "s.b.x > queries by reports"}
    site.now += MEMORY
    assert logged().graph.exposures == {}


def test_only_the_latest_selects_are_kept(site, logged, monkeypatch):
    monkeypatch.setattr(query_log, "MAX_READS", 2)
    for user in "abc":
        logged("select x from s.a", user=user)
    assert {reader.user for reader in site.graph.exposures.values()} == {"b", "c"}


def test_in_a_log_without_times_the_counter_tells_the_last_use(site, logged):
    def last_used(calls):
        logged("select x from s.a", at=None, calls=calls)
        return next((reader.last_used for reader in site.graph.exposures.values()), None)

    first = last_used(5)
    assert last_used(5) == first
    assert last_used(6) == site.now
    site.now += MEMORY
    assert [last_used(6), last_used(6), last_used(6)] == [None] * 3
    assert last_used(7) == site.now


def test_a_log_that_cannot_be_read_keeps_its_edges_and_its_place(site, logged):
    read_at, asked = logged(COPY).now, []

    def down(since):
        asked.append(since)
        raise UnreachableError("no route to the warehouse")

    site.logs = {"wh": down}
    assert site.refresh().refresh().edges() == {"s.a > s.b"}
    assert "no route" in site.lineage.errors[0].message
    assert asked[0] == asked[1] < read_at
    assert logged().lineage.errors == ()


def test_a_slow_log_keeps_no_other_refresh_waiting(site, logged):
    free = []

    def log(since):
        with site.store.exclusive("lineage") as held:
            free.append(held)
        return []

    site.logs = {"wh": log}
    site.refresh()
    assert free == [True]


def test_real_postgresql(site):
    preload = {"shared_preload_libraries": "pg_stat_statements"}
    with servers.postgres(**preload) as server, server.database() as url:
        site.config = {"connections": {"wh": {"url": url}}, "lineage": [{"type": "query_log"}]}
        with psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as db:
            for statement in (
                "create extension pg_stat_statements",
                "create table orders (id int, mail text, day date)",
                "create table recent (id int)",
                "create view mails as select mail from orders",
                "create table mailed as select id from orders where mail = 'kept@out'",
                "insert into recent select id from orders where day > date '2025-01-01'",
                "select count(*) from recent where id > 7",
            ):
                db.execute(statement)
        with closing(connect("wh", site.settings.connections["wh"])) as warehouse:
            site.tables = {table.id: table for table in warehouse.tables()}
            site.logs = {"wh": warehouse.query_log}
            site.refresh()
    (reader,) = site.graph.exposures.values()
    assert {edge for edge in site.columns() if "pg_stat" not in edge} == {
        "public.orders.mail > public.mails.mail",
        "public.orders.id > public.mailed.id",
        "public.orders.mail > public.mailed (filter)",
        "public.orders.id > public.recent.id",
        "public.orders.day > public.recent (filter)",
        f"public.recent.id > {reader.name} (filter)",
    }
    assert "kept@out" not in site.stored_text()


def test_what_mysql_logs_as_replace_and_rename(site, logged):
    site.config["connections"]["wh"]["url"] = "mysql://db.internal/s"
    site.table("s.a", "x mail n")
    site.table("s.b", "x")
    logged("REPLACE `b_new` SELECT `x` FROM `a`", "RENAME TABLE `b_new` TO `b`", schema="s")
    assert (site.columns(), site.graph.exposures) == ({"s.a.x > s.b.x"}, {})


def test_an_incremental_model_in_snowflakes_log(site, logged):
    site.config["connections"]["wh"]["url"] = "snowflake://me@account/shop"
    site.tables.clear()
    site.table("RAW.A", "K X")
    site.table("MART.B", "K X")
    logged(
        '/* {"app": "dbt"} */ create or replace temporary view b__tmp as (select * from raw.a)',
        "merge into shop.mart.b d using b__tmp s on s.k = d.k"
        ' when matched then update set "X" = s."X"',
        catalog="SHOP",
        schema="MART",
    )
    assert site.edges() - {"MART.B > MART.B"} == {"RAW.A > MART.B"}
    assert "RAW.A.X > MART.B.X" in site.columns()
    assert site.lineage.problems == ()


def test_bigquerys_log_of_a_project_without_a_default_dataset(site, logged):
    site.config["connections"]["wh"]["url"] = "bigquery://shop-1-eu-2"
    site.tables.clear()
    site.table("raw.a", "x n")
    site.table("mart.b", "x")
    logged("INSERT mart.b SELECT x FROM shop-1-eu-2.raw.a WHERE n-734519 > 5")
    logged("SELECT x FROM `shop-1-eu-2.mart.b` LIMIT 10", user="ann@example.com")
    assert site.columns() == {
        "raw.a.x > mart.b.x",
        "raw.a.n > mart.b (filter)",
        "mart.b.x > queries by ann@example.com",
    }
    assert "734519" not in site.stored_text()


@pytest.mark.trino
def test_real_trino(site, trino_server):
    url = trino_server.url()
    site.config = {"connections": {"wh": {"url": url}}, "lineage": [{"type": "query_log"}]}
    for statement in (
        "CREATE SCHEMA memory.logged",
        "CREATE TABLE memory.logged.orders (id bigint, mail varchar, day date)",
        "CREATE TABLE memory.logged.stage AS SELECT id FROM memory.logged.orders"
        " WHERE day > DATE '2025-01-01' AND mail <> 'kept@out'",
        "ALTER TABLE memory.logged.stage RENAME TO memory.logged.recent",
        "CREATE VIEW memory.logged.mails AS SELECT mail FROM memory.logged.orders",
        "SELECT count(*) FROM memory.logged.recent WHERE id > 7",
    ):
        trino_server.execute(statement)
    site.now = datetime.now(UTC)
    with closing(connect("wh", site.settings.connections["wh"])) as warehouse:
        site.tables = {table.id: table for table in warehouse.tables()}
        site.logs = {"wh": warehouse.query_log}
        site.refresh()
    assert {edge for edge in site.columns() if "logged." in edge} == {
        "logged.orders.id > logged.recent.id",
        "logged.orders.day > logged.recent (filter)",
        "logged.orders.mail > logged.recent (filter)",
        "logged.orders.mail > logged.mails.mail",
        "logged.recent.id > queries by test (filter)",
    }
    assert "kept@out" not in site.stored_text()
