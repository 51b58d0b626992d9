"""Soda Core, in an environment of its own, checking freshness, volume and nulls."""

import os
import subprocess

import yaml
from sqlalchemy import make_url

from benchmarks.extraction import install

REQUIREMENT = "soda-postgres==4.28.0"
# Its command takes one contract. Its library takes many, over one connection, which is quicker.
_VERIFY = """
import glob
from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
from soda_core.contracts.contract_verification import ContractVerificationSession

result = ContractVerificationSession.execute(
    contract_yaml_sources=[ContractYamlSource.from_file_path(p) for p in glob.glob("*.contract")],
    data_source_yaml_sources=[DataSourceYamlSource.from_file_path("source.yml")],
)
checks = [check for each in result.contract_verification_results for check in each.check_results]
print(sum(check.is_passed for check in checks))
"""


class Soda:
    def __init__(self, folder, url, tables, columns):
        self._python = install("soda", REQUIREMENT)
        self._folder = folder / "soda"
        self._folder.mkdir()
        self._checks = len(tables) * (len(columns) + 2)
        url = make_url(url)
        connection = {"host": url.host, "port": url.port, "database": url.database}
        connection |= {"user": url.username, "password": "unused"}
        self._write("source.yml", {"type": "postgres", "name": "db", "connection": connection})
        for table in tables:
            dataset = "/".join(["db", url.database, *table.split(".")])
            self._write(f"{table}.contract", _contract(dataset, columns))

    def _write(self, name, document):
        (self._folder / name).write_text(yaml.safe_dump(document))

    def verify(self):
        """Fails unless every check was evaluated, and passed."""
        done = subprocess.run(
            [self._python, "-c", _VERIFY],
            cwd=self._folder,
            env=os.environ | {"SODA_CORE_TELEMETRY_ENABLED": "false", "DO_NOT_TRACK": "1"},
            capture_output=True,
            text=True,
        )
        assert done.stdout.split()[-1:] == [str(self._checks)], done.stdout + done.stderr


def _contract(dataset, columns):
    fresh = {"column": "created_at", "threshold": {"unit": "hour", "must_be_less_than": 24}}
    return {
        "dataset": dataset,
        "checks": [{"row_count": None}, {"freshness": fresh}],
        "columns": [
            {
                "name": name,
                "checks": [
                    {"missing": {"threshold": {"metric": "percent", "must_be_less_than": 20}}}
                ],
            }
            for name in columns
        ],
    }
