"""Real count series: the data sets' tables and large segments, and those of series.yml."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from pydantic import BaseModel

from benchmarks.real_data.dataset import connect, read_csv
from benchmarks.real_data.packages import PackagedFile
from observer.detect.calendar import DAY, HOUR

_FEWEST_ROWS = {DAY: 20, HOUR: 5}  # in a bucket, on average
_MOST_SERIES = {DAY: 8, HOUR: 2}  # of one origin, the largest first
_MOST_BUCKETS = 12 * 7 * 24


@dataclass(frozen=True)
class Counts:
    """Series of one origin, over the same buckets."""

    name: str
    holidays: str | None
    step: int
    starts: np.ndarray  # epoch seconds
    rows: np.ndarray  # [series, bucket]


class Origin(BaseModel, extra="forbid", frozen=True):
    credit: str
    licence: str
    fit: bool = False
    holidays: str | None = None
    hourly: bool = False
    file: PackagedFile
    select: str


def dataset_counts(dataset):
    roles = dataset.roles
    clock = dataset.sources[roles.events].clock
    names = ", ".join(["'all'", *roles.categories])
    select = f"SELECT unnest([{names}]), {clock}, 1 FROM {roles.events}"
    select += f" WHERE {clock}::DATE <= '{dataset.last_day}'"
    with tempfile.TemporaryDirectory() as scratch:
        dataset.write_archive(archive := Path(scratch) / "archive.duckdb")
        with connect(archive) as db:
            return [_counts(db, dataset.name, dataset.holidays, select, s) for s in (DAY, HOUR)]


def other_counts(fit):
    declared = yaml.safe_load(Path(__file__).with_name("series.yml").read_text())
    found = []
    for name, fields in declared.items():
        origin = Origin(**fields)
        if origin.fit == fit:
            with connect() as db:
                read_csv(db, origin.file.csv(name), "source")
                steps = (DAY, HOUR) if origin.hourly else (DAY,)
                found += [_counts(db, name, origin.holidays, origin.select, s) for s in steps]
    return found


def _counts(db, name, holidays, select, step):
    cells = db.execute(
        f"SELECT name, epoch(time)::BIGINT // {step} AS bucket, sum(rows)::DOUBLE AS rows"
        f" FROM ({select}) t(name, time, rows) WHERE name IS NOT NULL GROUP BY ALL"
    ).fetchnumpy()
    names, series = np.unique(cells["name"], return_inverse=True)
    first = cells["bucket"].min()
    rows = np.zeros((len(names), cells["bucket"].max() - first + 1))
    rows[series, cells["bucket"] - first] = cells["rows"]
    starts = (first + np.arange(rows.shape[1])) * step
    rows = rows[np.argsort(-rows.sum(axis=1))[: _MOST_SERIES[step]]]
    rows = rows[rows.mean(axis=1) >= _FEWEST_ROWS[step]]
    label = f"{name}, {'daily' if step == DAY else 'hourly'}"
    return Counts(label, holidays, step, starts[-_MOST_BUCKETS:], rows[:, -_MOST_BUCKETS:])
