"""What each driver is given to log in with."""

import subprocess

import pytest

from observer.config.settings import ConnectionSettings, Settings
from observer.config.urls import secrets_in
from observer.model.errors import UnreachableError
from tests.support.environments import REPOSITORY, environment_with
from tests.warehouse.asking import counts
from tests.warehouse.sites import on, warehouse_at
from tests.warehouse.test_emulators import COMMON

DRIVERS = [
    "snowflake-sqlalchemy>=1.7,<3",
    "sqlalchemy-bigquery>=1.12,<2",
    "databricks-sqlalchemy>=2.0.8,<3",
    "databricks-sdk>=0.40,<1",
    "sqlglot>=30.30,<30.31",
]


@on("postgres")
def test_options_reach_the_driver(site):
    table = site.create({"n": "int"}, [(1,)])
    warehouse = site.connect(options={"application_name": "watch"})
    assert counts(warehouse, table, where="current_setting('application_name') = 'watch'") == [1]


@on("duckdb")
def test_options_are_settings_of_duckdb(site):
    table = site.create({"n": "int"}, [(1,)])
    assert counts(
        site.connect(options={"threads": 7}), table, None, "current_setting('threads') = 7"
    ) == [1]


@on("postgres")
def test_a_secret_option_that_the_driver_repeats_is_masked(site):
    warehouse = site.connect(options={"sslpassword": "hunter2", "sslmode": "hunter2"})
    with pytest.raises(UnreachableError, match=r'sslmode value: "\*\*\*"'):
        warehouse.tables()


def test_every_kind_of_secret_is_known_and_no_file_name():
    secret = ["credentials_base64", "private_key", "private_key_file_pwd", "client_secret"]
    plain = ["credentials_path", "private_key_file", "sslkey", "client_id", "warehouse"]
    url = "snowflake://me@account?" + "&".join(f"{name}=x" for name in secret + plain)
    assert set(secrets_in(ConnectionSettings(url=url).url)) == set(secret)
    options = {"role": "reader", "http_headers": {"X-Auth": "a"}, "ssl": {"password": "b"}}
    settings = Settings.model_validate(
        {"connections": {"w": {"url": "trino://h", "options": options}}}
    )
    assert settings.secrets == {"a", "b"}


def test_databricks_without_credentials_opens_no_browser():
    with pytest.raises(UnreachableError, match="`client_id` and `client_secret`"):
        warehouse_at("databricks://127.0.0.1?http_path=/p").tables()


@pytest.mark.slow
def test_the_cloud_drivers():
    environment = environment_with("drivers", COMMON + DRIVERS)
    options = ["--confcutdir=tests/warehouse", "--tb=short", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [environment / "bin/pytest", *options, "tests/warehouse/cloud_drivers.py"],
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-1000:]
