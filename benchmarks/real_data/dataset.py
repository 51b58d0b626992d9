"""A data set and its pipeline, as a file in datasets/ declares them."""

from datetime import date, timedelta
from pathlib import Path

import duckdb
import yaml
from pydantic import BaseModel

from benchmarks.real_data.packages import PackagedFile


class Table(BaseModel, extra="forbid", frozen=True):
    select: str
    clock: str | None = None  # for loading a day's rows; observer is not told
    view: bool = False


class Roles(BaseModel, extra="forbid", frozen=True):
    """Where faults go. Columns are those of `events`, but for `dimension_key`."""

    events: str
    key: str
    new_key: str  # SQL for an unused key, given a row and the number of its {copy}
    categories: list[str]  # the first that has a value of the wanted share is used
    amount: str
    identifier: str  # a column with many values, which repeat
    foreign_key: str
    dimension: str
    dimension_key: str
    document: str  # JSON
    field: str  # the path of a number in it
    staging: str  # a model that keeps every row of `events`


class Dataset(BaseModel, extra="forbid", frozen=True):
    name: str
    credit: str
    licence: str
    held_out: bool = False
    holidays: str
    first_day: date
    last_day: date
    files: dict[str, PackagedFile]
    sources: dict[str, Table]
    models: dict[str, Table]  # each after those that it reads
    roles: Roles

    @property
    def tables(self):
        return self.sources | self.models

    @property
    def days(self):
        count = (self.last_day - self.first_day).days + 1
        return [self.first_day + timedelta(days) for days in range(count)]

    def write_archive(self, path):
        """A database with every row that the sources will ever hold."""
        with connect(path) as db:
            db.execute("CREATE SCHEMA raw")
            for name, file in self.files.items():
                read_csv(db, file.csv(name), name)
            for name, table in self.sources.items():
                rows = f"FROM ({table.select})"
                if table.clock:
                    rows += f" WHERE {table.clock} >= '{self.first_day}' ORDER BY {table.clock}, 1"
                else:
                    rows += " ORDER BY 1"
                db.execute(f"CREATE TABLE {name} AS {rows}")


def connect(path=":memory:", **options):
    db = duckdb.connect(path, config={"threads": 1}, **options)
    db.execute("SET TimeZone = 'UTC'")
    return db


def read_csv(db, path, name):
    types = ["BIGINT", "DOUBLE", "VARCHAR"]  # dates are parsed in SQL, and YES stays a word
    db.execute(
        f"CREATE TEMP TABLE {name} AS FROM read_csv(?, sample_size = -1, auto_type_candidates = ?)",
        [str(path), types],
    )


def load_datasets():
    paths = sorted(Path(__file__).with_name("datasets").glob("*.yml"))
    return [Dataset(name=path.stem, **yaml.safe_load(path.read_text())) for path in paths]
