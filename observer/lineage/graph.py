"""The lineage graph: assets as nodes, with the column edges kept on the table edges."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from observer.lineage.fields import only_fields, paths_of
from observer.model.lineage import Annotation, ColumnEdge, DataTest, Derivation, Exposure, Input

if TYPE_CHECKING:
    import networkx as nx

Layout = tuple[str, tuple[str, ...]]  # an asset and its columns


class Graph:
    def __init__(
        self,
        derivations: Iterable[Derivation] = (),
        exposures: Iterable[Exposure] = (),
        annotations: Iterable[Annotation] = (),
        layouts: Iterable[Layout] = (),
    ) -> None:
        self._layouts = list(layouts)
        self.exposures = {exposure.id: exposure for exposure in exposures}
        self.annotations: dict[str, list[Annotation]] = {}
        for annotation in annotations:
            self.annotations.setdefault(annotation.asset, []).append(annotation)
        self.derivations: dict[str, list[Derivation]] = {}
        reports: dict[tuple[str, str], list[tuple[Derivation, Input]]] = defaultdict(list)
        for derivation in derivations:
            self.derivations.setdefault(derivation.target, []).append(derivation)
            for read in derivation.inputs:
                reports[read.source, derivation.target].append((derivation, read))
        self._inputs: dict[str, dict[str, Input]] = {}
        self._readers: dict[str, dict[str, Input]] = {}
        for (source, target), reads in reports.items():
            self._inputs.setdefault(target, {})[source] = merged = _merge(reads)
            self._readers.setdefault(source, {})[target] = merged

    @cached_property
    def network(self) -> "nx.DiGraph[str]":
        """For networkx's algorithms. It is slow to import, and a quiet cycle needs none of them."""
        import networkx as nx

        network: nx.DiGraph[str] = nx.DiGraph()
        network.add_nodes_from(chain(self.exposures, self.derivations))
        for source, readers in self._readers.items():
            network.add_edges_from((source, k, {"input": read}) for k, read in readers.items())
        return network

    def inputs(self, asset: str) -> Mapping[str, Input]:
        """How `asset` reads each of its sources."""
        return self._inputs.get(asset, {})

    def readers(self, asset: str) -> Mapping[str, Input]:
        """How each of its readers reads `asset`."""
        return self._readers.get(asset, {})

    def upstream(self, assets: Iterable[str]) -> set[str]:
        """The assets and all that they are made from."""
        return _reachable(self._inputs, assets)

    def downstream(self, assets: Iterable[str]) -> set[str]:
        """The assets and all that is made from them."""
        return _reachable(self._readers, assets)

    @cached_property
    def tests(self) -> Mapping[str, tuple[str, DataTest]]:
        """By the name of its job, each test with the asset that it is of."""
        notes = chain.from_iterable(self.annotations.values())
        return {test.job: (note.asset, test) for note in notes for test in note.tests}

    @cached_property
    def predecessors(self) -> Mapping[str, str]:
        """The former table of each model that has been renamed or moved."""
        notes = chain.from_iterable(self.annotations.values())
        return {note.successor: note.asset for note in notes if note.successor}

    def is_abandoned(self, asset: str) -> bool:
        """Whether dbt left it behind or built it outside production, and nothing took it up."""
        notes = self.annotations.get(asset, ())
        writers = (each for each in self.derivations.get(asset, ()) if each.origin != "view")
        is_left = any(note.abandoned for note in notes)
        return is_left and all(each.origin == "query_log" for each in writers)

    @cached_property
    def columns(self) -> Mapping[str, tuple[str, ...]]:
        """Every asset, with the columns that lineage knows it to have."""
        found = columns_known(
            chain.from_iterable(self.derivations.values()),
            chain.from_iterable(self.annotations.values()),
            self._layouts,
        )
        return dict.fromkeys(self.exposures, ()) | found


def columns_known(
    derivations: Iterable[Derivation], annotations: Iterable[Annotation], layouts: Iterable[Layout]
) -> dict[str, tuple[str, ...]]:
    """Every asset that is mentioned, with its columns: in their own order, where that is known."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    mentioned: dict[str, set[str]] = defaultdict(set)
    for derivation in derivations:
        found[derivation.target].update(dict.fromkeys(derivation.columns))
        for read in derivation.inputs:
            mentioned[read.source].update(read.named, (edge.source for edge in read.columns))
            mentioned[derivation.target].update(edge.target for edge in read.columns if edge.target)
    for asset, columns in layouts:
        found[asset].update(dict.fromkeys(columns))
    for annotation in annotations:
        mentioned[annotation.asset].update(column for column, _ in annotation.tags)
    for asset, names in mentioned.items():
        found[asset].update(dict.fromkeys(sorted(names)))
    return {asset: tuple(columns) for asset, columns in found.items()}


def _reachable(neighbours: Mapping[str, Iterable[str]], assets: Iterable[str]) -> set[str]:
    found: set[str] = set()
    layer = set(assets)
    while layer:
        found |= layer
        layer = {other for asset in layer for other in neighbours.get(asset, ())} - found
    return found


def _merge(reports: Sequence[tuple[Derivation, Input]]) -> Input:
    """One edge from all reports of it.

    A report that sees columns outweighs one that merely names the two tables. An unresolved
    statement is another matter, since it may be one more writer. Only a view has no other.
    """
    if len(reports) == 1:
        return reports[0][1]
    reads = [read for _, read in reports]
    is_settled = any(each.origin == "view" and not read.partial for each, read in reports)
    best = [read for each, read in reports if not read.partial or (each.sql and not is_settled)]
    best = best or reads
    columns = frozenset[ColumnEdge]().union(*(read.columns for read in reads))
    named = frozenset[str]().union(*(read.named for read in reads))
    return Input(
        source=reads[0].source,
        columns=columns,
        optional=all(read.optional for read in best),
        filtered=any(read.filtered for read in best),
        negated=any(read.negated for read in best),
        unioned=any(read.unioned for read in best),
        partial=any(read.partial for read in best),
        grouped=all(read.grouped for read in best),
        named=named - {edge.source for edge in columns},
        fields=only_fields([path for read in reads for path in paths_of(read)]),
        joins=frozenset(join for read in reads for join in read.joins),
    )
