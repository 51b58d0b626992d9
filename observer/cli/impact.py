"""`observer impact`: what a change would break."""

import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from observer.cli.common import AsJson, Config, Offline, Server, current_metadata, finish, warn
from observer.model.catalog import Catalog, did_you_mean
from observer.model.names import join_name
from observer.model.wording import plural
from observer.system.files import read_text

_MAX_MIGRATION_BYTES = 16 * 2**20
_HEADINGS = ("Asset", "Type", "Columns", "Owners", "Path")


class ImpactFormat(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"


def impact(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ASSET_OR_COLUMN", help="What is to change.")
    ] = None,
    sql: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A migration: DROP, RENAME, type changes.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="ASSET", help="May break; a name or a glob.")
    ] = None,
    connection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the SQL runs, if there are several.")
    ] = None,
    form: Annotated[
        ImpactFormat, typer.Option("--format", case_sensitive=False)
    ] = ImpactFormat.TABLE,
    offline: Offline = False,
    server: Server = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show what a change would break, and whom to tell. Exits with 1 if anything would.

    Example, in CI: observer impact --sql migration.sql --offline --format markdown
    """
    question: dict[str, Any] = {
        "names": names or [],
        "sql": read_text(sql, _MAX_MIGRATION_BYTES) if sql else None,
        "allow": allow or [],
        "connection": connection,
    }
    if server:
        from observer.cli.remote import Remote

        report = Remote(server, config, writes=False).post("/api/v1/impact", question)
    else:
        from observer.questions.impact import impact_report

        metadata = current_metadata(config, offline)
        report = impact_report(metadata, **question)
        _warn_of_unknown_columns(report, metadata.catalog)
    if not as_json:
        (_print_markdown if form is ImpactFormat.MARKDOWN else _show)(report)
    finish(report, as_json, found=any(not each["allowed"] for each in report["blast_radius"]))


def _warn_of_unknown_columns(report: dict[str, Any], catalog: Catalog) -> None:
    """Without a warehouse a misspelt column cannot be refused, and would seem safe to drop."""
    for change in report["changes"]:
        column, known = change["column"], catalog.columns(change["asset_id"])
        if column and known and column.casefold() not in map(str.casefold, known):
            warn(f"{change['asset']} has no known column {column}{did_you_mean(column, known)}")


def _show(report: dict[str, Any]) -> None:
    from observer.cli.display import console, plain_table, show_unresolved

    table = plain_table(*_HEADINGS)
    for row in _rows(report):
        table.add_row(*row)
    console().print(_headline(report), style="bold", soft_wrap=True)
    if table.row_count:
        console().print("", table, "")
    for line in _remarks(report):
        console().print(line, soft_wrap=True)
    show_unresolved(report["dark"])


def _print_markdown(report: dict[str, Any]) -> None:
    from observer.cli.display import place_of

    print(f"### {_escaped(_headline(report))}")
    if rows := list(_rows(report)):
        print(f"\n| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}")
    for row in rows:
        print(f"| {' | '.join(map(_escaped, row))} |")
    unresolved = (
        f"Lineage is unresolved at {place_of(spot)}: {spot['reason']}" for spot in report["dark"]
    )
    for line in (*_remarks(report), *unresolved):
        print(f"\n{_escaped(line)}")


def _headline(report: dict[str, Any]) -> str:
    changed = dict.fromkeys(
        each["asset"] + (f".{join_name(each['column'])}" if each["column"] else "")
        for each in report["changes"]
    )
    if not changed:
        return "This SQL drops, renames or retypes nothing that is known"
    count = len(report["blast_radius"])
    return f"Changing {', '.join(changed)} breaks {plural(count, 'asset') if count else 'nothing'}"


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    from observer.cli.display import columns_text, owners_text

    for each in report["blast_radius"]:
        yield (
            each["asset"] + (" (allowed)" if each["allowed"] else ""),
            each["type"],
            columns_text(each["columns"], each["assumed"]),
            owners_text(each["owners"]),
            " → ".join(each["path"]),
        )


def _remarks(report: dict[str, Any]) -> Iterator[str]:
    if owners := sorted({owner for each in report["blast_radius"] for owner in each["owners"]}):
        yield f"Tell: {', '.join(owners)}"
    if stalled := [each["asset"] for each in report["stalled"]]:
        yield f"Stale until those are mended: {', '.join(stalled)}"


def _escaped(text: str) -> str:
    """Names stay text: no table cells, links, HTML, emphasis or mentions come out of them."""
    marks = r"[\\`*\[\]<>|&#~!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, r"\\\g<0>", " ".join(text.split())).replace("@", "@\u200b")
