"""Opening the store, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from observer.model.errors import StoreError
from observer.store import locks
from observer.store.upgrade import is_current, upgrade

BUSY_SECONDS = 20  # how long a writer to SQLite waits for another
_POSTGRES_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# Left to itself, the server would keep the locks of a replica whose host has died for two hours.
_POSTGRES_SESSION = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = '30s'; SET lock_timeout = '1min'
"""


class Store:
    def __init__(self, url: sa.URL) -> None:
        self.is_shared = url.get_backend_name() == "postgresql"
        self._url = url
        self._engine = _postgres_engine(url) if self.is_shared else _sqlite_engine(url)
        # SQLite's waiters poll, which starves some of them. Threads queue here instead.
        self._turn: AbstractContextManager[object] = (
            nullcontext() if self.is_shared else threading.Lock()
        )
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """All its queries see the store as it was at one moment."""
        with self._explained(), self._engine.connect() as db:
            if self.is_shared:
                db.execution_options(isolation_level="REPEATABLE READ")
            else:
                db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._explained(), self._turn, self._engine.begin() as db:
            if not self.is_shared:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def exclusive(self, name: str, wait: bool = False) -> Iterator[bool]:
        """Says whether the named lock was won. It is freed at once if the process dies."""
        with self._explained():
            if self.is_shared:
                lock = locks.session_lock(self._engine, name, wait)
            else:
                lock = locks.file_lock(Path(f"{self._url.database}-locks", name), wait)
            with lock as held:
                yield held

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        with self.read() as db:
            if is_current(db):
                return
        with self.exclusive("upgrade", wait=True):
            if not self.is_shared:
                with self._engine.connect() as db:
                    db.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as db:
                upgrade(db)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            reason = " ".join(str(error.orig).strip().splitlines()[:1])
            url = self._url
            place = f"{url.host or 'localhost'}/{url.database}" if self.is_shared else url.database
            raise StoreError(f"cannot use the store at {place}: {reason}") from error


def _postgres_engine(url: sa.URL) -> sa.Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    engine = sa.create_engine(url, pool_pre_ping=True, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        connection.execute(_POSTGRES_SESSION)
        connection.commit()

    return engine


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError("`store` must be a SQLite file or a PostgreSQL database")
    path = Path(str(url.database))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot make the folder {path.parent}: {error.strerror}") from error

    def connect() -> sqlite3.Connection:
        # Transactions are begun by hand: the driver would leave reads and DDL outside them.
        return sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)

    return sa.create_engine(url, creator=connect, max_overflow=-1, hide_parameters=True)
