"""Locks between threads, processes and replicas. None outlives its holder."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from observer.model.errors import StoreError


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
    take = sa.func.pg_advisory_lock if wait else sa.func.pg_try_advisory_lock
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        held = bool(db.scalar(sa.select(take(_number(name))))) or wait
        try:
            yield held
        finally:
            if held:
                db.execute(sa.select(sa.func.pg_advisory_unlock(_number(name))))


def lock_until_commit(db: sa.Connection, name: str) -> None:
    """Makes a read followed by a write safe. SQLite has one writer at a time already."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_number(f"transaction:{name}"))))


def _number(name: str) -> sa.ColumnElement[int]:
    return sa.literal(zlib.crc32(f"observer:{name}".encode()), sa.BigInteger)
