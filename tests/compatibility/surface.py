"""Lists the public interface, one item to a line."""

import dataclasses
import inspect
from datetime import datetime
from enum import Enum

import typer
from prometheus_client.parser import text_string_to_metric_families

import observer
from observer.cli.main import app
from observer.config.json_schema import json_schema
from observer.model.findings import Kind
from observer.model.incidents import Severity, Status
from observer.web.app import create_app
from observer.web.metrics import Metrics


def python_items():
    results = {
        "backtest": observer.backtest([datetime(2025, 1, 1)], [1])[0],
        "extract_lineage": observer.extract_lineage("SELECT 1"),
    }
    for name in observer.__all__:
        parameters = inspect.signature(getattr(observer, name)).parameters.values()
        for position, each in enumerate(parameters):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name} argument {position}: {each.name}{default}"
        yield from (f"{name} result: {field.name}" for field in dataclasses.fields(results[name]))


def command_items():
    for name, command in typer.main.get_command(app).commands.items():
        yield name
        for each in command.params:
            spelt = (
                each.opts + each.secondary_opts
                if each.param_type_name == "option"
                else ["ARGUMENT"]
            )
            yield from (f"{name} {flag}{' (required)' * each.required}" for flag in spelt)
            choices = type(each.default) if isinstance(each.default, Enum) else ()
            yield from (f"{name} {spelt[0]} {choice}" for choice in choices)


def configuration_keys():
    schema = json_schema()

    def below(part, path):
        if "$ref" in part:
            yield from below(schema["$defs"][part["$ref"].rpartition("/")[2]], path)
        for option in part.get("anyOf", []) + part.get("oneOf", []):
            yield from below(option, path)
        if "items" in part:
            yield from below(part["items"], f"{path}[]")
        named = part.get("additionalProperties")
        for key, inner in (part.get("properties", {}) | ({"*": named} if named else {})).items():
            yield f"{path}.{key}"[1:]
            yield from below(inner, f"{path}.{key}")

    return set(below(schema, ""))


def value_items():
    return (
        f"{kind.__name__.lower()} {value}" for kind in (Kind, Severity, Status) for value in kind
    )


def json_fields(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from json_fields(item, f"{path}[]")
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"[1:]
        yield from json_fields(inner, f"{path}.{key}")


def route_items(runtime):
    for route in create_app(lambda: runtime, Metrics(), lambda: True).routes:
        if route.path in ("/", "/metrics", "/healthz", "/readyz") or route.path.startswith(
            "/api/v1/"
        ):
            yield from (f"{method} {route.path}" for method in route.methods - {"HEAD"})


def metric_items(runtime):
    metrics = Metrics()
    metrics.refresh(runtime)
    for family in text_string_to_metric_families(metrics.render().decode()):
        if not family.name.startswith("observer_process_"):  # they depend on the system
            yield f"{family.name} {family.type}"
            yield from (
                f"{family.name} label {label}" for s in family.samples for label in s.labels
            )
