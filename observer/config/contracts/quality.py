"""A contract's `quality` entries, as the keys of rules."""

import math
import re
from typing import Any

from observer.config.contracts.parts import Part, Unenforceable, column_called
from observer.config.rules import Tolerance

Keys = dict[str, Any]

# The standard's prose makes both ends of `between` strict.
_OPERATORS = {
    "mustBe": "observed = {}",
    "mustNotBe": "observed <> {}",
    "mustBeGreaterThan": "observed > {}",
    "mustBeGreaterOrEqualTo": "observed >= {}",
    "mustBeLessThan": "observed < {}",
    "mustBeLessOrEqualTo": "observed <= {}",
    "mustBeBetween": "observed > {} AND observed < {}",
    "mustNotBeBetween": "(observed <= {} OR observed >= {})",
}
_SEVERITIES = {"info": "low", "warning": "low", "warn": "low", "critical": "high"}
_OLDER_NAMES = {"duplicateCount": "duplicateValues", "validValues": "invalidValues"}  # of 3.0
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")


def quality_rule(check: Part, table: Part, column: str | None) -> Keys:
    kind = check["type"].text.lower() or "library"
    metric = check["metric"].text or check["rule"].text
    metric = _OLDER_NAMES.get(metric, metric)
    if kind == "sql":
        keys = _query(check, check["query"].text)
    elif kind != "library":
        raise Unenforceable(f"a quality check of type {kind}")
    elif metric == "rowCount":
        keys = _query(check, "SELECT COUNT(*) FROM {table}")
    else:
        keys = _counted(metric, check, table, column) | {"tolerate": _tolerance(check)}
    severity = check["severity"].text.lower()
    said = (check["description"].text, keys.get("description"))
    named = check["name"].text or check["id"].text
    return keys | {
        "name": named or "_".join(filter(None, (column, metric or kind))),
        "column": column or (),
        "description": " ".join(filter(None, said)) or None,
        "severity": _SEVERITIES.get(severity),
    }


def _counted(metric: str, check: Part, table: Part, column: str | None) -> Keys:
    arguments = check["arguments"]
    if metric == "duplicateValues":
        named = [column_called(table, name) for name in arguments["properties"].texts]
        keys: Keys = {"unique": named or column}
    elif metric == "nullValues":
        keys = {"required": True}
    elif metric == "missingValues":
        listed = arguments["missingValues"]
        keys = {"required": not listed or not all(listed), "forbidden": listed.texts}
    elif metric == "invalidValues":
        valid = arguments["validValues"].texts or check["validValues"].texts
        keys = {"values": valid, "pattern": arguments["pattern"].text or check["pattern"].text}
    else:
        raise Unenforceable(f"the metric {metric or 'without a name'}")
    keys = {key: value for key, value in keys.items() if value}
    if not keys or not (column or "unique" in keys):
        raise Unenforceable(f"{metric} without its {'arguments' if column else 'property'}")
    return keys


def _tolerance(check: Part) -> Tolerance:
    operator, limit = "mustBe", 0.0
    if stated := [each for each in _OPERATORS if check[each]]:
        operator, limit = stated[0], float(_operands(check, stated[0], ())[0])
    is_share, is_strict = check["unit"].text.lower() == "percent", operator == "mustBeLessThan"
    is_ceiling = operator.startswith("mustBeLess") or (operator, limit) == ("mustBe", 0)
    if len(stated) > 1 or not is_ceiling or limit < 0 or (is_strict and not limit):
        raise Unenforceable("a limit on bad rows that is no upper one")
    if is_share:
        return Tolerance(share=limit / 100 * (1 - 1e-9 * is_strict))
    return Tolerance(rows=math.ceil(limit) - 1 if is_strict else math.floor(limit))


def _query(check: Part, sql: str) -> Keys:
    """One that returns the figure if it is wrong."""
    tests = [
        form.format(*_operands(check, operator, ("true", "false")))
        for operator, form in _OPERATORS.items()
        if check[operator]
    ]
    if not (sql and tests):
        raise Unenforceable("a check without a query or a limit")
    sql = re.sub(r"\$?\{(object|table|model)\}", "{table}", sql.strip().rstrip(";"))
    sql = re.sub(r"\$?\{(property|column|field)\}", "{column}", sql)
    if "${" in sql:
        raise Unenforceable("a query with a variable")
    figure = f"SELECT (\n{sql}\n) AS observed"
    holds = " AND ".join(tests)
    return {
        "query": f"SELECT observed FROM ({figure}) stated\nWHERE observed IS NULL OR NOT ({holds})",
        "description": f"(Wanted: {holds}.)",
    }


def _operands(check: Part, operator: str, words: tuple[str, ...]) -> list[str]:
    """They go into SQL, so each is a number or one of `words`."""
    operands, count = check[operator].texts, _OPERATORS[operator].count("{}")
    if len(operands) != count:
        raise check[operator].error("takes two numbers" if count == 2 else "takes one number")
    if not all(_NUMBER.fullmatch(each) or each.lower() in words for each in operands):
        raise Unenforceable(f"{operator} with something other than a number")
    return operands
