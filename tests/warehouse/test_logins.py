"""What each driver is given to log in with."""

import subprocess
from contextlib import closing

import pytest

from observer.config.settings import ConnectionSettings, Settings
from observer.config.urls import secrets_in
from observer.cycle.listing import look_around
from observer.cycle.preview import hidden_lineage
from observer.model.errors import UnreachableError
from observer.runtime import Runtime
from tests.support.environments import REPOSITORY, environment_with
from tests.warehouse.asking import counts, march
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


def warnings_for(url, folder, **more):
    settings = Settings.model_validate(
        {"connections": {"w": {"url": url}}, **more}, context={"folder": folder}
    )
    with closing(Runtime(settings)) as runtime:
        look_around(runtime, march(1))
        return list(hidden_lineage(runtime))


@on("mysql")
def test_hidden_view_definitions_are_warned_of(site, tmp_path):
    user = f"reader_{site.schema}"
    site.execute("CREATE VIEW v AS SELECT 1 AS n", f"CREATE USER {user}@localhost")
    site.execute(f"GRANT SELECT ON {site.schema}.* TO {user}@localhost")
    url = site.url.replace("root@", f"{user}@")
    (warning,) = warnings_for(url, tmp_path)
    assert f"1 view, such as {site.schema}.v" in warning
    site.execute(f"GRANT SHOW VIEW ON {site.schema}.* TO {user}@localhost")
    assert warnings_for(url, tmp_path) == []


@on("postgres")
def test_a_log_that_hides_statements_is_warned_of(site, tmp_path):
    user = f"reader_{site.schema}"
    site.execute(f"CREATE ROLE {user} LOGIN")
    url, lineage = site.url.replace("postgres@", f"{user}@"), [{"type": "query_log"}]
    assert "pg_read_all_stats" in warnings_for(url, tmp_path, lineage=lineage)[0]
    site.execute(f"GRANT pg_read_all_stats TO {user}")
    assert warnings_for(url, tmp_path, lineage=lineage) == []
