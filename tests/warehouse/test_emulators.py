"""Runs the behavioural suite through the real Snowflake and ClickHouse drivers, without a server.

fakesnow translates Snowflake's SQL to DuckDB's; chDB is ClickHouse as a library. Each gets an
environment of its own, since one needs older libraries than ours and the other is large.
"""

import hashlib
import os
import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMON = ["pytest", "pydantic", "apscheduler<4", "cronsim", "tzdata"]
PACKAGES = {
    "snowflake": [
        "fakesnow>=0.12,<0.13",
        "snowflake-connector-python>=4.8,<5",
        "snowflake-sqlalchemy>=1.11,<2",
        "sqlalchemy>=2.0,<2.1",
    ],
    "clickhouse": ["clickhouse-connect[chdb]>=1.14,<2", "sqlalchemy<2.2", "sqlglot>=30.30,<30.31"],
}


def environment_for(engine):
    packages = COMMON + PACKAGES[engine]
    folder = ROOT / ".cache" / f"{engine}-{hashlib.sha256(str(packages).encode()).hexdigest()[:8]}"
    if not (folder / "complete").exists():
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        (folder / "complete").touch()
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("engine", PACKAGES)
def test_the_behavioural_suite(engine):
    suite = [f"tests/warehouse/test_{part}.py" for part in ("measures", "buckets", "catalog")]
    options = ["--confcutdir=tests/warehouse", "--tb=short", "-p", "no:cacheprovider", "-k", engine]
    done = subprocess.run(
        [environment_for(engine) / "bin/pytest", *options, *suite],
        cwd=ROOT,
        env=os.environ | {"OBSERVER_TEST_ENGINES": engine},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-1000:]
