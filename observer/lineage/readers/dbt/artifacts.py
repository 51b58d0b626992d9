"""dbt artifacts in a configured folder, and those that are handed to `ingest`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from observer.config.lineage import DbtSource
from observer.config.settings import Settings
from observer.lineage.readers.dbt.manifest import INVOCATION, Manifest, catalog_claims
from observer.lineage.readers.dbt.project import Project
from observer.lineage.readers.dbt.results import freshness_runs
from observer.lineage.readers.documents import Json, items, mapping, moment, read_object, text
from observer.lineage.readers.source import (
    Batch,
    LineageReader,
    SourceContext,
    file_stamp,
    save_batch,
)
from observer.lineage.readers.statements import without_literals
from observer.model.claims import Claim, Unit
from observer.model.errors import InputError
from observer.model.fingerprints import fingerprint
from observer.model.jobs import INVOCATION_PREFIX, Run
from observer.store import lineage as stored
from observer.store.jobs import record_runs
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

FILES = ("manifest.json", "catalog.json", "run_results.json", "sources.json")

_CATALOG = "catalog "  # how the keys of its claims begin


class DbtFolder(LineageReader):
    def __init__(self, entry: DbtSource, context: SourceContext) -> None:
        self.connection = context.settings.connection_of(entry.connection)
        self.id = f"dbt:{self.connection}:{context.shown(entry.path)}"
        self.context = context
        self.files = artifact_files(entry.path)

    def stamp(self) -> str:
        return file_stamp(self.files, self.context.settings.dbt)

    def read(self, known: Mapping[str, Unit]) -> Batch:
        settings, now = self.context.settings, self.context.now
        manifest_file, catalog, results, freshness = self.files
        document = read_object(manifest_file)
        with _located(manifest_file):
            manifest = Manifest(document, self.connection)
        project = Project(manifest.project, known, settings.dbt.production, now)
        batch = project.read(manifest, _generated_at(document, now))
        claims, keep_values = dict(batch.claims), settings.evidence.values
        listed = {key: unit.claim for key, unit in known.items() if key.startswith(_CATALOG)}
        errors: list[str] = []
        runs: list[Run] = []
        for path in filter(Path.exists, (catalog, results, freshness)):
            try:
                document = read_object(path)
                with _located(path):
                    if path is results:
                        runs += project.runs(document, claims, keep_values)
                    elif project.is_passed_over(document, claims):
                        continue
                    elif path is catalog:
                        listed = catalog_claims(document, self.connection)
                    else:
                        runs += freshness_runs(document, keep_values)
            except InputError as error:
                errors.append(str(error))
        claims |= listed if catalog.exists() else {}
        replaces = [_ingested(kind, manifest.project) for kind in ("manifest", "catalog")]
        return replace(batch, claims=claims, errors=errors, runs=runs, replaces=replaces)


def results_stamp(settings: Settings) -> str:
    """Changes whenever dbt ends a command in a configured folder."""
    entries = (entry for entry in settings.lineage if isinstance(entry, DbtSource))
    return file_stamp(path for entry in entries for path in artifact_files(entry.path)[2:])


def artifact_files(path: Path) -> list[Path]:
    """Those of `FILES`. People point at their folder, at the manifest itself, or at the project."""
    if path.suffix.lower() != ".json":
        is_project = (path / "dbt_project.yml").exists() and not (path / FILES[0]).exists()
        path = path / "target" / FILES[0] if is_project else path / FILES[0]
    return [path, *map(path.with_name, FILES[1:])]


def artifact_kind(document: Any) -> str | None:
    """Such as `manifest`. None if it is no dbt artifact."""
    version = text(document, "metadata", "dbt_schema_version")
    found = re.search(r"([\w-]+)/v\d+", version or "")
    return found[1] if found else version


def record_artifact(
    db: sa.Connection, document: Json, keep_values: bool, now: datetime, production: Sequence[str]
) -> None:
    """A project's manifest or catalog replaces its last one, unless that is the newer."""
    kind = artifact_kind(document)
    if kind not in ("manifest", "catalog", "run-results", "sources"):
        raise InputError(f"of dbt's artifacts, only {', '.join(FILES)} are read")
    lock_until_commit(db, "dbt")
    manifest = Manifest(document, None) if kind == "manifest" else None
    name = manifest.project if manifest else _project_of(document)
    source = _ingested("manifest", name)
    if manifest is None:  # its manifest may be read from a folder
        wholes = stored.units_called(db, INVOCATION)
        source = next((u.source for u in wholes if u.claim.job == INVOCATION_PREFIX + name), source)
    project = Project(name, _units(db, source), production, now)
    claims = {key: unit.claim for key, unit in project.known.items()}
    generated_at = _generated_at(document, now)
    if kind == "run-results":
        record_runs(db, project.runs(document, claims, keep_values))
    elif manifest:
        batch = project.read(manifest, generated_at)
        if not keep_values:
            batch = replace(
                batch, claims={k: _without_literals(c) for k, c in batch.claims.items()}
            )
        is_own = not project.is_passed_over(document, batch.claims)
        if not is_own or _is_newest(db, source, generated_at):
            seen_at = dict.fromkeys(batch.claims, generated_at) if is_own else batch.seen_at
            save_batch(db, source, replace(batch, seen_at=seen_at), project.known)
    elif project.is_passed_over(document, claims):
        return
    elif kind == "sources":
        record_runs(db, freshness_runs(document, keep_values))
    elif _is_newest(db, source := _ingested(kind, name), generated_at):
        claims = catalog_claims(document, None)
        batch = Batch(claims, seen_at=dict.fromkeys(claims, generated_at))
        save_batch(db, source, batch, _units(db, source))


def _units(db: sa.Connection, source: str) -> dict[str, Unit]:
    return {unit.key: unit for unit in stored.load_units(db, source)}


def _is_newest(db: sa.Connection, source: str, generated_at: datetime) -> bool:
    """Takes note of it, if so."""
    newest = get_value(db, f"lineage.{source}")
    if newest and generated_at < datetime.fromisoformat(newest):
        return False
    set_value(db, f"lineage.{source}", generated_at.isoformat())
    return True


def _generated_at(document: Json, now: datetime) -> datetime:
    return min(moment(document, "metadata", "generated_at") or now, now)


@contextmanager
def _located(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _ingested(kind: str, project: str) -> str:
    return f"ingested-dbt-{kind}:{fingerprint(project)}"


def _project_of(document: Json) -> str:
    """Only a manifest names its project, but the ids of most nodes do."""
    ids = [*mapping(document, "nodes"), *(text(r, "unique_id") for r in items(document, "results"))]
    packages = Counter(key.split(".")[1] for key in ids if key and "." in key)
    return max(sorted(packages), key=lambda name: packages[name], default="")


def _without_literals(claim: Claim) -> Claim:
    if claim.script is None:
        return claim
    sql = without_literals(claim.script.text, claim.script.dialect)
    return replace(claim, script=replace(claim.script, text=sql) if sql else None)
