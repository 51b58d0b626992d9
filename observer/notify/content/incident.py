"""What is said about one incident."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from observer.config.settings import Settings
from observer.model.catalog import Catalog
from observer.model.durations import format_duration
from observer.model.findings import Aspect, Kind
from observer.model.incidents import (
    Affected,
    Diagnosis,
    Incident,
    News,
    Resolution,
    Severity,
    Status,
    TimelineEvent,
)
from observer.model.messages import (
    Action,
    Button,
    Line,
    Message,
    Name,
    NameList,
    Row,
    Team,
    joined,
)
from observer.model.wording import day_and_month, plural

MUTE_FOR = timedelta(hours=4)
MOST_EVIDENCE = 5
MOST_OWNER_LINES = 12
LONGEST_PATH = 8
FLAPPING = "It comes and goes, so its changes are not posted for as long as it does"

_SEVERITY_MARKS = {Severity.HIGH: "🔴", Severity.MEDIUM: "🟠", Severity.LOW: "🟡"}
_STATUS_MARKS = {Status.ACKNOWLEDGED: "👀", Status.MUTED: "🔕", Status.RESOLVED: "✅"}
_LABELS = {
    Action.ACKNOWLEDGE: "Acknowledge",
    Action.MUTE: f"Mute {format_duration(MUTE_FOR)}",
    Action.RESOLVE: "Resolve",
    Action.EXPECTED: "This is expected",
    Action.NOISE: "False alarm",
    Action.REOPEN: "Reopen",
}
_DONE = {
    Status.OPEN: Action.REOPEN,
    Status.ACKNOWLEDGED: Action.ACKNOWLEDGE,
    Status.MUTED: Action.MUTE,
}
_NEWS_MARKS = {
    News.ROOT_MOVED: "🔀",
    News.WIDENED: "📈",
    News.LASTING: "⏳",
    News.MERGED: "🔀",
    News.ACKNOWLEDGED: "👀",
    News.RESOLVED: "✅",
    News.RECURRED: "🔁",
    News.REOPENED: "↩️",
}


def incident_message(
    incident: Incident, settings: Settings, catalog: Catalog, *, all_evidence: bool = False
) -> Message:
    """The whole story, for the owners of the root cause."""
    diagnosis = incident.diagnosis
    rows = (
        Row("Status", _status(incident, settings)),
        Row("Root cause", (_root_cause(diagnosis, settings, catalog, mention=True),)),
        Row("Why", _why(diagnosis, None if all_evidence else MOST_EVIDENCE)),
        Row("Unsettled", _runner_up(diagnosis, catalog)),
        Row("Path", _path(diagnosis, catalog)),
        Row("Affects", _affected_by_owner(diagnosis, catalog) or (("Nothing downstream",),)),
    )
    return Message(
        mark(incident),
        headline(diagnosis, catalog),
        tuple(row for row in rows if row.lines),
        _footer(incident, settings),
        tuple(_remarks(diagnosis)),
        page_of(incident, settings),
        _buttons(incident) if settings.slack.app_token and settings.slack.token else (),
        diagnosis.query,
    )


def downstream_message(
    incident: Incident, owners: Collection[str], settings: Settings, catalog: Catalog
) -> Message:
    """For a team that is affected: only its own assets, and the root cause."""
    diagnosis = incident.diagnosis
    theirs = assets_of(owners, diagnosis, catalog)
    nothing = "Nothing else" if set(owners) & set(diagnosis.owners) else "Nothing any more"
    rows = (
        Row("Status", _status(incident, settings)),
        Row("Root cause", (_root_cause(diagnosis, settings, catalog, mention=False),)),
        Row("Affects", ((*joined(map(Team, owners)), ": ", theirs if theirs.names else nothing),)),
    )
    return Message(
        mark(incident) if incident.status is Status.RESOLVED else "⚠️",
        ("Upstream: ", *headline(diagnosis, catalog)),
        tuple(row for row in rows if row.lines),
        _footer(incident, settings),
        url=page_of(incident, settings),
    )


def moved_message(incident: Incident, room: str, settings: Settings, catalog: Catalog) -> Message:
    """What becomes of a message once the incident is another owner's, perhaps in another room."""
    owners = teams(incident.diagnosis.owners, settings, mention=False) or ("no owner",)
    rows = (
        Row("Status", _status(incident, settings)),
        Row("Moved", (("Now with ", *owners, f" in {room}" if room else ""),)),
    )
    return Message(
        mark(incident) if incident.status is Status.RESOLVED else "🔀",
        headline(incident.diagnosis, catalog),
        tuple(row for row in rows if row.lines),
        _footer(incident, settings),
    )


