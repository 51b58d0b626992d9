"""Times one diagnosis of many anomalies on a large graph, and on a tenth of both.

usage: python -m benchmarks.diagnosis_speed

Every table has just been measured, so no probe is needed. Each run starts from a new metadata with
nothing cached, and ends with the incidents.
"""

import gc
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random
from statistics import mean

from observer.config.entries import Entries
from observer.config.settings import Settings
from observer.diagnose.investigate import investigate
from observer.incidents.lifecycle import track
from observer.lineage.graph import Graph
from observer.lineage.loading import Lineage
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.lineage import ColumnEdge, Derivation, Input, Role
from observer.model.names import TableName
from observer.model.states import TableState
from observer.model.tables import Column, Defaults, Family, Table

NOW = datetime(2026, 1, 7, 2, tzinfo=UTC)
DAY = timedelta(days=1)
LAYERS, WIDTH = 5, 20  # of one team's tables
COLUMNS = [f"c{n}" for n in range(20)]
SETTINGS = Settings.model_validate(
    {
        "connections": {"w": {"url": "duckdb:///db"}},
        "tables": [{"name": "*", "column_tags": {"c19": "pii"}}],
        "owners": {f"team{n}": {"assets": [f"team{n}.*"]} for n in range(20)},
    }
)


def name(team, layer, place):
    return TableName("w", "db", f"team{team}", f"t{layer}_{place}")


def warehouse(random, size):
    """Teams build in layers. A tenth of their joins read another team's first two layers."""
    teams, tables, derivations = size // (LAYERS * WIDTH), [], []
    columns = tuple(Column(column, "text", Family.TEXT) for column in COLUMNS)
    for team, layer, place in (
        (t, y, p) for t in range(teams) for y in range(LAYERS) for p in range(WIDTH)
    ):
        tables.append(Table(name(team, layer, place), columns))
        if layer:
            main = name(team, layer - 1, random.randrange(WIDTH))
            other = (
                (team, layer) if random.random() < 0.9 else (random.randrange(teams), min(layer, 2))
            )
            joined = name(other[0], random.randrange(other[1]), random.randrange(WIDTH))
            derivations.append(_derivation(random, tables[-1].id, main.id, joined.id))
    return tables, Graph(derivations)


def _derivation(random, target, main, joined):
    outer, grouped = random.random() < 0.5, random.random() < 0.2
    key = ColumnEdge("c0", None, Role.OUTER_JOIN if outer else Role.JOIN)
    role = Role.AGGREGATE if grouped else Role.VALUE
    own = {key, *(ColumnEdge(c, c, role if c > "c5" else Role.VALUE) for c in COLUMNS[:16])}
    theirs = {key, *(ColumnEdge(c, COLUMNS[16 + n % 4], role) for n, c in enumerate(COLUMNS[1:9]))}
    inputs = (
        Input(main, frozenset(own), filtered=not outer, grouped=grouped),
        Input(joined, frozenset(theirs), optional=outer, filtered=not outer, grouped=grouped),
    )
    return Derivation(target, inputs, tuple(COLUMNS))


def anomalies(random, graph, count):
    """Faults with all their symptoms, until there are so many. Half begin in a source."""
    found, assets = {}, sorted(graph.network)
    sources = [asset for asset in assets if not graph.inputs(asset)]
    start = NOW.replace(hour=0) - DAY
    template = Anomaly(
        None, Kind.VOLUME, Aspect.LOW, "", start, NOW, NOW - DAY, bucket=(start, start + DAY)
    )
    while len(found) < count:
        column = random.choice([None, random.choice(COLUMNS[1:])])
        frontier = [(random.choice(random.choice([sources, assets])), column)]
        while frontier and len(found) < count:
            asset, column = frontier.pop(0)
            anomaly = replace(template, asset=asset, observed=400, expected=1000)
            if column:
                figures = {"column": column, "observed": 0.4, "expected": 0.0}
                anomaly = replace(anomaly, kind=Kind.NULLS, aspect=Aspect.HIGH, **figures)
            if found.setdefault(anomaly.key, anomaly) is anomaly:
                frontier += _symptoms(graph, asset, column)
    return list(found.values())


def _symptoms(graph, asset, column):
    for reader, read in sorted(graph.readers(asset).items()):
        if column:
            yield from sorted((reader, e.target) for e in read.columns if e.source == column)
        else:
            yield reader, COLUMNS[16] if read.optional else None


class Measured:
    """An inspector for a cycle that has measured every table."""

    def __init__(self, tables, found):
        own = {table.id: [] for table in tables}
        for anomaly in found:
            own[anomaly.asset].append(anomaly)
        self.state = {k: TableState(NOW, tuple(v), scanned_at=NOW) for k, v in own.items()}.get

    def runs(self, job):
        return ()

    def inspect(self, assets):
        return {asset: self.state(asset) for asset in assets}

    def chart(self, anomaly):
        return None

    def scan(self, asset, edges, metric, dimensions=()):
        return ()

    def orphans(self, child, parent, edges):
        return None


def measure(size, seed):
    random = Random(seed)
    tables, graph = warehouse(random, size)
    found = anomalies(random, graph, size // 10)
    catalog, entries = Catalog(tables, {"w": Defaults("db", "main", "duckdb")}), Entries(SETTINGS)
    inspector = Measured(tables, found)
    seconds = []
    for _ in range(3):
        gc.collect()
        start = time.process_time()
        metadata = Metadata(SETTINGS, entries, catalog, (), Lineage(graph, {}, {}, (), ()))
        changes = track([], investigate(metadata, found, inspector, [], NOW), NOW, 1)
        seconds.append(time.process_time() - start)
    edges = sum(len(read.columns) for *_, read in graph.network.edges(data="input"))
    affected = sum(len(change.after.diagnosis.blast_radius) for change in changes)
    print(
        f"{size:6,} tables, {edges:7,} column edges, {len(found):5,} anomalies: "
        f"{len(changes):3} incidents that reach {affected:5,} tables, {min(seconds):.2f} s of CPU"
    )
    return min(seconds)


def main():
    small, large = (mean(measure(size, seed) for seed in (1, 2, 3)) for size in (1_000, 10_000))
    print(f"mean {large:.2f} s: ten times the size takes {large / small:.1f} times as long")
    return 0 if large < 2 else 1


if __name__ == "__main__":
    sys.exit(main())
