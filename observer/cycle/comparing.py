"""Compares tables with their inputs, once both have been measured.

That takes no query. But rows may have come between the two counts, so before a new difference is
believed, both tables are measured once more.
"""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from observer.cycle.executor import ScanExecutor
from observer.cycle.measuring import Measurer
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly
from observer.runtime import Runtime
from observer.store import tables

_SAVED_AT_ONCE = 100


def compare_tables(
    runtime: Runtime,
    metadata: Metadata,
    measurer: Measurer,
    executor: ScanExecutor,
    now: datetime,
) -> None:
    """Those that have been measured, and their readers."""
    repeated: set[str] = set()
    while alarms := _compare(runtime, metadata, measurer, executor.take_measured(), now):
        doubted = set()
        for alarm in alarms:
            for asset in filter(None, (alarm.asset, alarm.relative_to)):
                measurer.doubt(asset, alarm.since)
                doubted.add(asset)
        executor.measure_again(doubted - repeated)
        repeated |= doubted


def _compare(
    runtime: Runtime,
    metadata: Metadata,
    measurer: Measurer,
    measured: Collection[str],
    now: datetime,
) -> list[Anomaly]:
    """Saves the verdicts, and returns the alarms that are new."""
    readers = (reader for asset in measured for reader in metadata.graph.readers(asset))
    due = (
        asset
        for asset in sorted(
            {*measured, *readers} & metadata.watched.keys() - metadata.dropped.keys()
        )
        if metadata.watched[asset].monitors.ratio and metadata.row_sources(asset)
    )
    revisions, alarms = filter(None, map(measurer.compare, due)), list[Anomaly]()
    while batch := list(islice(revisions, _SAVED_AT_ONCE)):
        with runtime.store.write() as db:
            tables.save(db, batch, now)
        alarms += (alarm for revision in batch for alarm in revision.new_alarms)
    return alarms
