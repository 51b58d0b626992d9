"""The outcome of trying a channel."""

from collections.abc import Callable
from dataclasses import dataclass

from observer.notify.channels.base import DeliveryError

TIMEOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class ProbeResult:
    ok: bool
    text: str
    is_warning: bool = False  # it passes, but is probably not what was meant


def attempt(subject: str, call: Callable[[], str]) -> ProbeResult:
    try:
        return ProbeResult(True, f"{subject} {call()}")
    except DeliveryError as error:
        return ProbeResult(False, f"{subject}: {error}")
