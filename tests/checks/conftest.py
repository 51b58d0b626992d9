import pytest

from tests.checks.market import Market


@pytest.fixture(scope="session")
def healthy_market(tmp_path_factory):
    market = Market(tmp_path_factory.mktemp("market"))
    assert [market.night() for _ in range(4)] == [[]] * 4
    return market


@pytest.fixture
def market(healthy_market, tmp_path):
    return healthy_market.copy(tmp_path)
