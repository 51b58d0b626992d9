"""Commands for backfills: silences, and learning a table again."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from observer.cli.common import (
    AsJson,
    Config,
    For,
    deliver_or_warn,
    metadata_with,
    open_runtime,
    print_json,
    user_name,
)
from observer.model.durations import format_duration, parse_duration, parse_time


def silence(
    assets: Annotated[list[str], typer.Argument(metavar="ASSET", help="Names or globs.")],
    length: For,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Default: now.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Kept with the silence.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Keep tables and all below them quiet during a backfill, and learn nothing from it.

    Example: observer silence raw.orders --for 6h --reason "reloading March"
    """
    from observer.cli.display import local_time
    from observer.incidents import silences as silencing
    from observer.report import asset_json, silence_json, time_json

    with open_runtime(config) as runtime:
        begins = parse_time(start, runtime.settings.timezone) if start else datetime.now(UTC)
        period, catalog = parse_duration(length), metadata_with(runtime, assets).catalog
        made = silencing.silence(runtime, assets, begins, period, reason, user_name())
    if as_json:
        terms = {"from": time_json(begins), "until": time_json(begins + period)}
        by_table = [
            silence_json(each, catalog) | asset_json(asset, catalog) | terms
            for each in made
            for asset in each.assets
        ]
        print_json(
            {"silences": [{k: v for k, v in row.items() if k != "assets"} for row in by_table]}
        )
        return
    since, until = (local_time(moment, runtime.settings) for moment in (begins, begins + period))
    for each in made:
        print(
            f"Silenced {each.name(catalog)} and all downstream for {format_duration(period)},"
            f" {since} to {until}. `observer unsilence {each.terms.id}` ends it."
        )


def silences(
    everything: Annotated[bool, typer.Option("--all", help="Include past ones.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List the silences that are in force or to come.

    Example: observer silences
    """
    from observer.cli import display
    from observer.incidents.silences import list_silences
    from observer.report import silence_json

    with open_runtime(config) as runtime:
        catalog = runtime.metadata().catalog
        with runtime.store.read() as db:
            found = list_silences(db, datetime.now(UTC), ended=everything)
    if as_json:
        print_json({"silences": [silence_json(each, catalog) for each in found]})
        return
    table = display.plain_table("ID", "Asset", "From", "Until", "By", "Reason")
    for each in found:
        terms = each.terms
        times = (display.local_time(at, runtime.settings) for at in (terms.start, terms.end))
        table.add_row(str(terms.id), each.name(catalog), *times, terms.actor, terms.reason)
    display.console().print(table if found else "No silences.")


def unsilence(
    silence_id: Annotated[
        int, typer.Argument(metavar="ID", help="As `observer silences` lists it.")
    ],
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Take a silence back. The next cycle reports what it hid.

    Example: observer unsilence 3
    """
    from observer.incidents import silences as silencing
    from observer.report import silence_json

    with open_runtime(config) as runtime:
        ended = silencing.unsilence(runtime, silence_id, datetime.now(UTC), user_name())
        catalog = runtime.metadata().catalog
        if as_json:
            print_json({"silences": [silence_json(ended, catalog)]})
        else:
            print(f"Ended silence {silence_id}, of {ended.name(catalog)}.")
        deliver_or_warn(runtime)


def relearn(
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="A name or a glob.")],
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Default: all of its history.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Read a table's history again, as after a backfill.

    Example: observer relearn raw.orders --since 2025-03-01
    """
    from observer.incidents import actions
    from observer.report import asset_json

    with open_runtime(config) as runtime:
        start = parse_time(since, runtime.settings.timezone) if since else None
        catalog = metadata_with(runtime, [asset]).catalog
        assets = actions.relearn(runtime, asset, start, datetime.now(UTC))
    if as_json:
        print_json({"assets": [asset_json(each, catalog) for each in assets]})
        return
    for each in assets:
        print(f"The next cycle reads the history of {catalog.display(each)} again.")
