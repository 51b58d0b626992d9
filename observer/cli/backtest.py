"""`observer backtest`: what would have fired over a table's history."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median
from typing import TYPE_CHECKING, Annotated

import typer

from observer.cli.common import AsJson, Config, finish, metadata_with, open_runtime
from observer.model.wording import plural

if TYPE_CHECKING:
    from observer.config.settings import Settings
    from observer.model.charts import Chart
    from observer.runtime import Runtime
    from observer.series.subject import Subject


def backtest(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A monitored table.")],
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show what would have fired over a table's history. Exits with 1 if anything would have.

    Example: observer backtest raw.orders
    """
    from observer.checks.charts import all_charts
    from observer.metadata.tags import PII
    from observer.report import asset_json, time_json

    with open_runtime(config) as runtime:
        subject = _with_history(runtime, table)
        named = asset_json(subject.table.id, runtime.catalog())
        is_personal = runtime.metadata().tags.within(subject.table.id, PII)
    charts = [chart for chart in all_charts(subject) if chart.points]
    if is_personal or not runtime.settings.evidence.values:
        charts = [_relative(chart) if chart.unit == "mean" else chart for chart in charts]
    series = [
        {
            "title": chart.title,
            "unit": chart.unit,
            "points": [
                {
                    "at": time_json(p.start),
                    "value": p.value,
                    "low": p.low,
                    "high": p.high,
                    "anomalous": p.anomalous,
                }
                for p in chart.points
            ],
        }
        for chart in charts
    ]
    if not as_json:
        _show(named["asset"], charts, runtime.settings)
    fired = any(point.anomalous for chart in charts for point in chart.points)
    finish(named | {"series": series, "errors": []}, as_json, found=fired)


def _relative(chart: "Chart") -> "Chart":
    """A mean is a value from the data. Its ratio to the usual one is not."""
    usual = median([point.value for point in chart.points if point.value] or [1.0])
    points = (
        replace(
            p, value=p.value / usual, low=p.low and p.low / usual, high=p.high and p.high / usual
        )
        for p in chart.points
    )
    return replace(chart, title=f"{chart.title}, relative to its median", points=tuple(points))


def _with_history(runtime: "Runtime", name: str) -> "Subject":
    """A table that has not been checked yet has its history read now, and not stored."""
    from observer.cycle.measuring import Measurer

    now, metadata = datetime.now(UTC), metadata_with(runtime, [name])
    asset = metadata.catalog.resolve(name).asset
    metadata.require_watched(asset)
    measurer = Measurer(runtime, metadata, (), now)
    subject = measurer.subject(asset)
    if subject.history.starts.size:
        return subject
    revision, _ = measurer.measure(asset, on_demand=True)
    return replace(subject, state=revision.state, history=revision.history)


def _show(name: str, charts: Sequence["Chart"], settings: "Settings") -> None:
    from observer.cli.display import console, local_time, plain_table
    from observer.cli.plot import figure, plot

    if not charts:
        console().print(f"{name} has no history yet.")
        return
    out, table = console(), plain_table("Would have fired", "Series", "Value", "Expected")
    for chart in charts:
        fired = [point for point in chart.points if point.anomalous]
        if fired or chart is charts[0]:
            local = [replace(p, start=p.start.astimezone(settings.timezone)) for p in chart.points]
            out.print(f"{name}: {chart.title}", style="bold")
            out.print(*plot(replace(chart, points=tuple(local)), out.width), "", sep="\n")
        for point in fired:
            limits = (figure(x, chart.unit) for x in (point.low, point.high) if x is not None)
            value = figure(point.value, chart.unit)
            table.add_row(
                local_time(point.start, settings), chart.title, value, " to ".join(limits)
            )
    quiet = f"Nothing would have fired in {plural(len(charts[0].points), 'bucket')}."
    out.print(table if table.row_count else quiet)
