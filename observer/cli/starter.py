"""A starting configuration, from a look at a warehouse and at the current folder."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

from dotenv import set_key
from sqlalchemy import URL

from observer import logs
from observer.checks.measure import profile_of
from observer.cli.common import warn
from observer.config.loading import DOTENV
from observer.config.monitors import ANY_TABLE
from observer.config.settings import ConnectionSettings
from observer.config.urls import parse_url, secrets_in
from observer.detect.calendar import Calendar
from observer.model.catalog import Catalog
from observer.model.errors import InputError, UnreachableError, WarehouseError
from observer.model.names import join_name
from observer.model.profiles import ColumnRole, Profile
from observer.model.tables import Table
from observer.series.subject import Subject
from observer.warehouse.connection import Warehouse, connect

_CONNECTION = "warehouse"
_TABLES_NAMED = 25  # keeps the file short; the rest get their profile at the first check
_UTC = ZoneInfo("UTC")

_TEMPLATE = """\
# `observer validate` checks this file. Relative paths start from it.

connections:
  {connection}:
    url: {url}
    schedule: 1h

# timezone: Europe/Berlin   # of days, schedules and naive timestamps; default UTC
# holidays: DE              # so that a quiet public holiday is no alert

# Views and OpenLineage events are always read.
{lineage}

# Each gets every monitor, and they learn what is normal.
tables:
{tables}

# An alert goes to the owner of its root cause, and names the owners of what it affects.
# owners:
#   ingest: {{slack: "#ingest", assets: [{first}]}}

# Slack is on once SLACK_BOT_TOKEN is set, in the environment or in .env beside this file.
slack:
  token: ${{SLACK_BOT_TOKEN:-}}
  channel: "#data-alerts"
"""
_NO_LINEAGE = "# lineage:\n#   - {type: dbt, path: target}\n#   - {type: sql, path: models}"


@dataclass(frozen=True, slots=True)
class Discovery:
    url: URL
    catalog: Catalog
    tables: Sequence[Table]
    profiles: Mapping[str, Profile]  # by asset
    lineage: Sequence[tuple[str, Path]]


def discover(text: str, folder: Path) -> Discovery:
    try:
        url = parse_url(text, folder)
    except ValueError as error:
        raise InputError(str(error)) from error
    logs.hide(secrets_in(url).values())
    with (
        closing(connect(_CONNECTION, ConnectionSettings.model_validate({"url": url}))) as warehouse,
        warehouse.batch(),
    ):
        defaults, tables = warehouse.defaults(), sorted(warehouse.tables(), key=lambda t: t.id)
        profiles = dict(_profiles(warehouse, tables))
    catalog = Catalog(tables, {_CONNECTION: defaults})
    return Discovery(url, catalog, tables, profiles, list(_lineage(folder)))


def write_starter(found: Discovery, path: Path) -> None:
    folder = path.absolute().parent
    globs = dict.fromkeys(_schema_glob(found.catalog, table) for table in found.tables) or ["*"]
    tables = [f"  - name: {_yaml(glob)}" for glob in globs]
    if found.profiles:
        tables.append("  # What was found. To correct a line, edit it and take away its `#`.")
        tables += (f"  # - {_entry(found.catalog, *each)}" for each in found.profiles.items())
    sources = [
        f"\n  - {{type: {kind}, path: {_yaml(os.path.relpath(place, folder))}}}"
        for kind, place in found.lineage
    ]
    text = _TEMPLATE.format(
        connection=_CONNECTION,
        url=_url(found.url, folder),
        lineage="lineage:" + "".join(sources) if sources else _NO_LINEAGE,
        tables="\n".join(tables),
        first=_yaml(next(iter(globs))),
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, secret in secrets_in(found.url).items():
            (folder / DOTENV).touch(mode=0o600)
            set_key(folder / DOTENV, _variable(name), quote(secret, safe=""))
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from error


def _profiles(warehouse: Warehouse, tables: Sequence[Table]) -> Iterator[tuple[str, Profile]]:
    now, calendar = datetime.now(UTC), Calendar(_UTC, None)
    for table in [table for table in tables if not table.is_view][:_TABLES_NAMED]:
        try:
            yield table.id, profile_of(Subject(table, ANY_TABLE, calendar), warehouse, now)
        except UnreachableError:
            raise
        except (WarehouseError, InputError) as error:
            warn(f"{table.name.table}: {error}")


def _lineage(folder: Path) -> Iterator[tuple[str, Path]]:
    projects = [*folder.glob("dbt_project.yml"), *sorted(folder.glob("*/dbt_project.yml"))]
    targets = [folder / "target", *(file.with_name("target") for file in projects)]
    for target in dict.fromkeys(targets):
        if (target / "manifest.json").is_file():
            yield "dbt", target
        elif (target.parent / "dbt_project.yml").is_file():
            warn(f"run `dbt compile` in {target.parent}, then add its target folder to `lineage`")
    for name in () if projects else ("models", "sql"):
        if any((folder / name).rglob("*.sql")):
            yield "sql", folder / name


def _entry(catalog: Catalog, asset: str, profile: Profile) -> str:
    stated = {
        "name": _name(catalog, asset),
        "profile": profile.shape,
        "timestamp": profile.timestamp,
    }
    keys = [f"{key}: {_yaml(value)}" for key, value in stated.items() if value]
    if segments := [
        place.column for place in profile.having(ColumnRole.CATEGORY) if not place.field
    ]:
        keys.append(f"segments: [{', '.join(map(_yaml, segments))}]")
    return f"{{{', '.join(keys)}}}"


def _name(catalog: Catalog, asset: str) -> str:
    """What comes before a colon would be read as the connection."""
    shown = catalog.display(asset)
    return f"{_CONNECTION}:{shown}" if ":" in shown else shown


def _schema_glob(catalog: Catalog, table: Table) -> str:
    return _name(catalog, table.id).removesuffix(join_name(table.name.table)) + "*"


def _url(url: URL, folder: Path) -> str:
    if url.database and Path(url.database).is_relative_to(folder.resolve()):
        url = url.set(database=str(Path(url.database).relative_to(folder.resolve())))
    secrets = secrets_in(url)
    # Stand-ins, since rendering would percent-encode `${...}`.
    url = url.update_query_dict({name: _variable(name) for name in secrets if name in url.query})
    text = json.dumps(url.render_as_string(hide_password=True).replace("+psycopg:", ":"))
    for name in secrets:
        text = text.replace(f"{name}={_variable(name)}", f"{name}=${{{_variable(name)}}}")
    return text.replace(":***@", f":${{{_variable('password')}}}@")


def _variable(secret_name: str) -> str:
    return f"WAREHOUSE_{secret_name.upper()}"


def _yaml(text: str) -> str:
    """JSON's strings are YAML's too."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w./]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False).replace("${", "$${")
