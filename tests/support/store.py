"""A fresh store for each test."""

from contextlib import closing

import pytest

from observer.config.urls import parse_url
from observer.store.database import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(parse_url("sqlite:///state.db", tmp_path))) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request, tmp_path):
    on_sqlite = request.param == "sqlite"
    url = "sqlite:///state.db" if on_sqlite else request.getfixturevalue("postgres_url")
    with closing(Store(parse_url(url, tmp_path))) as opened:
        yield opened
