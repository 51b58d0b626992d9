"""A fault can land in the middle of a cycle: after a table's scan, and before its reader's.

The reader would be blamed. So inputs that were found healthy too early are measured once more.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from observer.cycle.writer import Outcome
from observer.lineage.graph import Graph


class SecondLook:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._began: dict[str, float] = {}  # when each table's latest scan did
        self._alarmed: set[str] = set()
        self._waiting: deque[tuple[str, float]] = deque()  # a new alarm, and when it was seen
        self._repeated: set[str] = set()

    def note(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.thorough:
                self._began[outcome.asset] = outcome.began
            if outcome.raises_alarm:
                self._alarmed.add(outcome.asset)
                self._waiting.append((outcome.asset, outcome.ended))

    def take(self) -> set[str]:
        """The tables to measure again, each at most once in a cycle."""
        again: set[str] = set()
        while self._waiting:
            asset, seen = self._waiting.popleft()
            inputs = set(self._scanned_inputs(asset))
            if inputs.isdisjoint(self._alarmed):
                again.update(each for each in inputs - self._repeated if self._began[each] < seen)
        self._repeated |= again
        return again

    def _scanned_inputs(self, asset: str) -> Iterator[str]:
        """The nearest ones, past any table that this cycle has not scanned."""
        seen, queue = {asset}, [asset]
        while queue:
            for source in self._graph.inputs(queue.pop()).keys() - seen:
                seen.add(source)
                if source in self._began:
                    yield source
                else:
                    queue.append(source)
