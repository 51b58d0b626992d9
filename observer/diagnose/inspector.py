"""The questions that diagnosis may ask of the store and the warehouses."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from observer.metadata.stated import Rule
from observer.model.catalog import Reference
from observer.model.charts import Chart
from observer.model.findings import Anomaly
from observer.model.jobs import Run
from observer.model.scans import Dimension, Metric, Reading
from observer.model.states import TableState


class Orphans(NamedTuple):
    counts: Sequence[tuple[int, int]]  # for each bucket: the rows with a key, and those unmatched
    query: str  # that returns those of the last bucket


class Violations(NamedTuple):
    bad: float
    rows: float  # NaN if they were not counted
    query: str | None


class Inspector(Protocol):
    """In the probes, no edges mean the whole table, and a failure gives nothing."""

    def state(self, asset: str) -> TableState | None:
        """The table as it was last measured, by `inspect` too. Costs no query."""

    def runs(self, job: str) -> Sequence[Run]:
        """Its recent runs, oldest first."""

    def inspect(self, assets: Sequence[str]) -> Mapping[str, TableState | None]:
        """Measures the tables now, monitored or not. None for one that cannot be measured."""

    def chart(self, anomaly: Anomaly) -> Chart | None:
        """Its series as it was judged. Costs no query."""

    def scan(
        self,
        asset: str,
        edges: Sequence[datetime],
        metric: Metric | None,
        dimensions: Sequence[Dimension] = (),
    ) -> Sequence[Reading]:
        """The rows and one metric, for each bucket between the edges and each segment."""

    def orphans(
        self, child: Reference, parent: Reference, edges: Sequence[datetime]
    ) -> Orphans | None:
        """Of the child's keys, those that the parent lacks."""

    def violations(self, rule: Rule, edges: Sequence[datetime]) -> Violations | None:
        """Tries a rule on its table, between two edges."""
