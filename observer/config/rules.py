"""What a team states about a table: rules that must hold, and metrics of its own."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from observer.config.fields import AnyCase, Name, Names, Section, Sensitivity, SeverityField

_MOST_VALUES = 5_000

LogicalType = Literal["string", "integer", "number", "boolean", "date", "timestamp", "any"]


class RuleKind(StrEnum):
    """Each but the first is named after the key that states it."""

    COLUMN = "column"  # any of COLUMN_TESTS
    CONDITION = "condition"
    REFERENCES = "references"
    UNIQUE = "unique"
    QUERY = "query"
    MATCHES = "matches"
    TYPES = "types"


COLUMN_TESTS = (
    *("values", "forbidden", "min", "max", "above", "below"),
    *("pattern", "min_length", "max_length", "required"),
)


class Tolerance(NamedTuple):
    rows: int = 0
    share: float = 0.0


def _tolerance(given: object) -> Tolerance:
    if isinstance(given, Tolerance):
        return given
    found = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*(%?)", str(given).strip())
    number = float(found[1]) / (100 if found[2] else 1) if found else -1.0
    if found and 0 < number < 1:
        return Tolerance(share=number)
    if found and number.is_integer() and not (found[2] and number):
        return Tolerance(rows=int(number))
    raise ValueError("write a number of rows, such as 5, or a share under 100%, such as 0.5%")


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _without_nulls(values: object) -> object:
    listed = [values] if isinstance(values, str) else values
    return [each for each in listed if each is not None] if isinstance(listed, list) else listed


# It stays as it was written until the type of its column is known.
Constant = Annotated[
    str,
    BeforeValidator(lambda v: v if isinstance(v, list | dict) else _as_text(v)),
    WithJsonSchema({"type": ["string", "number", "boolean"]}),
]
Constants = Annotated[
    tuple[Constant, ...],
    Field(min_length=1, max_length=_MOST_VALUES),
    BeforeValidator(_without_nulls),
]


class Statement(Section):
    name: Name
    description: str | None = None
    """Shown in the alert."""
    severity: SeverityField | None = None
    where: str | None = None
    """It applies only to the rows that meet this SQL condition."""
    source: SkipJsonSchema[str | None] = Field(default=None, exclude=True, alias="_source")
    """Its file and line, for messages."""


class RuleSettings(Statement):
    column: Names = ()
    """Several only for `references`."""
    values: Constants | None = None
    """The only ones allowed."""
    forbidden: Constants | None = None
    min: Constant | None = None
    max: Constant | None = None
    above: Constant | None = None
    below: Constant | None = None
    pattern: Name | None = None
    """A regular expression that must be found in each value."""
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=0)
    required: bool = False
    """The only rule that a null breaks."""
    condition: Name | None = None
    """SQL that no row may make false."""
    references: Names = ()
    """The column of another table that must have each value."""
    unique: Names = ()
    """The columns that no two rows may share."""
    query: Name | None = None
    """SQL whose rows are violations."""
    matches: Name | None = None
    """The table that this one is a copy of."""
    sums: Names = ()
    """Columns whose sums must match too."""
    types: dict[str, Annotated[LogicalType, AnyCase]] = {}
    """Columns that must exist, each with its kind of type."""
    tolerate: Annotated[
        Tolerance, PlainValidator(_tolerance, json_schema_input_type=float | str)
    ] = Tolerance()
    """Rows that may break it in one bucket: a number, or a share such as 1%."""

    @property
    def kind(self) -> RuleKind:
        return self._kinds()[0]

    @property
    def tests(self) -> dict[str, Any]:
        """Those of COLUMN_TESTS that it states."""
        stated = {name: getattr(self, name) for name in COLUMN_TESTS}
        return {k: v for k, v in stated.items() if v is not None and v is not False}

    def _kinds(self) -> list[RuleKind]:
        return [k for k in RuleKind if (self.tests if k is RuleKind.COLUMN else getattr(self, k))]

    @model_validator(mode="after")
    def _states_one_thing(self) -> Self:
        kinds = self._kinds()
        if not kinds:
            keys = "values, min, max, pattern, references, condition, query or matches"
            raise ValueError(f"the rule {self.name} states nothing; add {keys}")
        if len(kinds) > 1:
            one, other = (next(iter(self.tests)) if k is RuleKind.COLUMN else k for k in kinds[:2])
            raise ValueError(f"`{one}` and `{other}` each need a rule of their own")
        if mistake := self._mistake(kinds[0]):
            raise ValueError(mistake)
        return self

    def _mistake(self, kind: RuleKind) -> str | None:
        if kind is RuleKind.COLUMN and len(self.column) != 1:
            return f"`{next(iter(self.tests))}` needs one `column`"
        if kind is RuleKind.REFERENCES and len(self.column) != len(self.references):
            return "`references` needs a `column` for each that it names"
        if self.sums and kind is not RuleKind.MATCHES:
            return "`sums` goes with `matches`"
        if kind in (RuleKind.QUERY, RuleKind.TYPES) and self.tolerate.share:
            return f"`{kind}` has no rows to take a share of; tolerate a number of them"
        if kind is RuleKind.TYPES and self.where:
            return "`types` looks at no rows, so it takes no `where`"
        return None


class MetricSettings(Statement):
    sql: Name
    """An aggregate, such as sum(amount)."""
    by: Name | None = None
    """A column, for each of whose values it is watched."""
    min: float | None = Field(default=None, allow_inf_nan=False)
    """With `min` or `max`, nothing is learned."""
    max: float | None = Field(default=None, allow_inf_nan=False)
    sensitivity: Sensitivity = "medium"

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so every value would be a fault")
        return self
