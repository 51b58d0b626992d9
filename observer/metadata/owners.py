"""Who answers for an asset or a job."""

from collections.abc import Iterable, Mapping, Sequence

from observer.config.settings import Settings
from observer.lineage.graph import Graph
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.jobs import names_of
from observer.model.names import Pattern, PatternIndex, glob_matches, specificity, table_name


class Ownership:
    """The configuration wins over contracts, and those over what dbt and OpenLineage say.

    Among its patterns the most specific wins, and then the later one.
    """

    def __init__(
        self,
        settings: Settings,
        graph: Graph,
        job_owners: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        owners = settings.owners.items()
        assets = [(pattern, name) for name, owner in owners for pattern in owner.assets]
        self._tables = PatternIndex((Pattern.parse(pattern), name) for pattern, name in assets)
        self._teams = PatternIndex((t.pattern, t.team) for t in settings.tables if t.team)
        self._others = _strongest_first(assets)
        self._jobs = _strongest_first((job, name) for name, owner in owners for job in owner.jobs)
        self._exposures = {EXPOSURE_PREFIX + each.name: each.owner for each in settings.exposures}
        self._spellings = {name.casefold(): name for name in settings.owners}
        self._annotations = graph.annotations
        self._job_owners = job_owners or {}
        self._known: dict[str, tuple[str, ...]] = {}

    def of_asset(self, asset: str) -> tuple[str, ...]:
        if asset not in self._known:
            reported = (name for note in self._annotations.get(asset, ()) for name in note.owners)
            self._known[asset] = self._spelt(self._configured(asset) or reported)
        return self._known[asset]

    def of_job(self, job: str, outputs: Sequence[str] = ()) -> tuple[str, ...]:
        """A job that has no owner goes to the owners of the tables that it writes."""
        return self._spelt(
            next(filter(None, (_first_match(self._jobs, each) for each in names_of(job))), ())
            or self._job_owners.get(job)
            or [owner for asset in outputs for owner in self.of_asset(asset)]
        )

    def _configured(self, asset: str) -> Sequence[str]:
        if self._exposures.get(asset):
            return self._exposures[asset]
        if name := table_name(asset):
            return (self._tables.matching(name) or self._teams.matching(name))[-1:]
        if asset.startswith(EXPOSURE_PREFIX) and any(
            note.owners for note in self._annotations.get(asset, ())
        ):
            # A catch-all that was written for tables does not take a dashboard from its owner.
            named = [entry for entry in self._others if specificity(entry[0])[1]]
            return _first_match(named, asset.removeprefix(EXPOSURE_PREFIX))
        return _first_match(self._others, asset.removeprefix(EXPOSURE_PREFIX))

    def _spelt(self, names: Iterable[str]) -> tuple[str, ...]:
        """As the configuration spells them, so that dbt's `Finance` finds the team's channel."""
        return tuple(dict.fromkeys(self._spellings.get(name.casefold(), name) for name in names))


def _strongest_first(entries: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return sorted(entries, key=lambda entry: specificity(entry[0]))[::-1]


def _first_match(entries: Sequence[tuple[str, str]], name: str) -> tuple[str, ...]:
    return next(((owner,) for pattern, owner in entries if glob_matches(pattern, name)), ())
