"""A dbt project's days, from artifacts that hold just the keys that matter."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from observer.config.settings import Settings
from observer.cycle.run import run_cycle
from observer.findings import load_findings
from observer.incidents.standing import incidents_report
from observer.lineage.intake import ingest_files
from observer.runtime import Runtime
from observer.store.jobs import runs_of
from tests.lineage.readers.dbt_project import metadata

START = datetime(2025, 3, 3, 3, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
TEST, SOURCE = "test.shop.known_port.1", "source.shop.raw.calls"
ERROR = "Runtime Error in model fees (models/fees.sql)\n  Binder Error: no column prot\n  LINE 3"


class Team:
    def __init__(self, folder, sends):
        self.folder, self.sends, self.now = folder, sends, START
        self.models, self.source = ["fees", "ships"], {}
        self.config = {
            "connections": {"wh": {"url": "duckdb:///shop.duckdb"}},
            "lineage": [] if sends else [{"type": "dbt", "path": "target"}],
            "tables": [{"name": "*.*", "monitors": ["freshness"]}],
        }
        (folder / "target").mkdir()
        self.sql("CREATE SCHEMA raw; CREATE TABLE raw.calls AS SELECT 'oslo' port, 1 fee")

    def sql(self, text):
        with duckdb.connect(self.folder / "shop.duckdb") as db:
            db.execute(text)

    def runtime(self):
        return closing(
            Runtime(Settings.model_validate(self.config, context={"folder": self.folder}))
        )

    def dbt(self, which="build", schema="mart", **statuses):
        nodes = {f"model.shop.{name}": self._model(name, schema) for name in self.models}
        first = next(iter(nodes))
        results = [
            {"unique_id": key, "status": statuses.get(node["name"], "success"), "message": ERROR}
            for key, node in nodes.items()
        ]
        results.append(
            {
                "unique_id": TEST,
                "status": statuses.get("test", "pass"),
                "failures": 3,
                "compiled_code": "select 1",
            }
        )
        nodes[TEST] = {
            "resource_type": "test",
            "name": "known_port",
            "column_name": "port",
            "attached_node": first,
        }
        source = {"resource_type": "source", "relation_name": '"shop"."raw"."calls"', **self.source}
        board = {
            "resource_type": "exposure",
            "name": "board",
            "label": "Port fees",
            "depends_on": {"nodes": [first]},
        }
        self.write(
            "manifest",
            nodes=nodes,
            sources={SOURCE: source},
            exposures={"exposure.shop.board": board},
        )
        self.write("run-results", args={"which": which}, results=results)

    def _model(self, name, schema):
        sql = f"select port, {self.models.index(name)} as n from raw.calls"
        build = f"CREATE OR REPLACE TABLE {schema}.{name} AS {sql}"
        self.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}; {build}")
        return {
            "resource_type": "model",
            "name": name,
            "relation_name": f'"shop"."{schema}"."{name}"',
            "compiled_code": sql,
        }

    def write(self, kind, **content):
        about = metadata(kind, project_name="shop", adapter_type="duckdb")
        about |= {"generated_at": str(self.now), "invocation_id": str(self.now)}
        path = self.folder / "target" / f"{kind.replace('-', '_')}.json"
        path.write_text(json.dumps({"metadata": about, **content}))
        if self.sends:
            with self.runtime() as runtime:
                stated = runtime.settings.dbt.production
                receipt = ingest_files(
                    runtime.store, [path], keep_values=True, now=self.now, production=stated
                )
            assert receipt.refusals == ()

    def check(self, after=HOUR):
        self.now += after
        with self.runtime() as runtime:
            run_cycle(runtime, self.now)
            self.metadata, report = runtime.metadata(), incidents_report(runtime)
            with runtime.store.read() as db:
                notices = load_findings(db, self.metadata).notices
        self.notices = [each.summary for each in notices if each.job]
        assert report["errors"] == []
        self.incidents = report["incidents"]
        return [each["root_cause"]["summary"] for each in self.incidents]

    def watched(self):
        return sorted(map(self.metadata.catalog.display, self.metadata.monitored))


@pytest.fixture(params=["folder", "sent"])
def team(request, tmp_path):
    return Team(tmp_path, sends=request.param == "sent")


def test_a_failed_test_is_an_incident_until_it_passes(team):
    team.dbt(test="fail", ships="skipped")
    assert team.check() == ["the test known_port fails, with 3 failures"]
    root = team.incidents[0]["root_cause"]
    said = [root[key] for key in ("asset", "column", "kind", "check", "query")]
    assert said == ["mart.fees", "port", "test", "known_port", "select 1"]
    assert [each["asset"] for each in team.incidents[0]["blast_radius"]] == ["Port fees"]
    assert team.metadata.catalog.resolve("port fees") == team.metadata.catalog.resolve("board")
    team.dbt("generate", test="success")
    assert len(team.check()) == 1
    team.dbt("test", test="warn")
    assert (team.check(), team.notices) == ([], ["the test known_port warns, with 3 failures"])


@pytest.mark.parametrize("status", ["warn", "reused"])
def test_an_error_gives_its_cause_and_ends_with_any_kind_of_success(tmp_path, status):
    team = Team(tmp_path, sends=False)
    team.dbt(fees="error")
    assert team.check() == ["model.shop.fees failed"]
    assert "Binder Error: no column prot" in str(team.incidents[0]["root_cause"]["evidence"])
    team.dbt(fees=status)
    assert team.check() == []


def test_a_sandbox_is_passed_over(team):
    team.dbt()
    team.check()
    for _ in range(2):
        team.dbt(schema="ann", fees="error", test="fail")
        assert team.check() == []
    assert team.notices == [
        "dbt shop also runs in shop.ann, which is not production and is passed over"
    ]
    assert team.watched() == ["mart.fees", "mart.ships", "raw.calls"]
    assert "wh:shop.mart.fees" in team.metadata.graph.readers("wh:shop.raw.calls")
    team.check(3 * DAY)
    assert team.notices == []


@pytest.mark.parametrize(("first", "stated"), [("dbt_ann", []), ("ann", ["mart"])])
def test_production_takes_over_from_a_sandbox_that_came_first(team, first, stated):
    team.config["dbt"] = {"production": stated}
    team.dbt(schema=first)
    team.check()
    team.dbt(fees="error")
    assert team.check() == ["model.shop.fees failed"]
    assert team.watched() == ["mart.fees", "mart.ships", "raw.calls"]


def test_a_renamed_model_keeps_its_runs_and_its_old_table_is_let_go(team):
    team.dbt(fees="error")
    team.check()
    team.models[0] = "dues"
    team.dbt()
    team.sql("CREATE TABLE mart.dues__dbt_tmp (a int)")
    assert team.check() == []
    assert team.notices == [
        "dbt shop builds mart.dues in place of mart.fees, which is no longer watched"
    ]
    assert team.watched() == ["mart.dues", "mart.ships", "raw.calls"]
    with team.runtime() as runtime, runtime.store.read() as db:
        assert len(runs_of(db, "model.shop.dues", team.now)) == 2
    team.sql("DROP TABLE mart.fees")
    assert team.check() == []


def test_a_renamed_models_table_is_judged_by_the_history_of_the_old_one(team):
    team.config["tables"] = ["mart.*"]
    team.sql("CREATE OR REPLACE TABLE raw.calls AS SELECT 'p' || n port FROM range(500) t(n)")
    for _ in range(10):
        team.dbt()
        assert team.check(DAY) == []
    team.models[0] = "dues"
    team.dbt()
    assert team.check(DAY) == []
    team.dbt()
    team.sql("UPDATE mart.dues SET port = NULL WHERE rowid % 2 = 0")
    assert team.check(DAY) == ["50% null, usually 0%"]
    assert team.incidents[0]["root_cause"]["asset"] == "mart.dues"


@pytest.mark.parametrize("last_command", [None, "generate"])
def test_a_night_without_a_run_is_one_incident_unless_the_run_was_overwritten(
    tmp_path, last_command
):
    team = Team(tmp_path, sends=False)
    team.config["tables"] = []
    for _ in range(8):
        team.dbt()
        team.check()
        team.now += DAY - HOUR
    if last_command:
        team.dbt(last_command)
    said = team.check(6 * HOUR)
    assert [line.partition(" for ")[0] for line in said] == (
        [] if last_command else ["dbt shop has not run"]
    )


@pytest.mark.parametrize(
    "stated",
    [
        {"loaded_at_field": "synced::timestamp - interval 5 hour"},
        {"loaded_at_field": "synced", "filter": "port = 'oslo'"},
        {"loaded_at_query": "select min(synced) from {{ this }}"},
    ],
)
def test_a_stated_limit_applies_however_the_load_is_dated(tmp_path, stated):
    team = Team(tmp_path, sends=False)
    team.sql(
        "CREATE OR REPLACE TABLE raw.calls AS FROM (VALUES"
        " ('oslo', '2025-03-02 22:00:00'), ('bergen', '2025-03-03 03:00:00')) t(port, synced)"
    )
    team.source = stated | {"freshness": {"error_after": {"count": 8, "period": "hour"}} | stated}
    team.dbt()
    assert team.check() == []
    assert team.check(3 * HOUR) == ["no load for 9h, over the limit of 8h"]


def test_a_limit_whose_sql_may_not_be_run_is_a_notice(team):
    limit = {"error_after": {"count": 8, "period": "hour"}}
    team.source = {"loaded_at_query": "select now()", "freshness": limit}
    team.dbt()
    team.check()
    told = [each for each in team.notices if "dbt source freshness" in each]
    assert len(told) == team.sends


def test_the_result_of_source_freshness_is_a_test(team):
    team.source = {"freshness": {"error_after": {"count": 8, "period": "hour"}}}
    team.dbt()
    team.write("sources", results=[{"unique_id": SOURCE, "status": "error"}])
    assert team.check() == ["the test source freshness fails"]
    team.write("sources", results=[{"unique_id": SOURCE, "status": "pass"}])
    assert team.check() == []
