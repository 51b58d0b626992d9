"""What Airflow's provider says of a task: its map index, its retries, and whether it is a gate."""

import re
from datetime import datetime, timedelta

from observer.lineage.readers.documents import Json, at, mapping, number, text

_UNTOLD_DELAY = timedelta(minutes=45)  # the provider sends it only with the full task info
_LONGEST_DELAY = timedelta(days=1)
_QUEUEING = timedelta(minutes=15)  # that a retry may wait for a worker
_SECONDS = re.compile(r"(\d{1,8}(?:\.\d+)?)(?: seconds)?")
_CLOCK = re.compile(r"(?:(\d{1,3}) days?, )?(\d{1,2}):(\d\d):(\d\d)(?:\.\d+)?")
_GATE = re.compile(r"\bobserver['\"]?\s+(?:check|status)\s+([^\n;&|<>)]+)")
_TAKE_A_VALUE = ("--config", "--server", "--at")


def map_index(event: Json) -> int | None:
    index = number(event, "run", "facets", "airflow", "taskInstance", "map_index")
    return None if index is None else int(index)


def retry_by(event: Json, failed_at: datetime) -> datetime | None:
    """None after the last try. Clearing a task gives it all its retries again."""
    facet = mapping(event, "run", "facets", "airflow")
    task, tries = mapping(facet, "task"), int(number(facet, "taskInstance", "try_number") or 0)
    retries = int(number(task, "retries") or 0)
    allowed = number(facet, "taskInstance", "max_tries")
    is_last = tries > allowed if allowed is not None else tries % (retries + 1) == 0
    if is_last or not tries:
        return None
    delay = _duration(at(task, "retry_delay"))
    if task.get("retry_exponential_backoff"):
        delay *= 2 ** min(tries, 10)
    return failed_at + min(delay, _LONGEST_DELAY) + _QUEUEING


def gated_assets(event: Json) -> tuple[str, ...]:
    """Those that the task's command names after `observer check` or `observer status`."""
    found = _GATE.search(text(event, "job", "facets", "sourceCode", "sourceCode") or "")
    words = [word.strip("'\"") for word in found[1].split()] if found else []
    pairs = zip(["", *words], words, strict=False)
    return tuple(w for before, w in pairs if not w.startswith("-") and before not in _TAKE_A_VALUE)


def _duration(value: object) -> timedelta:
    """The provider has written it as a number, as `300.0 seconds` and as `0:05:00`."""
    if found := _SECONDS.fullmatch(str(value)):
        return timedelta(seconds=float(found[1]))
    if found := _CLOCK.fullmatch(str(value)):
        days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
        return timedelta(days, seconds, hours=hours, minutes=minutes)
    return _UNTOLD_DELAY
