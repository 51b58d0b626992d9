from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import permutations

import pytest

from observer.config.settings import ConnectionSettings
from observer.lineage.readers.namespaces import connections_of
from observer.lineage.readers.openlineage.jobs import RETIREMENT
from observer.model.jobs import RunState
from observer.store.jobs import runs_of
from tests.lineage.readers.events import column_lineage, dataset, event, field
from tests.lineage.readers.site import START, Site

A, B, OUT = "shop.raw.a", "shop.raw.b", "shop.core.out"


def runs(site, job="load"):
    with site.store.read() as db:
        return runs_of(db, job, START + timedelta(days=365))


def sql(query):
    return {"sql": {"query": query}}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_events_of_a_run_add_up_in_any_order_and_any_number_of_times(site, order):
    events = [
        event("START", 0, inputs=[A], facets={"ownership": {"owners": [{"name": "ingest"}]}}),
        event("RUNNING", 2, inputs=[B]),
        event("COMPLETE", 5, outputs=[OUT]),
    ]
    for n in (*order, *order):
        assert site.send(events[n]).accepted == 1
    assert site.refresh().edges() == {"raw.a > core.out?", "raw.b > core.out?"}
    assert site.lineage.job_outputs == {"load": (f"wh:{OUT}",)}
    assert site.lineage.job_owners == {"load": ("ingest",)}
    assert [spot.location for spot in site.lineage.problems] == ["job load"]
    (run,) = runs(site)
    assert (run.state, run.ended_at - run.started_at) == (RunState.COMPLETE, timedelta(minutes=5))


def test_on_either_store(tmp_path, any_store):
    site = Site(tmp_path, any_store)
    site.models(m="create table mart.m as select id from core.out")
    site.send(event("START", inputs=[A]), event("START", job="other\0\ud800"))
    site.send(event("COMPLETE", 1, outputs=[OUT]))
    assert site.refresh().edges() == {"raw.a > core.out?", "core.out > mart.m"}
    (tmp_path / "models/m.sql").unlink()
    assert site.refresh().edges() == {"raw.a > core.out?"}


def test_senders_at_the_same_moment_lose_none_of_each_others_datasets(tmp_path, any_store):
    site = Site(tmp_path, any_store)
    events = [event("OTHER", inputs=[f"shop.raw.t{n}"], outputs=[OUT]) for n in range(24)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(site.send, events))
    assert len(site.refresh().edges()) == len(events)


def test_only_a_later_run_that_completes_replaces_lineage(site):
    site.send(event("COMPLETE", 10, "r1", inputs=[A], outputs=[OUT]))
    site.send(event("FAIL", 20, "r2", inputs=[B]))
    assert site.refresh().edges() == {"raw.a > core.out?", "raw.b > core.out?"}
    site.send(event("COMPLETE", 30, "r3", inputs=[B], outputs=[OUT]))
    site.send(event("COMPLETE", 0, "r0", inputs=[A], outputs=[OUT]))
    assert site.refresh().edges() == {"raw.b > core.out?"}


def test_another_run_like_the_last_leaves_the_graph_alone(site):
    written = dataset(OUT, columnLineage=column_lineage(x=[field(A, "x")]))
    site.send(event("COMPLETE", 0, "r1", inputs=[A, B], outputs=[written]))
    version = site.refresh().version
    site.send(event("START", 10, "r2", inputs=[B, A], outputs=[OUT]))
    assert site.refresh().version == version
    site.send(event("COMPLETE", 20, "r2", inputs=[B, A], outputs=[written]))
    assert site.refresh().version == version


def test_mapped_tasks_under_one_parent_each_keep_their_own_edges(site):
    for minute, name in enumerate("ab"):
        tables = {"inputs": [f"shop.raw.{name}"], "outputs": [f"shop.stg.{name}"]}
        site.send(event("COMPLETE", minute, name, parent={"run": {"runId": "monday"}}, **tables))
    assert site.refresh().edges() == {"raw.a > stg.a?", "raw.b > stg.b?"}
    site.send(event("COMPLETE", 99, "c", parent={"run": {"runId": "tuesday"}}, **tables))
    assert site.refresh().edges() == {"raw.a > stg.a?", "raw.b > stg.b?"}
    site.now += timedelta(days=40)
    site.send(event("COMPLETE", 40 * 24 * 60, "d", **tables))
    assert site.refresh().edges() == {"raw.b > stg.b?"}


def test_an_event_from_the_far_future_does_not_pin_the_lineage(site):
    site.send(event("COMPLETE", 10**7, "r1", inputs=[A], outputs=[OUT]))
    site.send(event("COMPLETE", 5, "r2", inputs=[B], outputs=[OUT]))
    assert site.refresh().edges() == {"raw.b > core.out?"}


