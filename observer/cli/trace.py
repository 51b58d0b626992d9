"""`observer trace`: where tagged data goes."""

import csv
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from observer.cli.common import AsJson, Config, Offline, current_metadata, finish


class TraceFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def trace(
    tag: Annotated[str, typer.Option(help="From `column_tags`, or from dbt.")] = "pii",
    form: Annotated[
        TraceFormat, typer.Option("--format", case_sensitive=False)
    ] = TraceFormat.TABLE,
    offline: Offline = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List every place that tagged data reaches. Exits with 1 if one has unresolved lineage.

    Example: observer trace --tag pii --format csv > audit.csv
    """
    from observer.questions.trace import trace_report

    report = trace_report(current_metadata(config, offline), tag)
    as_json = as_json or form is TraceFormat.JSON
    if not as_json:
        (_write_csv if form is TraceFormat.CSV else _show)(report)
    finish(report, as_json, found=any(each["assumed"] for each in report["reached"]))


def _show(report: dict[str, Any]) -> None:
    from observer.cli.display import console, plain_table, show_unresolved

    table = plain_table("Asset", "Column", "Type", "Owners", "Path")
    for each in report["reached"]:
        column = each["column"] or ("any (assumed)" if each["assumed"] else "")
        owners, path = ", ".join(each["owners"]), " → ".join(each["path"][:-1]) or "tagged here"
        table.add_row(each["asset"], column, each["type"], owners, path)
    console().print(table)
    show_unresolved(report["dark"])


def _write_csv(report: dict[str, Any]) -> None:
    from observer.cli.display import place_of

    fields = ("asset", "asset_id", "column", "type", "owners", "path", "assumed", "dark")
    unresolved: dict[str | None, list[str]] = {}
    for spot in report["dark"]:
        unresolved.setdefault(spot["asset_id"], []).append(f"{place_of(spot)}: {spot['reason']}")
    rows = [
        each
        | {
            "owners": "; ".join(each["owners"]),
            "path": " > ".join(each["path"]),
            "assumed": str(each["assumed"]).lower(),
            "dark": "; ".join(unresolved.get(each["asset_id"], ())),
        }
        for each in report["reached"]
    ]
    reached = {each["asset_id"] for each in report["reached"]}
    names = {spot["asset_id"]: spot["asset"] for spot in report["dark"]}
    rows += [
        {"asset": names[asset], "asset_id": asset, "dark": "; ".join(reasons)}
        for asset, reasons in unresolved.items()
        if asset not in reached
    ]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(fields)
    writer.writerows([_inert(row.get(field) or "") for field in fields] for row in rows)


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell
