"""Takes in OpenLineage events and dbt artifacts. No warehouse is contacted.

Sending something again, or in another order, does no harm, and a bad event costs no other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from observer.lineage.readers.dbt.artifacts import FILES, artifact_kind, record_artifact
from observer.lineage.readers.documents import JsonDocument, read_documents
from observer.lineage.readers.openlineage.events import LineageEvent, parse_event
from observer.lineage.readers.openlineage.jobs import record_events
from observer.model.errors import InputError
from observer.store.database import Store
from observer.system.files import find_files

_EVENTS_PER_TRANSACTION = 1_000  # so that a large file never keeps other writers waiting


@dataclass(frozen=True, slots=True)
class RefusedEvent:
    index: int  # among all that was offered, from 0
    where: str  # such as `runs.jsonl:12` or `event 3`
    reason: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" if self.where else self.reason


@dataclass(frozen=True, slots=True)
class Receipt:
    accepted: int
    refusals: tuple[RefusedEvent, ...] = ()


def read_events(path: Path) -> list[JsonDocument]:
    """The events or artifacts in a file, or in a folder's files. Unreadable ones have a `fault`."""
    if (path / FILES[0]).is_file():
        files = [path / name for name in FILES if (path / name).is_file()]
    else:
        files = find_files(path, (".json", ".jsonl", ".ndjson"))
    if not files:
        return [JsonDocument(str(path), fault="there is no such file, or no JSON file in it")]
    documents = []
    for file in files:
        try:
            documents += read_documents(file)
        except InputError as error:
            documents.append(JsonDocument("", fault=str(error)))
    return documents


def ingest_files(
    store: Store,
    paths: Iterable[Path],
    *,
    keep_values: bool,
    now: datetime,
    production: Sequence[str] = (),
) -> Receipt:
    documents = (document for path in paths for document in read_events(path))
    return _ingest(store, documents, keep_values, now, production)


def ingest_events(
    store: Store,
    events: Sequence[Any],
    *,
    keep_values: bool,
    now: datetime,
    production: Sequence[str] = (),
) -> Receipt:
    documents = (JsonDocument(f"event {n}", event) for n, event in enumerate(events, 1))
    return _ingest(store, documents, keep_values, now, production)


def _ingest(
    store: Store,
    documents: Iterable[JsonDocument],
    keep_values: bool,
    now: datetime,
    production: Sequence[str] = (),
) -> Receipt:
    accepted, refusals = 0, []
    events: list[LineageEvent] = []
    for index, (where, value, fault) in enumerate(documents):
        try:
            if fault:
                raise InputError(fault)
            if artifact_kind(value):
                with store.write() as db:
                    record_artifact(db, value, keep_values, now, production)
            else:
                events.append(parse_event(value, keep_values, now))
        except InputError as error:
            refusals.append(RefusedEvent(index, where, str(error)))
        else:
            accepted += 1
        if len(events) == _EVENTS_PER_TRANSACTION:
            _record(store, events, now)
            events = []
    _record(store, events, now)
    return Receipt(accepted, tuple(refusals))


def _record(store: Store, events: Sequence[LineageEvent], now: datetime) -> None:
    if events:
        with store.write() as db:
            record_events(db, events, now)