def test_a_job_that_has_long_been_silent_leaves_but_a_declared_one_stays(site):
    declared = event(None, job="declared", inputs=[B], outputs=[OUT]) | {"run": None}
    site.send(event("COMPLETE", inputs=[A], outputs=[OUT]), declared)
    assert len(site.refresh(after=2 * RETIREMENT).edges()) == 2
    site.send(event("START", job="other"))
    assert site.refresh().edges() == {"raw.b > core.out?"}
    assert runs(site, "declared") == []


def test_the_column_facet_with_sparks_repeats(site):
    influences = [field(A, "id", "INDIRECT/JOIN"), field(B, "day", "INDIRECT/GROUP_BY")]
    facet = column_lineage(
        total=[field(A, "amount", "DIRECT/AGGREGATION"), *influences],
        rank=[
            field(B, "day", "INDIRECT/WINDOW"),
            field(A, "kind", "INDIRECT/CONDITIONAL"),
            *influences,
        ],
    ) | {"dataset": [field(B, "ok", "INDIRECT/FILTER")]}
    site.send(event("COMPLETE", inputs=[A, B], outputs=[dataset(OUT, columnLineage=facet)]))
    assert site.refresh().columns() == {
        "raw.a.amount > core.out.total",
        "raw.a.kind > core.out.rank",
        "raw.b.day > core.out.rank",
        "raw.a.id > core.out (join)",
        "raw.b.day > core.out (group)",
        "raw.b.day > core.out (order)",
        "raw.b.ok > core.out (filter)",
    }
    assert site.graph.inputs(f"wh:{OUT}")[f"wh:{A}"].filtered
    assert site.lineage.problems == ()


def test_facets_say_which_input_feeds_which_output(site):
    outputs = [
        dataset(f"shop.stg.{n}", columnLineage=column_lineage(x=[field(f"shop.raw.{n}", "x")]))
        for n in "ab"
    ]
    site.send(event("COMPLETE", inputs=[A, B], outputs=outputs))
    assert site.refresh().edges() == {"raw.a > stg.a", "raw.b > stg.b"}


@pytest.mark.parametrize("on_the_job", [False, True])
def test_the_lineage_facet_overrides_the_column_facet(site, on_the_job):
    lineage = {"inputs": [], "fields": {"x": {"inputs": [field(A, "new") | {"type": "DATASET"}]}}}
    written, facets = dataset(OUT, columnLineage=column_lineage(x=[field(A, "old")])), {}
    if on_the_job:
        facets = {"lineage": {"entries": [dataset(OUT) | lineage | {"type": "DATASET"}]}}
    else:
        written["facets"]["lineage"] = lineage
    site.send(event("COMPLETE", inputs=[A, B], outputs=[written], facets=facets))
    assert site.refresh().columns() == {"raw.a.new > core.out.x"}
    assert site.edges() == {"raw.a > core.out"}


@pytest.mark.parametrize("query", ["insert into out (y) select x from a", "select x as y from a"])
def test_short_names_in_the_sql_facet_mean_the_events_datasets(site, query):
    site.send(event("COMPLETE", inputs=[A], outputs=[OUT], facets=sql(query)))
    assert site.refresh().columns() == {"raw.a.x > core.out.y"}
    assert site.edges() == {"raw.a > core.out"}


def test_sql_alone_tells_what_a_job_writes(site):
    site.send(event("COMPLETE", facets=sql("create table core.out as select x from raw.a")))
    assert site.refresh().lineage.job_outputs == {"load": (f"wh:{OUT}",)}


def test_the_column_facet_sees_behind_a_view_of_the_session(site):
    written = dataset(OUT, columnLineage=column_lineage(y=[field(A, "x")]))
    query = "insert into core.out select * from my_frame"
    site.send(event("COMPLETE", inputs=[A], outputs=[written], facets=sql(query)))
    assert site.refresh().edges() == {"raw.a > core.out"}
    assert site.lineage.problems == ()


def test_a_new_date_in_a_jobs_sql_is_no_change(site):
    def run(minute, condition):
        query = f"insert into core.out (x) select x from raw.a where {condition}"
        site.send(event("COMPLETE", minute, f"r{minute}", outputs=[OUT], facets=sql(query)))
        return site.refresh().derivation("core.out").changed_at

    assert run(1, "at > '2025-03-01 00:00:00' and n > 1") is None
    assert run(2, "at > '2025-03-02 06:30:00' and n > 1") is None
    assert run(3, "at > '2025-03-02 06:30:00' and n > 2") == site.now


