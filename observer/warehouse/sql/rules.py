"""The condition under which a value breaks a rule. What the rule lists stays text, or a number."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from zoneinfo import ZoneInfo

from observer.config.rules import RuleSettings
from observer.model.errors import InputError
from observer.model.tables import Column, Family
from observer.warehouse.engines.base import Engine
from observer.warehouse.sql.operands import column_operand

_COMPARISONS = {"min": ">=", "max": "<=", "above": ">", "below": "<"}
_LENGTHS = {"min_length": ">=", "max_length": "<="}
_NUMERIC = (Family.INTEGER, Family.NUMBER)
_FLAGS = {"true": 1, "yes": 1, "t": 1, "1": 1, "false": 0, "no": 0, "f": 0, "0": 0}


def breaks_column_rule(engine: Engine, column: Column, rule: RuleSettings, zone: ZoneInfo) -> str:
    """`zone` is that of a time which names none."""
    name, holds = engine.quote(column.name), " AND ".join(_Tests(engine, column, zone).of(rule))
    if rule.required:
        return f"{name} IS NULL OR NOT ({holds})" if holds else f"{name} IS NULL"
    return f"{name} IS NOT NULL AND NOT ({holds})"


class _Tests:
    def __init__(self, engine: Engine, column: Column, zone: ZoneInfo) -> None:
        self._engine, self._column, self._zone = engine, column, zone
        self._operand = column_operand(engine, column)

    def of(self, rule: RuleSettings) -> Iterator[str]:
        """What must hold of a value that is not null."""
        engine = self._engine
        for key, stated in rule.tests.items():
            if key in _COMPARISONS:
                yield self._compared(_COMPARISONS[key], stated)
            elif key in _LENGTHS:
                yield f"{engine.length.format(self._text)} {_LENGTHS[key]} {stated}"
            elif key == "pattern":
                if (form := engine.has_pattern or engine.matches) is None:
                    raise InputError("this engine has no regular expressions; use a `condition`")
                yield f"({form.format(self._text, engine.string(stated))})"
            elif key == "values":
                yield self._among(stated)
            elif key == "forbidden":
                yield f"NOT ({self._among(stated, others_too=True)})"

    @property
    def _text(self) -> str:
        if self._operand.text is None:
            raise InputError(f"{self._column.name} cannot be read as text; use a `condition`")
        return self._operand.text

    def _among(self, values: tuple[str, ...], others_too: bool = False) -> str:
        """`others_too` lets pass what the column could never hold, such as N/A for a number."""
        family, engine = self._column.family, self._engine
        if family in _NUMERIC:
            numbers = [str(_FLAGS.get(each.lower(), each)) for each in values]  # MySQL's flags
            subject = self._operand.number
            constants = [self._number(n) for n in numbers if _is_number(n) or not others_too]
        elif family is Family.BOOLEAN:
            flags = (("false", "true")[_FLAGS[v.lower()]] for v in values if v.lower() in _FLAGS)
            subject, constants = self._text, list(map(engine.string, flags))
        else:
            subject, constants = self._text, list(map(engine.string, values))
        return f"{subject} IN ({', '.join(constants)})" if constants else "1 = 0"

    def _compared(self, sign: str, limit: str) -> str:
        family, number = self._column.family, self._operand.number
        if family.is_temporal:
            return self._compared_in_time(sign, limit)
        if family is Family.TEXT and not _is_number(limit):
            return f"{self._text} {sign} {self._engine.string(limit)}"
        if number is None:
            raise InputError(f"{self._column.name} is of type {self._column.type}, not a number")
        test = f"{number} {sign} {self._number(limit)}"
        return f"{number} IS NOT NULL AND {test}" if family is Family.TEXT else test

    def _compared_in_time(self, sign: str, limit: str) -> str:
        engine, family, value = self._engine, self._column.family, self._operand.value
        try:
            stated = datetime.fromisoformat(limit)
        except ValueError:
            raise InputError(f"{limit!r} is not a time; write it like 2025-03-01 09:00") from None
        local = (
            stated.astimezone(self._zone) if stated.tzinfo else stated.replace(tzinfo=self._zone)
        )
        moment = (local.astimezone(UTC) if family is Family.TIMESTAMPTZ else local).replace(
            tzinfo=None
        )
        text = str(moment.date() if family is Family.DATE else moment)
        if not engine.enforces_types and engine.seconds:  # its times are text, in many spellings
            return f"{engine.seconds.format(value)} - {engine.seconds.format(repr(text))} {sign} 0"
        return f"{value} {sign} {engine.constants[family].format(text)}"

    def _number(self, text: str) -> str:
        if not _is_number(text):
            raise InputError(f"{self._column.name} holds numbers, and {text!r} is none")
        return f"{Decimal(text):f}"


def _is_number(text: str) -> bool:
    try:
        return Decimal(text).is_finite() and abs(Decimal(text).adjusted()) < 100
    except InvalidOperation:
        return False
