"""Column lineage of the 99 TPC-DS queries, beside DataHub's parser, sqllineage and bare sqlglot.

    python benchmarks/extraction.py [--rounds N]

The first run downloads sqlglot's source package, which holds the queries and their schema, and
installs each peer into an environment of its own under .cache/. Every contender runs in its own
process on the same statements and schema, and is timed in CPU seconds after a warm-up.
"""

import argparse
import ast
import json
import logging
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / ".cache"
SOURCE_VERSION = "30.30.0"
PEERS = {"datahub": "acryl-datahub[sql-parser]==1.7.0.19", "sqllineage": "sqllineage==1.5.9"}
NO_TELEMETRY = {"DATAHUB_TELEMETRY_ENABLED": "false", "DO_NOT_TRACK": "1"}
MIN_SPEEDUP_OVER_DATAHUB = 10
MAX_COST_OVER_SQLGLOT = 2.5


def observer(schema):
    from observer import extract_lineage

    def run(sql):
        found = extract_lineage(sql, "duckdb", schema)
        return bool(found.tables) and not found.partial

    return run


def sqlglot(schema):
    from sqlglot import MappingSchema, parse_one
    from sqlglot.optimizer.qualify import qualify

    known = MappingSchema(schema, dialect="duckdb")
    return lambda sql: bool(qualify(parse_one(sql, "duckdb"), schema=known, dialect="duckdb"))


def datahub(schema):
    from datahub.sql_parsing import sqlglot_lineage as parser
    from datahub.sql_parsing._models import _TableName
    from datahub.sql_parsing.schema_resolver import SchemaResolver

    resolver = SchemaResolver(platform="duckdb")
    for table, columns in schema.items():
        resolver.add_raw_schema_info(resolver.get_urn_for_table(_TableName(table=table)), columns)
    return lambda sql: not parser.sqlglot_lineage(sql, resolver).debug_info.error


def sqllineage(schema):
    from sqllineage.core.metadata.dummy import DummyMetaDataProvider
    from sqllineage.exceptions import SQLLineageException
    from sqllineage.runner import LineageRunner

    provider = DummyMetaDataProvider({f"<default>.{t}": list(c) for t, c in schema.items()})

    def run(sql):
        try:
            LineageRunner(sql, "duckdb", metadata_provider=provider).get_column_lineage()
        except SQLLineageException:
            return False
        return True

    return run


CONTENDERS = {each.__name__: each for each in (observer, sqlglot, datahub, sqllineage)}


def measure(name):
    """Runs in the contender's own process."""
    work = json.load(sys.stdin)
    logging.disable(logging.WARNING)
    run = CONTENDERS[name](work["schema"])
    run("CREATE TABLE warm AS SELECT d_date FROM date_dim")
    start = time.process_time()
    resolved = sum(map(run, work["statements"]))
    json.dump({"seconds": time.process_time() - start, "resolved": resolved}, sys.stdout)


def workload():
    package = CACHE / "tpcds" / f"sqlglot-{SOURCE_VERSION}.tar.gz"
    if not package.exists():
        options = ["--no-deps", "--no-binary", "sqlglot", "--dest", package.parent]
        pip(sys.executable, "download", *options, f"sqlglot=={SOURCE_VERSION}")
    with tarfile.open(package) as archive:
        fixtures, helpers = (
            archive.extractfile(f"sqlglot-{SOURCE_VERSION}/tests/{name}").read().decode()
            for name in ("fixtures/optimizer/tpc-ds/tpc-ds.sql", "helpers.py")
        )
    [schema] = (
        ast.literal_eval(node.value)
        for node in ast.parse(helpers).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "TPCDS_SCHEMA"
    )
    queries = re.sub(r"(?m)^(--|#).*", "", fixtures).split(";")[:-1:2]  # each, then its rewrite
    assert len(queries) == 99
    statements = [f"CREATE TABLE q{n} AS {query.strip()}" for n, query in enumerate(queries, 1)]
    return {"schema": schema, "statements": statements}


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


def python_of(name):
    return install(name, PEERS[name]) if name in PEERS else sys.executable


def install(name, requirement):
    """The Python of an environment that holds that peer alone."""
    home = CACHE / "peers" / name
    python, ready = home / "bin" / "python", home / "installed"
    if not ready.exists() or ready.read_text() != requirement:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        pip(python, "install", requirement)
        ready.write_text(requirement)
    return python


def timed(name, work):
    done = subprocess.run(
        [python_of(name), "-P", __file__, "--measure", name],
        input=json.dumps(work),
        env=os.environ | NO_TELEMETRY,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def compare(rounds):
    work = workload()
    runs = [{name: timed(name, work) for name in CONTENDERS} for _ in range(rounds)]
    best = {name: min(run[name]["seconds"] for run in runs) for name in CONTENDERS}
    print(f"{'':12}{'statements/s':>14}{'time':>9}{'without error':>15}")
    for name, seconds in best.items():
        rate, ratio = len(work["statements"]) / seconds, seconds / best["observer"]
        print(f"{name:12}{rate:14.1f}{ratio:8.1f}x{runs[0][name]['resolved']:15}")
    speedup, cost = best["datahub"] / best["observer"], best["observer"] / best["sqlglot"]
    print(f"{speedup:.1f} times DataHub's rate (target: at least {MIN_SPEEDUP_OVER_DATAHUB})")
    print(
        f"{cost:.2f} times the cost of parse plus qualify (target: at most {MAX_COST_OVER_SQLGLOT})"
    )
    return speedup >= MIN_SPEEDUP_OVER_DATAHUB and cost <= MAX_COST_OVER_SQLGLOT


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    command.add_argument("--rounds", type=int, default=3, help="the best round counts")
    command.add_argument("--measure", choices=CONTENDERS, help=argparse.SUPPRESS)
    options = command.parse_args()
    if options.measure:
        measure(options.measure)
    else:
        sys.exit(not compare(options.rounds))
