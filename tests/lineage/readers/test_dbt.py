import json
from datetime import timedelta

import pytest

from observer.lineage.intake import ingest_files
from observer.store.jobs import load_jobs, runs_of
from tests.lineage.readers.dbt_project import artifacts, model

EDGES = {
    "raw.customers > mart.dim_contacts",
    "raw.customers > mart.copy",
    "mart.dim_contacts > churn?",
}


@pytest.fixture
def files():
    return artifacts()


@pytest.fixture
def nodes(files):
    return files["manifest.json"]["nodes"]


def build(site, files):
    site.config.setdefault("lineage", [{"type": "dbt", "path": "target"}])
    for name, document in files.items():
        site.write(f"target/{name}", json.dumps(document))
    return site.refresh()


def runs(site):
    with site.store.read() as db:
        found = [run for job in load_jobs(db) for run in runs_of(db, job.name, site.now)]
    return {
        run.job: (run.state, (run.ended_at - run.started_at).seconds, run.error) for run in found
    }


def owners(site):
    return {asset: notes[0].owners for asset, notes in site.graph.annotations.items()}


def test_one_path_gives_lineage_with_no_warehouse_and_under_another_database_name(site, files):
    assert build(site, files).edges() == EDGES
    assert site.columns() == {
        f"raw.customers.{column} > mart.{table}.{column}"
        for column in ("id", "email")
        for table in ("dim_contacts", "copy")
    }
    assert site.lineage.problems == site.lineage.errors == ()
    assert site.lineage.job_outputs["model.shop.contacts"] == ("wh:shop.mart.dim_contacts",)
    churn = site.graph.exposures["exposure:churn"]
    assert (churn.type, churn.url) == ("ml_model", "https://example.com/churn")


def test_where_databases_can_be_joined_dbts_own_is_kept(site, files):
    site.config["connections"]["wh"]["url"] = "snowflake://u@account/UTIL"
    assert "dev.raw.customers > dev.mart.copy" in build(site, files).edges()


def test_owners_tags_and_freshness(site, files):
    assert owners(build(site, files)) == {
        "wh:shop.raw.customers": ("ingest",),
        "wh:shop.mart.dim_contacts": ("crm",),
        "wh:shop.mart.copy": ("ops", "audit"),
        "exposure:churn": ("science@example.com",),
    }
    (note,) = site.graph.annotations["wh:shop.raw.customers"]
    assert note.tags == {("email", "pii"), ("phone", "pii")}
    assert (note.timestamp, note.max_age_seconds) == ("synced_at", 6 * 3600)
    site.config["owners"] = {"customer care": {}}
    assert site.refresh().lineage.job_owners["model.shop.contacts"] == ("customer care",)


def test_models_that_ran_are_runs(site, files):
    assert runs(build(site, files)) == {
        "dbt shop": ("complete", 0, None),
        "test.shop.unique": ("failed", 90, None),
        "model.shop.contacts": ("complete", 90, None),
        "model.shop.copy": ("failed", 2, "cannot cast 'kept@out'"),
    }


@pytest.mark.parametrize("args", [{"which": "generate"}, {"which": "run", "empty": True}])
def test_a_command_that_builds_nothing_gives_no_runs_of_models(site, files, args):
    files["run_results.json"]["args"] = args
    assert runs(build(site, files)).keys() == {"dbt shop"}


def test_a_model_that_was_never_compiled_is_partial(site, files, nodes):
    del nodes["model.shop.contacts"]["compiled_code"]
    assert "raw.customers > mart.dim_contacts?" in build(site, files).edges()
    (spot,) = site.lineage.problems
    assert (spot.location, "dbt compile" in spot.reason) == ("models/contacts.sql", True)


def test_a_run_of_other_models_loses_no_columns_unless_the_model_was_edited(
    site, files, nodes, parsed
):
    build(site, files)
    parsed.clear()
    del nodes["model.shop.contacts"]["compiled_code"]
    assert (build(site, files).edges(), parsed) == (EDGES, [])
    nodes["model.shop.cleaned"]["checksum"] = {"checksum": "2"}
    assert "raw.customers > mart.dim_contacts?" in build(site, files).edges()


