"""`observer status` and `observer report`: how things are, and how they have been."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from observer.cli.common import AsJson, Config, ExitStatus, Server, open_runtime, print_json
from observer.model.durations import parse_since
from observer.model.reliability import Scorecard
from observer.model.wording import plural

if TYPE_CHECKING:
    from rich.table import Table

_COLOURS = {"faulty": "red", "affected": "yellow", "healthy": "green"}
_MOST_NOISY = 10


def status(
    assets: Annotated[
        list[str] | None,
        typer.Argument(metavar="ASSET", help="Names or globs. Default: all monitored tables."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also exit with 1 if one is unknown or unmonitored.")
    ] = False,
    server: Server = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Say whether assets can be trusted now, counting faults upstream. It asks no warehouse.

    Example, to gate a pipeline: observer status mart.revenue --server http://observer:9464
    """
    from rich.text import Text

    from observer.cli import display

    if server:
        from observer.cli.remote import Remote

        query = urlencode({"name": assets or []}, doseq=True)
        answer = Remote(server, config, writes=False).get(f"/api/v1/assets?{query}")
    else:
        from observer.incidents.health import status_report

        with open_runtime(config) as runtime:
            answer = status_report(runtime, assets or (), datetime.now(UTC))
    if as_json:
        print_json(answer)
    else:
        table = display.plain_table("Asset", "Health", "Incidents", "Why")
        for each in answer["assets"]:
            health = Text(each["health"], _COLOURS.get(each["health"], ""))
            numbers = ", ".join(map(str, each["incidents"]))
            table.add_row(each["asset"], health, numbers, each["reason"])
        display.console().print(table if table.row_count else "No table has been checked yet.")
    failing = {"faulty", "affected", *(("unknown", "unmonitored") if strict else ())}
    if any(each["health"] in failing for each in answer["assets"]):
        raise typer.Exit(ExitStatus.FINDINGS)


def report(
    since: Annotated[
        str, typer.Option(metavar="LENGTH", help="Such as 7d, or a time such as 2025-09-01.")
    ] = "30d",
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Sum up health, incidents and false alarms, by owner and by table.

    Example: observer report --since 7d
    """
    from observer.cli import display
    from observer.incidents.reliability import reliability
    from observer.report import reliability_json

    with open_runtime(config) as runtime:
        metadata, start = runtime.metadata(), parse_since(since, runtime.settings.timezone)
        with runtime.store.read() as db:
            found = reliability(db, metadata, start, datetime.now(UTC))
    if as_json:
        print_json(reliability_json(found, metadata.catalog))
        return
    out = display.console()
    out.print(
        " to ".join(display.local_time(t, runtime.settings) for t in (found.since, found.until))
    )
    owners = [(owner or "unowned", card) for owner, card in found.owners.items()]
    out.print("", _scorecards("Owner", [*owners, ("all", found.total)]))
    eventful = [
        (metadata.catalog.display(asset), card)
        for asset, card in found.tables.items()
        if card.incidents or card.healthy_share not in (None, 1)
    ]
    if eventful:
        out.print("", _scorecards("Table", eventful))
    if quiet := len(found.tables) - len(eventful):
        out.print(f"\nNo incident reached {plural(quiet, 'other table' if eventful else 'table')}.")
    noisy = display.plain_table("Noisiest checks", "", "Incidents", "False alarms")
    for check in found.noisiest[:_MOST_NOISY]:
        noisy.add_row(check.subject, check.check, str(check.incidents), str(check.noise))
    if noisy.row_count:
        out.print("", noisy)


def _scorecards(heading: str, cards: Iterable[tuple[str, Scorecard]]) -> "Table":
    from observer.cli.display import plain_table
    from observer.notify.content.notes import length_text, share_text

    table = plain_table(heading, "Healthy", "Incidents", "Noise", "To acknowledge", "To resolve")
    for name, card in cards:
        times = map(length_text, (card.time_to_acknowledge, card.time_to_resolve))
        healthy, noise = share_text(card.healthy_share), share_text(card.noise_share)
        table.add_row(name, healthy, str(card.incidents), noise, *times)
    return table
