import importlib
import pkgutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import observer.store
from observer.config.urls import parse_url
from observer.model.errors import StoreError
from observer.store.database import Store
from observer.store.schema import metadata
from observer.store.state import get_value, set_value
from observer.store.upgrade import VERSION_TABLE


def test_the_migrations_build_exactly_the_tables_that_the_code_declares(any_store):
    for module in pkgutil.iter_modules(observer.store.__path__):
        importlib.import_module(f"observer.store.{module.name}")
    with any_store.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_failed_transaction_leaves_nothing(any_store):
    with pytest.raises(KeyError), any_store.write() as db:
        set_value(db, "key", "value")
        raise KeyError
    with any_store.read() as db:
        assert get_value(db, "key") is None


def test_a_lock_has_one_holder(any_store):
    with any_store.exclusive("a") as first, any_store.exclusive("a") as second:
        assert (first, second) == (True, False)
        with any_store.exclusive("b") as other:
            assert other
    with any_store.exclusive("a") as again:
        assert again


def test_a_store_from_a_newer_version_is_refused_untouched(tmp_path):
    url = parse_url("sqlite:///state.db", tmp_path)
    Store(url).close()
    with closing(sqlite3.connect(url.database)) as db, db:
        db.execute(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    before = (tmp_path / "state.db").read_bytes()
    with pytest.raises(StoreError, match="newer observer"):
        Store(url)
    assert (tmp_path / "state.db").read_bytes() == before


def test_a_file_that_is_no_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "state.db").write_text("my notes " * 100)
    with pytest.raises(StoreError, match=r"state\.db: file is not a database"):
        Store(parse_url("sqlite:///state.db", tmp_path))
    assert (tmp_path / "state.db").read_text() == "my notes " * 100
