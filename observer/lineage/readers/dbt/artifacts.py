"""dbt artifacts in a configured folder, and those that are handed to `ingest`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from observer.config.lineage import DbtSource
from observer.lineage.readers.dbt.manifest import Manifest, catalog_claims
from observer.lineage.readers.dbt.results import runs_of
from observer.lineage.readers.documents import Json, mapping, moment, read_object, text
from observer.lineage.readers.source import Batch, Source, SourceContext, file_stamp, save_batch
from observer.lineage.readers.statements import without_literals
from observer.model.claims import Claim, Unit
from observer.model.errors import InputError
from observer.model.fingerprints import fingerprint
from observer.model.jobs import Run
from observer.store import lineage as stored
from observer.store.jobs import record_runs
from observer.store.locks import lock_until_commit
from observer.store.state import get_value, set_value

T = TypeVar("T")

FILES = ("manifest.json", "catalog.json", "run_results.json")


class DbtFolder(Source):
    def __init__(self, entry: DbtSource, context: SourceContext) -> None:
        self.connection = context.settings.connection_of(entry.connection)
        self.id = f"dbt:{self.connection}:{context.shown(entry.path)}"
        self.keep_values = context.settings.evidence.values
        self.manifest = _manifest_at(entry.path)
        self.catalog, self.results = (self.manifest.with_name(name) for name in FILES[1:])

    def stamp(self) -> str:
        return file_stamp((self.manifest, self.catalog, self.results))

    def read(self, known: Mapping[str, Unit]) -> Batch:
        manifest = _read(self.manifest, lambda document: Manifest(document, self.connection))
        claims, errors = manifest.claims(known), []
        runs: list[Run] = []
        try:
            if self.catalog.exists():
                claims |= _read(self.catalog, lambda d: catalog_claims(d, self.connection))
        except InputError as error:
            errors.append(str(error))
            claims |= {k: unit.claim for k, unit in known.items() if k.startswith("catalog ")}
        try:
            if self.results.exists():
                runs = _read(self.results, lambda document: runs_of(document, self.keep_values))
        except InputError as error:
            errors.append(str(error))
        replaces = [_ingested(kind, manifest.project) for kind in ("manifest", "catalog")]
        return Batch(claims, errors, runs, replaces=replaces)


def artifact_kind(document: Any) -> str | None:
    """Such as `manifest`. None if it is no dbt artifact."""
    version = text(document, "metadata", "dbt_schema_version")
    found = re.search(r"([\w-]+)/v\d+", version or "")
    return found[1] if found else version


def record_artifact(db: sa.Connection, document: Json, keep_values: bool, now: datetime) -> None:
    """A project's manifest or catalog replaces its last one, unless that is the newer."""
    kind = artifact_kind(document)
    if kind == "run-results":
        record_runs(db, runs_of(document, keep_values))
        return
    if kind not in ("manifest", "catalog"):
        raise InputError(f"of dbt's artifacts, only {', '.join(FILES)} are read")
    manifest = Manifest(document, None) if kind == "manifest" else None
    source = _ingested(kind, manifest.project if manifest else _project_of_catalog(document))
    lock_until_commit(db, "dbt")
    generated_at = min(moment(document, "metadata", "generated_at") or now, now)
    newest = get_value(db, f"lineage.{source}")
    if newest and generated_at < datetime.fromisoformat(newest):
        return
    known = {unit.key: unit for unit in stored.load_units(db, source)}
    claims = manifest.claims(known) if manifest else catalog_claims(document, None)
    if not keep_values:
        claims = {key: _without_literals(claim) for key, claim in claims.items()}
    save_batch(db, source, Batch(claims, seen_at=dict.fromkeys(claims, generated_at)), known)
    set_value(db, f"lineage.{source}", generated_at.isoformat())


def _manifest_at(path: Path) -> Path:
    """People point at the artifacts' folder, at the manifest itself, or at the project."""
    if path.suffix.lower() == ".json":
        return path
    is_project = (path / "dbt_project.yml").exists() and not (path / FILES[0]).exists()
    return path / "target" / FILES[0] if is_project else path / FILES[0]


def _read(path: Path, interpret: Callable[[Json], T]) -> T:
    document = read_object(path)
    try:
        return interpret(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _ingested(kind: str, project: str) -> str:
    return f"ingested-dbt-{kind}:{fingerprint(project)}"


def _project_of_catalog(document: Json) -> str:
    """A catalog does not name its project, but most of its nodes do."""
    packages = [key.split(".")[1] for key in mapping(document, "nodes") if "." in key]
    return max(sorted(set(packages)), key=packages.count, default="")


def _without_literals(claim: Claim) -> Claim:
    if claim.script is None:
        return claim
    sql = without_literals(claim.script.text, claim.script.dialect)
    return replace(claim, script=replace(claim.script, text=sql) if sql else None)
