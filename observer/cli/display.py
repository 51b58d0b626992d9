"""Incidents, for a person at a terminal."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from observer.cli.common import complain
from observer.config.settings import Settings
from observer.incidents.faults import Fault
from observer.model.catalog import Catalog
from observer.model.findings import Notice, OperationalError
from observer.model.incidents import Incident, Severity, SilenceGroup
from observer.model.messages import Message
from observer.notify.channels.plain import plain_line
from observer.notify.channels.terminal import render, render_query
from observer.notify.content.incident import incident_message
from observer.notify.content.notes import silence_line

_COLOURS = {Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "blue"}
_WIDE = 110


def console() -> Console:
    """Names and values are never read as markup, and a pipe gets room for whole lines."""
    found = Console(markup=False, highlight=False, emoji=False)
    if not found.is_terminal:
        found.width = max(found.width, 160)
    return found


def plain_table(*headings: str) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def show_alerts(incidents: Sequence[Incident], settings: Settings, catalog: Catalog) -> None:
    for incident in incidents:
        _show(incident_message(incident, settings, catalog))
        console().print()


def show_incident(incident: Incident, settings: Settings, catalog: Catalog) -> None:
    _show(incident_message(incident, settings, catalog, all_evidence=True))
    symptoms = plain_table("Symptom", "Kind", "")
    for each in incident.diagnosis.symptoms:
        subject, verdict = catalog.headline(each)
        symptoms.add_row(subject, each.kind, verdict)
    affected = plain_table("Affected", "Type", "Columns", "Owners")
    for item in incident.diagnosis.blast_radius:
        columns, owners = columns_text(item.columns, item.assumed), owners_text(item.owners)
        affected.add_row(catalog.display(item.asset), item.type, columns, owners)
    timeline = plain_table("Timeline", "")
    for event in incident.history:
        by = f" (by {event.actor})" if event.actor else ""
        timeline.add_row(local_time(event.at, settings), event.in_full + by)
    for table in (symptoms, affected, timeline):
        if table.row_count:
            console().print("", table)


def _show(message: Message) -> None:
    console().print(render(message))
    if message.query:  # on lines of its own and unwrapped, so that it can be pasted
        console().print(render_query(message.query), soft_wrap=True)


def show_list(incidents: Sequence[Incident], settings: Settings, catalog: Catalog) -> None:
    out = console()
    headings = ["ID", "Status", "Severity", "Root cause", "Owners"]
    if out.width >= _WIDE:  # with less room, the root cause would be broken up in mid-name
        headings += ["Affects", "Opened"]
    table = plain_table(*headings)
    for incident in incidents:
        diagnosis = incident.diagnosis
        cells = (
            str(incident.id),
            f"merged into {incident.merged_into}" if incident.merged_into else incident.status,
            Text(diagnosis.severity, _COLOURS[diagnosis.severity]),
            ": ".join(catalog.headline(diagnosis.root)),
            owners_text(diagnosis.owners),
            str(len(diagnosis.blast_radius)),
            local_time(incident.opened_at, settings),
        )
        table.add_row(*cells[: len(headings)])
    out.print(table if incidents else "No incidents.")


def show_unalerted(faults: Sequence[Fault], catalog: Catalog) -> None:
    """The faults that no unresolved incident stands for."""
    for fault in faults:
        incident, what = fault.incident, ": ".join(catalog.headline(fault.root))
        if incident is None:
            console().print(f"not alerted: {what}", style="yellow", soft_wrap=True)
        elif incident.resolved_at:
            advice = f"If that is fine, run `observer resolve {incident.id} --expected`"
            text = f"resolved, but still in the data: {what}. {advice}"
            console().print(text, style="yellow", soft_wrap=True)


def show_silences(silences: Sequence[SilenceGroup], settings: Settings, catalog: Catalog) -> None:
    for silence in silences:
        text = plain_line(silence_line(silence, settings, catalog))
        console().print(f"silence: {text}", style="yellow", soft_wrap=True)


def show_notices(notices: Sequence[Notice], catalog: Catalog) -> None:
    for notice in notices:
        name = f"{catalog.display(notice.asset)}: " if notice.asset else ""
        console().print(f"notice: {name}{notice.summary}", style="dim", soft_wrap=True)


def show_errors(errors: Sequence[OperationalError], catalog: Catalog) -> None:
    for error in errors:
        name = catalog.display(error.asset) if error.asset else error.connection
        named = not name or name in error.message
        complain(error.message if named else f"{name}: {error.message}")


def show_unresolved(spots: Sequence[Mapping[str, Any]]) -> None:
    table = plain_table("Column lineage is unresolved", "Asset", "Why")
    for spot in spots:
        table.add_row(place_of(spot), spot["asset"], spot["reason"])
    if spots:
        console().print("", table)


def local_time(moment: datetime, settings: Settings) -> str:
    return moment.astimezone(settings.timezone).strftime("%Y-%m-%d %H:%M")


def owners_text(owners: Sequence[str]) -> str:
    return ", ".join(owners) or "unowned"


def columns_text(columns: Sequence[str], assumed: bool) -> str:
    return ", ".join(columns) or ("all (assumed)" if assumed else "all")


def place_of(spot: Mapping[str, Any]) -> str:
    return f"{spot['location']}:{spot['line']}" if spot["line"] else str(spot["location"])
