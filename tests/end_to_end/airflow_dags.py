"""DAGs for test_real_airflow.py. Airflow imports this file, in an environment of its own."""

import os
from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

with DAG("patient"):

    @task(retries=2, retry_delay=timedelta(seconds=8))
    def load(ti=None):
        if ti.try_number == 1:
            raise ConnectionError("the source is busy")

    load()

with DAG("mapped"):

    @task
    def load(region):
        if region == "north":
            raise ValueError("the file for north is missing")

    load.expand(region=["north", "south", "west"])

with DAG("gated"):
    BashOperator(task_id="gate", bash_command=f"{os.environ['OBSERVER']} check main.orders")