def news_message(
    incident: Incident,
    events: Sequence[TimelineEvent],
    catalog: Catalog,
    footer: tuple[str, ...] = (),
) -> Message:
    """A reply. It names its incident, because through a webhook it stands alone."""
    *earlier, last = events
    return Message(
        _NEWS_MARKS[last.news],
        (root_name(incident.diagnosis, catalog), ": ", _told(incident, last)),
        (Row("Before that", tuple((_told(incident, e),) for e in earlier[-5:])),)
        if earlier
        else (),
        (f"Incident {incident.id}", *footer),
    )


def reminder_message(
    incident: Incident, settings: Settings, catalog: Catalog, now: datetime
) -> Message:
    age = format_duration(now - incident.opened_at)
    owners = teams(incident.diagnosis.owners, settings, mention=True)
    return Message(
        "⏰",
        (root_name(incident.diagnosis, catalog), f": open for {age} and not acknowledged"),
        (Row("Owner", (owners,)),) if owners else (),
        (f"Incident {incident.id}",),
    )


def query_message(incident: Incident, query: str) -> Message:
    footer = f"Incident {incident.id}", "The observer never runs this itself"
    return Message("🔎", ("To see the rows",), footer=footer, query=query)


def ageless(incident: Incident) -> Incident:
    """Without the wording that changes as time passes, such as how long a table has been stale."""
    diagnosis = incident.diagnosis
    root = diagnosis.root
    if root.kind is not Kind.FRESHNESS and root.aspect not in (Aspect.OVERRUNNING, Aspect.MISSED):
        return incident
    return replace(incident, diagnosis=replace(diagnosis, root=replace(root, summary="")))


def mark(incident: Incident) -> str:
    if incident.merged_into:
        return _NEWS_MARKS[News.MERGED]
    return _STATUS_MARKS.get(incident.status) or _SEVERITY_MARKS[incident.diagnosis.severity]


def headline(diagnosis: Diagnosis, catalog: Catalog) -> Line:
    subject, verdict = catalog.headline(diagnosis.root)
    return Name(subject), ": ", verdict


def teams(owners: Iterable[str], settings: Settings, *, mention: bool) -> Line:
    known = settings.owners if mention else {}
    return joined(Team(name, known[name].mention if name in known else ()) for name in owners)


def assets_of(owners: Collection[str], diagnosis: Diagnosis, catalog: Catalog) -> NameList:
    theirs = (a for a in diagnosis.blast_radius if any(owner in owners for owner in a.owners))
    return listing(theirs, catalog)


def listing(affected: Iterable[Affected], catalog: Catalog) -> NameList:
    """What people look at comes first, so that it survives when the list is cut."""
    ranked = sorted(affected, key=lambda a: (a.type in ("table", "view"), a.hops, a.asset))
    return NameList(tuple(Name(catalog.display(a.asset), a.url) for a in ranked))


def page_of(incident: Incident, settings: Settings) -> str | None:
    base = settings.server.public_url
    return f"{base.rstrip('/')}/incidents/{incident.id}" if base else None


def local_time(moment: datetime, settings: Settings) -> str:
    local = moment.astimezone(settings.timezone)
    return f"{day_and_month(local)} {local:%H:%M %Z}"


def root_name(diagnosis: Diagnosis, catalog: Catalog) -> Name:
    return Name(catalog.headline(diagnosis.root).subject)


def _root_cause(
    diagnosis: Diagnosis, settings: Settings, catalog: Catalog, *, mention: bool
) -> Line:
    root = diagnosis.root
    place: Line = (Name(catalog.display(root.asset)),) if root.asset else ()
    if root.asset and (connection := catalog.telling_connection(root.asset)):
        place += (" in ", Name(connection))
    if root.job:
        place += (", job " if place else "job ", Name(root.job))
    return *place, " · ", *(teams(diagnosis.owners, settings, mention=mention) or ("no owner",))


def _why(diagnosis: Diagnosis, most: int | None) -> tuple[Line, ...]:
    evidence = diagnosis.evidence or diagnosis.root.evidence
    lines = tuple((text,) for text in evidence[:most])
    left_out = len(evidence) - len(lines)
    return (*lines, (f"and {left_out} more",)) if left_out else lines


