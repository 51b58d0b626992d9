"""Charts of what the store holds. No warehouse is asked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property

import sqlalchemy as sa

from observer.checks.charts import chart, job_chart
from observer.metadata.snapshot import Metadata
from observer.metadata.tags import PII
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.states import JobState, TableState
from observer.runtime import Runtime
from observer.store import jobs
from observer.store import tables as stored_tables
from observer.web.pages.plots import Plot, plot

_MOST_CHARTS = 4  # of columns, and again of jobs


class Histories:
    def __init__(self, runtime: Runtime, metadata: Metadata, db: sa.Connection) -> None:
        self._runtime = runtime
        self._metadata = metadata
        self._db = db

    def state(self, asset: str) -> TableState:
        return stored_tables.states_of(self._db, [asset]).get(asset, TableState())

    def of_anomaly(self, anomaly: Anomaly) -> Plot | None:
        if anomaly.job:
            return self._of_job(anomaly.job)
        if anomaly.kind is Kind.SCHEMA:
            return None
        return self._of_series(anomaly.asset or "", anomaly.kind, anomaly.column, anomaly.aspect)

    def of_table(self, asset: str, anomalies: Sequence[Anomaly]) -> list[Plot]:
        """What is wrong in its data, and then its rows."""
        own = [anomaly for anomaly in anomalies if not anomaly.job][:_MOST_CHARTS]
        plots = [*map(self.of_anomaly, own), self._of_series(asset, Kind.VOLUME)]
        return list({each.title: each for each in plots if each}.values())

    def of_column(self, asset: str, column: str) -> Plot | None:
        return self._of_series(asset, Kind.NULLS, column)

    def of_writers(self, asset: str) -> list[Plot]:
        writers = self._metadata.writers.get(asset, ())
        return list(filter(None, map(self._of_job, writers[:_MOST_CHARTS])))

    def _of_series(
        self, asset: str, kind: Kind, column: str | None = None, aspect: Aspect | None = None
    ) -> Plot | None:
        metadata = self._metadata
        if asset not in metadata.watched:
            return None
        subject = self._runtime.subject(metadata, stored_tables.load_record(self._db, asset))
        drawn = chart(subject, kind, column, aspect)
        # A mean is a value from the data, unlike a count or a rate.
        if drawn.unit == "mean" and (
            not metadata.settings.evidence.values or metadata.tags.has(asset, column or "", PII)
        ):
            return None
        return plot(drawn, drawn.title[:1].upper() + drawn.title[1:], metadata.settings.timezone)

    @cached_property
    def _jobs(self) -> Mapping[str, JobState]:
        return jobs.all_job_states(self._db)

    def _of_job(self, name: str) -> Plot | None:
        runtime = self._runtime
        runs = jobs.runs_of(self._db, name, datetime.now(UTC))
        level_from = self._jobs.get(name, JobState()).level_from
        drawn = job_chart(runs, runtime.rules.job(name), runtime.calendar, level_from)
        return plot(drawn, f"Duration of {name}", runtime.settings.timezone)
