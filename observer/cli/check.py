"""`observer check`: one whole cycle, now."""

import sys
from collections.abc import Collection
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import (
    AsJson,
    Config,
    ExitStatus,
    deliver,
    open_copy,
    open_runtime,
    print_json,
    warn,
)
from observer.model.durations import parse_time
from observer.model.errors import InputError
from observer.model.findings import OperationalError
from observer.model.incidents import Severity
from observer.model.wording import plural

if TYPE_CHECKING:
    from observer.cycle.run import Scope
    from observer.incidents.standing import Standing
    from observer.runtime import Runtime


def check(
    assets: Annotated[
        list[str] | None,
        typer.Argument(metavar="ASSET", help="Check only these and their upstream."),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Replace the clock: hides later rows, sends nothing."),
    ] = None,
    fail_on: Annotated[
        Severity, typer.Option(case_sensitive=False, help="The least severity that exits with 1.")
    ] = Severity.LOW,
    no_notify: Annotated[bool, typer.Option("--no-notify", help="Send no alert.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the SQL and its cost; scan nothing.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Run one whole cycle now, and deliver its alerts.

    Example, to gate a pipeline: observer check mart.revenue --fail-on high
    """
    from observer.cycle.run import Scope
    from observer.incidents.standing import standing
    from observer.store.cycles import record_replay

    with open_copy(config, with_history=True) if dry_run else open_runtime(config) as runtime:
        now, scope = _moment(runtime, at), Scope(names=assets or ())
        if dry_run:
            raise typer.Exit(_print_plan(runtime, now, scope, as_json))
        _run(runtime, now, scope, notify=not (at or no_notify), quiet=as_json)
        if at:
            with runtime.store.write() as db:
                record_replay(db)
        result = standing(runtime, now=now)
        within = scope.assets(runtime.metadata()) if assets else None
        if as_json:
            print_json(result.to_json())
        else:
            _show(runtime, result, within)
    if any(_concerns(error, within) for error in result.errors):
        raise typer.Exit(ExitStatus.FAILED)
    if _fails(result, within, fail_on):
        raise typer.Exit(ExitStatus.FINDINGS)


def _moment(runtime: "Runtime", at: str | None) -> datetime:
    from observer.cycle.run import last_cycle_at
    from observer.report import time_json

    if at is None:
        return datetime.now(UTC)
    moment, last = parse_time(at, runtime.settings.timezone), last_cycle_at(runtime)
    if last and moment < last.replace(microsecond=0):
        raise InputError(f"--at {at} precedes the last cycle, at {time_json(last)}")
    return moment


def _run(runtime: "Runtime", now: datetime, scope: "Scope", notify: bool, quiet: bool) -> None:
    from observer.cycle.run import run_cycle

    if quiet or not sys.stderr.isatty():
        run_cycle(runtime, now, scope, notify=notify)
    else:
        from observer.cli.progress import progress_bar

        with progress_bar("Checking tables") as progress:
            run_cycle(runtime, now, scope, notify=notify, progress=progress)
    if notify:
        deliver(runtime)


def _fails(result: "Standing", within: Collection[str] | None, least: Severity) -> bool:
    """As a gate for named assets it goes by the data, so that a mute releases no pipeline."""
    if within is None:
        return any(incident.needs_attention(least) for incident in result.incidents)
    return any(f.touches(within) and f.severity.rank >= least.rank for f in result.faults)


def _concerns(error: OperationalError, within: Collection[str] | None) -> bool:
    if within is None or not (error.asset or error.connection):
        return True
    if error.asset:
        return error.asset in within
    return any(asset.startswith(f"{error.connection}:") for asset in within)


def _show(runtime: "Runtime", result: "Standing", within: Collection[str] | None) -> None:
    faults = [fault for fault in result.faults if within is None or fault.touches(within)]
    shown = [f.incident for f in faults if f.incident and not f.incident.resolved_at]
    silences = [
        s for s in result.silences if within is None or not set(within).isdisjoint(s.assets)
    ]
    errors = [error for error in result.errors if _concerns(error, within)]
    notices = [notice for notice in result.notices if within is None or notice.asset in within]
    if faults or silences or notices or errors:
        from observer.cli import display

        display.show_alerts(shown, runtime.settings, result.catalog)
        display.show_unalerted(faults, result.catalog)
        display.show_silences(silences, runtime.settings, result.catalog)
        display.show_notices(notices, result.catalog)
        display.show_errors(errors, result.catalog)
    tables = sum(within is None or asset in within for asset in runtime.metadata().monitored)
    if errors:
        return
    if tables or shown:
        counts = {
            "incident": len(shown),
            "unalerted fault": len(faults) - len(shown),
            "silence": len(silences),
        }
        outcome = ", ".join(plural(n, noun) for noun, n in counts.items() if n) or "all is well"
        print(f"Checked {plural(tables, 'table')}: {outcome}.")
    else:
        warn(f"no table is monitored{'' if within is None else ' there'}; name some under `tables`")


def _print_plan(runtime: "Runtime", now: datetime, scope: "Scope", as_json: bool) -> ExitStatus:
    from observer.cli.display import show_errors
    from observer.cycle.forecast import cost_json, cost_lines
    from observer.cycle.preview import forecast, preview
    from observer.report import asset_json, errors_json

    queries, errors = preview(runtime, now, scope)
    catalog, costs = runtime.metadata().catalog, forecast(runtime, now, scope)
    if as_json:
        listed = [asset_json(asset, catalog) | {"sql": sql} for asset, sql in queries]
        print_json(
            {
                "queries": listed,
                "cost": cost_json(costs, catalog),
                "errors": errors_json(errors, catalog),
            }
        )
    else:
        for _, sql in queries:
            print(f"{sql};\n")
        for line in cost_lines(costs, catalog):
            print(f"-- {' '.join(line.split())}")
        show_errors(errors, catalog)
    return ExitStatus.FAILED if errors else ExitStatus.WELL
