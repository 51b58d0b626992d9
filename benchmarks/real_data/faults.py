"""The faults of faults.yml, put in terms of one data set's columns."""

from dataclasses import dataclass
from pathlib import Path

import yaml

HARMLESS = "harmless"
SIZES = ("large", "medium", "small")


@dataclass(frozen=True)
class Fault:
    family: str
    kind: str
    size: str
    value: float
    sql: str
    table: str = "events"
    once: bool = False

    @property
    def name(self):
        return f"{self.kind} {self.size}".strip().replace(" ", "-")

    def root(self, dataset):
        return getattr(dataset.roles, self.table)

    def statement(self, db, dataset, day, night):
        """The SQL for the fault's first, second, ... `night`, which loads the rows of `day`."""
        if self.once and night > 1:
            return None
        roles, table = dataset.roles, self.root(dataset)
        clock, archive = dataset.tables[table].clock, f"archive.{roles.events}"
        today = f"{clock}::DATE = DATE '{day}'"
        sampled = f"md5_number_lower('sample' || {roles.key}) % 1000 < {1000 * self.value}"
        category, label = _segment(db, archive, roles.categories, self.value)
        matched = f"{roles.foreign_key} IN (SELECT {roles.dimension_key} FROM {roles.dimension})"
        keys = _adding_up(_shares(db, f"{archive} WHERE {matched}", roles.foreign_key), self.value)
        scaled = f"({roles.document} ->> '$.{roles.field}')::DOUBLE * 60"
        return self.sql.format(
            **roles.model_dump(),
            table=table,
            category=category,
            archive=archive,
            clock=clock,
            size=self.value,
            day=f"DATE '{day}'",
            night=night,
            today=today,
            sampled=sampled,
            some=f"{today} AND {sampled}",
            segment=f"{today} AND {category} = {_literal(label)}",
            keys=f"({', '.join(map(_literal, keys))})",
            fresh=f"t.* REPLACE ({roles.new_key.format(copy='copy')} AS {roles.key})",
            leaf=roles.field.rpartition(".")[2],
            without_field=_patch(roles.field, "NULL"),
            scaled_field=_patch(roles.field, scaled),
        )


def load_faults():
    families = yaml.safe_load(Path(__file__).with_name("faults.yml").read_text())
    return [
        Fault(family, kind, size, value, **declared)
        for family, kinds in families.items()
        for kind, declared in kinds.items()
        for size, value in declared.pop("sizes", {"": 0}).items()
    ]


def _shares(db, rows, column):
    """Each value with its share of the rows, the commonest first."""
    share = "count(*) / sum(count(*)) OVER ()"
    return db.execute(
        f"SELECT {column}, {share} FROM {rows} GROUP BY 1 ORDER BY 2 DESC, 1"
    ).fetchall()


def _segment(db, rows, columns, wanted):
    """A column and a value with about that share of the rows; failing that, the nearest."""
    nearest = []
    for column in columns:
        value, share = min(_shares(db, rows, column), key=lambda each: abs(each[1] - wanted))
        if 2 / 3 * wanted <= share <= 3 / 2 * wanted:
            return column, value
        nearest.append((column, value))
    return nearest[0]


def _adding_up(shares, wanted):
    chosen = []
    for value, share in shares:
        if share <= wanted:
            chosen.append(value)
            wanted -= share
    return chosen


def _patch(path, value):
    for name in reversed(path.split(".")):
        value = f"json_object('{name}', {value})"
    return value


def _literal(text):
    return "'" + text.replace("'", "''") + "'"
