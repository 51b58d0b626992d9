"""Locks between threads, processes and replicas. None outlives its holder."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from observer.model.errors import StoreError

_POLL_SECONDS = 0.05


@contextmanager
def file_lock(path: Path, wait: bool) -> Iterator[bool]:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        pass  # reported as not held, below
    except OSError as error:
        raise StoreError(f"cannot use the lock file {path}: {error.strerror}") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def session_lock(engine: sa.Engine, name: str, wait: bool) -> Iterator[bool]:
    take = sa.select(sa.func.pg_try_advisory_lock(_number(name)))
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        # Asking again and again, since one long wait would run into the session's `lock_timeout`.
        while not (held := bool(db.scalar(take))) and wait:
            time.sleep(_POLL_SECONDS)
        try:
            yield held
        finally:
            if held:
                _unlock(db, name)


def _unlock(db: sa.Connection, name: str) -> None:
    try:
        db.execute(sa.select(sa.func.pg_advisory_unlock(_number(name))))
    except sa.exc.DBAPIError:
        db.invalidate()  # the server has restarted, say; the end of a session frees its locks too


def lock_until_commit(db: sa.Connection, name: str) -> None:
    """Makes a read followed by a write safe. SQLite has one writer at a time already."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_number(f"transaction:{name}"))))


def _number(name: str) -> sa.ColumnElement[int]:
    return sa.literal(zlib.crc32(f"observer:{name}".encode()), sa.BigInteger)
