"""Which parts of its result an edit of a statement can have changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import ErrorLevel, exp

from observer.lineage.sql.read.script import ParsedScript, parse_script

_PASSING_ON = {"from_", "this", "alias"}  # a SELECT and a source with no more keep every row


@dataclass
class _Parts:
    """A statement, apart from how it is laid out in subqueries. Names are case-folded."""

    clauses: list[str] = field(default_factory=list)  # all that decides which rows there are
    join_and_filter: set[str] = field(default_factory=set)  # the columns that those name
    formulas: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    operands: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def effects_of(old_sql: str, new_sql: str, dialect: str | None) -> tuple[bool, frozenset[str]]:
    """Whether other rows may be selected, and the column names that are computed anew."""
    scripts = [parse_script(sql, dialect) for sql in (old_sql, new_sql)]
    if any(statement.error for script in scripts for statement in script.statements):
        return False, frozenset()  # what the monitors saw is then all that is known
    old, new = map(_taken_apart, scripts)
    names = {n for n in {*old.formulas, *new.formulas} if old.formulas[n] != new.formulas[n]}
    while derived := {name for name, used in new.operands.items() if used & names} - names:
        names |= derived
    decides = any(names & each.join_and_filter & each.operands.keys() for each in (old, new))
    return decides or sorted(old.clauses) != sorted(new.clauses), frozenset(names)


def _taken_apart(script: ParsedScript) -> _Parts:
    parts, dialect = _Parts(), script.rules.name
    for tree in (statement.tree for statement in script.statements):
        if tree is None or (query := tree.find(exp.Query)) is None:
            continue
        for select in query.find_all(exp.Select):
            _note_columns(parts, select, dialect)
            _note_clauses(parts, select, dialect)
        for each in query.find_all(exp.SetOperation):
            parts.clauses.append(f"{each.key} {bool(each.args.get('distinct'))}")
    return parts


def _formulas(select: exp.Select) -> Iterator[exp.Expr]:
    """Its columns, but for those that are passed on as they are."""
    joins = select.args.get("joins")
    for column in select.expressions:
        if column.is_star:
            yield from next(column.find_all(exp.Star)).args.get("replace") or ()
        elif not isinstance(column, exp.Column) or (column.table and joins):
            yield column


def _note_columns(parts: _Parts, select: exp.Select, dialect: str | None) -> None:
    for column in _formulas(select):
        name = column.alias_or_name.casefold()
        parts.formulas[name].append(_text(column, dialect))
        parts.operands[name] |= _columns(column)


def _note_clauses(parts: _Parts, select: exp.Select, dialect: str | None) -> None:
    """What follows the select list of a query, unless it only passes on the rows of another."""
    ctes = {cte.alias.casefold() for cte in select.root().find_all(exp.CTE)}
    rest = select.copy()
    for clause in ("expressions", "with_"):
        rest.set(clause, None)
    for inner in list(rest.find_all(exp.Subquery)):
        inner.set("this", exp.select())  # it is noted by itself
    source = rest.args["from_"].this if rest.args.get("from_") else None
    is_inner = isinstance(source, exp.Subquery) or (
        isinstance(source, exp.Table) and not source.db and source.name.casefold() in ctes
    )
    given = {name for node in (rest, source) if node for name, value in node.args.items() if value}
    if not is_inner or given - _PASSING_ON:
        parts.clauses.append(_text(rest, dialect))
        # In `SELECT -x AS x ... WHERE x > 0`, the condition reads the column and not the formula.
        own = {each.alias.casefold() for each in _formulas(select)}
        later = (rest.args.get(clause) for clause in ("group", "having", "qualify"))
        parts.join_and_filter.update(_columns(rest) - own, *map(_columns, filter(None, later)))


def _columns(node: exp.Expr) -> set[str]:
    return {column.name.casefold() for column in node.find_all(exp.Column)}


def _text(node: exp.Expr, dialect: str | None) -> str:
    return node.sql(dialect, comments=False, normalize=True, unsupported_level=ErrorLevel.IGNORE)
