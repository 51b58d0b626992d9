"""What every source of lineage has in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.claims import Claim, Unit
from observer.model.fingerprints import fingerprint
from observer.model.jobs import Run
from observer.model.lineage import Definition
from observer.model.scans import LoggedQuery
from observer.store import lineage as stored
from observer.store.jobs import record_runs, rename_job

QueryLogs = Mapping[str, Callable[[datetime | None], Sequence[LoggedQuery]]]
Definitions = Mapping[str, Callable[[], Sequence[Definition]]]


@dataclass(frozen=True)
class SourceContext:
    settings: Settings
    catalog: Catalog
    now: datetime
    query_logs: QueryLogs  # these two by connection, for those that can be reached
    definitions: Definitions

    def shown(self, path: Path) -> str:
        """The path from the configuration's folder, which stays the same when both are moved."""
        text = str(path)
        if text.startswith(self._folder):
            text = text.removeprefix(self._folder)
        else:
            text = os.path.relpath(path, self._folder)
        return os.fsencode(text).decode(errors="replace")

    @cached_property
    def _folder(self) -> str:
        folder = self.settings.files[0].parent if self.settings.files else Path()
        return f"{folder.absolute()}{os.sep}"


@dataclass(frozen=True)
class Batch:
    """All that a source says now. A stored claim that is not among it is dropped."""

    claims: Mapping[str, Claim]
    errors: Sequence[str] = ()  # of parts that could not be read, whose old claims are repeated
    runs: Sequence[Run] = ()
    seen_at: Mapping[str, datetime] = field(default_factory=dict)  # where it is not simply now
    replaces: Sequence[str] = ()  # sources that this one makes redundant
    renamed_jobs: Mapping[str, str] = field(default_factory=dict)  # each keeps its runs


class LineageReader(ABC):
    """An InputError or a WarehouseError from any method is reported, and stored claims stay."""

    id: str
    connection: str

    def fetch(self, since: datetime | None) -> None:  # noqa: B027
        """Gets what is new since the last read. It may hang, so no lock is held meanwhile."""

    @abstractmethod
    def stamp(self) -> str | None:
        """Cheap, and different whenever `read` would be. None if it cannot be read this time."""

    @abstractmethod
    def read(self, known: Mapping[str, Unit]) -> Batch:
        """`known` are its stored claims, by key."""


def file_stamp(paths: Iterable[Path], *settings: object) -> str:
    """The change time is included because copies and image layers preserve the other one."""
    marks = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue  # reading it gives the reason
        marks.append((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return fingerprint(marks, settings)


def new_unit(source: str, key: str, claim: Claim, seen_at: datetime | None = None) -> Unit:
    return Unit(source, key, fingerprint(replace(claim, edition=None)), claim, seen_at)


def save_batch(db: sa.Connection, source: str, batch: Batch, known: Mapping[str, Unit]) -> None:
    """Writes just what differs from the stored claims."""
    changed, sighted = [], []
    for key, claim in batch.claims.items():
        old, seen_at = known.get(key), batch.seen_at.get(key)
        if old is None or old.claim != claim:
            changed.append(new_unit(source, key, claim, seen_at))
        elif old.seen_at != seen_at:
            sighted.append(Unit(source, key, old.digest, claim, seen_at))
    for name, new_name in batch.renamed_jobs.items():
        rename_job(db, name, new_name)
    if batch.runs:
        record_runs(db, batch.runs)
    stored.save_units(db, changed, [(source, key) for key in known if key not in batch.claims])
    stored.save_sightings(db, sighted)
    if sighted:
        stored.graph_changed(db)
    for other in batch.replaces:
        stored.drop_source(db, other)
