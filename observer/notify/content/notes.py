"""Messages that are about no one incident."""

import math
from datetime import timedelta

from observer.config.settings import Settings
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.model.durations import format_duration
from observer.model.incidents import SilenceGroup
from observer.model.messages import Line, Message, Name, Row, Team
from observer.model.reliability import NoisyCheck, Reliability, Scorecard
from observer.model.wording import plural
from observer.notify.content.incident import local_time

MOST_IN_SUMMARY = 5


def trial_message(rows: tuple[Row, ...] = ()) -> Message:
    return Message("👋", ("A test: the observer's alerts will arrive here",), rows)


def silence_line(silence: SilenceGroup, settings: Settings, catalog: Catalog) -> Line:
    terms = silence.terms
    since, until = (local_time(moment, settings) for moment in (terms.start, terms.end))
    return (
        Name(silence.name(catalog)),
        f" and all downstream, {since} to {until}",
        f" ({terms.reason}). " if terms.reason else ". ",
        Name(f"observer unsilence {terms.id}"),
        " ends it",
    )


def summary_message(owner: str, week: Reliability, metadata: Metadata) -> Message:
    settings, card = metadata.settings, week.owners[owner]
    worst = [
        (Name(metadata.catalog.display(asset)), f": {_in_words(own)}")
        for asset, own in week.tables.items()
        if owner in metadata.ownership.of_asset(asset) and (own.incidents or own.healthy_share != 1)
    ]
    noisy = [_noisy_line(each) for each in week.noisiest if owner in each.owners]
    times = {"acknowledge": card.time_to_acknowledge, "resolve": card.time_to_resolve}
    medians = [f"{length_text(time)} to {what}" for what, time in times.items() if time is not None]
    rows = (
        Row("Median time", ((", ".join(medians),),) if medians else ()),
        Row("Least healthy", tuple(worst[:MOST_IN_SUMMARY])),
        Row("Noisiest checks", tuple(noisy[:MOST_IN_SUMMARY])),
    )
    base = settings.server.public_url
    return Message(
        "📊",
        ("The week of ", Team(owner), f": {_in_words(card)}"),
        tuple(row for row in rows if row.lines),
        (f"{local_time(week.since, settings)} to {local_time(week.until, settings)}",),
        url=f"{base.rstrip('/')}/report?since=7d" if base else None,
    )


def share_text(share: float | None) -> str:
    """Rounded down, so that 100% means all."""
    return "–" if share is None else f"{math.floor(round(share * 1_000, 6)) / 10:g}%"


def length_text(length: timedelta | None) -> str:
    return "–" if length is None else format_duration(length)


def _in_words(card: Scorecard) -> str:
    parts = [plural(card.incidents, "incident")]
    if card.noise:
        parts.append(plural(card.noise, "false alarm"))
    if card.healthy_share is not None:
        parts.append(f"healthy {share_text(card.healthy_share)} of the time")
    return ", ".join(parts)


def _noisy_line(check: NoisyCheck) -> Line:
    counts = f"{plural(check.incidents, 'incident')}, {plural(check.noise, 'false alarm')}"
    return Name(check.subject), f" ({check.check}): {counts}"
