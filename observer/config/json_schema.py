"""A JSON Schema of the configuration as it is written, short forms included."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from observer.config.settings import Settings

_SWITCH = {"type": ["boolean", "null"]}


class _WithoutDefaults(GenerateJsonSchema):
    """Defaults are parsed values, such as a timedelta, which is not how anyone writes them."""

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


def json_schema() -> dict[str, Any]:
    schema = Settings.model_json_schema(schema_generator=_WithoutDefaults)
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
