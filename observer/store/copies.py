"""A private copy of what the store knows of tables and lineage, to be changed at will."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from observer.store import anomalies, catalog, lineage, state, tables
from observer.store.database import Store
from observer.store.schema import Moment

_METADATA = (
    catalog.connections,
    catalog.tables,
    lineage.sources,
    lineage.claims,
    lineage.facts,
    state.state,
)
_HISTORY = (tables.states, tables.buckets, anomalies.anomalies)
_ROWS_AT_ONCE = 5_000


@contextmanager
def metadata_copy(url: sa.URL, with_history: bool = False) -> Iterator[Store]:
    """A store that does not exist yet is not made."""
    with TemporaryDirectory(prefix="observer-") as folder:
        place = sa.URL.create("sqlite", database=str(Path(folder, "copy.db")))
        with closing(Store(place)) as copy:
            if url.get_backend_name() != "sqlite" or Path(url.database or "").exists():
                with closing(Store(url)) as store, store.read() as source, copy.write() as target:
                    _copy(source, target, _METADATA + _HISTORY * with_history)
            yield copy


def _copy(source: sa.Connection, target: sa.Connection, copied: Iterable[sa.Table]) -> None:
    for table in copied:
        # Documents stay text, since reading each into the model would take most of the time.
        columns = (
            sa.column(c.name, c.type if isinstance(c.type, Moment) else None) for c in table.c
        )
        plain = sa.table(table.name, *columns)
        target.execute(plain.delete())
        found = source.execute(sa.select(plain).execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in found.mappings().partitions():
            target.execute(plain.insert(), [dict(row) for row in rows])
