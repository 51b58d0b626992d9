"""The kinds of value that settings are made of."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from observer.config.schedule import Schedule
from observer.model.catalog import did_you_mean
from observer.model.durations import parse_duration
from observer.model.errors import InputError
from observer.model.incidents import Severity

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _hint_at_known_keys(cls, given: Any) -> Any:
        """Pydantic refuses each unknown key and quotes its value, which is here made a hint."""
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, dict) or given.keys() <= set(keys):
            return given
        public = [name for name in keys if not name.startswith("_")]
        known = f"; known here: {', '.join(public) or 'none'}"
        return {
            key: value if key in keys else did_you_mean(str(key), public) or known
            for key, value in given.items()
        }

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, given: Any) -> Any:
        """As when all below a key is commented out. Where null has a meaning, it keeps it."""
        if not isinstance(given, dict):
            return {} if given is None else given
        never_null = {
            name
            for name, field in cls.model_fields.items()
            if NoneType not in get_args(field.annotation)
        }
        return {k: v for k, v in given.items() if v is not None or k not in never_null}


def _from_text(parse: Callable[[str], T], kind: type[T]) -> PlainValidator:
    def validate(value: object) -> T:
        try:
            return value if isinstance(value, kind) else parse(str(value))
        except InputError as error:
            raise ValueError(str(error)) from error

    return PlainValidator(validate, json_schema_input_type=str)


def _parse_zone(text: str) -> ZoneInfo:
    if re.fullmatch(r"[A-Z][\w/+-]{1,40}", text):  # a name that is spelt right spares the listing
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(text)
    zones = {name.casefold(): name for name in available_timezones()}
    if text.casefold() not in zones:
        raise InputError(f"{text!r} is not a time zone{did_you_mean(text, zones.values())}")
    return ZoneInfo(zones[text.casefold()])


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _percentage(value: object) -> object:
    found = re.fullmatch(r"([\d.]+)\s*%", value) if isinstance(value, str) else None
    return float(found[1]) / 100 if found else value


def _anchor(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def is_off(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() in ("false", "no", "off"))


def is_on(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes", "on"))


AnyCase = BeforeValidator(_lower)
Duration = Annotated[timedelta, _from_text(parse_duration, timedelta)]
ScheduleField = Annotated[Schedule, _from_text(Schedule.parse, Schedule)]
Zone = Annotated[ZoneInfo, _from_text(_parse_zone, ZoneInfo)]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(listed),
    WithJsonSchema({"type": ["array", "string"], "items": {"type": "string"}}),
]
Rate = Annotated[float, Field(ge=0, le=1), BeforeValidator(_percentage)]
RelativePath = Annotated[Path, AfterValidator(_anchor)]
Sensitivity = Annotated[Literal["low", "medium", "high"], AnyCase]
SeverityField = Annotated[Severity, AnyCase]
# `${TOKEN:-}` leaves an empty string, which means "not set".
_BlankIsNone = BeforeValidator(lambda value: value or None)
Secret = Annotated[SecretStr | None, _BlankIsNone]
Text = Annotated[str | None, _BlankIsNone]
