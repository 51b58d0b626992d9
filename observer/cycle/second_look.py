"""Rows can land between two scans: after a table's and before its reader's, or the other way.

The reader would be blamed for its input's fault, or for a difference that is none. So before a new
alarm is diagnosed, what it rests on is measured once more. Another cycle may have raised it.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from time import monotonic

from observer.cycle.writer import Outcome
from observer.lineage.graph import Graph
from observer.model.findings import Anomaly

LastScan = Callable[[str], datetime | None]  # of a table, by whichever cycle


class SecondLook:
    """`note` is for the writer's thread, and `take` for the cycle's."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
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
                self._began[outcome.asset] = outcome.began
            if outcome.raises_alarm:
                self._alarmed[outcome.asset] = outcome.ended

    def take(self, alarms: Collection[Anomaly], last_scan: LastScan) -> set[str]:
        """The tables to measure again, each at most once in a cycle."""
        while self._overtaken:
            self._repeated.discard(self._overtaken.popleft())
        for alarm in alarms:
            self._alarmed.setdefault(alarm.asset or "", monotonic())
        own = (alarm for alarm in alarms if not alarm.relative_to)
        inputs = {table for alarm in own for table in self._early_inputs(alarm, last_scan)}
        compared = {
            t for a in alarms if a.asset and a.relative_to for t in (a.asset, a.relative_to)
        }
        # Ratios wait, since a fresh count of the inputs often ends them.
        again = inputs - self._repeated or compared - self._repeated
        self._repeated |= again
        return again

    def _early_inputs(self, alarm: Anomaly, last_scan: LastScan) -> Collection[str]:
        """Those that may have been found healthy before the fault landed."""
        asset = alarm.asset or ""
        inputs = set(self._trusted_inputs(asset, alarm.bad_at, last_scan))
        if any(each in self._alarmed for each in inputs):
            return ()
        return [each for each in inputs if self._began.get(each, 0) < self._alarmed[asset]]

    def _trusted_inputs(self, asset: str, since: datetime, last_scan: LastScan) -> Iterator[str]:
        """The nearest ones that diagnosis would not measure for itself."""
        seen, queue = {asset}, [asset]
        while queue:
            for source in self._graph.inputs(queue.pop()).keys() - seen:
                seen.add(source)
                if source in self._began or ((last := last_scan(source)) and last >= since):
                    yield source
                else:
                    queue.append(source)
