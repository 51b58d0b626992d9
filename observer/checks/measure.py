"""One check of one table: plan its scan, read the warehouse, and evaluate every check."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol

from observer.checks import registry
from observer.checks.check import Check, Report
from observer.checks.health import health_of
from observer.checks.lasting import carry_over
from observer.checks.loop import evaluate
from observer.checks.segments.plan import dimensions, segment_metrics
from observer.checks.stated.counting import StatedQueries
from observer.checks.stated.filing import file_stated, without_rules
from observer.checks.stated.results import standing_results, with_figures
from observer.checks.table.freshness import judge_freshness, stated_load_due
from observer.checks.table.notices import table_notices
from observer.checks.table.schema import judge_schema, table_dropped
from observer.config.monitors import Monitors
from observer.metadata.stated import NOTHING
from observer.model.errors import WarehouseError
from observer.model.findings import Anomaly, Aspect, Kind, Notice
from observer.model.lineage import LoadedAt
from observer.model.profiles import Profile, Shape
from observer.model.scans import Reading, Recount, Scan, Window
from observer.model.states import ExpectedRows, Health, History, TableState, Teaching
from observer.model.tables import Table
from observer.series import roles
from observer.series.context import Context
from observer.series.dated import file_dated
from observer.series.figures import rows_with_a_value, without_values
from observer.series.layout import choose_layout, on_basis, unlearned, window
from observer.series.recounts import file_recount, plan_recount
from observer.series.snapshots import close_snapshot, file_whole
from observer.series.subject import Subject

_KEPT_EXPECTATIONS = 8  # buckets; more come of reading a history, and are not asked for again
_NEED_ROLES = ("duplicates", "segments", "nested", "frozen")


class Queries(Protocol):
    """What a check asks of a warehouse."""

    @property
    def counts_cheaply(self) -> bool: ...

    def scan(self, scan: Scan) -> Sequence[Reading]: ...

    def recount(self, table: Table, window: Window, where: str | None) -> Recount: ...

    def loaded_at(self, table: Table, stated: LoadedAt) -> datetime | None: ...

    def documents(
        self, table: Table, column: str, window: Window | None, where: str | None, limit: int
    ) -> Sequence[dict[str, Any]]: ...


class Measured(NamedTuple):
    state: TableState
    history: History


def plan_scan(subject: Subject, now: datetime) -> Scan | None:
    """The one query that serves all checks. None if only the schema can or need be judged."""
    monitors = subject.settings.monitors
    checks = [check for check in registry.all_checks(subject) if check.is_on(monitors)]
    is_broken_view = subject.state.columns and not subject.table.columns
    if not (checks or monitors.freshness or subject.stated) or is_broken_view:
        return None
    if (layout := choose_layout(subject)) is None:
        return None
    subject = on_basis(subject, layout)
    metrics = dict.fromkeys(metric for check in checks for metric in check.metrics(subject))
    divided_by = dimensions(subject)
    within = segment_metrics(subject) if divided_by else ()
    known = subject.history.series
    if known and any(rows_with_a_value(each) not in known for each in divided_by):
        subject = subject.with_state(backfill=True)
    buckets = window(subject, layout, now)
    return Scan(subject.table, tuple(metrics), buckets, subject.settings.where, divided_by, within)


def measure(
    subject: Subject,
    scan: Scan,
    queries: Queries,
    now: datetime,
    ask: StatedQueries | None = None,
    is_unchanged: bool = False,
) -> Measured:
    """`scan` is the planned one, and `ask` serves the table's rules and business metrics.

    If the result has no `scanned_at`, the table turned out to be better measured another way, and
    may be planned and measured again at once.
    """
    previous, layout = subject, choose_layout(subject)
    assert layout
    subject = on_basis(subject, layout)
    if discovered := _discover(subject, scan, queries, now):
        subject = discovered
        scan = plan_scan(subject, now) or scan
    subject, (scan, readings) = without_values(subject), _read(scan, queries)
    if scan.window:
        context = file_dated(subject, layout, without_rules(scan), scan.window, readings, now)
    else:
        context = file_whole(subject, layout, without_rules(scan), readings[0], now)
    profile = context.state.profile
    if (
        context.dated
        and profile.shape
        and not profile.shape.is_dated
        and not subject.settings.profile
    ):
        state = unlearned(context.state)
        profile = replace(state.profile, rejected=profile.timestamp, shape=profile.shape)
        return Measured(replace(state, profile=profile, notices=()), History())
    context.remember(watched_since=subject.state.watched_since or now)
    estimate = subject.table.row_estimate
    counted = plan_recount(context, queries.counts_cheaply, estimate)
    while counted:
        counted = file_recount(
            context, counted, queries.recount(subject.table, counted, scan.where), estimate
        )
    if stated := stated_load_due(context):
        context.remember(loaded_at=queries.loaded_at(subject.table, stated))
    if ask and subject.stated:
        file_stated(context, scan, readings, ask, is_unchanged)
    return Measured(_with_schema(previous, _judge(context), now), context.frame.history())


def profile_of(subject: Subject, queries: Queries, now: datetime) -> Profile:
    """As a first check would find it, from no more than a sample and a count of rows by day."""
    monitors = Monitors.model_validate(["volume", "nested"])
    settings = subject.settings.model_copy(update={"monitors": monitors})
    subject = replace(subject, settings=settings, stated=NOTHING)
    if (scan := plan_scan(subject, now)) and scan.window:
        state = measure(subject, scan, queries, now).state
        if state.scanned_at:
            return state.profile
        subject = replace(subject, state=state)
    sampled = _discover(
        subject.with_state(profile=Profile()), Scan(subject.table, (), None), queries, now
    )
    return replace((sampled or subject).profile, shape=subject.profile.shape or Shape.DIMENSION)


def compare_with_inputs(subject: Subject, now: datetime) -> Measured:
    """For a table that has been measured, and so have `subject.inputs`."""
    state, layout = subject.state, choose_layout(subject)
    if layout is None or layout.basis != state.basis or not len(subject.history.starts):
        return Measured(state, subject.history)
    context = Context.of_history(subject, layout, now, fresh=1)
    found = [each for check in registry.OF_INPUTS for each in evaluate(check, context).anomalies]
    if state.scanned_at and state.scan_interval is not None:  # this check's scan is already in
        before = state.scanned_at - timedelta(seconds=state.scan_interval)
        found = [replace(each, healthy_at=before) for each in found]
    else:
        found = [replace(each, healthy_at=None) for each in found]
    others = [each for each in state.anomalies if not each.relative_to]
    anomalies = (*others, *carry_over(state.anomalies, found, now))
    return Measured(replace(context.state, anomalies=anomalies), context.frame.history())


def judge_schema_only(subject: Subject, now: datetime) -> Measured:
    """What else was found stands, for as long as its monitor is on."""
    state, monitors = subject.state, subject.settings.monitors
    on = {check.id for check in registry.all_checks(subject) if check.is_on(monitors)}
    on |= {Kind.FRESHNESS} if monitors.freshness else set()
    names = {None, *(each.settings.name for each in subject.stated)}
    kept = tuple(a for a in state.anomalies if (a.check or a.kind) in on and a.name in names)
    state = replace(state, stated=tuple(standing_results(subject)))
    if monitors.freshness is None:  # nothing else would notice that a dropped table is back
        state = replace(state, arrivals=replace(state.arrivals, resting=False))
    return Measured(_with_schema(subject, replace(state, anomalies=kept), now), subject.history)


def judge_missing(state: TableState, asset: str, now: datetime) -> TableState:
    """The table is gone from the catalog. Whatever else was wrong with it is moot."""
    dropped = [] if state.arrivals.resting else [table_dropped(asset, state, now)]
    anomalies = carry_over(state.anomalies, dropped, now)
    return replace(
        state, checked_at=now, anomalies=anomalies, notices=(), health=Health(), stated=()
    )


def _read(scan: Scan, queries: Queries) -> tuple[Scan, Sequence[Reading]]:
    """A rule that cannot run must not cost the table its scan. Each is then tried by itself."""
    try:
        return scan, queries.scan(scan)
    except WarehouseError as error:
        if type(error) is not WarehouseError or (plain := without_rules(scan)) == scan:
            raise
    return plain, queries.scan(plain)


def _discover(subject: Subject, scan: Scan, queries: Queries, now: datetime) -> Subject | None:
    wanted = any(getattr(subject.settings.monitors, name) for name in _NEED_ROLES)
    if not wanted or (sampling := roles.plan_discovery(subject, scan, now)) is None:
        return None
    (sample,) = queries.scan(sampling)
    documents = {
        name: queries.documents(
            scan.table, name, sampling.window, scan.where, roles.SAMPLED_DOCUMENTS
        )
        for name in roles.nested_columns(subject, sample)
    }
    return roles.with_roles(subject, sample, documents, now)


def _judge(context: Context) -> TableState:
    previous, monitors = context.subject.state, context.settings.monitors

    def run(checks: Iterable[Check]) -> list[tuple[str, Report]]:
        return [
            (next(iter(check.monitors), check.id), evaluate(check, context)) for check in checks
        ]

    reports = [
        *run(registry.OF_VOLUME),
        ("freshness", judge_freshness(context)),
        *run(registry.OF_CONTENT),
        *run(registry.stated_checks(context.subject)),
    ]
    anomalies = [each for _, report in reports for each in report.anomalies]
    anomalies += (each for each in previous.anomalies if each.relative_to and monitors.ratio)
    anomalies = list(carry_over(previous.anomalies, anomalies, context.now))
    notices = [*(each for _, report in reports for each in report.notices), *table_notices(context)]
    if not context.dated:
        close_snapshot(context)
    state, first = context.state, context.frame.starts[0]
    is_long = len(state.expected_rows.buckets) > _KEPT_EXPECTATIONS
    return replace(
        state,
        scanned_at=context.now,
        scan_interval=_scan_interval(previous, context.now),
        judged_under=context.subject.terms,
        backfill=False,
        anomalies=_without_shortfall_of_staleness(anomalies),
        notices=tuple(notices),
        health=health_of(context, reports),
        stated=tuple(with_figures(context, anomalies)),
        feedback=tuple(
            f for f in state.feedback if f.start >= first or f.teaches is Teaching.NOISE
        ),
        expected_rows=ExpectedRows() if is_long else state.expected_rows,
    )


def _scan_interval(previous: TableState, now: datetime) -> float | None:
    """A second look in one cycle is no new check."""
    last = previous.scanned_at
    return (now - last).total_seconds() if last and last != now else previous.scan_interval


def _with_schema(subject: Subject, state: TableState, now: datetime) -> TableState:
    previous, (schema, columns) = subject.state, judge_schema(subject, now)
    return replace(
        state,
        checked_at=now,
        columns=columns,
        anomalies=carry_over(previous.anomalies, [*schema.anomalies, *state.anomalies], now),
        notices=_standing(previous.notices, [*state.notices, *schema.notices], now),
    )


def _without_shortfall_of_staleness(anomalies: list[Anomaly]) -> tuple[Anomaly, ...]:
    """Rows that are short because the table has stopped are part of its being stale."""
    stale = (each for each in anomalies if each.kind is Kind.FRESHNESS)
    if all(each.suspect and each.healthy_at for each in stale):
        return tuple(anomalies)
    return tuple(a for a in anomalies if a.name or (a.kind, a.aspect) != (Kind.VOLUME, Aspect.LOW))


def _standing(old: Iterable[Notice], new: Iterable[Notice], now: datetime) -> tuple[Notice, ...]:
    notices = {each.topic: each for each in old if each.until and each.until > now}
    notices |= {each.topic: each for each in new if not each.until or each.until > now}
    return tuple(notices.values())
