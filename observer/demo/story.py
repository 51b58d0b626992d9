"""A few healthy nights and a bad one, through the real cycle and the example configuration."""

import os
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from observer.config.loading import load_settings
from observer.config.settings import Settings
from observer.cycle.run import run_cycle
from observer.demo import shop
from observer.demo.runs import nightly_events
from observer.lineage.intake import ingest_events
from observer.model.errors import InputError
from observer.runtime import Runtime

_SHIPPED = Path(__file__).with_name("example")  # only in a wheel
_EXAMPLE = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[2]
_HEALTHY_NIGHTS = 4
# The demo must never reach a real warehouse, store or Slack, so it sees only these variables.
_VARIABLES = ("OBSERVER_LISTEN", "OBSERVER_TOKEN", "OBSERVER_READ_TOKEN")


def set_up(folder: Path) -> Callable[[], Settings]:
    """Copies the example into `folder`, and returns the function that loads it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty; name a new folder")
    leftovers = shutil.ignore_patterns("state.db*", "*.duckdb*", "__pycache__", ".env")
    try:
        for part in ("config", "monitors", "grafana"):
            shutil.copytree(_EXAMPLE / part, folder / part, ignore=leftovers)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    load = partial(load_settings, folder / "config" / "observer.yml", environment)
    if not _stays_in(folder, load()):
        raise InputError(
            f"{_EXAMPLE / 'config'} has been edited to name a warehouse, store or Slack "
            "that the demo would write to; keep your configuration in another folder"
        )
    return load


def _stays_in(folder: Path, settings: Settings) -> bool:
    """In a clone the example is the default configuration too, so people do edit it."""
    urls = settings.store, *(connection.url for connection in settings.connections.values())
    is_local = all(Path(url.database or "").is_relative_to(folder.resolve()) for url in urls)
    return is_local and "warehouse" in settings.connections and not settings.slack.enabled


def play(runtime: Runtime, now: datetime) -> Iterator[str]:
    """Yields a line of narration before each step."""
    database = Path(str(runtime.settings.connections["warehouse"].url.database))
    load = partial(shop.load, database, database.with_name("models"))
    yield "Building a small shop on DuckDB, and watching it through a few healthy nights..."
    ingest_events(runtime.store, list(nightly_events(now)), keep_values=True, now=now)
    for nights_ago in range(_HEALTHY_NIGHTS, 0, -1):
        then = now - timedelta(days=nights_ago)
        load(then.date())
        run_cycle(runtime, then, notify=False)
    yield "Now the iOS app stops sending postcodes, and visits from the TV app stop arriving..."
    load(now.date(), broken=True)
    run_cycle(runtime, now, notify=False)