def test_a_symlink_makes_a_path_and_its_table_one_node_for_every_job(site):
    site.config["connections"]["wh"]["namespaces"] = ["hive://meta:9083"]
    link = {"identifiers": [{"namespace": "hive://meta:9083", "name": "raw.a", "type": "TABLE"}]}
    landing = dataset("/drop/a.csv", "s3://bucket")
    site.send(
        event("COMPLETE", inputs=[landing], outputs=[dataset("/a", "s3://lake", symlinks=link)]),
        event("COMPLETE", job="next", inputs=[dataset("/a", "s3://lake")], outputs=[OUT]),
    )
    assert site.refresh().edges() == {"s3://bucket/drop/a.csv > raw.a?", "raw.a > core.out?"}


def test_a_model_that_sees_columns_outweighs_an_event_that_does_not(site):
    site.table("Core.Out", "x")
    site.models(m="create table core.out as select x from raw.a")
    site.send(event("COMPLETE", inputs=[A.upper()], outputs=[OUT.upper()]))
    assert [edge.lower() for edge in site.refresh().edges()] == ["raw.a > core.out"]
    assert site.lineage.job_outputs == {"load": ("wh:shop.Core.Out",)}
    assert site.lineage.problems == ()


def test_owners_and_tags_of_a_dataset(site):
    site.config["owners"] = {"Finance": {}}
    owners = {"owners": [{"name": "team:finance"}, {"name": "airflow, ops"}]}
    tags = {"tags": [{"key": "pii", "value": "true", "field": "email"}, {"key": "gold"}]}
    site.send({"eventTime": START.isoformat(), "dataset": dataset(A, ownership=owners, tags=tags)})
    (note,) = site.refresh().graph.annotations[f"wh:{A}"]
    assert (note.owners, note.tags) == (("Finance", "ops"), {("email", "pii")})


@pytest.mark.parametrize("typed", ["OUT", "core.out", "wh:shop.core.out"])
def test_a_tracked_output_is_named_as_a_user_would_type_it(site, typed):
    site.table("core.out", "x")
    site.send(event("COMPLETE", outputs=[dataset(typed, "observer")]))
    assert site.refresh().lineage.job_outputs == {"load": (f"wh:{OUT}",)}


def test_a_stream_is_never_a_run_that_is_stuck_but_may_fail(site):
    stream = {"jobType": {"processingType": "STREAMING"}}
    site.send(event("START", facets=stream), event("RUNNING", 5, facets=stream))
    assert runs(site) == []
    site.send(event("FAIL", 9, facets=stream, errorMessage={"message": "out of memory"}))
    assert [(run.state, run.error) for run in runs(site)] == [(RunState.FAILED, "out of memory")]


def test_without_values_no_literal_or_error_text_is_stored(site):
    query = "insert into core.out (x) select x from raw.a where mail = 'kept@out' and n = 734519"
    failure = event("FAIL", outputs=[OUT], facets=sql(query), errorMessage={"message": "kept@out"})
    site.send(failure, keep_values=False)
    assert "raw.a.x > core.out.x" in site.refresh().columns()
    assert "kept@out" not in site.stored_text()
    assert "734519" not in site.stored_text()


def test_a_password_in_a_namespace_is_never_stored(site):
    namespace = "postgres://etl:hunter2@db.internal:5432?password=hunter2"
    site.send(event("COMPLETE", inputs=[dataset(A, namespace)], outputs=[OUT]))
    assert site.refresh().edges() == {"raw.a > core.out?"}
    assert "hunter2" not in site.stored_text()


def test_connections_on_one_server_are_told_apart_by_database(site):
    site.config["connections"]["app"] = {"url": "postgresql://db.internal/app"}
    site.send(event("COMPLETE", inputs=["app.public.a"], outputs=[OUT]))
    assert list(site.refresh().graph.inputs(f"wh:{OUT}")) == ["app:app.public.a"]


@pytest.mark.parametrize(
    ("url", "namespace", "matches"),
    [
        ("postgresql://u@DB/x", "postgres://db:5432", True),
        ("postgresql://u@127.0.0.1:6432/x", "postgresql://localhost:6432/", True),
        ("postgresql://u@db/x", "postgres://db:5433", False),
        ("postgresql://u@db/x", "postgres://replica:5432", False),
        ("postgresql://u@db:3306/x", "mysql://db:3306", False),
        ("mariadb://u@db/x", "mysql://db:3306", True),
        ("snowflake://u@Org-Acct/x", "snowflake://org-acct", True),
        ("trino://u@t:8443/x", "trino://t:8443", True),
        ("bigquery://project", "bigquery", True),
        ("duckdb:///data/shop.duckdb", "duckdb:///srv/shop.duckdb", True),
        ("duckdb:///data/shop.duckdb", "duckdb://other.duckdb", False),
    ],
)
def test_a_namespace_that_plainly_is_a_connections_url(url, namespace, matches):
    assert connections_of(namespace, {"wh": ConnectionSettings(url=url)}) == ["wh"] * matches
