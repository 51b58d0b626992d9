"""How loud an incident should be: from the size of the fault, and from what it reaches."""

from collections.abc import Iterator, Sequence

from observer.diagnose.propagation.effects import magnitude, of_share, places
from observer.metadata.snapshot import Metadata
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.findings import Anomaly, Aspect
from observer.model.incidents import Affected, Severity

_LARGE = of_share(0.1)
_WIDE = 10  # tables


def severity_of(
    metadata: Metadata, root: Anomaly, symptoms: Sequence[Anomaly], blast_radius: Sequence[Affected]
) -> Severity:
    """A severity stated for the root is final, but for a graver rule that is broken too.

    One stated for a symptom's table is a floor.
    """
    if stated := list(_stated(metadata, root)):
        return _highest([*stated, *(Severity(each.severity) for each in symptoms if each.severity)])
    large = any(
        anomaly.aspect is not Aspect.SLOW and magnitude(anomaly) >= _LARGE
        for anomaly in (root, *symptoms)
    )
    felt = len(blast_radius) >= _WIDE or any(
        affected.asset.startswith(EXPOSURE_PREFIX) for affected in blast_radius
    )
    judged = list(Severity)[large + felt]
    return _highest(
        [judged, *(each for symptom in symptoms for each in _stated(metadata, symptom))]
    )


def _stated(metadata: Metadata, anomaly: Anomaly) -> Iterator[Severity]:
    if anomaly.severity:
        yield Severity(anomaly.severity)
        return
    if anomaly.job and (severity := metadata.entries.job(anomaly.job).severity):
        yield severity
        return
    tables = (metadata.monitored.get(asset) for asset in places(anomaly))
    yield from (table.severity for table in tables if table and table.severity)


def _highest(severities: Sequence[Severity]) -> Severity:
    return max(severities, key=lambda severity: severity.rank)
