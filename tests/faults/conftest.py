import pytest

from tests.faults.plant import Plant
from tests.support import servers
from tests.support.fake_slack import FakeSlack
from tests.support.forking import QuickSite


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path / "plant.db", "orders", "refunds")


@pytest.fixture
def postgres_plant(postgres_url):
    return Plant(postgres_url, "orders", "refunds")


@pytest.fixture
def site(tmp_path, plant, slack):
    return QuickSite(tmp_path, **plant.settings(slack))


@pytest.fixture(scope="package")
def fragile_server():
    """One that may be stopped and frozen."""
    with servers.postgres() as server:
        yield server


@pytest.fixture
def fragile_url(fragile_server):
    with fragile_server.database() as url:
        yield url
