"""Compares tables with their inputs, once both have been measured. It takes no query."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice

from observer.cycle.measuring import Measurer
from observer.metadata.snapshot import Metadata
from observer.runtime import Runtime
from observer.store import tables

_SAVED_AT_ONCE = 100


def compare_tables(
    runtime: Runtime,
    metadata: Metadata,
    measurer: Measurer,
    measured: Collection[str],
    now: datetime,
) -> None:
    """Those that have been measured, and their readers."""
    readers = (reader for asset in measured for reader in metadata.graph.readers(asset))
    due = (
        asset
        for asset in sorted(
            {*measured, *readers} & metadata.watched.keys() - metadata.dropped.keys()
        )
        if metadata.watched[asset].monitors.ratio and metadata.row_sources(asset)
    )
    revisions = filter(None, map(measurer.compare, due))
    while batch := list(islice(revisions, _SAVED_AT_ONCE)):
        with runtime.store.write() as db:
            tables.save(db, batch, now)
