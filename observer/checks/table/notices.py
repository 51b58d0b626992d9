"""What is worth knowing about a table whose rows cannot be judged as usual."""

from collections.abc import Iterator
from datetime import timedelta

from observer.checks import wording
from observer.model.durations import format_duration
from observer.model.findings import Notice
from observer.series.context import Context
from observer.series.frame import ROWS
from observer.series.timestamps import timestamp_advice

_LIFE = timedelta(days=7)
_MANY_ROWS = 10_000  # more than a list that is kept by hand


def table_notices(context: Context) -> Iterator[Notice]:
    if context.dated:
        if context.first_run and _seems_monthly(context):
            yield context.notice("monthly", "has rows up to a month's end, and none since", _LIFE)
        return
    rows, before = context.frame.get(ROWS)[-1], dict(context.subject.state.baseline).get(ROWS)
    rejected, monitors = context.state.profile.rejected, context.settings.monitors
    if advice := timestamp_advice(context.subject):
        yield context.notice("timestamp", advice)
    if monitors.volume and context.first_run and not rows:
        yield context.notice("empty", "is empty", _LIFE)
    elif monitors.volume and before == 0 and rows:
        yield context.notice("empty", f"was empty, and now has {wording.rows(rows)}", _LIFE)
    elif monitors.freshness and context.first_run and rejected and rows >= _MANY_ROWS:
        span = format_duration(context.layout.span)
        summary = f"is measured whole, since {rejected} shows no regular loads in the last {span}"
        yield context.notice("timestamp", summary, _LIFE)


def _seems_monthly(context: Context) -> bool:
    """It may as well have stopped then, which only the next load or its absence will show."""
    return bool(context.settings.monitors.freshness) and context.state.profile.loads_monthly
