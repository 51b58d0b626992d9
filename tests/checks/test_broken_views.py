"""DuckDB goes on listing a view's columns after a column that it reads is gone."""

from contextlib import closing

import duckdb
import pytest

from observer.config.settings import Settings
from observer.cycle.run import run_cycle
from observer.incidents.standing import incidents_report
from observer.runtime import Runtime
from tests.checks.simulation import at


@pytest.mark.parametrize("change", ["ALTER TABLE source DROP b", "DROP TABLE source"])
def test_a_view_that_an_upstream_change_broke_is_a_symptom_and_not_our_error(tmp_path, change):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as db:
        db.execute("CREATE TABLE source AS SELECT 1 AS a, 2 AS b")
        db.execute("CREATE VIEW near AS SELECT a, b FROM source")
        db.execute("CREATE VIEW far AS SELECT a FROM near")
    settings = {
        "store": f"sqlite:///{tmp_path}/state.db",
        "connections": {"shop": {"url": f"duckdb:///{path}"}},
        "tables": ["main.far"],
    }
    with closing(Runtime(Settings.model_validate(settings))) as runtime:
        run_cycle(runtime, at(0), notify=False)
        with duckdb.connect(path) as db:
            db.execute(change)
        run_cycle(runtime, at(1), notify=False)
        report = incidents_report(runtime)
    (incident,) = report["incidents"]
    assert (incident["root_cause"]["asset"], report["errors"]) == ("main.source", [])
    assert "main.far" in [symptom["asset"] for symptom in incident["symptoms"]]
