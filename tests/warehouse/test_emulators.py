"""Runs the behavioural suite through the real Snowflake and ClickHouse drivers, without a server.

fakesnow translates Snowflake's SQL to DuckDB's; chDB is ClickHouse as a library. Each gets an
environment of its own, since one needs older libraries than ours and the other is large.
"""

import os
import subprocess

import pytest

from tests.support.environments import REPOSITORY, environment_with

COMMON = ["pytest", "pydantic", "apscheduler<4", "cronsim", "tzdata"]
PARTS = ("measures", "insides", "probes", "buckets", "catalog", "parts", "definitions")
PACKAGES = {
    "snowflake": [
        "fakesnow>=0.12,<0.13",
        "snowflake-connector-python>=4.8,<5",
        "snowflake-sqlalchemy>=1.11,<2",
        "sqlalchemy>=2.0,<2.1",
    ],
    "clickhouse": ["clickhouse-connect[chdb]>=1.14,<2", "sqlalchemy<2.2", "sqlglot>=30.30,<30.31"],
}


@pytest.mark.slow
@pytest.mark.parametrize("engine", PACKAGES)
def test_the_behavioural_suite(engine):
    environment = environment_with(engine, COMMON + PACKAGES[engine])
    suite = [f"tests/warehouse/test_{part}.py" for part in PARTS]
    options = ["--confcutdir=tests/warehouse", "--tb=short", "-p", "no:cacheprovider", "-k", engine]
    done = subprocess.run(
        [environment / "bin/pytest", *options, *suite],
        cwd=REPOSITORY,
        env=os.environ | {"OBSERVER_TEST_ENGINES": engine},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-1000:]
