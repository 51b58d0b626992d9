import pytest

from tests.support import servers
from tests.support.trino import trino

pytest_plugins = ["tests.support.commands", "tests.support.store"]


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    with postgres_server.database() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_server():
    with servers.mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with servers.mysql() as server:
        yield server


@pytest.fixture(scope="session")
def trino_server():
    with trino() as coordinator:
        yield coordinator
