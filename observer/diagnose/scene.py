"""All that diagnosis knows besides the anomalies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from observer.config.monitors import Monitors, TableSettings
from observer.config.rules import Rules
from observer.diagnose.fit import change_fits
from observer.diagnose.links import Links
from observer.diagnose.owners import Ownership
from observer.diagnose.tags import Tags
from observer.lineage.graph import Graph
from observer.model.catalog import Catalog
from observer.model.findings import Anomaly
from observer.model.lineage import Derivation

_DEFAULT_MONITORS = Monitors.model_validate({})


@dataclass(frozen=True)
class Scene:
    """Keep one for as long as the lineage stays the same: it remembers what it works out."""

    graph: Graph
    catalog: Catalog
    ownership: Ownership
    tags: Tags
    monitored: Mapping[str, TableSettings]
    rules: Rules
    show_values: bool = True
    job_outputs: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def links(self) -> Links:
        return Links(self.graph, self.catalog)

    @cached_property
    def writers(self) -> Mapping[str, Sequence[str]]:
        """The jobs that write each table."""
        writers = defaultdict(list)
        for job, outputs in sorted(self.job_outputs.items()):
            for asset in outputs:
                writers[asset].append(job)
        return dict(writers)

    @cached_property
    def edited(self) -> Sequence[Derivation]:
        """The statements that have ever been seen to change."""
        derivations = (each for own in self.graph.derivations.values() for each in own)
        return [each for each in derivations if each.previous_sql and each.changed_at]

    def alerts(self, anomaly: Anomaly) -> bool:
        """Whether it is reason enough for an incident. Any anomaly can be the root of one."""
        watched = anomaly.job is not None or anomaly.asset in self.monitored
        return watched and not anomaly.suspect and not anomaly.silenced

    def monitors(self, asset: str) -> Monitors:
        """A table that has no monitors is measured, when it is, with the default ones."""
        return self.monitored[asset].monitors if asset in self.monitored else _DEFAULT_MONITORS

    def changes(self, asset: str, anomaly: Anomaly) -> list[Derivation]:
        """The statements that write the asset and changed shortly before the anomaly."""
        return [d for d in self.graph.derivations.get(asset, ()) if change_fits(d, anomaly)]

    def name(self, anomaly: Anomaly) -> str:
        return self.catalog.headline(anomaly).subject
