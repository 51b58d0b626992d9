"""Rows can land between the scans of a table and of its reader, in one cycle or in two.

The reader would be blamed: for its input's fault, for one that has just been mended, or for a
difference that is none. So whatever such a verdict would rest on is measured once more.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from time import monotonic

from observer.cycle.pending import Pending
from observer.cycle.writer import Outcome
from observer.metadata.snapshot import Metadata
from observer.model.findings import Anomaly

LastScan = Callable[[str], datetime | None]  # of a table, by whichever cycle


class SecondLook:
    """`note` is for the writer's thread, and `take` for the cycle's."""

    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        # On the monotonic clock, and only as far as this cycle knows.
        self._began: dict[str, float] = {}  # when each table's latest scan did
        self._alarmed: dict[str, float] = {}  # when its new alarm was seen
        self._repeated: set[str] = set()
        self._overtaken: deque[str] = deque()

    def note(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.overtaken:
                self._overtaken.append(outcome.asset)
                continue
            if outcome.thorough:
                self._began[outcome.asset] = 0 if outcome.was_recalled else outcome.began
            if outcome.raises_alarm:
                self._alarmed[outcome.asset] = outcome.ended

    def take(self, pending: Pending, last_scan: LastScan) -> set[str]:
        """The tables to measure again. Each gets one such look in a cycle, unless that is lost."""
        while self._overtaken:
            self._repeated.discard(self._overtaken.popleft())
        alarms = pending.new_alarms
        for alarm in alarms:
            self._alarmed.setdefault(alarm.asset or "", monotonic())
        early = {t for a in alarms if not a.relative_to for t in self._early_inputs(a, last_scan)}
        early |= self._views_left_behind(pending)
        compared = {
            t for a in alarms if a.asset and a.relative_to for t in (a.asset, a.relative_to)
        }
        # Ratios wait, since a fresh count of the others often ends them.
        again = early - self._repeated or compared - self._repeated
        self._repeated |= again
        return again & self._metadata.watched.keys()

    def _views_left_behind(self, pending: Pending) -> set[str]:
        """Those that are still faulty below a recovery. A table is given until its next build."""
        tables, below = self._metadata.tables, self._metadata.graph.downstream(pending.recovered)
        faulty = below.intersection(pending.alarms.values(), tables)
        return {asset for asset in faulty if tables[asset].is_view}

    def _early_inputs(self, alarm: Anomaly, last_scan: LastScan) -> list[str]:
        """Those that may have been found healthy before the fault landed."""
        asset = alarm.asset or ""
        inputs = set(self._trusted_inputs(asset, alarm.bad_at, last_scan))
        if any(each in self._alarmed for each in inputs):
            return []
        return [each for each in inputs if self._began.get(each, 0) < self._alarmed[asset]]

    def _trusted_inputs(self, asset: str, since: datetime, last_scan: LastScan) -> Iterator[str]:
        """The nearest ones that diagnosis would not measure for itself."""
        seen, queue = {asset}, [asset]
        while queue:
            for source in self._metadata.graph.inputs(queue.pop()).keys() - seen:
                seen.add(source)
                if source in self._began or ((last := last_scan(source)) and last >= since):
                    yield source
                else:
                    queue.append(source)
