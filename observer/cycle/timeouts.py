"""Evidence is a bonus: an alert does not wait long for it, and gains it when it comes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from observer.cycle.executor import ScanExecutor
from observer.diagnose.inspector import Inspector
from observer.model.errors import StoreError
from observer.model.incidents import Diagnosis
from observer.model.scans import Metric, Reading, SegmentCount
from observer.runtime import Retired

log = logging.getLogger(__name__)

T = TypeVar("T")


class BriefInspector:
    """An inspector whose probes give nothing rather than keep a conclusion waiting."""

    def __init__(self, inspector: Inspector, executor: ScanExecutor) -> None:
        self.state, self.runs, self.inspect = inspector.state, inspector.runs, inspector.inspect
        self._inspector = inspector
        self._executor = executor
        self._unanswered: set[str] = set()

    def read(self, asset: str, edges: Sequence[datetime], metric: Metric) -> Sequence[Reading]:
        return self._ask(self._inspector.read, asset, tuple(edges), metric)

    def segments(
        self, asset: str, edges: Sequence[datetime], metric: Metric | None, columns: Sequence[str]
    ) -> Sequence[SegmentCount]:
        return self._ask(self._inspector.segments, asset, tuple(edges), metric, tuple(columns))

    def to_be_continued(self, diagnosis: Diagnosis) -> Diagnosis:
        """A root whose probes were cut short counts as not yet probed."""
        is_complete = diagnosis.root.job or diagnosis.root.asset not in self._unanswered
        return diagnosis if is_complete else replace(diagnosis, probes=None)

    def _ask(self, probe: Callable[..., Sequence[T]], asset: str, *details: Any) -> Sequence[T]:
        answer = None
        if asset not in self._unanswered:  # a later probe may build on an earlier one
            answer = self._executor.ask(
                asset, (asset, *details), partial(_try, probe, asset, details)
            )
        if answer is None:
            self._unanswered.add(asset)
        return answer or ()


def _try(probe: Callable[..., Sequence[T]], asset: str, details: Sequence[Any]) -> Sequence[T]:
    try:
        return probe(asset, *details)
    except (StoreError, Retired):
        raise
    except Exception:  # raised in every conclusion, it would hold back every alert
        log.exception("gathering evidence from %s failed", asset)
        return ()
