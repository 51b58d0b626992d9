"""The text of /metrics. It is rendered when something changes, so a scrape never waits."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain

import sqlalchemy as sa
from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from observer.incidents.silences import list_silences
from observer.metadata.snapshot import Metadata
from observer.model.incidents import SilenceGroup
from observer.model.states import JobState, TableState
from observer.runtime import Runtime
from observer.store import errors as errors
from observer.store import incidents, jobs, leases, outbox
from observer.store import tables as stored_tables
from observer.web import samples
from observer.web.samples import family, single

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._tables = self._incidents = b""
        # Readings take turns, or an older one could replace a newer.
        self._tables_turn, self._incidents_turn = threading.Lock(), threading.Lock()
        self._counting = threading.Lock()
        self._cycles = Counter({"ok": 0, "failed": 0})
        self._events = Counter({"accepted": 0, "refused": 0})
        self._last_cycle: tuple[float | None, bool | None, datetime | None] = None, None, None
        self._heartbeat: datetime | None = None
        self._config_valid = True
        self._version = version("observer")
        self._process = ProcessCollector(namespace="observer", registry=None)

    def refresh(self, runtime: Runtime) -> None:
        """Reads every table and job. Call it after a cycle."""
        with self._tables_turn:
            self._tables = _text(_watch_families(runtime))
        self.refresh_incidents(runtime)

    def refresh_incidents(self, runtime: Runtime) -> None:
        """Reads what changes between cycles. Cheap enough to call every few seconds."""
        metadata, now = runtime.metadata(), datetime.now(UTC)
        with self._incidents_turn, runtime.store.read() as db:
            self._incidents = _text(
                [
                    *samples.incident_families(metadata, incidents.unresolved(db)),
                    samples.error_family(metadata, errors.all_errors(db)),
                    *_outbox_families(db, runtime.settings.active_channels),
                    *_silence_families(metadata, list_silences(db, now), now),
                    *_query_families(runtime),
                ]
            )

    def cycle_finished(self, seconds: float, ok: bool, now: datetime) -> None:
        with self._counting:
            self._cycles["ok" if ok else "failed"] += 1
            self._last_cycle = seconds, ok, now

    def events_received(self, accepted: int, refused: int) -> None:
        with self._counting:
            self._events.update(accepted=accepted, refused=refused)

    def heartbeat(self, now: datetime) -> None:
        self._heartbeat = now

    def config_loaded(self, ok: bool) -> None:
        self._config_valid = ok

    def render(self) -> bytes:
        return b"".join((_text(self._own_families()), self._incidents, self._tables))

    def _own_families(self) -> Iterator[Metric]:
        seconds, ok, ended = self._last_cycle
        yield family("build_info", "Always 1.", [({"version": self._version}, 1)])
        yield single("heartbeat_timestamp_seconds", "The scheduler's last tick.", self._heartbeat)
        yield single("config_valid", "0 while a changed file is refused.", self._config_valid)
        yield single("last_cycle_timestamp_seconds", "When the last cycle ended.", ended)
        yield single("last_cycle_duration_seconds", "The length of the last cycle.", seconds)
        yield single("last_cycle_success", "1 if the last cycle ran to its end.", ok)
        for name, description, counts in (
            ("cycles", "Cycles since the start.", self._cycles),
            ("lineage_events", "Events received over HTTP.", self._events),
        ):
            by_result = [({"result": result}, count) for result, count in counts.items()]
            yield family(name, description, by_result, "counter")
        yield from self._process.collect()


def _watch_families(runtime: Runtime) -> Iterator[Metric]:
    metadata = runtime.metadata()
    with runtime.store.read() as db:
        tables = {k: v for k, v in stored_tables.all_states(db).items() if k in metadata.monitored}
        job_states = jobs.all_job_states(db)
        attempts = leases.attempts(db)
    every_state: list[TableState | JobState] = [*tables.values(), *job_states.values()]
    return chain(
        samples.table_families(metadata, tables),
        samples.stated_families(metadata, tables),
        samples.job_families(job_states),
        samples.schedule_families(metadata, attempts),
        [samples.anomaly_family(metadata.catalog, every_state)],
    )


def _outbox_families(db: sa.Connection, channels: Iterable[str]) -> Iterator[Metric]:
    backlog = outbox.undelivered(db)
    yield single("undelivered_messages", "Messages that wait for any channel.", backlog.count)
    yield family(
        "channel_undelivered_messages",
        "Messages that wait for one channel.",
        (({"channel": name}, outbox.undelivered(db, name).count) for name in channels),
    )
    yield single(
        "oldest_undelivered_timestamp_seconds", "When the oldest was written.", backlog.oldest
    )


def _silence_families(
    metadata: Metadata, silences: Sequence[SilenceGroup], now: datetime
) -> Iterator[Metric]:
    in_force = [each for each in silences if each.terms.start <= now]
    quiet = metadata.graph.downstream(asset for each in in_force for asset in each.assets)
    yield single(
        "silenced_tables",
        "Monitored tables under a silence.",
        len(quiet & metadata.monitored.keys()),
    )
    yield family(
        "silence_end_timestamp_seconds",
        "When a silence that is in force ends.",
        (
            ({"silence": str(each.terms.id), "asset": each.name(metadata.catalog)}, each.terms.end)
            for each in in_force
        ),
    )


def _query_families(runtime: Runtime) -> Iterator[Metric]:
    stats = runtime.query_stats()
    for name, description, field in (
        ("warehouse_queries", "Queries sent.", "queries"),
        ("warehouse_query_errors", "Queries that failed or timed out.", "errors"),
        ("warehouse_query_seconds", "Time spent in queries.", "seconds"),
    ):
        totals = [
            ({"connection": each}, getattr(stats[each], field) if each in stats else 0)
            for each in runtime.settings.connections
        ]
        yield family(name, description, totals, "counter")


class _Listed(Collector):
    def __init__(self, families: Iterable[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


def _text(families: Iterable[Metric]) -> bytes:
    return generate_latest(_Listed(families))
