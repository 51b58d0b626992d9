"""Column tags such as `pii`, and the columns that inherit them along lineage."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from observer.config.entries import Entries
from observer.lineage.graph import Graph
from observer.model.catalog import EXPOSURE_PREFIX, Catalog, Reference
from observer.model.lineage import Input
from observer.model.names import glob_matches, table_name
from observer.model.personal import is_personal_name

PII = "pii"
_LOOKS_PERSONAL = "looks personal"  # by its name, or that of a column which it is made from

_matches = lru_cache(maxsize=65_536)(glob_matches)  # column names repeat from table to table


@dataclass(frozen=True, slots=True)
class Tagged:
    asset: str
    column: str | None  # None: an exposure, or any column of a table whose lineage is unresolved
    path: tuple[Reference, ...]  # from where the tag was put to here, both included
    assumed: bool = False  # the path leads through unresolved lineage


class Tags:
    """A tag follows values. A column that only joins or filters passes none on."""

    def __init__(self, entries: Entries, catalog: Catalog, graph: Graph) -> None:
        self._entries = entries
        self._catalog = catalog
        self._graph = graph
        self._reached: dict[str, dict[Reference, Tagged]] = {}
        self._assets: dict[str, set[str]] = {}

    def has(self, asset: str, column: str, tag: str) -> bool:
        reached = self._reach(tag)
        return _key(asset, column) in reached or _key(asset, None) in reached

    def is_personal(self, asset: str, column: str) -> bool:
        """Tagged so, or looking it."""
        found = self._reach(_LOOKS_PERSONAL).get(_key(asset, column))
        return self.has(asset, column, PII) or (found is not None and not found.assumed)

    def within(self, asset: str, tag: str) -> bool:
        """Whether any column of the asset has the tag."""
        if tag not in self._assets:
            self._assets[tag] = {place.asset for place in self._reach(tag)}
        return asset in self._assets[tag]

    def reach(self, tag: str) -> list[Tagged]:
        """Every place that has the tag, each by its shortest path, the nearest first."""
        return list(self._reach(tag).values())

    def _reach(self, tag: str) -> dict[Reference, Tagged]:
        tag = tag.casefold()
        if tag not in self._reached:
            self._reached[tag] = self._spread(tag)
        return self._reached[tag]

    def _spread(self, tag: str) -> dict[Reference, Tagged]:
        reached: dict[Reference, Tagged] = {}
        known = deque(Tagged(*place, (place,)) for place in self._declared(tag))
        assumed: deque[Tagged] = deque()  # waits, so that a known path wins over a guessed one
        while known or assumed:
            here = (known or assumed).popleft()
            if reached.setdefault(_key(here.asset, here.column), here) is not here:
                continue
            for reader, read in sorted(self._graph.readers(here.asset).items()):
                for column, unresolved in _heirs(here.column, reader, read):
                    path = (*here.path, Reference(reader, column))
                    heir = Tagged(reader, column, path, unresolved or here.assumed)
                    (assumed if heir.assumed else known).append(heir)
        return reached

    def _declared(self, tag: str) -> Iterator[Reference]:
        for asset in sorted({*self._catalog.tables, *self._graph.columns}):
            name = table_name(asset)
            if tag == _LOOKS_PERSONAL and name:
                named = (c for c in self._catalog.columns(asset) if is_personal_name(c, name.table))
                yield from (Reference(asset, column) for column in named)
            settings = self._entries.table(name) if name else None
            for pattern, tags in settings.column_tags.items() if settings else ():
                if tag in map(str.casefold, tags):
                    columns = self._catalog.columns(asset) or self._graph.columns.get(asset, ())
                    yield from (Reference(asset, c) for c in columns if _matches(pattern, c))
            for note in self._graph.annotations.get(asset, ()):
                tagged = (column for column, given in note.tags if given.casefold() == tag)
                yield from (Reference(asset, column) for column in sorted(tagged))


def _heirs(column: str | None, reader: str, read: Input) -> Iterator[tuple[str | None, bool]]:
    """The reader's columns that hold values of `column`, and whether that is only assumed."""
    edges = [e for e in read.columns if column is None or e.source.casefold() == column.casefold()]
    if reader.startswith(EXPOSURE_PREFIX):
        if edges or read.partial or not read.columns:
            yield None, False
        return
    for target in sorted(
        {edge.target for edge in edges if edge.target and edge.role.carries_value}
    ):
        yield target, False
    if read.partial:
        yield None, True


def _key(asset: str, column: str | None) -> Reference:
    return Reference(asset, column and column.casefold())
