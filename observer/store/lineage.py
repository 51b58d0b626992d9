"""The stored graph: each source's claims, and the facts that were worked out from them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

import sqlalchemy as sa

from observer.model.claims import Claim, Facts, RunReport, Unit
from observer.model.findings import OperationalError
from observer.store.schema import Document, Moment, metadata, upsert
from observer.store.state import get_value, set_value

Key = tuple[str, str]  # a source, and a key within it
Reports = Mapping[str, tuple[RunReport, ...]]  # by key

sources = sa.Table(
    "observer_lineage_sources",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Text),
    sa.Column("read_at", Moment),
    sa.Column("errors", Document(tuple[OperationalError, ...]), nullable=False),
)
claims = sa.Table(
    "observer_lineage_claims",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("claim", Document(Claim), nullable=False),
    sa.Column("seen_at", Moment),
    sa.Column("reports", Document(tuple[RunReport, ...])),  # of a job: what its claim is made from
)
facts = sa.Table(
    "observer_lineage_facts",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("facts", Document(Facts), nullable=False),
)

_CLAIMS_VERSION = "lineage.claims"
_GRAPH_VERSION = "lineage.graph"
_UNITS = sa.select(*(column for column in claims.c if column.name != "reports"))
_ONE_CLAIM = sa.and_(claims.c.source == sa.bindparam("of"), claims.c.key == sa.bindparam("at"))
_UPDATE_CLAIM = claims.update().where(_ONE_CLAIM)
_REPORTS = sa.select(claims.c.key, claims.c.reports).where(
    claims.c.source == sa.bindparam("of"), claims.c.key.in_(sa.bindparam("keys"))
)


@dataclass(frozen=True, slots=True)
class SourceState:
    id: str
    stamp: str | None = None  # of what was last read without an error
    read_at: datetime | None = None
    errors: tuple[OperationalError, ...] = ()


def claims_version(db: sa.Connection) -> str:
    return get_value(db, _CLAIMS_VERSION) or ""


def graph_version(db: sa.Connection) -> str:
    return get_value(db, _GRAPH_VERSION) or ""


def graph_changed(db: sa.Connection) -> None:
    set_value(db, _GRAPH_VERSION, uuid4().hex)


def load_sources(db: sa.Connection) -> dict[str, SourceState]:
    return {row.id: SourceState(*row) for row in db.execute(sa.select(sources))}


def save_sources(db: sa.Connection, states: Iterable[SourceState]) -> None:
    upsert(db, sources, [{c.name: getattr(state, c.name) for c in sources.c} for state in states])


def drop_source(db: sa.Connection, source: str) -> None:
    db.execute(sources.delete().where(sources.c.id == source))
    if db.execute(claims.delete().where(claims.c.source == source)).rowcount:
        set_value(db, _CLAIMS_VERSION, uuid4().hex)


def load_units(db: sa.Connection, source: str | None = None) -> list[Unit]:
    query = _UNITS if source is None else _UNITS.where(claims.c.source == source)
    return sorted((Unit(*row) for row in db.execute(query)), key=lambda unit: unit.id)


def units_called(db: sa.Connection, key: str) -> list[Unit]:
    """Of whichever sources."""
    return [Unit(*row) for row in db.execute(_UNITS.where(claims.c.key == key))]


def save_units(db: sa.Connection, units: Collection[Unit], gone: Collection[Key] = ()) -> None:
    names = _UNITS.selected_columns.keys()
    upsert(db, claims, [{name: getattr(unit, name) for name in names} for unit in units])
    _delete(db, claims, gone)
    if units or gone:
        set_value(db, _CLAIMS_VERSION, uuid4().hex)


def save_sightings(db: sa.Connection, units: Collection[Unit]) -> None:
    if units:
        rows = [{"of": unit.source, "at": unit.key, "seen_at": unit.seen_at} for unit in units]
        db.execute(_UPDATE_CLAIM, rows)


def load_reports(db: sa.Connection, source: str, keys: Iterable[str]) -> Reports:
    rows = db.execute(_REPORTS, {"of": source, "keys": list(keys)})
    return {key: reports or () for key, reports in rows}


def save_reports(db: sa.Connection, source: str, reports: Reports, seen_at: datetime) -> None:
    rows = [{"of": source, "at": k, "reports": v, "seen_at": seen_at} for k, v in reports.items()]
    if rows:
        db.execute(_UPDATE_CLAIM, rows)


def load_facts(db: sa.Connection) -> dict[Key, Facts]:
    return {(row.source, row.key): row.facts for row in db.execute(sa.select(facts))}


def sighted_facts(db: sa.Connection) -> Iterator[tuple[Facts, datetime | None]]:
    """All facts, each with when its claim was last seen."""
    same_claim = sa.and_(claims.c.source == facts.c.source, claims.c.key == facts.c.key)
    seen_at = sa.func.coalesce(claims.c.seen_at, sources.c.read_at)
    query = (
        sa.select(facts.c.facts, seen_at)
        .outerjoin(claims, same_claim)
        .outerjoin(sources, sources.c.id == facts.c.source)
        .order_by(facts.c.source, facts.c.key)
    )
    return ((row[0], row[1]) for row in db.execute(query))


def save_facts(db: sa.Connection, changed: Mapping[Key, Facts], gone: Collection[Key]) -> None:
    upsert(db, facts, [{"source": s, "key": k, "facts": new} for (s, k), new in changed.items()])
    _delete(db, facts, gone)
    if changed or gone:
        graph_changed(db)


def _delete(db: sa.Connection, table: sa.Table, keys: Collection[Key]) -> None:
    if keys:
        one = sa.and_(table.c.source == sa.bindparam("of"), table.c.key == sa.bindparam("at"))
        db.execute(table.delete().where(one), [{"of": source, "at": key} for source, key in keys])
