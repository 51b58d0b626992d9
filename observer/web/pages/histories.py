"""Charts of what the store holds. No warehouse is asked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property

import sqlalchemy as sa

from observer.checks.charts import chart, judged_series
from observer.checks.check import Check
from observer.checks.jobs.job import began
from observer.checks.jobs.pace import job_chart
from observer.diagnose.evidence.probes import may_show
from observer.metadata.snapshot import Metadata
from observer.model.charts import Chart
from observer.model.findings import Anomaly, Kind
from observer.model.incidents import Incident
from observer.model.jobs import RunState
from observer.model.scans import Metric, Series, Stat
from observer.model.states import JobState, TableState
from observer.runtime import Runtime
from observer.series.subject import Subject
from observer.store import jobs
from observer.store import tables as stored_tables
from observer.store.cycles import present
from observer.web.pages.plots import Plot, plot

_MOST_CHARTS = 4  # of columns, and again of jobs
_AFTERMATH = timedelta(days=2)  # how much of the runs after a job's incident its chart shows


class Histories:
    def __init__(self, runtime: Runtime, metadata: Metadata, db: sa.Connection) -> None:
        self._runtime = runtime
        self._metadata = metadata
        self._db = db

    def state(self, asset: str) -> TableState:
        return stored_tables.states_of(self._db, [asset]).get(asset, TableState())

    def of_incident(self, incident: Incident) -> Plot | None:
        """The points that it was judged on, which stand whatever came after."""
        root = incident.diagnosis.root
        if root.job:
            return self.of_job(root.job, incident.resolved_at and incident.resolved_at + _AFTERMATH)
        return self._of_anomaly(root, incident.diagnosis.chart)

    def of_table(self, asset: str, anomalies: Sequence[Anomaly]) -> list[Plot]:
        """What is wrong in its data, and then its rows."""
        own = [anomaly for anomaly in anomalies if not anomaly.job][:_MOST_CHARTS]
        plots = [*map(self._of_anomaly, own), self.of_series(asset, None)]
        return list({each.title: each for each in plots if each}.values())

    def of_column(self, asset: str, column: str) -> Plot | None:
        return self.of_series(asset, Metric(Stat.NULLS, (column,)))

    def of_writers(self, asset: str) -> list[Plot]:
        writers = self._metadata.writers.get(asset, ())
        return list(filter(None, map(self.of_job, writers[:_MOST_CHARTS])))

    def checks(self, asset: str) -> list[tuple[Check, Sequence[Series]]]:
        is_watched = asset in self._metadata.watched
        return list(judged_series(self._subject(asset))) if is_watched else []

    def of_series(
        self,
        asset: str,
        series: Series | None,
        kept: Chart | None = None,
        since: datetime | None = None,
    ) -> Plot | None:
        metadata, drawn = self._metadata, kept
        if asset in metadata.watched:
            drawn = chart(self._subject(asset), series)
            drawn = kept.within(drawn) if kept else drawn
        columns = series.columns if isinstance(series, Metric) else ()
        # A mean is a value from the data, unlike a count or a rate.
        is_shown = all(may_show(metadata, asset, column) for column in columns)
        if drawn is None or (drawn.unit == "mean" and not is_shown):
            return None
        return plot(
            drawn, drawn.title[:1].upper() + drawn.title[1:], metadata.settings.timezone, since
        )

    def of_job(self, name: str, until: datetime | None = None) -> Plot | None:
        runtime = self._runtime
        runs = jobs.runs_of(self._db, name, until or present(self._db, datetime.now(UTC)))
        state = self._jobs.get(name, JobState())
        drawn = job_chart(runs, runtime.entries.job(name), runtime.calendar, state)
        failures = [began(run) for run in runs if run.state is RunState.FAILED]
        return plot(drawn, f"Duration of {name}", runtime.settings.timezone, failures=failures)

    def _of_anomaly(self, anomaly: Anomaly, kept: Chart | None = None) -> Plot | None:
        if anomaly.kind is Kind.SCHEMA:
            return None
        return self.of_series(anomaly.asset or "", anomaly.series, kept, anomaly.since)

    def _subject(self, asset: str) -> Subject:
        return self._runtime.subject(self._metadata, stored_tables.load_record(self._db, asset))

    @cached_property
    def _jobs(self) -> Mapping[str, JobState]:
        return jobs.all_job_states(self._db)
