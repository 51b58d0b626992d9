"""The rows that a query reads, and what is worked out once for each of them."""

from collections.abc import Iterable

from observer.model.scans import Scan, Window
from observer.model.tables import Column, Table
from observer.warehouse.conditions import check_where
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql import operands, shards
from observer.warehouse.sql.buckets import buckets_of, partition_filter
from observer.warehouse.sql.operands import Operand, column_of


def relation(engine: Engine, table: Table, window: Window | None) -> str:
    if table.is_sharded:
        return shards.union(engine, table, window)
    is_hidden = engine.table_hides_column and table.column(table.name.table)
    return engine.path(table.name) + (" observer_table" if is_hidden else "")


def filtered(
    engine: Engine,
    table: Table,
    window: Window | None,
    where: str | None,
    *conditions: str | None,
    separator: str = " ",
) -> str:
    """What follows FROM. The window only prunes partitions: its bounds go in `conditions`."""
    stated = where and f"({check_where(where, engine.dialect)})"
    every = filter(None, [*conditions, partition_filter(engine, table, window), stated])
    test = f"{separator}AND ".join(every)
    return relation(engine, table, window) + (f"{separator}WHERE {test}" if test else "")


class Source:
    """Collects what a query needs of each row. `sql` then gives those rows, with their bucket.

    Rows that the engine is to hold for several readers are `narrow`: in place of their columns
    they have only the terms that were asked for, which for a long text are a few flags.
    """

    def __init__(self, engine: Engine, scan: Scan, narrow: bool = False) -> None:
        self.engine = engine
        self.buckets = buckets_of(engine, scan.table, scan.window) if scan.window else None
        self._scan = scan
        self._known = {column.name: column for column in scan.table.columns}
        self._operands: dict[tuple[str, str | None], Operand | None] = {}
        self._columns: dict[str, None] = {}
        self._exposed: dict[str, None] = {}
        # Expressions and their aliases. The first stage sees the table, and each of the others
        # the stages before it: documents, then their fields, then those as numbers.
        self._stages: tuple[dict[str, str], ...] = ({}, {}, {})
        self._shown: dict[str, None] = {}
        self._terms: dict[str, str] | None = {} if narrow else None
        self._has_hour = False
        if scan.window:
            self.expose([scan.window.column])

    @property
    def derives(self) -> bool:
        """Whether its rows have values that are too dear to work out for each aggregate."""
        return self._terms is None and (self._has_hour or bool(self._shown))

    @property
    def is_plain(self) -> bool:
        """Whether its rows are a table's own, and so cheap to read again."""
        scan = self._scan
        return not (scan.table.is_view or scan.table.is_sharded or scan.sample or self._shown)

    def column(self, name: str) -> Column:
        return self._known.get(name) or column_of(self._scan.table, name)

    def operand(self, name: str, field: str | None = None) -> Operand | None:
        if (name, field) not in self._operands:
            column = self.column(name)
            if field is None:
                plain = self._operands[name, field] = operands.column_operand(self.engine, column)
                self._columns[plain.value] = None
            else:
                self._operands[name, field] = self._field(column, field)
        return self._operands[name, field]

    def hour(self, name: str) -> str | None:
        window = self._scan.window
        if not (window and self.buckets and self.buckets.hour):
            return None
        if name != window.column and self.column(name) != self.column(window.column):
            return None
        self._has_hour = True
        return "observer_hour"

    def flag(self, condition: str) -> str:
        """A condition on the table's own columns, as one on these rows."""
        return f"{self._show(0, f'CASE WHEN {condition} THEN 1 ELSE 0 END')} = 1"

    def expose(self, names: Iterable[str]) -> None:
        """Columns that the readers of these rows will call by their own names."""
        for name in names:
            column = self.engine.quote(self.column(name).name)
            self._columns[column] = self._exposed[column] = None

    def term(self, sql: str) -> str:
        """What the readers of these rows write for an expression of their operands."""
        if self._terms is None:
            return sql
        return self._terms.setdefault(sql, f"observer_t{len(self._terms)}")

    def sql(self) -> str:
        buckets = self.buckets
        selected = [f"{buckets.number if buckets else 0} AS observer_bucket"]
        if self._terms is None:
            selected += [*self._columns, *self._shown]
        else:
            selected += _aliased(self._terms.items())
            selected += self._exposed
        if buckets:
            selected += [f"{buckets.hour} AS observer_hour"] if self._has_hour else []
            selected += buckets.derived
        if self._scan.sample is not None:
            return self.engine.limited(", ".join(selected), self._staged(), self._scan.sample)
        return f"SELECT {', '.join(selected)}\n  FROM {self._staged()}"

    def _staged(self) -> str:
        scan, buckets = self._scan, self.buckets
        bounds = buckets.bounds if buckets else None
        rows = filtered(self.engine, scan.table, scan.window, scan.where, bounds)
        first, *later = self._stages
        times = buckets.derived if buckets else {}
        if not first and not times:
            return rows
        carried = list(self._columns)
        stages = [[*((sql, alias) for alias, sql in times.items()), *first.items()]]
        stages += [list(stage.items()) for stage in later if stage]
        for stage in stages:
            select = f"SELECT {', '.join([*carried, *_aliased(stage)])} FROM {rows}"
            rows = f"({self.engine.once.format(select) if first else select}) observer_staged"
            carried += [alias for _, alias in stage]
        exact = buckets.exact_bounds if buckets else None
        return f"{rows} WHERE {exact}" if exact else rows

    def _field(self, column: Column, field: str) -> Operand | None:
        engine = self.engine
        if text := operands.member(engine, column, field):
            alias = self._show(0, text)
        else:
            whole = operands.document(engine, column)
            text = whole and operands.json_field(engine, self._derive(0, whole), field)
            if not text:
                return None
            alias = self._show(1, text)
        number = engine.to_number and self._show(2, engine.to_number.format(alias))
        return operands.text_operand(engine, alias, number)

    def _derive(self, stage: int, sql: str) -> str:
        aliases = self._stages[stage]
        return aliases.setdefault(sql, f"observer_{'abc'[stage]}{len(aliases)}")

    def _show(self, stage: int, sql: str) -> str:
        alias = self._derive(stage, sql)
        self._shown[alias] = None
        return alias


def _aliased(stage: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{sql} AS {alias}" for sql, alias in stage]
