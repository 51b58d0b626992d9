"""`observer validate`: is the configuration right for this warehouse and this Slack?"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import AsJson, Config, ExitStatus, open_runtime, print_json
from observer.model.catalog import did_you_mean
from observer.model.findings import Trouble
from observer.model.names import Pattern, glob_matches
from observer.model.wording import plural

if TYPE_CHECKING:
    from observer.landscape import Landscape


def validate(
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Post a test message to every channel.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Check the configuration against the warehouse and Slack, scanning and sending nothing.

    Example: observer validate --send-test
    """
    from observer.cli import display
    from observer.cycle.preview import preview
    from observer.notify.probe import check_slack
    from observer.report import troubles_json

    with open_runtime(config) as runtime:
        _, troubles = preview(runtime, datetime.now(UTC))
        landscape = runtime.landscape()
    slack = check_slack(runtime.settings, send_test)
    troubles += [Trouble(None, each.text) for each in slack if not each.ok]
    passed = _summary(landscape, troubles)
    passed += [each.text for each in slack if each.ok and not each.is_warning]
    warnings = [] if troubles else list(_warnings(landscape))  # in an outage, no name matches
    warnings += [each.text for each in slack if each.ok and each.is_warning]
    if as_json:
        errors = troubles_json(troubles, landscape.catalog)
        print_json({"passed": passed, "warnings": warnings, "errors": errors})
    else:
        for line in passed:
            display.console().print(f"ok: {line}", soft_wrap=True)
        for line in warnings:
            display.console().print(f"warning: {line}", style="yellow", soft_wrap=True)
        display.show_troubles(troubles, landscape.catalog)
    raise typer.Exit(ExitStatus.FAILED if troubles else ExitStatus.WELL)


def _summary(landscape: "Landscape", troubles: list[Trouble]) -> list[str]:
    down = {trouble.connection for trouble in troubles if trouble.asset is None}
    lines = []
    for name in landscape.settings.connections:
        own = {k for k, table in landscape.catalog.tables.items() if table.name.connection == name}
        if name not in down:
            monitored = len(own & landscape.monitored.keys())
            lines.append(f"{name}: {plural(len(own), 'table')}, {monitored} monitored")
    if edges := landscape.graph.network.number_of_edges():
        lines.append(f"lineage: {plural(edges, 'edge')} between assets")
    return lines


def _warnings(landscape: "Landscape") -> Iterator[str]:
    settings, catalog = landscape.settings, landscape.catalog
    for entry in settings.tables:
        if entry.enabled and not catalog.matching(entry.pattern):
            yield f"{entry.source}: {entry.name} matches no table"
    for name, owner in settings.owners.items():
        for text in owner.assets:
            others = (glob_matches(text, catalog.display(asset)) for asset in catalog.others)
            if not (catalog.matching(Pattern.parse(text)) or any(others)):
                yield f"owner {name}: {text} matches no asset"
    teams = {name.casefold() for name in settings.owners}
    for exposure in settings.exposures:
        for name in exposure.owner:
            if teams and name.casefold() not in teams:
                hint = did_you_mean(name, settings.owners)
                yield f"{exposure.source}: the owner {name} is not under `owners`{hint}"
    if landscape.problems:
        places = plural(len(landscape.problems), "place")
        yield f"column lineage goes dark in {places}; `observer lineage` lists them"
