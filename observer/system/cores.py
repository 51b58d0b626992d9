"""Keeps threads that take turns at the GIL on one core, where the system allows it.

Left alone, each wakes on a core that is idle, whose cache has none of the objects that the thread
before it has just used. With quick queries, that costs a quarter of a cycle.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

_CORE_FIELD = 36  # counted from the end of the command's name


def current_core() -> int | None:
    with suppress(OSError):  # only Linux tells
        fields = Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2].split()
        return int(fields[_CORE_FIELD])
    return None


def stay_on(core: int | None) -> None:
    """For the rest of this thread's life, and that of any thread that it starts."""
    if core is not None and sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it, or have taken that core away
            os.sched_setaffinity(0, {core})
