"""`observer validate`: is the configuration right for this warehouse and these channels?"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import AsJson, Config, ExitStatus, open_copy, print_json
from observer.model.catalog import did_you_mean
from observer.model.findings import OperationalError
from observer.model.names import Pattern, glob_matches
from observer.model.wording import plural

if TYPE_CHECKING:
    from observer.metadata.snapshot import Metadata


def validate(
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test to every channel.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Check the configuration against the warehouse and channels. It sends nothing.

    No table is scanned, but each rule and metric is tried on a few rows.

    Example: observer validate --send-test
    """
    from observer.cli import display
    from observer.cycle.preview import hidden_lineage, preview, try_stated
    from observer.notify.probe import check_channels
    from observer.report import errors_json

    with open_copy(config) as runtime:
        _, errors = preview(runtime, datetime.now(UTC))
        errors += try_stated(runtime, datetime.now(UTC))
        metadata = runtime.metadata()
        hidden = [] if errors else list(hidden_lineage(runtime))
    channels = list(check_channels(runtime.settings, send_test, datetime.now(UTC)))
    errors += [OperationalError(None, each.text) for each in channels if not each.ok]
    passed = _summary(metadata, errors)
    passed += [each.text for each in channels if each.ok and not each.is_warning]
    warnings = [] if errors else list(_warnings(metadata))  # in an outage, no name matches
    warnings += [*hidden, *runtime.settings.unenforced]
    warnings += [each.text for each in channels if each.ok and each.is_warning]
    if as_json:
        listed = errors_json(errors, metadata.catalog)
        print_json({"passed": passed, "warnings": warnings, "errors": listed})
    else:
        for line in passed:
            display.console().print(f"ok: {line}", soft_wrap=True)
        for line in warnings:
            display.console().print(f"warning: {line}", style="yellow", soft_wrap=True)
        display.show_errors(errors, metadata.catalog)
    raise typer.Exit(ExitStatus.FAILED if errors else ExitStatus.WELL)


def _summary(metadata: "Metadata", errors: list[OperationalError]) -> list[str]:
    down = {error.connection for error in errors if error.asset is None}
    lines = []
    for name in metadata.settings.connections:
        own = {k for k, table in metadata.catalog.tables.items() if table.name.connection == name}
        if name not in down:
            monitored = len(own & metadata.monitored.keys())
            lines.append(f"{name}: {plural(len(own), 'table')}, {monitored} monitored")
    stated = [metadata.stated(asset) for asset in metadata.monitored]
    rules, metrics = (
        sum(len(each.rules) for each in stated),
        sum(len(each.metrics) for each in stated),
    )
    if (rules or metrics) and not errors:
        lines.append(f"{plural(rules, 'rule')} and {plural(metrics, 'metric')} can run")
    if edges := metadata.graph.network.number_of_edges():
        lines.append(f"lineage: {plural(edges, 'edge')} between assets")
    return lines


def _warnings(metadata: "Metadata") -> Iterator[str]:
    settings, catalog = metadata.settings, metadata.catalog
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
    if metadata.problems:
        places = plural(len(metadata.problems), "place")
        yield f"column lineage is unresolved in {places}; `observer lineage` lists them"
