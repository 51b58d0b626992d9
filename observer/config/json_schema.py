"""A JSON Schema of the configuration as it is written, short forms included."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from observer.config.fields import Section
from observer.config.settings import Settings

_SWITCH = {"type": ["boolean", "null"]}


class _AsWritten(GenerateJsonSchema):
    def default_schema(self, schema: Any) -> dict[str, Any]:
        """Defaults are parsed values, such as a timedelta, which is not how anyone writes them."""
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: Any) -> dict[str, Any]:
        model, found = schema["cls"], super().model_schema(schema)
        for name, text in _docstrings(model):
            if (key := model.model_fields[name].alias or name) in found["properties"]:
                found["properties"][key]["description"] = text
        return found


def _docstrings(model: type) -> Iterator[tuple[str, str]]:
    """Of its fields. Pydantic can read them too, but only on import, which slows every command."""
    for base in (each for each in reversed(model.__mro__) if issubclass(each, Section)):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    yield name, inspect.cleandoc(text)


def json_schema() -> dict[str, Any]:
    schema = Settings.model_json_schema(schema_generator=_AsWritten)
    parts = schema["$defs"]
    monitors = parts["Monitors"]["properties"]
    for monitor in monitors.values():
        monitor["anyOf"].append(_SWITCH)
    item = {"anyOf": [{"enum": list(monitors)}, {"type": "object"}]}
    parts["Monitors"] = {"anyOf": [parts["Monitors"], {"type": "array", "items": item}, _SWITCH]}
    for entry in ("TableSettings", "JobSettings", "ContractSource"):
        parts[entry] = {"anyOf": [parts[entry], {"type": "string"}]}
    del schema["required"]  # so that it serves for included files too
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **schema,
        "title": "observer",
        "patternProperties": {"^x-": {}},
    }
