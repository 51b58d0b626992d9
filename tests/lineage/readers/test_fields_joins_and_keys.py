import json
from dataclasses import replace

import pytest

from observer.lineage import refresh
from observer.lineage.resolve import resolution
from observer.model.lineage import Join
from observer.model.scans import LoggedQuery
from observer.store import lineage as stored
from tests.lineage.readers.dbt_project import artifacts

A, B, OUT = (f"wh:shop.s.{name}" for name in ("a", "b", "out"))
JOINED = "select a.doc->>'tier' as x from s.a join s.b on a.k = b.id"


@pytest.fixture
def site(site):
    site.table("s.a", "K Doc")
    site.table("s.b", "Id")
    return site


def fields(site):
    return {(edge.source, edge.target, path) for edge, path in site.graph.inputs(OUT)[A].fields}


def assert_joined(site):
    reads = site.graph.inputs(OUT)
    assert (reads[A].joins, reads[B].joins) == ({Join("K", B, "Id")}, {Join("Id", A, "K")})


def test_a_view_gives_fields_and_joins_in_the_catalogs_spelling(site):
    site.table("s.out", "X", JOINED)
    assert fields(site.refresh()) == {("Doc", "X", "tier")}
    assert_joined(site)


@pytest.mark.parametrize(("second", "paths"), [("doc->>'rank'", ["rank", "tier"]), ("doc", [])])
def test_two_writers_of_one_column(site, second, paths):
    site.table("s.out", "X")
    site.models(
        one=f"insert into s.out {JOINED}", two=f"insert into s.out select {second} from s.a"
    )
    assert fields(site.refresh()) == {("Doc", "X", path) for path in paths}
    assert_joined(site)


def test_they_pass_through_a_staging_table_in_a_query_log(site):
    site.table("s.out", "X")
    site.config["lineage"] = [{"type": "query_log"}]
    statements = [
        "create table s.step as select k as key, doc as d from s.a",
        "insert into s.out select (d).tier from s.step join s.b on key = id",
    ]
    site.logs = {"wh": lambda since: [LoggedQuery(sql, at=site.now) for sql in statements]}
    assert fields(site.refresh()) == {("Doc", "X", "tier")}
    assert_joined(site)


def test_facts_of_earlier_rules_are_worked_out_again_and_are_no_change_of_sql(site, monkeypatch):
    site.table("s.out", "X", JOINED)
    with monkeypatch.context() as earlier:
        earlier.setattr(resolution, "RULES", 1)
        earlier.setattr(refresh, "RULES", 1)
        site.refresh()
    with site.store.write() as db:
        key = "views:wh", OUT
        facts = stored.load_facts(db)[key]
        (view,) = facts.derivations
        bare = tuple(replace(read, fields=frozenset(), joins=frozenset()) for read in view.inputs)
        stored.save_facts(db, {key: replace(facts, derivations=(replace(view, inputs=bare),))}, ())

    assert fields(site.refresh()) == {("Doc", "X", "tier")}
    assert site.derivation("s.out").changed_at is None


def generic_test(name, config=None, **arguments):
    metadata = {"name": name, "kwargs": arguments}
    return {"resource_type": "test", "test_metadata": metadata, "config": config}


def incremental(**config):
    return {"config": {"materialized": "incremental", **config}}


@pytest.mark.parametrize(
    ("test", "model", "keys"),
    [
        (generic_test("unique", column_name='"ID"'), {}, [("id",)]),
        (
            generic_test("unique_combination_of_columns", combination_of_columns=["id", "day"]),
            {},
            [("id", "day")],
        ),
        (generic_test("unique", column_name="id || day"), {}, []),
        (generic_test("unique", {"where": "is_current"}, column_name="id"), {}, []),
        (generic_test("unique", {"error_if": ">100"}, column_name="id"), {}, []),
        (generic_test("not_null", column_name="id"), {}, []),
        (generic_test("unique", column_name="id"), incremental(unique_key="id"), [("id",)]),
        ({}, incremental(unique_key=["id", "day"]), [("id", "day")]),
        ({}, incremental(unique_key="id", incremental_strategy="append"), []),
        ({}, {"config": {"materialized": "snapshot", "unique_key": "id"}}, []),
        ({}, {"constraints": [{"type": "primary_key", "columns": ["id", "day"]}]}, [("id", "day")]),
        ({}, {"columns": {"id": {"name": "id", "constraints": [{"type": "unique"}]}}}, [("id",)]),
    ],
)
def test_the_keys_that_dbt_states(site, test, model, keys):
    site.table("mart.copy", "id day")
    manifest = artifacts()["manifest.json"]
    manifest["nodes"]["model.shop.copy"] |= model
    manifest["nodes"]["test.shop.key"] = test | {"depends_on": {"nodes": ["model.shop.copy"]}}
    site.config["lineage"] = [{"type": "dbt", "path": "target"}]
    site.write("target/manifest.json", json.dumps(manifest))

    notes = site.refresh().graph.annotations.get("wh:shop.mart.copy", [])
    assert [key for note in notes for key in note.keys] == keys
