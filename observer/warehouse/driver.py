"""The pool of driver connections, and drivers' errors as plain messages."""

import re
import threading
from contextlib import closing
from typing import Any
from urllib.parse import quote, quote_plus

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, NoSuchModuleError
from sqlalchemy.pool import PoolProxiedConnection

from observer.config.urls import secret_options, secrets_in
from observer.model.errors import UnreachableError
from observer.warehouse.engines.base import Engine


class Driver:
    """Imports nothing and contacts nothing until the first connection is asked for."""

    def __init__(self, engine: Engine, size: int) -> None:
        self._engine = engine
        self._size = size
        self._lock = threading.Lock()
        self._pool: sa.Engine | None = None

    def pool(self) -> sa.Engine:
        with self._lock:
            self._pool = self._pool or self._create()
            return self._pool

    def _create(self) -> sa.Engine:
        engine = self._engine
        try:
            pool = sa.create_engine(
                engine.driver_url(),
                connect_args=engine.connect_args() | engine.driver_options(),
                poolclass=sa.QueuePool,
                pool_size=self._size * (2 if engine.holds_up_writers else 1),
                max_overflow=-1,  # a connection lost to a hung server must not use up a place
                pool_use_lifo=True,
                pool_reset_on_return=None if engine.autocommits else "rollback",
            )
        except (ImportError, NoSuchModuleError) as error:
            remedy = f"observer with its `{engine.extra}` extra" if engine.extra else "one"
            raise UnreachableError(
                f"there is no driver for {engine.url.drivername} ({error}); install {remedy}"
            ) from None
        sa.event.listen(pool, "connect", lambda connection, _: engine.prepare(connection))
        return pool

    @property
    def has_idle_connection(self) -> bool:
        queue = self._pool and self._pool.pool
        return isinstance(queue, sa.QueuePool) and queue.checkedin() > 0

    def release(self) -> None:
        """Closes the idle connections."""
        if self._pool:
            self._pool.dispose()

    def interrupt(self, connection: Any, cursor: Any) -> None:
        if sql := self._engine.kill_sql(connection):
            with (
                closing(self.pool().raw_connection()) as second,
                closing(second.cursor()) as killer,
            ):
                killer.execute(sql)
        else:
            self._engine.interrupt(connection, cursor)

    def is_wanted(self, sql: str) -> bool:
        """Whether a writer waits for the tables of a running query.

        New readers queue up behind such a writer. So the query is planned again, which takes the
        same locks and needs no right to see other sessions.
        """
        with closing(self.pool().raw_connection()) as second, closing(second.cursor()) as cursor:
            try:
                self._engine.execute(cursor, f"EXPLAIN {sql}")
            except Exception as error:  # noqa: BLE001 - any other failure means that it got the locks
                if self.is_lost(error, second, cursor):
                    second.invalidate()
                return self._engine.is_busy(error)
        return False

    def is_lost(self, error: Exception, connection: PoolProxiedConnection, cursor: Any) -> bool:
        raw: Any = connection.dbapi_connection
        dialect: Any = self.pool().dialect
        return self._engine.is_outage(error) or bool(dialect.is_disconnect(error, raw, cursor))

    def explain(self, error: Exception) -> str:
        """The first line of the driver's message, without anything secret from the URL."""
        if isinstance(error, DBAPIError) and isinstance(error.orig, Exception):
            error = error.orig
        text = self._engine.describe(error)
        for secret in sorted(self._secrets(), key=len, reverse=True):
            # A very short one is masked only as a word, or nothing would be left to read.
            pattern = re.escape(secret)
            text = re.sub(pattern if len(secret) > 3 else rf"(?<!\w){pattern}(?!\w)", "***", text)
        line = " ".join(text.strip().partition("\n")[0].split()) or type(error).__name__
        return line if len(line) <= 400 else f"{line[:400]}…"

    def _secrets(self) -> set[str]:
        found = [*secrets_in(self._engine.url).values(), *secret_options(self._engine.options)]
        return {form for s in found if s for form in (s, quote(s, safe=""), quote_plus(s))}
