"""A test that takes `site` runs on every engine, or on those that `@on` or `@but` select."""

import os
import time

import pytest

from tests.warehouse.sites import site_of

LIVE = ("duckdb", "sqlite", "postgres", "mariadb", "mysql", "trino", "generic")
MARKS = {"trino": [pytest.mark.trino], "mysql": [pytest.mark.slow]}


def pytest_generate_tests(metafunc):
    if "site" in metafunc.fixturenames:
        # test_emulators.py sets this, in an environment that has the emulator.
        kinds = os.environ.get("OBSERVER_TEST_ENGINES", "").split() or LIVE
        suits = getattr(metafunc.function, "suits", lambda kind: True)
        params = [
            pytest.param(kind, marks=MARKS.get(kind, []))
            for kind in kinds
            if suits("mysql" if kind == "mariadb" else kind)  # one engine serves both
        ]
        metafunc.parametrize("site", params, indirect=True)


@pytest.fixture
def site(request, tmp_path):
    with site_of(request.param, request, tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def far_postgres(postgres_server):
    """A database whose own settings are nothing like ours."""
    with postgres_server.database() as url:
        name = url.rpartition("/")[2]
        postgres_server.execute(f"ALTER DATABASE {name} SET timezone = 'Asia/Tokyo'")
        yield url


@pytest.fixture(scope="session")
def fakesnow_session():
    import fakesnow

    with fakesnow.patch():
        yield


@pytest.fixture(autouse=True)
def far_host():
    """No result may depend on the host's time zone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/St_Johns")
        time.tzset()
        yield
    time.tzset()
