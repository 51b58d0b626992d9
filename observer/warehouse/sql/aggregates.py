"""The SQL of each statistic that looks at one row at a time. None where there is none."""

from functools import lru_cache
from typing import NamedTuple

from observer.model.scans import Metric, Stat
from observer.model.tables import Family, Table
from observer.warehouse.conditions import check_where
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.operands import Operand, column_of
from observer.warehouse.sql.patterns import DOCUMENT, PERSONAL, damage_pattern

NEVER = "1 = 0"


class Aggregate(NamedTuple):
    function: str  # of {0}
    argument: str  # null, and so small, in the rows that do not count


@lru_cache(maxsize=65_536)
def aggregate(engine: Engine, stat: Stat, operand: Operand) -> Aggregate | None:
    if stat in (Stat.MAGNITUDE, Stat.LEVEL, Stat.LOG_SIZE):
        return _mean_size(engine, stat, operand)
    if not stat.counts_rows:
        figure = _figure(engine, stat, operand)
        return Aggregate(f"AVG({engine.as_float})", figure) if figure else None
    test = condition(engine, stat, operand)
    return count(test) if test else None


def count(condition: str) -> Aggregate:
    return Aggregate("COUNT({0})", f"CASE WHEN {condition} THEN 1 END")


def condition(engine: Engine, stat: Stat, operand: Operand) -> str | None:
    """Whether the statistic counts a row."""
    number = operand.number
    match stat:
        case Stat.NULLS:
            return f"{operand.value} IS NULL"
        case Stat.NEGATIVES:
            return number and f"{number} < 0"
        case Stat.ZEROS:
            return number and f"{number} = 0"
        case Stat.NON_FINITE if operand.family is Family.NUMBER:
            return engine.non_finite.format(number)
        case Stat.NON_FINITE:
            return NEVER
    return operand.text and _text_condition(engine, stat, operand.text)


def stated_condition(engine: Engine, table: Table, metric: Metric, operand: Operand | None) -> str:
    """That of a MATCHING metric. It may name any of the table's columns."""
    text = metric.detail or ""
    if metric.columns:
        name = engine.quote(column_of(table, metric.columns[0]).name)
        text = text.replace("{0}", operand.value if operand else name)
    return f"({check_where(text, engine.dialect)})"


def _text_condition(engine: Engine, stat: Stat, text: str) -> str | None:
    if stat is Stat.EMPTIES:
        return engine.is_empty.format(text)
    if engine.matches is None:
        return None
    if stat is Stat.CORRUPTED:
        test = engine.matches.format(text, engine.string(damage_pattern(engine.code_point)))
        return engine.damaged.format(text, test=test)
    pattern = {Stat.PERSONAL: PERSONAL, Stat.DOCUMENTS: DOCUMENT}[stat]
    return engine.matches.format(engine.shortened.format(text), engine.string(pattern))


def _mean_size(engine: Engine, stat: Stat, operand: Operand) -> Aggregate | None:
    if operand.number is None:
        return None
    as_float = engine.as_float.format(operand.number)
    size = f"ABS({as_float})"  # the least integer has no ABS of its own type
    is_whole = operand.family is Family.INTEGER and engine.enforces_types
    exact = size if is_whole else engine.size.format(operand.number, float=as_float)
    # NaN and infinity fail these comparisons, and sums of what passes cannot overflow.
    if stat is Stat.LOG_SIZE:
        logarithm = engine.logarithm.format(size)
        usable = f"CASE WHEN {exact} BETWEEN 1e-100 AND 1e100 THEN {logarithm} END"
        return Aggregate("EXP(AVG({0}))", usable)
    if is_whole:
        return Aggregate(f"AVG(ABS({engine.as_float}))", operand.number)
    return Aggregate("AVG({0})", f"CASE WHEN {exact} < 1e100 THEN {exact} END")


def _figure(engine: Engine, stat: Stat, operand: Operand) -> str | None:
    """A number for each row, of which the statistic is the mean."""
    value, text = operand.value, operand.text
    if text is None:
        return None
    if stat is Stat.LENGTH:
        return engine.length.format(text)
    if stat is Stat.TRUES and operand.family is Family.TEXT:
        return f"CASE {text} WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
    test = f"{text} <> LOWER({text})" if stat is Stat.CAPITALS else value
    if stat is Stat.TRUES and operand.number:
        test = f"{operand.number} <> 0"
    return f"CASE WHEN {test} THEN 1 WHEN {value} IS NOT NULL THEN 0 END"
