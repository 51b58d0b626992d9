"""Real dbt builds a project on DuckDB, in an environment of its own."""

import os
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from textwrap import dedent

import duckdb
import pytest

from observer.store.jobs import runs_of
from observer.warehouse.connection import connect
from tests.support.environments import environment_with

pytestmark = pytest.mark.slow

# Installing dbt-core 1.12 downloads from outside the package index.
PACKAGES = ["dbt-core>=1.10,<1.12", "dbt-duckdb>=1.9,<2", f"duckdb=={duckdb.__version__}"]
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}

PROJECT = {
    "dbt_project.yml": "{name: library, profile: library, config-version: 2}",
    "profiles.yml": "library: {target: dev, outputs: {dev: {type: duckdb, path: library.duckdb}}}",
    "seeds/fees.csv": "kind,fee\nbook,1\nfilm,3\n",
    "models/late.sql": """
        {{ config(materialized='ephemeral') }}
        select * from {{ source('clerk', 'loans') }} where days > 14
    """,
    "models/fines.sql": """
        {{ config(materialized='table', alias='member_fines') }}
        select l.member, sum(l.days * f.fee) as owed
        from {{ ref('late') }} l join {{ ref('fees') }} f on f.kind = l.kind
        group by 1
    """,
    "models/reminders.sql": "select * from {{ ref('fines') }}",
    "models/broken.sql": "select lost from {{ ref('fees') }}",
    "models/properties.yml": """
        version: 2
        groups: [{name: accounts, owner: {email: accounts@example.com}}]
        sources:
          - name: clerk
            schema: raw
            tables:
              - name: loans
                config:
                  loaded_at_field: lent_at
                  freshness: {error_after: {count: 2, period: day}}
                  meta: {owner: clerk}
                columns: [{name: member, config: {tags: [pii]}}]
        models:
          - {name: fines, config: {group: accounts}}
          - {name: reminders, config: {meta: {owner: post}}}
        exposures:
          - name: letters
            type: application
            owner: {name: post}
            depends_on: ["ref('reminders')"]
    """,
}
COLUMNS = {
    "raw.loans.member > main.member_fines.member",
    "raw.loans.member > main.member_fines (group)",
    "raw.loans.days > main.member_fines.owed",
    "raw.loans.days > main.member_fines (filter)",
    "raw.loans.kind > main.member_fines (join)",
    "main.fees.kind > main.member_fines (join)",
    "main.fees.fee > main.member_fines.owed",
    "main.member_fines.member > main.reminders.member",
    "main.member_fines.owed > main.reminders.owed",
    "main.fees.lost > main.broken.lost",
}


@pytest.fixture(scope="session")
def dbt_program():
    return environment_with("dbt", PACKAGES) / "bin/dbt"


def test_lineage_owners_and_durations_arrive(site, dbt_program):
    def dbt(*arguments):
        command = [dbt_program, *arguments, "--profiles-dir", "."]
        done = subprocess.run(command, cwd=site.folder, env=os.environ | QUIET, capture_output=True)
        site.refresh()
        return done.stdout.decode()

    def runs(model):
        with site.store.read() as db:
            return runs_of(db, f"model.library.{model}", datetime.now(UTC))

    for name, text in PROJECT.items():
        site.write(name, dedent(text))
    site.config = {
        "connections": {"wh": {"url": "duckdb:///library.duckdb"}},
        "lineage": [{"type": "dbt", "path": "target"}],
    }
    with duckdb.connect(site.folder / "library.duckdb") as db:
        db.execute("create schema raw")
        db.execute(
            "create table raw.loans as select 'm1' member, 'book' kind, 20 as days, now() lent_at"
        )

    output = dbt("build")
    assert site.lineage.errors == (), output
    assert site.columns() == COLUMNS
    assert "main.reminders > letters?" in site.edges()
    assert {site.catalog.display(k): v[0].owners for k, v in site.graph.annotations.items()} == {
        "raw.loans": ("clerk",),
        "main.member_fines": ("accounts",),
        "main.reminders": ("post",),
        "letters": ("post",),
    }
    (loans,) = site.graph.annotations["wh:library.raw.loans"]
    assert (loans.tags, loans.timestamp) == ({("member", "pii")}, "lent_at")
    assert loans.max_age_seconds == 2 * 86_400
    (built,), (failed,) = runs("fines"), runs("broken")
    assert timedelta(0) < built.ended_at - built.started_at < timedelta(minutes=5)
    assert (built.state, failed.state, "lost" in failed.error) == ("complete", "failed", True)

    dbt("run", "--select", "reminders")
    assert site.columns() == COLUMNS
    dbt("docs", "generate")
    assert (len(runs("fines")), len(runs("reminders"))) == (1, 2)

    with closing(connect("wh", site.settings.connections["wh"])) as warehouse:
        site.tables = {table.id: table for table in warehouse.tables()}
    assert site.refresh().columns() == COLUMNS
    assert not any(d.changed_at for each in site.graph.derivations.values() for d in each)
