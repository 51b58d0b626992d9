"""The shape of the SQL that writes a table, as far as its lineage tells."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from observer.lineage.graph import Graph
from observer.model.catalog import EXPOSURE_PREFIX, Catalog
from observer.model.lineage import Input, Role

_STAR = re.compile(r"(?:select|distinct|[,.])\s*\*")


class Reader:
    """Each fact is worked out when it is first asked for. Column names are case-folded."""

    def __init__(self, asset: str, graph: Graph, catalog: Catalog) -> None:
        self.asset = asset
        self.is_exposure = asset.startswith(EXPOSURE_PREFIX)
        self.is_view = asset in catalog.tables and catalog.tables[asset].is_view
        self.inputs = graph.inputs(asset)
        self._derivations = graph.derivations.get(asset, [])

    @cached_property
    def aggregates(self) -> frozenset[str]:
        """The columns that depend on which other rows there are."""
        edges = (edge for read in self.inputs.values() for edge in read.columns)
        over_rows = (edge.target for edge in edges if edge.role in (Role.AGGREGATE, Role.ORDER))
        return names((*over_rows, *(name for each in self._derivations for name in each.tallies)))

    @cached_property
    def blended(self) -> frozenset[str]:
        """The columns that are computed from several, so that their faults add up."""
        return names(column for column, sources in self._sources.items() if sources > 1)

    @cached_property
    def copies(self) -> frozenset[str]:
        """The columns that every statement which writes them passes on unchanged."""
        edges = (
            (edge.target, each.copies)
            for each in self._derivations
            for read in each.inputs
            for edge in read.columns
        )
        computed = names(target for target, copies in edges if target not in copies)
        return names(name for each in self._derivations for name in each.copies) - computed

    @cached_property
    def regrouped(self) -> bool:
        """Whether its own rows are aggregated, and not just those behind an outer join."""
        return any(read.grouped and not read.optional for read in self.inputs.values())

    @cached_property
    def nullable(self) -> frozenset[str]:
        """The columns that come from behind an outer join."""
        return self.fed_by(read for read in self.inputs.values() if read.optional)

    @cached_property
    def filters_outer_join(self) -> bool:
        """Whether a later condition has made an inner or an anti-join of an outer join."""
        keyed = [read for read in self.inputs.values() if outer_keys(read)]
        optional = sum(read.optional for read in keyed)
        return any(read.negated for read in keyed) or len(keyed) - optional > optional

    @cached_property
    def has_star(self) -> bool:
        return _STAR.search(self._sql) is not None

    def sums_first(self, read: Input) -> bool:
        """Whether an optional input is aggregated in a subquery, before it is joined."""
        groups = names(edge.source for edge in read.columns if edge.role is Role.GROUP)
        by_its_keys = bool(groups) and groups == outer_keys(read)
        return read.optional and read.grouped and (by_its_keys or not self.regrouped)

    def mentions(self, column: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(column)}(?!\w)", self._sql) is not None

    def fed_by(self, reads: Iterable[Input]) -> frozenset[str]:
        """A column with no source, such as a subquery's `count(*)`, may come from any input."""
        fed = [edge.target for read in reads for edge in read.columns]
        written = (column for each in self._derivations for column in each.columns)
        sourceless = (column for column in written if column not in self._sources)
        return names((*fed, *sourceless)) if fed else frozenset()

    def joined_on(self, read: Input, key: str | None = None) -> list[Input]:
        """The inputs behind the outer joins that a key of `read`, or any of them, may decide.

        Lineage does not pair keys. An input is ruled out if its keys have namesakes elsewhere.
        """
        own = outer_keys(read)
        if read.optional and len(own) < 2:
            return [read]
        own = own if key is None or read.optional else frozenset([key])
        kept = (outer_keys(each) for each in self.inputs.values() if not each.optional)
        elsewhere = frozenset[str]().union(*kept) - own
        return [
            each
            for each in self.inputs.values()
            if each.optional and (each is read or outer_keys(each) - elsewhere or each.partial)
        ]

    @cached_property
    def _sources(self) -> Counter[str | None]:
        return Counter(edge.target for read in self.inputs.values() for edge in read.columns)

    @cached_property
    def _sql(self) -> str:
        return "\n".join(each.sql or "" for each in self._derivations).casefold()


def outer_keys(read: Input) -> frozenset[str]:
    return names(edge.source for edge in read.columns if edge.role is Role.OUTER_JOIN)


def names(columns: Iterable[str | None]) -> frozenset[str]:
    return frozenset(column.casefold() for column in columns if column)
