"""What an action on an incident brings about, in the words of its timeline and its messages."""

from observer.model.findings import Anomaly, Aspect, Kind
from observer.model.incidents import Incident, Resolution, Status

_EXPECTED = {
    Kind.FRESHNESS: "it is not stale again until new data has come and stopped",
    Kind.SCHEMA: "the new schema is the normal one",
    Kind.JOB_FAILURE: "this is excused, and the next failure or missed run alerts again",
    Kind.DURATION: "the new length of a run is normal",
}
_TAKEN_BACK = {
    Status.ACKNOWLEDGED: "the acknowledgement is taken back",
    Status.MUTED: "the mute is taken back",
    Resolution.EXPECTED: "it no longer counts as expected",
    Resolution.NOISE: "it no longer counts as a false alarm",
}


def consequence(root: Anomaly, how: Resolution) -> str:
    """Of resolving in this way. Empty if it changes nothing but the incident."""
    if how not in (Resolution.EXPECTED, Resolution.NOISE):
        return ""
    if root.aspect is Aspect.DROPPED and not root.column:
        return "the table is meant to be gone"
    if how is Resolution.NOISE and root.kind not in (Kind.SCHEMA, Kind.JOB_FAILURE):
        return "this check now allows such a value, and its usual level stays"
    return _EXPECTED.get(root.kind, "the new level is normal")


def undone(incident: Incident) -> str:
    """By reopening it as it now is."""
    return _TAKEN_BACK.get(incident.resolution or incident.status, "")
