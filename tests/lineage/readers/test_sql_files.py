import codecs
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest

from observer.lineage.readers.statements import MAX_SQL_BYTES

ORDERS = "CREATE TABLE stg.orders AS SELECT id, total AS amount FROM raw.orders WHERE paid"
EDGES = {
    "raw.orders.id > stg.orders.id",
    "raw.orders.total > stg.orders.amount",
    "raw.orders.paid > stg.orders (filter)",
}


def test_each_edge_knows_where_and_when_it_was_seen(site):
    site.models(orders=f"-- staging\n\n{ORDERS};")
    site.refresh().refresh()
    found = site.derivation("stg.orders")
    assert site.columns() == EDGES
    assert (found.origin, found.location, found.line) == ("sql", "models/orders.sql", 3)
    assert (found.sql, found.seen_at, found.changed_at) == (ORDERS, site.now, None)


def test_names_take_the_spelling_of_the_catalog(site):
    site.table("RAW.Orders", "ID Total")
    site.table("Stg.Orders", "Id")
    site.models(a="create table stg.ORDERS as select id from Shop.raw.orders")
    assert site.refresh().columns() == {"RAW.Orders.ID > Stg.Orders.Id"}


def test_on_a_connection_that_names_no_database_the_only_such_table_is_meant(site):
    site.config["connections"]["wh"]["url"] = "snowflake://u@account"
    site.table("LAKE.RAW.ORDERS", "ID")
    site.models(a="create table mart.stg.orders as select id from raw.orders")
    assert site.refresh().edges() == {"LAKE.RAW.ORDERS > mart.stg.orders"}


def test_another_database_that_is_a_connection_of_its_own(site):
    site.config["connections"] = {n: {"url": f"snowflake://u@account/{n}"} for n in ("wh", "lake")}
    site.config["lineage"] = [{"type": "sql", "path": "models", "connection": "wh"}]
    site.table("lake:RAW.ORDERS", "ID")
    site.models(a="create table stg.orders as select id from lake.raw.orders")
    assert site.tables["lake:RAW.ORDERS"].id in site.refresh().graph.network


def test_two_spellings_of_a_table_that_no_catalog_has_are_one_node(site):
    site.config["connections"]["wh"]["url"] = "duckdb:///shop.duckdb"
    site.models(
        a="create table Stg.Orders as select Id from raw.orders",
        b="create table mart.sales as select ID from STG.ORDERS",
    )
    assert site.refresh().edges() == {"raw.orders > Stg.Orders", "Stg.Orders > mart.sales"}


def test_star_expands_through_models_that_exist_only_as_files(site):
    site.models(
        a="create table mart.c as select * from core.b",
        b="create table core.b as select * from stg.a",
        c="create table stg.a as select * from raw.t",
        d="create table raw.t (id int, email text)",
    )
    assert site.refresh().columns("mart.c") == {
        "core.b.id > mart.c.id",
        "core.b.email > mart.c.email",
    }
    assert site.lineage.problems == ()
    site.models(d="create table raw.t (id int, phone text)")
    assert site.refresh().columns("mart.c") == {
        "core.b.id > mart.c.id",
        "core.b.phone > mart.c.phone",
    }


def test_models_in_a_cycle_settle(site, parsed):
    site.models(
        a="insert into s.a select * from s.b",
        b="insert into s.b select id from s.a union select id from s.b",
    )
    assert site.refresh().edges() == {"s.a > s.b", "s.b > s.a", "s.b > s.b"}
    parsed.clear()
    site.refresh(after=timedelta(days=1))
    assert parsed == []


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("daily", "public.daily"),
        ("mart.daily", "mart.daily"),
        ("07_mart.daily", "mart.daily"),
        ("core/sales", "core.sales"),
        ("misc/sales", "public.sales"),
    ],
)
def test_a_bare_select_builds_the_table_named_after_its_file(site, file, target):
    site.table("core.sales", "id")
    site.models(**{file: "select id from raw.orders"})
    assert site.refresh().edges() == {f"raw.orders > {target}"}


def test_a_select_after_a_write_builds_nothing(site):
    site.models(load=f"{ORDERS}; select count(*) from stg.orders")
    assert site.refresh().edges() == {"raw.orders > stg.orders"}


def test_default_schema_and_dialect(site):
    entry = {"type": "sql", "path": "models", "default_schema": "dbo", "dialect": "tsql"}
    site.config["lineage"] = [entry]
    site.models(a="select top 5 [id] into [best] from [orders]")
    assert site.refresh().columns() == {"dbo.orders.id > dbo.best.id"}
    entry["dialect"] = "t-sequel"
    assert "unknown SQL dialect" in site.refresh().lineage.errors[0].message


def test_reloading_replaces_edges_and_a_deleted_file_takes_its_own_along(site):
    site.models(orders=ORDERS, other="create table s.b as select x from s.a")
    site.refresh()
    site.models(orders="create table stg.orders as select id from raw.orders_v2")
    (site.folder / "models/other.sql").unlink()
    assert site.refresh().edges() == {"raw.orders_v2 > stg.orders"}
    site.config["lineage"] = []
    assert site.refresh().edges() == set()


