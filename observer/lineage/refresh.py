"""Keeps the stored graph up to date: collect each source's claims, then work out their facts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from observer.config.settings import Settings
from observer.lineage.graph import columns_known
from observer.lineage.readers.openlineage.jobs import retired
from observer.lineage.readers.source import (
    Definitions,
    LineageReader,
    QueryLogs,
    SourceContext,
    save_batch,
)
from observer.lineage.registry import STATED, sources_of
from observer.lineage.resolve.logged import Review
from observer.lineage.resolve.naming import AssetNames
from observer.lineage.resolve.resolution import RULES, resolve
from observer.lineage.resolve.stated import Known
from observer.model.catalog import EXPOSURE_PREFIX, Catalog
from observer.model.claims import Facts
from observer.model.errors import InputError, WarehouseError
from observer.model.findings import OperationalError
from observer.model.fingerprints import fingerprint
from observer.store import lineage as stored
from observer.store.database import Store
from observer.store.lineage import Key, SourceState
from observer.store.state import get_value, set_value

_RESOLVED = "lineage.resolved"
_SETTINGS = "settings"  # stands for the source of the facts that the configuration states


def refresh_lineage(
    settings: Settings,
    store: Store,
    catalog: Catalog,
    now: datetime,
    query_logs: QueryLogs | None = None,
    definitions: Definitions | None = None,
) -> None:
    """`catalog` may be empty. A query log is read whenever it is among `query_logs`."""
    context = SourceContext(settings, catalog, now, query_logs or {}, definitions or {})
    sources = sources_of(context)
    failures = _fetch(store, sources)
    with store.exclusive("lineage", wait=True):
        _collect(store, sources, failures, now)
        with store.read() as db:
            basis = fingerprint(stored.claims_version(db), _surroundings(context))
            if basis == get_value(db, _RESOLVED):
                return
        _resolve(store, context, basis)


def _fetch(store: Store, sources: Sequence[LineageReader]) -> dict[str, str]:
    """Returns the reason for each source that failed."""
    with store.read() as db:
        read_at = {state.id: state.read_at for state in stored.load_sources(db).values()}
    failures = {}
    for source in sources:
        try:
            source.fetch(read_at.get(source.id))
        except (InputError, WarehouseError) as error:
            failures[source.id] = str(error)
    return failures


def _collect(
    store: Store, sources: Sequence[LineageReader], failures: Mapping[str, str], now: datetime
) -> None:
    with store.read() as db:
        before = stored.load_sources(db)
    after = {}
    for source in sources:
        state = before.get(source.id) or SourceState(source.id)
        if source.id in failures:
            after[source.id] = _failed(source, state, failures[source.id])
        else:
            after[source.id] = _read(store, source, state, now)
    if after == before:
        return
    with store.write() as db:
        stored.save_sources(db, after.values())
        for gone in before.keys() - after.keys():
            stored.drop_source(db, gone)
        if _errors(before.values()) != _errors(after.values()):
            stored.graph_changed(db)


def _read(store: Store, source: LineageReader, state: SourceState, now: datetime) -> SourceState:
    try:
        if (stamp := source.stamp()) is None:
            return state
        stamp = fingerprint(RULES, stamp)
        if stamp == state.stamp:
            return replace(state, read_at=now)
        with store.read() as db:
            known = {unit.key: unit for unit in stored.load_units(db, source.id)}
        batch = source.read(known)
    except (InputError, WarehouseError) as error:
        return _failed(source, state, str(error))
    read = SourceState(source.id, stamp, now, tuple(_error(source, e) for e in batch.errors))
    with store.write() as db:
        save_batch(db, source.id, batch, known)
        stored.save_sources(db, [read])
        if read.errors != state.errors:
            stored.graph_changed(db)
    return read


def _failed(source: LineageReader, state: SourceState, reason: str) -> SourceState:
    return replace(state, stamp=None, errors=(_error(source, reason),))


def _error(source: LineageReader, message: str) -> OperationalError:
    return OperationalError(None, f"lineage: {message}", source.connection)


def _errors(states: Iterable[SourceState]) -> set[OperationalError]:
    return {error for state in states for error in state.errors}


def _surroundings(context: SourceContext) -> object:
    """All that facts depend on besides claims. The day is there for whatever expires."""
    settings, catalog = context.settings, context.catalog
    return (
        RULES,
        context.now.date(),
        sorted((asset, "\0".join(catalog.columns(asset))) for asset in catalog.tables),
        sorted(catalog.defaults.items()),
        [(name, str(c.url), c.namespaces) for name, c in settings.connections.items()],
        list(settings.owners),
        settings.lineage,
        settings.exposures,
        [job for job in settings.jobs if job.outputs],
    )


def _resolve(store: Store, context: SourceContext, basis: str) -> None:
    with store.read() as db:
        units, before = stored.load_units(db), stored.load_facts(db)
    expired = retired(units)
    units = [unit for unit in units if unit.id not in expired]
    names = AssetNames(context.settings, context.catalog, (u.claim for u in units), before.values())
    facts = resolve(units, before, names, context.now)
    logged, forgotten = Review(units, facts, names, context.now).verdicts(before)
    facts |= logged
    facts |= _stated(facts, before, names)
    with store.write() as db:
        changed = {key: each for key, each in facts.items() if each != before.get(key)}
        stored.save_facts(db, changed, before.keys() - facts.keys())
        stored.save_units(db, (), expired | forgotten)
        set_value(db, _RESOLVED, basis)


def _stated(
    facts: Mapping[Key, Facts], before: Mapping[Key, Facts], names: AssetNames
) -> dict[Key, Facts]:
    catalog, news = names.catalog, list(facts.values())
    stated = {}
    for name, find in STATED.items():
        if unlisted := _unlisted(news, catalog):
            catalog = catalog.including(unlisted)
        key = _SETTINGS, name
        stated[key] = find(Known(names, catalog, before.get(key, Facts())))
        news = [stated[key]]
    return stated


def _unlisted(facts: Iterable[Facts], catalog: Catalog) -> dict[str, tuple[str, ...]]:
    shown = [each for each in facts if not each.hidden]
    found = columns_known(
        (derivation for each in shown for derivation in each.derivations),
        (annotation for each in shown for annotation in each.annotations),
        (layout for each in shown for layout in each.layouts),
    )
    return {
        asset: tuple(dict.fromkeys((*catalog.columns(asset), *columns)))
        for asset, columns in found.items()
        if asset not in catalog.tables and not asset.startswith(EXPOSURE_PREFIX)
    }
