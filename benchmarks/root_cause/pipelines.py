"""Seeded pipelines of real SQL: sources, and models that rename, filter, join, unite and sum."""

from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum
from functools import cached_property
from random import Random

import networkx as nx

FIRST_DAY = date(2025, 1, 6)
DAYS = 49
UNMONITORED = 0.3
HOURS = (2, 3, 4)  # each monitored table is checked once a day, at one of these
_DEEPEST = 6
_FEWEST_DAILY_ROWS = 60


class Use(Enum):
    ID = "id"
    KEY = "key"
    MEASURE = "measure"
    CATEGORY = "category"
    TEXT = "text"
    TIME = "time"


@dataclass(frozen=True)
class Column:
    name: str
    use: Use
    domain: str = ""  # ids and keys of one domain can be joined


@dataclass(frozen=True)
class Table:
    name: str
    select: str  # of a source: all its rows, past and future
    columns: tuple[Column, ...]
    shape: str
    inputs: tuple[str, ...] = ()
    daily_rows: float = 0  # roughly; 0 for a dimension
    summed: bool = False
    depth: int = 0
    is_view: bool = False

    def of(self, *uses):
        return [column for column in self.columns if column.use in uses]

    @property
    def clock(self):
        return next((column.name for column in self.of(Use.TIME)), None)

    @property
    def has_job(self):
        return bool(self.inputs) and not self.is_view


@dataclass
class Pipeline:
    tables: dict[str, Table] = field(default_factory=dict)  # inputs before their readers
    hours: dict[str, int] = field(default_factory=dict)  # of the monitored tables

    @cached_property
    def graph(self):
        graph = nx.DiGraph()
        graph.add_nodes_from(self.tables)
        graph.add_edges_from((s, t.name) for t in self.tables.values() for s in t.inputs)
        return graph

    def downstream(self, names):
        """The tables and all that is made from them, in the order of building."""
        reached = set(names).union(*(nx.descendants(self.graph, name) for name in names))
        return [name for name in self.tables if name in reached]


def generate(seed, size):
    return _Generator(Random(f"pipeline {seed}")).pipeline(size)


def chance(seed, salt):
    """SQL for a number from 0 to 1 that is the same on every run."""
    return f"(md5_number_lower('{salt}:' || {seed}) % 100000 / 100000.0)"


