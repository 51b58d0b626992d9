"""The lineage graph: assets as nodes, with the column edges kept on the table edges."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import networkx as nx

from observer.model.lineage import Annotation, Derivation, Exposure, Input


class Graph:
    def __init__(
        self,
        derivations: Iterable[Derivation] = (),
        exposures: Iterable[Exposure] = (),
        annotations: Iterable[Annotation] = (),
    ) -> None:
        self.exposures = {exposure.id: exposure for exposure in exposures}
        self.annotations: dict[str, list[Annotation]] = {}
        for annotation in annotations:
            self.annotations.setdefault(annotation.asset, []).append(annotation)
        self.derivations: dict[str, list[Derivation]] = {}
        self.network: nx.DiGraph[str] = nx.DiGraph()
        self.network.add_nodes_from(self.exposures)
        reports: dict[tuple[str, str], list[Input]] = defaultdict(list)
        for derivation in derivations:
            self.derivations.setdefault(derivation.target, []).append(derivation)
            self.network.add_node(derivation.target)
            for read in derivation.inputs:
                reports[read.source, derivation.target].append(read)
        for (source, target), reads in reports.items():
            self.network.add_edge(source, target, input=_merge(reads))

    def inputs(self, asset: str) -> Mapping[str, Input]:
        """How `asset` reads each of its sources."""
        return {k: edge["input"] for k, edge in self.network.pred.get(asset, {}).items()}

    def readers(self, asset: str) -> Mapping[str, Input]:
        """How each of its readers reads `asset`."""
        return {k: edge["input"] for k, edge in self.network.succ.get(asset, {}).items()}

    def upstream(self, assets: Iterable[str]) -> set[str]:
        """The assets and all that they are made from."""
        return _reachable(self.network.reverse(copy=False), assets)

    def downstream(self, assets: Iterable[str]) -> set[str]:
        """The assets and all that is made from them."""
        return _reachable(self.network, assets)

    @cached_property
    def columns(self) -> Mapping[str, tuple[str, ...]]:
        """Every asset, with the columns that lineage knows it to have."""
        found: dict[str, dict[str, None]] = {asset: {} for asset in self.network}
        for asset, derivations in self.derivations.items():
            found[asset].update((name, None) for each in derivations for name in each.columns)
        for source, target, read in self.network.edges(data="input"):
            for edge in sorted(read.columns, key=lambda edge: edge.source):
                found[source][edge.source] = None
                if edge.target is not None:
                    found[target][edge.target] = None
        return {asset: tuple(columns) for asset, columns in found.items()}


def _reachable(network: "nx.DiGraph[str]", assets: Iterable[str]) -> set[str]:
    start = set(assets)
    layers = nx.bfs_layers(network, [asset for asset in start if asset in network])
    return start.union(*layers)


def _merge(reads: Sequence[Input]) -> Input:
    """One edge from all reports of it. Those that see columns outweigh those that do not."""
    if len(reads) == 1:
        return reads[0]
    best = [read for read in reads if not read.partial] or reads
    return Input(
        source=reads[0].source,
        columns=frozenset().union(*(read.columns for read in reads)),
        optional=all(read.optional for read in best),
        filtered=any(read.filtered for read in best),
        negated=any(read.negated for read in best),
        unioned=any(read.unioned for read in best),
        partial=best[0].partial,
    )