def _runner_up(diagnosis: Diagnosis, catalog: Catalog) -> tuple[Line, ...]:
    other = diagnosis.runner_up
    return (("The cause may instead be ", Name(catalog.display(other))),) if other else ()


def _path(diagnosis: Diagnosis, catalog: Catalog) -> tuple[Line, ...]:
    steps: list[Name | str] = [Name(catalog.display(asset)) for asset in diagnosis.path]
    if len(steps) > LONGEST_PATH:
        steps[3:-3] = [f"({len(steps) - 6} more)"]
    return (joined(steps, " → "),) if len(steps) > 1 else ()


def _affected_by_owner(diagnosis: Diagnosis, catalog: Catalog) -> tuple[Line, ...]:
    groups: dict[tuple[str, ...], list[Affected]] = defaultdict(list)
    for affected in diagnosis.blast_radius:
        groups[affected.owners].append(affected)
    unowned = groups.pop((), [])
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    lines: list[Line] = [
        (*joined(map(Team, owners)), ": ", listing(assets, catalog))
        for owners, assets in ranked[:MOST_OWNER_LINES]
    ]
    if others := ranked[MOST_OWNER_LINES:]:
        names = sorted({owner for owners, _ in others for owner in owners})
        assets = plural(sum(len(assets) for _, assets in others), "more asset")
        lines.append((f"{assets} of ", NameList(tuple(map(Name, names)))))
    if unowned:
        lines.append(("No owner: ", listing(unowned, catalog)))
    return tuple(lines)


def _status(incident: Incident, settings: Settings) -> tuple[Line, ...]:
    latest = {event.news: event for event in incident.own_events}
    if incident.merged_into:
        text = f"Merged into incident {incident.merged_into}"
    elif incident.status is Status.RESOLVED:
        text = _told(incident, latest[News.RESOLVED]) if News.RESOLVED in latest else "Resolved"
    elif incident.status is Status.MUTED:
        text = f"Muted{_by(latest.get(News.MUTED))}"
        if incident.muted_until:
            text += f" until {local_time(incident.muted_until, settings)}"
    elif incident.status is Status.ACKNOWLEDGED:
        text = f"Acknowledged{_by(latest.get(News.ACKNOWLEDGED))}"
    elif again := incident.latest(News.RECURRED, News.REOPENED):
        text = f"Open again since {local_time(again.at, settings)}"
    else:
        return ()
    return ((text,),)


def _by(event: TimelineEvent | None) -> str:
    return f" by {event.actor}" if event and event.actor else ""


def _told(incident: Incident, event: TimelineEvent) -> str:
    detail = f": {event.detail}" if event.detail else ""
    if event.news is not News.RESOLVED:
        return f"{event.text}{_by(event)}{detail}"
    lasted = format_duration(event.at - incident.opened_at)
    return f"{event.text if event.actor else 'Resolved'}{_by(event)} after {lasted}{detail}"


def _footer(incident: Incident, settings: Settings) -> tuple[str, ...]:
    diagnosis = incident.diagnosis
    since = local_time(diagnosis.root.since, settings)
    return f"Incident {incident.id}", f"{diagnosis.severity} severity", f"since {since}"


def _remarks(diagnosis: Diagnosis) -> Iterable[str]:
    root = diagnosis.root
    at_root = {root.asset, *root.outputs} - {None}
    here = sum(symptom.asset in at_root for symptom in diagnosis.symptoms)
    downstream = len(diagnosis.symptoms) - here
    folded = [plural(downstream, "downstream alert")] if downstream else []
    if here:
        folded.append(f"{plural(here, 'other alert')} on the same table")
    if folded:
        verb = "is" if len(diagnosis.symptoms) == 1 else "are"
        yield f"{' and '.join(folded)} {verb} folded into this one."
    if assumed := sum(affected.assumed for affected in diagnosis.blast_radius):
        yield f"{plural(assumed, 'asset')} assumed affected, for lack of column lineage."


def _buttons(incident: Incident) -> tuple[Button, ...]:
    return tuple(Button(_LABELS[action], action, incident.id) for action in offered(incident))


def offered(incident: Incident) -> list[Action]:
    """The actions that are worth a button, as the incident now is."""
    if incident.resolution in (Resolution.RECOVERED, Resolution.MERGED):
        return []
    if incident.resolution is Resolution.MANUAL:  # its fault may well be in the data still
        return [Action.EXPECTED, Action.NOISE, Action.REOPEN]
    if incident.resolution:
        return [Action.REOPEN]
    return [action for action in Action if action is not _DONE[incident.status]]
