"""Views, and all that the configuration states."""

import pytest


def exposure(site, *depends_on):
    site.config["exposures"] = [{"name": "board", "owner": "finance", "depends_on": depends_on}]
    return site.refresh()


def test_views_are_always_read_and_outlast_a_missing_catalog(site):
    site.table("public.a", "x y")
    site.table("s.a", "x")
    site.table("s.v", "x y", definition="select * from a")
    assert site.refresh().columns() == {"public.a.x > s.v.x", "public.a.y > s.v.y"}
    tables, site.tables = site.tables, {}
    assert site.refresh().edges() == {"public.a > s.v"}
    site.tables = tables
    del site.tables["s.v"]
    assert site.refresh().edges() == set()


def test_a_view_looks_in_its_own_schema_and_may_have_been_renamed(site):
    site.config["connections"]["wh"]["url"] = "duckdb:///shop.duckdb"
    site.table("main.a", "x")
    site.table("s.a", "x")
    site.table("s.v", "x", definition="CREATE VIEW former AS SELECT x FROM a;")
    assert site.refresh().columns() == {"s.a.x > s.v.x"}


def test_a_views_definition_outweighs_a_unresolved_file(site):
    site.table("s.v", "x", definition="select x from s.a")
    site.models(v="create view s.v as select * from s.a")
    assert site.refresh().edges() == {"s.a > s.v"}
    assert site.lineage.problems == ()


def test_an_exposure_reads_columns_or_whole_tables(site):
    site.table("mart.Revenue", "Net day")
    site.table("mart.visits", "day")
    exposure(site, "mart.revenue.net", "VISITS")
    assert site.edges() == {"mart.Revenue > board", "mart.visits > board?"}
    assert site.columns() == {"mart.Revenue.Net > board"}
    assert site.graph.annotations["exposure:board"][0].owners == ("finance",)
    assert site.lineage.problems == ()


@pytest.mark.parametrize(
    ("name", "edge"),
    [
        ("revenue.net", "mart.revenue > board"),
        ("mart.*", "mart.revenue > board?"),
        ("mart.revenue.n*", "mart.revenue > board"),
        ("other.sales", "other.sales > board?"),
        ("other.sales.net", "other.sales > board"),
        ("shop.other.sales", "other.sales > board?"),
        ("s3://bucket/export.csv", "s3://bucket/export.csv > board?"),
    ],
)
def test_names_with_no_warehouse_at_hand(site, name, edge):
    site.models(m="create table mart.revenue as select net from core.sales")
    assert exposure(site, name).edges() - {"core.sales > mart.revenue"} == {edge}
    assert site.lineage.problems == ()


def test_a_mistyped_name_is_listed_and_an_ambiguous_one_is_an_error(site):
    site.table("raw.orders", "id")
    site.table("stg.orders", "id")
    exposure(site, "raw.ordrs", "orders")
    assert [spot.reason for spot in site.lineage.problems] == [
        "there is no table or column raw.ordrs"
    ]
    assert "wh:shop.raw.orders, wh:shop.stg.orders" in site.lineage.errors[0].message


def test_outputs_of_jobs(site):
    site.table("core.Sales", "id")
    site.config["jobs"] = [{"name": "Build_*", "outputs": ["core.sales"]}]
    job = {"namespace": "n", "name": "build_sales"}
    site.send({"eventType": "START", "eventTime": "2025-03-01", "job": job, "run": {"runId": 1}})
    assert site.refresh().lineage.job_outputs == {"build_sales": ("wh:shop.core.Sales",)}


def test_declared_edges_may_cross_connections(site):
    site.config["connections"]["lake"] = {"url": "trino://u@lake/hive"}
    site.table("raw.orders", "amount")
    site.table("lake:s.orders", "Total")
    site.config["lineage"] = [
        {"type": "declared", "source": "raw.orders.amount", "target": "s.orders.total"},
        {"type": "declared", "source": "lake:s.orders", "target": "wh:mart.summary"},
    ]
    assert site.refresh().edges() == {"raw.orders > s.orders", "s.orders > mart.summary?"}
    assert site.columns() == {"raw.orders.amount > s.orders.Total"}
    assert list(site.graph.inputs("wh:shop.mart.summary")) == ["lake:hive.s.orders"]


@pytest.fixture
def replicated(site):
    site.config["connections"]["app"] = {"url": "postgresql://app.internal/app"}
    site.config["lineage"] = [
        {"type": "replica", "source": "app:public.*", "target": "wh:raw.app_*"}
    ]
    return site


def test_replicas_match_by_name_and_outlast_what_the_original_drops(replicated):
    site = replicated
    site.table("app:public.orders", "id coupon secret")
    site.table("app:public.sessions", "id")
    site.table("RAW.APP_ORDERS", "ID COUPON SYNCED_AT")
    site.table("raw.app_other", "id")
    edges = {"public.orders.id > RAW.APP_ORDERS.ID", "public.orders.coupon > RAW.APP_ORDERS.COUPON"}
    assert site.refresh().columns() == edges
    site.table("app:public.orders", "id")
    assert site.refresh().columns() == edges
    del site.tables["app:public.orders"]
    assert site.refresh().columns() == edges


def test_replicas_with_no_warehouse_at_hand(replicated):
    site = replicated
    site.config["lineage"].append({"type": "sql", "path": "models", "connection": "wh"})
    site.models(m="create table stg.orders as select id from raw.app_orders")
    assert site.refresh().columns("raw.app_orders") == {"public.orders.id > raw.app_orders.id"}


def test_replicas_that_match_nothing_are_listed(replicated):
    replicated.table("raw.orders", "id")
    assert "no two tables match" in replicated.refresh().lineage.problems[0].reason
