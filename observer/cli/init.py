"""`observer init` and `observer schema`: help with writing a configuration."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from observer.cli.common import AsJson, open_copy, print_json
from observer.model.errors import InputError
from observer.model.wording import plural


def init(
    url: Annotated[str, typer.Argument(metavar="URL", help="A SQLAlchemy URL of the warehouse.")],
    config: Annotated[
        Path, typer.Option(metavar="FILE", envvar="OBSERVER_CONFIG", help="The file to write.")
    ] = Path("observer.yml"),
    force: Annotated[bool, typer.Option("--force", help="Overwrite it if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Look at a warehouse, and write a commented starting configuration.

    Example: observer init postgresql://reader@localhost/shop
    """
    from observer.cli.starter import discover, write_starter
    from observer.config.loading import DOTENV
    from observer.config.urls import secrets_in
    from observer.cycle.forecast import cost_json, cost_lines
    from observer.cycle.listing import look_around
    from observer.cycle.preview import forecast

    if config.exists() and not force:
        raise InputError(
            f"{config} exists; pass --force to overwrite it, or name another with --config"
        )
    found = discover(url, Path.cwd())
    write_starter(found, config)
    with open_copy(config) as runtime:
        now = datetime.now(UTC)
        catalog, costs = look_around(runtime, now).metadata.catalog, forecast(runtime, now)
    views = sum(table.is_view for table in found.tables)
    if as_json:
        counts = {"tables": len(found.tables) - views, "views": views}
        print_json({"config": str(config), **counts, "cost": cost_json(costs, catalog)})
        return
    print(f"Wrote {config}: {plural(len(found.tables) - views, 'table')}, {plural(views, 'view')}.")
    for asset, profile in found.profiles.items():
        print(f"  {found.catalog.display(asset)}: {profile.summary}")
    for kind, path in found.lineage:
        print(f"Lineage comes from {kind} in {path}.")
    if secrets := secrets_in(found.url):
        what = " and ".join(secrets)
        print(f"The {what} went to {config.parent / DOTENV}; keep that file out of git.")
    for line in cost_lines(costs, catalog):
        print(line)
    print("Next: `observer check` reads the history and checks it. `observer run` keeps watch.")


def schema() -> None:
    """Print the configuration's JSON Schema, for an editor.

    Example: observer schema > observer.schema.json
    """
    from observer.config.json_schema import json_schema

    print_json(json_schema())
