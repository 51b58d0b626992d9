"""Airflow and its OpenLineage provider report to a running daemon."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.plant import Plant
from tests.support.environments import environment_with
from tests.support.site import Site, eventually

pytestmark = pytest.mark.slow

PACKAGES = ["apache-airflow-core>=3.3,<3.4", "apache-airflow-providers-openlineage>=2.20,<3"]


def test_a_retry_a_mapped_task_and_a_gate(tmp_path):
    plant = Plant(tmp_path / "plant.db", "orders")
    site = Site(tmp_path, **plant.settings())
    program = environment_with("airflow", PACKAGES) / "bin/airflow"
    environment = site.environment | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(Path(__file__).with_name("airflow_dags.py")),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps({"type": "http", "url": site.url}),
        "OBSERVER": str(Path(sys.executable).with_name("observer")),
        "OBSERVER_CONFIG": str(tmp_path / "observer.yml"),
    }

    def airflow(*arguments, status=0):
        done = subprocess.run(
            [program, *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]

    def incidents():
        site.wait_for_cycles(2)
        return json.loads(site.get("/api/v1/incidents?all=true"))["incidents"]

    airflow("db", "migrate")
    with site.daemon():
        airflow("dags", "test", "patient")
        eventually(lambda: 'job_name="patient.load"' in site.get("/metrics"))
        assert incidents() == []

        airflow("dags", "test", "mapped", status=1)
        (failure,) = eventually(incidents)
        assert failure["root_cause"]["job"] == "mapped.load"
        assert "the file for north is missing" in " ".join(failure["root_cause"]["evidence"])

        plant.spoil("orders")
        airflow("dags", "test", "gated", status=1)
        eventually(lambda: "gated.gate" in json.dumps(incidents()))
        (nulls,) = (each for each in incidents() if each["id"] != failure["id"])
        assert (nulls["root_cause"]["asset"], nulls["root_cause"]["kind"]) == (
            "main.orders",
            "nulls",
        )
        assert "gated.gate" in [symptom["job"] for symptom in nulls["symptoms"]]