def test_an_edit_is_a_change_even_if_a_manifest_without_its_sql_came_between(site, files, nodes):
    copy = nodes["model.shop.copy"]
    original = build(site, files).derivation("mart.copy").sql
    copy |= {"checksum": "2", "compiled_code": None}
    assert build(site, files).derivation("mart.copy").changed_at is None
    copy["compiled_code"] = f"{original} limit 5"
    found = build(site, files).derivation("mart.copy")
    assert (found.previous_sql, found.changed_at) == (original, site.now)


def test_a_template_that_only_names_tables_needs_no_compiling(site, files, nodes):
    template = """{{ config(materialized="table", meta={"a": {"b": 1} }) }} {# {{ ref('old') }} #}
        select c.email, p.id from {{ ref('contacts') }} c, {{- source("app", "people") -}} as p"""
    parents = ["model.shop.contacts", "source.shop.app.people"]
    nodes["model.shop.mail"] = model("mail", None, parents, raw_code=template)
    assert build(site, files).columns("mart.mail") == {
        "mart.dim_contacts.email > mart.mail.email",
        "raw.customers.id > mart.mail.id",
    }


def test_a_dependency_that_the_sql_does_not_name_is_partial(site, files, nodes):
    nodes["model.shop.copy"]["depends_on"]["nodes"].append("model.shop.contacts")
    assert build(site, files).edges() == EDGES | {"mart.dim_contacts > mart.copy?"}


@pytest.mark.parametrize("relation", ["`dev`.`mart`.`copy`", "`dev.mart.copy`", "[dev].mart.copy"])
def test_relation_names_in_any_quoting(site, files, nodes, relation):
    nodes["model.shop.copy"]["relation_name"] = relation
    assert build(site, files).edges() == EDGES


@pytest.mark.parametrize("name", list(artifacts()))
def test_a_half_written_artifact_is_reported_and_loses_nothing(site, files, name):
    build(site, files)
    site.write(f"target/{name}", json.dumps(files[name])[:150])
    assert site.refresh().edges() == EDGES
    assert f"{name}:1: this is not valid JSON" in site.lineage.errors[0].message
    assert build(site, files).lineage.errors == ()


@pytest.mark.parametrize("path", ["target/manifest.json", "."])
def test_the_path_may_be_the_manifest_or_the_project(site, files, path):
    site.config["lineage"] = [{"type": "dbt", "path": path}]
    site.write("dbt_project.yml", "")
    assert build(site, files).edges() == EDGES


def test_ingested_artifacts_give_the_same(site, files):
    site.config["connections"]["lake"] = {"url": "trino://u@lake/hive"}
    for name, document in files.items():
        site.write(f"target/{name}", json.dumps(document))
    site.write("target/graph_summary.json", "{}")
    receipt = ingest_files(site.store, [site.folder / "target"], keep_values=True, now=site.now)
    assert (receipt.accepted, receipt.refusals) == (3, ())
    assert site.refresh().edges() == EDGES
    assert len(runs(site)) == 4


def test_an_older_manifest_does_not_undo_a_newer_one(site, files, nodes):
    del nodes["model.shop.copy"]
    files["manifest.json"]["metadata"]["generated_at"] = (
        site.now - timedelta(minutes=1)
    ).isoformat()
    older = artifacts()["manifest.json"]
    site.send(older, files["manifest.json"], older)
    assert site.refresh().edges() == EDGES - {"raw.customers > mart.copy"}


def test_a_configured_path_replaces_what_was_once_ingested(site, files, nodes):
    site.send(*artifacts().values())
    del nodes["model.shop.copy"]
    assert build(site, files).edges() == EDGES - {"raw.customers > mart.copy"}


def test_without_values_no_literal_or_error_text_is_ingested(site, files, nodes):
    nodes["model.shop.copy"]["compiled_code"] += " where email <> 'kept@out'"
    site.send(*files.values(), keep_values=False)
    assert site.refresh().edges() == EDGES
    assert "kept@out" not in site.stored_text()
