"""What the observer currently cannot do, by scope: a table, a connection or a stage."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import sqlalchemy as sa

from observer.model.findings import OperationalError
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, metadata, upsert

errors = sa.Table(
    "observer_errors",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("errors", Document(tuple[OperationalError, ...]), nullable=False),
)


def connection_scope(name: str) -> str:
    return f"connection {name}"


def stated_scope(asset: str) -> str:
    """Of a table's rules and metrics. The table itself can still be asked."""
    return f"stated {asset}"


def all_errors(db: sa.Connection, scopes: Iterable[str] | None = None) -> list[OperationalError]:
    query = sa.select(errors.c.errors).order_by(errors.c.scope)
    stored = db.scalars(query if scopes is None else query.where(errors.c.scope.in_(list(scopes))))
    return [error for scope in stored for error in scope]


def failing_scopes(db: sa.Connection) -> set[str]:
    return set(db.scalars(sa.select(errors.c.scope)))


def replace_errors(db: sa.Connection, found: Mapping[str, Sequence[OperationalError]]) -> None:
    """An empty sequence clears its scope."""
    clear_errors(db, lambda scope: scope in found and not found[scope])
    upsert(db, errors, [{"scope": k, "errors": tuple(v)} for k, v in sorted(found.items()) if v])


def clear_errors(db: sa.Connection, is_over: Callable[[str], bool]) -> None:
    lock_until_commit(db, "errors")
    if rows := [{"over": scope} for scope in failing_scopes(db) if is_over(scope)]:
        db.execute(errors.delete().where(errors.c.scope == sa.bindparam("over")), rows)


def record_outages(
    db: sa.Connection, reachable: Iterable[str], outages: Iterable[OperationalError]
) -> None:
    found: dict[str, list[OperationalError]] = {connection_scope(name): [] for name in reachable}
    replace_errors(db, found | {connection_scope(str(t.connection)): [t] for t in outages})