class _Generator:
    def __init__(self, random):
        self.random = random
        self.tables = {}
        self.serial = 0

    def pipeline(self, size):
        for _ in range(max(2, size // 15)):
            self._add(self._dimension())
        for _ in range(max(3, size // 9)):
            self._add(self._events())
        makers = [self._renamed] * 4 + [self._joined] * 6 + [self._summed] * 3
        makers += [self._filtered] * 2 + [
            self._copied,
            self._united,
            self._compared,
            self._unmatched,
        ]
        while len(self.tables) < size:
            parent = self.random.choice([t for t in self.tables.values() if t.depth < _DEEPEST])
            if table := self.random.choice(makers)(parent):
                depth = 1 + max(self.tables[name].depth for name in table.inputs)
                self._add(replace(table, depth=depth, is_view=self.random.random() < 0.2))
        monitored = self.random.sample(list(self.tables), round(size * (1 - UNMONITORED)))
        return Pipeline(self.tables, {name: self.random.choice(HOURS) for name in monitored})

    def _add(self, table):
        self.tables[table.name] = table

    def _name(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def _attributes(self, uses):
        """Columns of a source, each with the SQL that fills it from the row number `i`."""
        filled = []
        for use in uses:
            name = self._name(use.value)
            draw = chance("i", name)
            value = {
                Use.MEASURE: f"(10 + {self.random.randint(20, 400)} * {draw})::DECIMAL(14, 2)",
                Use.CATEGORY: f"'c' || floor({draw} * {self.random.randint(3, 6)})::INT",
                Use.TEXT: f"'Café ' || floor({draw} * 9999)::INT",
            }[use]
            if rate := self.random.choice((0, 0, 0, 0.01, 0.2)) * (use is not Use.CATEGORY):
                value = f"CASE WHEN {chance('i', name + 'null')} >= {rate} THEN {value} END"
            filled.append((Column(name, use), value))
        return filled

    def _dimension(self):
        name = self._name("raw.dimension")
        filled = [(Column(self._name("member") + "_id", Use.ID, name), "i")]
        filled += self._attributes([Use.CATEGORY, Use.MEASURE, Use.TEXT])
        return _table(name, "source", filled, "range(400) t(i)")

    def _events(self):
        name, random = self._name("raw.events"), self.random
        earlier = [table for table in self.tables.values() if table.daily_rows]
        # Some sources tell more about the events of another, as payments do about orders.
        domain = (
            random.choice(earlier).of(Use.ID)[0].domain
            if earlier and random.random() < 0.4
            else name
        )
        rows = (
            self.tables[domain].daily_rows
            if domain != name
            else Random(domain + str(self.serial)).randint(250, 600)
        )
        weekend = Random(f"{domain} {rows}").choice((1.0, 0.8, 0.5))
        dimensions = [table.name for table in self.tables.values() if not table.daily_rows]
        filled = [(Column(self._name("event") + "_id", Use.ID, domain), "i")]
        for dimension in random.sample(dimensions, 2):
            key = Column(self._name("ref") + "_id", Use.KEY, dimension)
            filled.append((key, f"floor({chance('i', key.name)} * 400)::BIGINT"))
        filled += self._attributes([Use.MEASURE, Use.MEASURE, Use.CATEGORY, Use.CATEGORY, Use.TEXT])
        moment = f"to_seconds((d * 86400 + floor({chance('i', domain)} * 86400))::BIGINT)"
        filled.append((Column(self._name("at"), Use.TIME), f"TIMESTAMP '{FIRST_DAY}' + {moment}"))
        daily = f"{rows} * if(d % 7 > 4, {weekend}, 1) * (0.94 + 0.12 * {chance('d', domain)})"
        slots = f"range({DAYS}) a(d), range(1000) b(n)"
        events = f"(SELECT d, d * 1000 + n AS i FROM {slots} WHERE n < {daily})"
        return replace(_table(name, "source", filled, events), daily_rows=rows)

    def _picked(self, table, alias, share=0.75):
        """Some of its columns, a few of them renamed or reworked. Ids and times always stay."""
        picked = []
        for column in table.columns:
            value = f"{alias}.{column.name}"
            if column.use not in (Use.ID, Use.TIME) and self.random.random() > share:
                continue
            if column.use in _REWORKED and self.random.random() < 0.35:
                value = self.random.choice(_REWORKED[column.use]).format(value)
                column = replace(column, name=self._name(column.use.value))
            picked.append((column, value))
        return picked

    def _model(self, shape, parent, filled, rest, others=(), keeps=1.0):
        if (
            parent.daily_rows
            and not parent.summed
            and parent.daily_rows * keeps < _FEWEST_DAILY_ROWS
        ):
            return None
        return replace(
            _table(self._name(f"model.{shape}"), shape, filled, rest),
            inputs=(parent.name, *(other.name for other in others)),
            daily_rows=parent.daily_rows * keeps,
            summed=parent.summed,
        )

    def _renamed(self, parent):
        return self._model("renamed", parent, self._picked(parent, "a"), f"{parent.name} a")

    def _copied(self, parent):
        table = self._model("copied", parent, [(c, c.name) for c in parent.columns], parent.name)
        return table and replace(table, select=f"SELECT * FROM {parent.name}")

    def _filtered(self, parent):
        if not parent.daily_rows or not (columns := parent.of(Use.CATEGORY, Use.MEASURE)):
            return None
        column = self.random.choice(columns)
        test = "> 15" if column.use is Use.MEASURE else "NOT ILIKE '%c0%'"
        rest = f"{parent.name} a WHERE a.{column.name} {test}"
        return self._model("filtered", parent, self._picked(parent, "a"), rest, keeps=0.7)

    def _partners(self, parent):
        """Each key of the parent, with a table that has at most one row for it."""
        return [
            (key, other, own)
            for key in parent.of(Use.ID, Use.KEY)
            for other in self.tables.values()
            for own in other.of(Use.ID)
            if key.domain and own.domain == key.domain and other is not parent
            if parent.daily_rows and other.depth < _DEEPEST
        ]

    def _joined(self, parent):
        if not (partners := self._partners(parent)):
            return None
        key, other, own = self.random.choice(partners)
        kind = self.random.choice(("INNER", "LEFT"))
        filled = self._picked(parent, "a") + [
            (replace(column, name=self._name(column.use.value)), value)
            for column, value in self._picked(other, "b", 0.6)
            if column.use in _REWORKED
        ]
        rest = f"{parent.name} a {kind} JOIN {other.name} b ON b.{own.name} = a.{key.name}"
        keeps = 1.0
        if kind == "INNER" and other.daily_rows:
            keeps = other.daily_rows / self.tables[key.domain].daily_rows
        return self._model(kind.lower(), parent, filled, rest, [other], keeps)

    def _unmatched(self, parent):
        partners = [each for each in self._partners(parent) if each[1].of(Use.CATEGORY)]
        if not partners or self.random.random() < 0.5:
            return None
        key, other, own = self.random.choice(partners)
        match = f"b.{own.name} = a.{key.name} AND b.{other.of(Use.CATEGORY)[0].name} ILIKE '%c1%'"
        rest = f"{parent.name} a WHERE NOT EXISTS (SELECT 1 FROM {other.name} b WHERE {match})"
        return self._model("unmatched", parent, self._picked(parent, "a"), rest, [other], 0.7)

    def _united(self, parent):
        uses = (Use.ID, Use.MEASURE, Use.CATEGORY, Use.TIME)
        fitting = [t for t in self.tables.values() if all(map(t.of, uses)) and t.depth < _DEEPEST]
        if parent not in fitting or len(fitting) < 2:
            return None
        other = self.random.choice([table for table in fitting if table is not parent])
        filled = [(Column(self._name(use.value), use), parent.of(use)[0].name) for use in uses]
        theirs = ", ".join(other.of(use)[0].name for use in uses)
        rest = f"{parent.name} UNION ALL SELECT {theirs} FROM {other.name}"
        return self._model(
            "united", parent, filled, rest, [other], 1 + other.daily_rows / parent.daily_rows
        )

    def _summed(self, parent):
        if not (parent.clock and parent.of(Use.CATEGORY) and parent.of(Use.MEASURE)):
            return None
        groups = parent.of(Use.CATEGORY)
        groups = self.random.sample(groups, self.random.randint(1, min(2, len(groups))))
        function = self.random.choice(("sum", "sum", "avg"))
        measure = self.random.choice(parent.of(Use.MEASURE)).name
        filled = [
            (Column(self._name("day"), Use.TIME), f"{parent.clock}::DATE"),
            *((column, column.name) for column in groups),
            (Column(self._name("total"), Use.MEASURE), f"{function}({measure})::DECIMAL(18, 2)"),
            (Column(self._name("waiting"), Use.MEASURE), "count(*)"),
        ]
        table = self._model("summed", parent, filled, f"{parent.name} GROUP BY ALL")
        return table and replace(table, summed=True)

    def _compared(self, parent):
        fitting = [t for t in self.tables.values() if t.clock and t.of(Use.MEASURE)]
        other = self.random.choice(fitting)
        if parent not in fitting or other is parent or other.depth >= _DEEPEST:
            return None
        a, b = (
            f"(SELECT {t.clock}::DATE AS day, sum({t.of(Use.MEASURE)[0].name}) AS total "
            f"FROM {t.name} GROUP BY 1)"
            for t in (parent, other)
        )
        filled = [(Column(self._name("day"), Use.TIME), "a.day")]
        filled += [(Column(self._name("total"), Use.MEASURE), f"{side}.total") for side in "ab"]
        rest = f"{a} a {self.random.choice(('INNER', 'LEFT'))} JOIN {b} b ON a.day = b.day"
        table = self._model("compared", parent, filled, rest, [other])
        return table and replace(table, summed=True)


_REWORKED = {
    Use.MEASURE: ("{}", "round({} * 1.2, 2)", "coalesce({}, 0)"),
    Use.CATEGORY: ("{}", "upper({})", "coalesce({}, 'unknown')"),
    Use.TEXT: ("{}", "trim({})", "'re: ' || {}"),
}


def _table(name, shape, filled, rest):
    values = ", ".join(f"{value} AS {column.name}" for column, value in filled)
    return Table(name, f"SELECT {values} FROM {rest}", tuple(c for c, _ in filled), shape)