def test_a_missing_folder_keeps_its_edges_and_is_reported(site):
    site.models(orders=ORDERS)
    before = site.refresh().version
    (site.folder / "models").rename(site.folder / "away")
    assert site.refresh().columns() == EDGES
    assert "models: there are no SQL files" in site.lineage.errors[0].message
    assert site.version != before
    (site.folder / "away").rename(site.folder / "models")
    assert site.refresh().lineage.errors == ()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"select 1;\n-- caf\xe9", "orders.sql:2: this is not UTF-8"),
        (b" " * (MAX_SQL_BYTES + 1), "larger than the limit of 8 MiB"),
    ],
    ids=["latin-1", "huge"],
)
def test_an_unreadable_file_keeps_its_edges_and_stops_no_other(site, content, reason):
    site.models(orders=ORDERS)
    site.refresh()
    site.models(orders=content, other="create table s.b as select x from s.a")
    assert site.refresh().refresh().edges() == {"raw.orders > stg.orders", "s.a > s.b"}
    assert [reason in error.message for error in site.lineage.errors] == [True]


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + ORDERS.encode(),
        ORDERS.replace(" ", "\r\n\t").encode(),
        ORDERS.encode("utf-16"),
        ORDERS.encode("utf-16-be"),
        ORDERS.upper().encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-be", "upper"],
)
def test_files_as_people_save_them(site, content):
    site.models()
    site.write("models/ORDERS.SQL", content)
    assert site.refresh().columns() == EDGES


def test_a_unresolved_statement_keeps_its_table_edges_and_is_listed(site):
    site.models(a=f"{ORDERS};\ncall tidy_up();\ninsert into s.b select x y z ( from s.a")
    assert site.refresh().edges() == {"raw.orders > stg.orders", "s.a > s.b?"}
    spots = [(spot.location, spot.line, spot.asset) for spot in site.lineage.problems]
    assert spots == [("models/a.sql", 2, None), ("models/a.sql", 3, "wh:shop.s.b")]
    assert site.lineage.errors == ()


def test_one_unresolved_writer_of_two_leaves_the_edge_partial(site):
    site.models(a="insert into s.b (x) select x from s.a", b="insert into s.b select * from s.a")
    assert site.refresh().edges() == {"s.a > s.b?"}


def test_a_change_of_sql_is_remembered_but_formatting_is_not_one(site):
    site.models(orders=ORDERS)
    site.refresh()
    site.models(orders=f"-- tidied\n{ORDERS.lower()}")
    assert site.refresh().derivation("stg.orders").changed_at is None
    site.models(orders=f"{ORDERS} AND total > 5")
    changed_at = site.refresh().now
    site.table("raw.orders", "id total paid")
    found = site.refresh().derivation("stg.orders")
    assert (found.previous_sql, found.changed_at) == (ORDERS.lower(), changed_at)


def test_a_statement_put_in_front_changes_no_other(site):
    first, second = (f"insert into s.t (x) select {c} from s.a" for c in "xy")
    site.models(a=first)
    site.refresh()
    site.models(a=f"{second}; {first}")
    assert [d.previous_sql for d in site.refresh().graph.derivations["wh:shop.s.t"]] == [None] * 2


def test_only_sql_whose_text_or_schemas_changed_is_parsed_again(site, parsed):
    other = "create table s.b as select * from s.a"
    site.table("s.a", "x")
    site.models(orders=ORDERS, other=other)
    version = site.refresh().version
    parsed.clear()
    site.models(orders=ORDERS)
    site.table("s.unrelated", "x")
    site.refresh(after=timedelta(days=2))
    assert (parsed, site.version) == ([], version)
    site.table("s.a", "x y")
    assert "s.a.y > s.b.y" in site.refresh().columns()
    assert parsed == [other]


def test_a_copied_folder_is_not_parsed_again(site, parsed, tmp_path):
    site.models(orders=ORDERS)
    site.refresh()
    shutil.copytree(tmp_path / "models", tmp_path / "moved" / "models")
    site.folder = tmp_path / "moved"
    parsed.clear()
    assert site.refresh().columns() == EDGES
    assert parsed == []


def test_after_a_restart_the_parser_is_not_even_imported(site, tmp_path):
    site.models(orders=ORDERS)
    site.refresh()
    program = f"""
import sys
from datetime import UTC, datetime
from pathlib import Path
from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.tables import Defaults
from observer.lineage.loading import load_lineage
from observer.lineage.refresh import refresh_lineage
from observer.store.database import Store

config = {site.config!r} | {{"_files": ["observer.yml"]}}
settings = Settings.model_validate(config, context={{"folder": Path.cwd()}})
store = Store(settings.store)
refresh_lineage(settings, store, Catalog([], {site.catalog.defaults!r}), datetime.now(UTC))
with store.read() as db:
    print(len(load_lineage(db).graph.derivations), "sqlglot" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"1", b"False"], done.stderr
