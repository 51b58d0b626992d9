"""What the observer currently cannot do, by scope: a table, a connection or a stage."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import sqlalchemy as sa

from observer.model.findings import Trouble
from observer.store.locks import lock_until_commit
from observer.store.schema import Document, metadata, upsert

troubles = sa.Table(
    "observer_troubles",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("troubles", Document(tuple[Trouble, ...]), nullable=False),
)


def connection_scope(name: str) -> str:
    return f"connection {name}"


def all_troubles(db: sa.Connection, scopes: Iterable[str] | None = None) -> list[Trouble]:
    query = sa.select(troubles.c.troubles).order_by(troubles.c.scope)
    stored = db.scalars(
        query if scopes is None else query.where(troubles.c.scope.in_(list(scopes)))
    )
    return [trouble for scope in stored for trouble in scope]


def troubled_scopes(db: sa.Connection) -> set[str]:
    return set(db.scalars(sa.select(troubles.c.scope)))


def replace_troubles(db: sa.Connection, found: Mapping[str, Sequence[Trouble]]) -> None:
    """An empty sequence clears its scope."""
    clear_troubles(db, lambda scope: scope in found and not found[scope])
    upsert(
        db, troubles, [{"scope": k, "troubles": tuple(v)} for k, v in sorted(found.items()) if v]
    )


def clear_troubles(db: sa.Connection, is_over: Callable[[str], bool]) -> None:
    lock_until_commit(db, "troubles")
    if rows := [{"over": scope} for scope in troubled_scopes(db) if is_over(scope)]:
        db.execute(troubles.delete().where(troubles.c.scope == sa.bindparam("over")), rows)


def record_outages(db: sa.Connection, reachable: Iterable[str], outages: Iterable[Trouble]) -> None:
    found: dict[str, list[Trouble]] = {connection_scope(name): [] for name in reachable}
    replace_troubles(db, found | {connection_scope(str(t.connection)): [t] for t in outages})
