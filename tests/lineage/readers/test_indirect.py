"""Tables that are reached through a routine, a part of them, a file or a file's name."""

import pytest

from observer.lineage.parts import whole_address
from observer.model.lineage import Definition
from observer.model.scans import LoggedQuery
from tests.lineage.readers.events import event

ROWS = "CREATE FUNCTION s.found() RETURNS TABLE (x int) LANGUAGE sql AS 'SELECT x FROM s.{}'"


def reasons(site):
    return [(spot.reason, spot.hides_rows) for spot in site.lineage.problems]


def test_a_function_in_another_file_is_followed_as_it_comes_changes_and_goes(site):
    site.models(a="CREATE VIEW s.v AS SELECT x FROM s.found()")
    assert site.refresh().edges() == set()
    assert reasons(site) == [("what s.found reads cannot be seen", True)]
    for table in ("one", "two"):
        site.models(z=ROWS.format(table))
        assert site.refresh().columns() == {f"s.{table}.x > s.v.x"}
        assert reasons(site) == []
    site.models(z="")
    assert site.refresh().edges() == set()


def test_a_function_in_the_catalog_outlasts_a_lock_on_its_table(site):
    site.table("s.v", "x", "SELECT x FROM s.found()")
    for text in (ROWS.format("one"), ""):
        site.definitions = [Definition("routine", "s", "found", text)]
        assert site.refresh().edges() == {"s.one > s.v"}


def test_a_procedure_in_the_catalog_counts_once_it_is_called(site):
    sql = "CREATE PROCEDURE s.load() LANGUAGE sql AS 'INSERT INTO s.b SELECT x FROM s.a'"
    site.definitions = [Definition("routine", "s", "load", sql)]
    assert site.refresh().edges() == set()
    site.models(nightly="CALL s.load()")
    assert (site.refresh().edges(), reasons(site)) == ({"s.a > s.b"}, [])


def test_a_partition_in_the_catalog_is_its_table(site):
    site.table("s.calls", "x")
    site.table("s.v", "x", "SELECT * FROM s.calls_2025")
    site.definitions = [Definition("partition", "s", "calls_2025", '"s"."calls"')]
    assert site.refresh().columns() == {"s.calls.x > s.v.x"}


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(
    "name", ["events_*", "events_2026*", "events_20260101", "events_20260101$1"]
)
def test_date_shards_are_one_node(site, name, is_listed):
    site.config["lineage"] = [{"type": "sql", "path": "models", "dialect": "bigquery"}]
    if is_listed:
        site.table("web.events_*", "x _shard_date")
    site.models(v=f"CREATE VIEW s.v AS SELECT {'*' if is_listed else 'x'} FROM `web.{name}`")
    assert site.refresh().columns() == {"web.events_*.x > s.v.x"}


def test_a_wildcard_over_other_tables_reads_each(site):
    site.config["lineage"] = [{"type": "sql", "path": "models", "dialect": "bigquery"}]
    site.models(v="CREATE VIEW s.v AS SELECT x FROM `web.sales_*`")
    site.table("web.sales_eu", "x")
    assert site.refresh().edges() == {"web.sales_eu > s.v"}
    site.table("web.sales_us", "x")
    assert site.refresh().edges() == {"web.sales_eu > s.v", "web.sales_us > s.v"}


@pytest.mark.parametrize(
    ("location", "address"),
    [
        ("s3a://lake/calls/day=2025-06-09/part-0.parquet", "s3://lake/calls"),
        ("s3://lake/calls/2025/06/09/", "s3://lake/calls"),
        ("gs://lake/calls/**/*.csv", "gs://lake/calls"),
        ("s3://lake/calls_20250609.csv", "s3://lake/calls_*.csv"),
        ("s3://key:se/cret@lake/calls", "s3://lake/calls"),
        ("https://lake/calls.csv?sig=secret", "https://lake/calls.csv"),
        ("abfss://box@lake/calls/v2", "abfss://box@lake/calls/v2"),
        ("/data/calls.csv", "file:///data/calls.csv"),
    ],
)
def test_a_path_is_its_dataset_and_holds_no_secret(location, address):
    assert whole_address(location) == address


def test_an_export_meets_the_job_that_reads_it(site):
    site.models(out="COPY (SELECT mail FROM s.people) TO 's3://lake/people/day=1/a.csv'")
    place = {"namespace": "s3://lake"}
    site.send(
        event("COMPLETE")
        | {"inputs": [place | {"name": "people/day=2"}], "outputs": [place | {"name": "ads"}]}
    )
    assert site.refresh().edges() == {
        "s.people > s3://lake/people",
        "s3://lake/people > s3://lake/ads?",
    }


def test_a_logged_export_keeps_its_address_and_no_other_literal(site):
    site.config["lineage"] = [{"type": "query_log"}]
    site.table("s.people", "mail")
    sql = "UNLOAD ('SELECT 1 FROM s.people WHERE ''kept''') TO 's3://b/p/' CREDENTIALS 'a/kept'"
    site.logs = {"wh": lambda since: [LoggedQuery(sql, at=site.now)]}
    assert site.refresh().edges() == {"s.people > s3://b/p"}
    assert "kept" not in site.stored_text()


@pytest.mark.parametrize(
    ("files", "listed", "targets"),
    [
        (["mart/fees/query", "mart/crews/view"], [], ["mart.fees", "mart.crews"]),
        (["fees/query", "query"], [], ["public.fees", "public.query"]),
        (
            ["mart/fees/load", "mart/crews/load"],
            ["mart.fees", "mart.crews"],
            ["mart.fees", "mart.crews"],
        ),
        (
            ["stg/fees", "mart/fees"],
            ["stg.fees", "mart.fees", "public.fees"],
            ["stg.fees", "mart.fees"],
        ),
    ],
)
def test_a_folder_may_name_the_table(site, files, listed, targets):
    for table in listed:
        site.table(table, "x")
    site.models(**{name: f"SELECT x FROM raw.t{n}" for n, name in enumerate(files)})
    assert site.refresh().edges() == {f"raw.t{n} > {target}" for n, target in enumerate(targets)}
    assert reasons(site) == []


def test_two_files_that_are_named_after_one_table_are_reported(site):
    site.models(**{"a/fees": "SELECT x FROM raw.a", "b/fees": "SELECT x FROM raw.b"})
    (spot,) = site.refresh().lineage.problems
    assert spot.location == "models/b/fees.sql"
    assert "models/a/fees.sql" in spot.reason


def test_the_file_of_a_procedure_is_no_table(site):
    site.config["lineage"] = [{"type": "sql", "path": "models", "dialect": "tsql"}]
    site.models(find="CREATE PROC find @id int AS SET NOCOUNT ON; SELECT x FROM s.a WHERE x = @id;")
    assert (site.refresh().graph.derivations, reasons(site)) == ({}, [])
