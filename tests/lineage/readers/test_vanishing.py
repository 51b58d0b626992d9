"""What is dropped from the warehouse must stay in the graph for as long as it explains a fault."""

from datetime import timedelta

from observer.lineage.resolve.memory import GRACE


def test_a_column_keeps_its_edges_and_spelling_while_sql_names_it(site):
    site.table("raw.a", "id Coupon")
    site.table("raw.b", "id total")
    site.table("s.m", "coupon total")
    site.models(m="create table s.m as select coupon, total from raw.a join raw.b using (id)")
    before = site.refresh().columns()
    assert "raw.a.Coupon > s.m.coupon" in before
    site.table("raw.a", "id")
    assert site.refresh().columns() == before
    assert site.refresh(after=2 * GRACE).columns() == before
    assert site.edges() == {"raw.a > s.m", "raw.b > s.m"}


def test_an_edge_through_star_lasts_while_the_target_has_the_column(site):
    edge = "raw.a.coupon > s.m.coupon"
    site.table("raw.a", "id coupon")
    site.table("s.m", "id coupon")
    site.models(m="create table s.m as select * from raw.a")
    site.refresh()
    site.table("raw.a", "id")
    assert edge in site.refresh().columns()
    assert edge in site.refresh(after=2 * GRACE).columns()
    site.table("s.m", "id")
    assert edge in site.refresh().columns()
    assert edge in site.refresh(after=GRACE - timedelta(days=1)).columns()
    assert site.refresh(after=timedelta(days=2)).columns() == {"raw.a.id > s.m.id"}


def test_a_column_that_the_sql_stops_naming_goes_at_once(site):
    site.table("raw.a", "id coupon")
    site.models(m="create table s.m as select id, coupon from raw.a")
    site.refresh()
    site.table("raw.a", "id")
    site.models(m="create table s.m as select id from raw.a")
    assert site.refresh().columns() == {"raw.a.id > s.m.id"}


def test_a_dropped_table_stays_the_same_node(site):
    site.table("RAW.Orders", "Id")
    site.table("s.m", "Id")
    site.models(m="create table s.m as select * from raw.orders")
    site.refresh()
    del site.tables["RAW.Orders"]
    assert site.refresh().columns() == {"RAW.Orders.Id > s.m.Id"}


def test_an_exposure_keeps_its_edge_to_a_dropped_column(site):
    site.table("mart.revenue", "day net")
    site.config["exposures"] = [{"name": "board", "depends_on": ["mart.revenue.net"]}]
    site.refresh()
    site.table("mart.revenue", "day")
    assert site.refresh().columns() == {"mart.revenue.net > board"}
    assert site.lineage.errors == ()
