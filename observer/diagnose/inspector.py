"""The questions that diagnosis may ask of the store and the warehouses."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol

from observer.model.jobs import Run
from observer.model.scans import Metric, Reading, SegmentCount
from observer.model.states import TableState


class Inspector(Protocol):
    """In `read` and `segments`, no edges mean the whole table, and a failure gives nothing."""

    def state(self, asset: str) -> TableState | None:
        """The table as it was last measured, by `inspect` too. Costs no query."""

    def runs(self, job: str) -> Sequence[Run]:
        """Its recent runs, oldest first."""

    def inspect(self, assets: Sequence[str]) -> Mapping[str, TableState | None]:
        """Measures the tables now, monitored or not. None for one that cannot be measured."""

    def read(self, asset: str, edges: Sequence[datetime], metric: Metric) -> Sequence[Reading]:
        """One metric, for each bucket between the edges."""

    def segments(
        self, asset: str, edges: Sequence[datetime], metric: Metric | None, columns: Sequence[str]
    ) -> Sequence[SegmentCount]:
        """The same, for each value of those of the columns that have few values."""
