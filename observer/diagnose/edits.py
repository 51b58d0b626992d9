"""What a change of SQL says, and what it can have done to its table."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import ErrorLevel, exp, parse
from sqlglot.errors import SqlglotError

from observer.diagnose.effects import FEWER, Effect, Harm
from observer.diagnose.scene import Scene
from observer.lineage.sql.diff import sql_diff
from observer.model.lineage import Derivation
from observer.model.names import table_name

_LONGEST_CHANGE = 120


def describe(scene: Scene, derivation: Derivation, literals: bool) -> str:
    old, new = derivation.previous_sql or "", derivation.sql or ""
    changes = sql_diff(old, new, _dialect(scene, derivation), literals=literals)
    return "; ".join(shorten(change, _LONGEST_CHANGE) for change in changes)


def shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def edited(scene: Scene, derivation: Derivation) -> Iterator[Effect]:
    """An edit may do more than the monitors see, and its readers are affected all the same."""
    dialect = _dialect(scene, derivation)
    try:
        old_frame, old = _taken_apart(derivation.previous_sql or "", dialect)
        new_frame, new = _taken_apart(derivation.sql or "", dialect)
    except SqlglotError:
        return  # what the monitors saw is then all that is known
    if old_frame != new_frame:
        yield FEWER  # or more, or others: every reader is affected alike
    written = {column.casefold() for column in derivation.columns}
    for name in sorted(old.keys() & new.keys() & written):
        if old[name] != new[name]:
            yield Effect(Harm.VALUES, name)


def _taken_apart(sql: str, dialect: str | None) -> tuple[list[str], dict[str, list[str]]]:
    """All that decides which rows there are, and the expressions behind each column name."""
    frame, columns = [], defaultdict(list)
    for tree in parse(sql, dialect=dialect):
        if tree is None or (query := tree.find(exp.Query)) is None:
            continue
        for select in list(query.find_all(exp.Select)):
            for column in select.expressions:
                columns[column.alias_or_name.casefold()].append(_text(column, dialect))
            select.set("expressions", [])
        frame.append(_text(query, dialect))
    return frame, columns


def _text(node: exp.Expr, dialect: str | None) -> str:
    return node.sql(dialect, comments=False, normalize=True, unsupported_level=ErrorLevel.IGNORE)


def _dialect(scene: Scene, derivation: Derivation) -> str | None:
    name = table_name(derivation.target)
    defaults = scene.catalog.defaults.get(name.connection) if name else None
    return defaults.dialect if defaults else None
