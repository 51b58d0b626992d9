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
from observer.model.errors import InputError
from observer.runtime import Runtime
from observer.sources.intake import ingest_events

_HEALTHY_NIGHTS = 4
# The demo must never reach a real warehouse, store or Slack, so it sees only these variables.
_VARIABLES = ("OBSERVER_LISTEN", "OBSERVER_TOKEN", "OBSERVER_READ_TOKEN")


def set_up(folder: Path) -> Callable[[], Settings]:
    """Copies the example into `folder`, and returns the function that loads it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty; name a new folder")
    shipped = Path(__file__).with_name("example")
    example = shipped if shipped.is_dir() else Path(__file__).parents[2]
    for part in ("config", "monitors", "grafana"):
        leftovers = shutil.ignore_patterns("state.db*", "*.duckdb*", "__pycache__", ".env")
        shutil.copytree(example / part, folder / part, ignore=leftovers)
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    return partial(load_settings, folder / "config" / "observer.yml", environment)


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
    yield "Now a release of the iOS app stops sending postcodes, and the pipeline runs on them..."
    load(now.date(), broken=True)
    run_cycle(runtime, now, notify=False)
