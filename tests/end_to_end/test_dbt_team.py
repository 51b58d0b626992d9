"""A team's working days with real dbt, beside a daemon that only the artifacts wake."""

import os
import subprocess
from contextlib import suppress
from textwrap import dedent

import duckdb
import pytest

from tests.lineage.readers.test_real_dbt import PACKAGES, QUIET
from tests.support.environments import environment_with
from tests.support.site import Site, eventually

pytestmark = pytest.mark.slow

PROJECT = {
    "dbt_project.yml": "{name: port, profile: port, models: {port: {+materialized: table}}}",
    "profiles.yml": """
        port:
          target: prod
          outputs:
            prod: {type: duckdb, path: port.duckdb, schema: mart}
            dev: {type: duckdb, path: port.duckdb, schema: ann}
    """,
    "models/calls.sql": "select * from {{ source('raw', 'calls') }}",
    "models/fees.sql": "select berth, sum(fee) as total from {{ ref('calls') }} group by 1",
    "models/properties.yml": """
        sources: [{name: raw, tables: [{name: calls}]}]
        models:
          - name: calls
            columns:
              - name: berth
                data_tests: [{accepted_values: {name: known_berth, values: [a, b]}}]
        exposures:
          - {name: board, label: Fees by berth, type: dashboard, owner: {name: finance},
             depends_on: ["ref('calls')"]}
    """,
}


def test_a_failed_test_a_sandbox_a_typo_and_a_rename(tmp_path):
    site = Site(
        tmp_path,
        connections={"wh": {"url": "duckdb:///port.duckdb", "schedule": "0 0 29 2 *"}},
        lineage=[{"type": "dbt", "path": "target"}],
        tables=[{"name": "*.*"}],
    )
    program = environment_with("dbt", PACKAGES) / "bin/dbt"

    def connected():
        """DuckDB lets no writer in while the daemon reads."""
        with suppress(duckdb.IOException):
            return duckdb.connect(tmp_path / "port.duckdb")

    def sql(text):
        with eventually(connected) as db:
            return db.execute(text).fetchall()

    def dbt(*arguments, status=0):
        sql("select 1")
        command, environment = [program, *arguments], os.environ | QUIET
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout

    def notices():
        return " ".join(each["summary"] for each in site.json("incidents", status=None)["notices"])

    for name, text in PROJECT.items():
        site.write(name, dedent(text))
    sql("create schema raw; create table raw.calls as select 1 as id, 'a' berth, 5 fee")
    sql("insert into raw.calls values (2, 'b', 7)")
    dbt("build")
    site.run("check")

    with site.daemon():
        eventually(site.cycles)
        sql("update raw.calls set berth = 'z' where id = 1")
        dbt("build", status=1)
        (incident,) = eventually(site.incidents)
        root = incident["root_cause"]
        assert (root["asset"], root["column"], root["check"]) == (
            "mart.calls",
            "berth",
            "known_berth",
        )
        assert sql(root["query"]) == [("z", 1)]
        assert "Fees by berth" in [each["asset"] for each in incident["blast_radius"]]
        sql("update raw.calls set berth = 'a' where id = 1")
        dbt("build")
        eventually(lambda: not site.incidents())

        site.write("models/fees.sql", PROJECT["models/fees.sql"].replace("(fee)", "(fea)"))
        dbt("build", "--target", "dev", status=1)
        eventually(lambda: "port.ann, which is not production" in notices())
        assert site.incidents() == []

        dbt("build", status=1)
        (incident,) = eventually(site.incidents)
        assert incident["root_cause"]["asset"] == "mart.fees"
        assert '"fea" not found' in " ".join(incident["root_cause"]["evidence"])

        (tmp_path / "models/fees.sql").unlink()
        site.write("models/dues.sql", PROJECT["models/fees.sql"])
        dbt("build")
        eventually(lambda: not site.incidents())
        assert "no longer builds mart.fees" in notices()
