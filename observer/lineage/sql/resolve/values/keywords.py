"""Words that parse as columns, and are none."""

from sqlglot import exp

from observer.lineage.sql.resolve.scope import QueryScope

DATED = (exp.DateDiff, exp.DateAdd, exp.DateTrunc, exp.TimestampDiff, exp.TimestampTrunc)
_DATE_PARTS = {
    "year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond",
    "microsecond", "epoch", "dow", "doy", "isoweek", "dayofweek", "yy", "mm", "dd",
}  # fmt: skip
_TAKE_A_DATE_PART = {"datepart", "datename", "dateadd", "timeadd", "timestampadd", "timestampdiff"}


def is_keyword(node: exp.Column, function: str, scope: QueryScope) -> bool:
    """Whether the word only parses as a column, like the `day` of `dateadd(day, 1, x)`."""
    name = node.name.lower()
    if node.this.args.get("quoted"):
        return False
    if function in _TAKE_A_DATE_PART and node.index == 0:  # in any of its many abbreviations
        return True
    if name in _DATE_PARTS:
        if isinstance(node.parent, exp.Anonymous):
            takes_part = any(word in function for word in ("add", "diff", "part", "name"))
            return takes_part and node.index == 0 and ("date" in function or "time" in function)
        return node.arg_key == "this" and bool(node.parent and column_as_unit(node.parent))
    if name == "level":
        return any(select.args.get("connect") for select in [node.parent_select] if select)
    if name == "user":
        return scope.context.rules.folds_lower or scope.context.rules.name == "oracle"
    return name == "default" or name.startswith(("$", "@"))


def column_as_unit(call: exp.Expr) -> str:
    """The `b` of `datediff(day, a, b)`, which the parser of another dialect takes for a unit."""
    unit = call.text("unit").lower()
    if not isinstance(call, DATED) or not isinstance(call.this, exp.Column | exp.Literal):
        return ""
    is_shifted = _is_date_part(call.this.name) and unit.isidentifier() and not _is_date_part(unit)
    return unit if is_shifted else ""


def _is_date_part(word: str) -> bool:
    return word.lower().removesuffix("s") in _DATE_PARTS


def lower_name(node: exp.Func) -> str:
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
