"""A job's lineage, put together from the events of its latest runs, whatever their order.

The latest run that completed says what the job reads and writes. Later runs add to that until
they complete in turn, since a start or a failure rarely tells the whole story.
A table that it does not write keeps its edges for some time, since outputs may vary with the run.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import reduce

import sqlalchemy as sa

from observer.lineage.readers.openlineage.events import LineageEvent
from observer.lineage.readers.source import new_unit
from observer.model.claims import (
    TYPED,
    Build,
    Claim,
    Dependency,
    Note,
    Place,
    RunReport,
    Script,
    Unit,
)
from observer.model.jobs import in_namespace
from observer.model.names import join_name, split_name
from observer.store import lineage as stored
from observer.store.jobs import job_names, record_runs

SOURCE = "openlineage"
RETIREMENT = timedelta(days=100)  # longer than a quarter
_OTHER_RUNS = 3  # kept beside those that completed
_SETTLED_RUNS = 50
RECENT = timedelta(days=35)  # a daily job may write one of its tables once a month


def record_events(db: sa.Connection, events: Sequence[LineageEvent], now: datetime) -> None:
    # Its lock lasts until the commit, and so guards the reports too.
    names = job_names(db, ((event.job, event.namespace) for event in events if event.job))
    events = [
        _named(event, names[event.job, event.namespace]) if event.job else event for event in events
    ]
    record_runs(db, [run for event in events for run in (event.run, *event.tests) if run])
    by_key: dict[str, list[LineageEvent]] = defaultdict(list)
    for event in events:
        by_key[event.key].append(event)
    known, units, changed = stored.load_reports(db, SOURCE, by_key), [], {}
    for key, group in by_key.items():
        before = known.get(key, ())
        after = reduce(_added, (event.report for event in group), before)
        if after == before:
            continue
        claim = _claim(group[0].job, after)
        if not before or claim != _claim(group[0].job, before):
            units.append(new_unit(SOURCE, key, claim))
        changed[key] = after
    stored.save_units(db, units)
    stored.save_reports(db, SOURCE, changed, now)


def _named(event: LineageEvent, job: str) -> LineageEvent:
    """A task that needs its namespace to be told apart has a parent that does too."""
    run = event.run
    if run and job != run.job:
        run = replace(run, job=job, parent=run.parent and in_namespace(run.parent, run.namespace))
    return replace(event, job=job, run=run)


def retired(units: Sequence[Unit]) -> set[stored.Key]:
    """The jobs that have long been silent while others reported."""
    heard = {u.id: u.seen_at for u in units if u.claim.lapses and u.seen_at}
    latest = max(heard.values(), default=None)
    return {key for key, seen_at in heard.items() if latest and latest - seen_at > RETIREMENT}


def _added(reports: tuple[RunReport, ...], new: RunReport) -> tuple[RunReport, ...]:
    by_run = {report.run: report for report in reports}
    by_run[new.run] = _merged(by_run[new.run], new) if new.run in by_run else new
    ordered = sorted(by_run.values(), key=lambda report: (report.at, report.run))
    settled: list[RunReport] = []
    for report in filter(_is_settled, ordered):
        earlier = (_without_outputs_of(report, each) for each in settled)
        settled = [*(e for e in earlier if e.outputs and report.at - e.at < RECENT), report]
    # An earlier run that has not ended is kept: it may overlap, and complete last.
    others = [report for report in ordered if not _is_settled(report)]
    kept = {report.run: report for report in (*settled[-_SETTLED_RUNS:], *others[-_OTHER_RUNS:])}
    return tuple(kept[report.run] for report in ordered if report.run in kept)


def _without_outputs_of(later: RunReport, report: RunReport) -> RunReport:
    """A later run that names no outputs may have written any."""
    written = {build.target for build in later.outputs}
    left = tuple(build for build in report.outputs if written and build.target not in written)
    return replace(report, outputs=left)


def _is_settled(report: RunReport) -> bool:
    return report.complete and bool(report.outputs or report.sql)


def _overlap(one: RunReport, other: RunReport) -> bool:
    """Whether two runs did the same work, as far as can be told."""
    written = {build.target for build in one.outputs}
    return not (written and other.outputs) or any(b.target in written for b in other.outputs)


def _merged(one: RunReport, other: RunReport) -> RunReport:
    """Datasets add up. A facet that is repeated replaces its predecessor."""
    old, new = sorted((one, other), key=lambda report: (report.at, report.complete))
    outputs = {build.target: build for build in old.outputs}
    for build in new.outputs:
        had = outputs.get(build.target, build)
        links = build.links if build.links or build.target in new.closed else had.links
        outputs[build.target] = Build(build.target, links, build.columns or had.columns)
    notes = {note.place: note for note in old.notes}
    for note in new.notes:
        was = notes.get(note.place, note)
        notes[note.place] = Note(
            note.place,
            owners=note.owners or was.owners,
            tags=note.tags or was.tags,
            columns=note.columns or was.columns,
            aliases=note.aliases or was.aliases,
            tests=tuple({test.job: test for test in (*was.tests, *note.tests)}.values()),
        )
    return replace(
        new,
        complete=old.complete or new.complete,
        inputs=tuple(dict.fromkeys((*old.inputs, *new.inputs))),
        outputs=tuple(outputs.values()),
        closed=tuple(dict.fromkeys((*old.closed, *new.closed))),
        sql=new.sql or old.sql,
        dialect=new.dialect or old.dialect,
        notes=tuple(notes.values()),
        owners=new.owners or old.owners,
    )


def _claim(job: str | None, reports: Sequence[RunReport]) -> Claim:
    start = next((n for n, report in enumerate(reports) if _is_settled(report)), 0)
    tasks: list[RunReport] = []
    for report in reports[start:]:
        same = [n for n, task in enumerate(tasks) if _overlap(task, report)]
        tasks.append(_merged(tasks.pop(same[-1]), report) if same else report)
    whole = reduce(_merged, tasks)
    # Sorted, because producers list datasets in no fixed order and a new claim costs a refresh.
    builds = sorted((b for task in tasks for b in _builds(task)), key=lambda b: str(b.target))
    return Claim(
        origin=SOURCE,
        location=f"job {job}" if job else "a dataset event",
        script=_script(tasks[-1]),
        builds=tuple(builds),
        notes=tuple(sorted(whole.notes, key=lambda note: str(note.place))),
        job=job,
        job_owners=whole.owners,
        lapses=not whole.static,
    )


def _builds(report: RunReport) -> Iterable[Build]:
    """Any input may feed any output, unless a facet says where it goes."""
    placed = {link.source for build in report.outputs for link in build.links}
    for build in report.outputs:
        guessed = [] if build.target in report.closed else report.inputs
        links = {
            Dependency(source) for source in guessed if not build.links or source not in placed
        }
        yield replace(build, links=tuple(sorted(links.union(build.links), key=str)))


def _script(report: RunReport) -> Script | None:
    if report.sql is None:
        return None
    outputs = sorted(build.target for build in report.outputs if build.target)
    home = Place("")
    if named := [*outputs, *sorted(report.inputs)]:
        aliases = {note.place: note.aliases[0] for note in report.notes if note.aliases}
        table = aliases.get(named[0], named[0])
        if table.namespace != TYPED:
            home = table._replace(name=join_name(*split_name(table.name)[:-1]))
    target = outputs[0] if len(outputs) == 1 else None
    return Script(report.sql, (home,), report.dialect, target, rendered=True)
