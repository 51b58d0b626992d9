"""Which parts of its result an edit of a statement can have changed."""

from collections import defaultdict
from functools import lru_cache

from sqlglot import ErrorLevel, exp, parse
from sqlglot.errors import SqlglotError


@lru_cache(maxsize=256)
def compare(old_sql: str, new_sql: str, dialect: str | None) -> tuple[bool, frozenset[str]]:
    """Whether other rows may be selected, and the column names that are computed anew."""
    try:
        (old_frame, old), (new_frame, new) = (_taken_apart(s, dialect) for s in (old_sql, new_sql))
    except SqlglotError:
        return False, frozenset()  # what the monitors saw is then all that is known
    return old_frame != new_frame, frozenset(n for n in old.keys() | new.keys() if old[n] != new[n])


def _taken_apart(sql: str, dialect: str | None) -> tuple[list[str], dict[str, list[str]]]:
    """All that decides which rows there are, and the expressions behind each column name."""
    frame, columns = [], defaultdict(list)
    for tree in parse(sql, dialect=dialect):
        if tree is None or (query := tree.find(exp.Query)) is None:
            continue
        for select in list(query.find_all(exp.Select)):
            joins = select.args.get("joins")
            replaced = (
                each
                for star in select.find_all(exp.Star)
                for each in star.args.get("replace") or ()
            )
            for column in (*select.expressions, *replaced):
                if isinstance(column, exp.Column) and not (column.table and joins):
                    continue  # passed on as it is, as a star would
                columns[column.alias_or_name.casefold()].append(_text(column, dialect))
            select.set("expressions", [])
        frame.append(_text(query, dialect))
    return frame, columns


def _text(node: exp.Expr, dialect: str | None) -> str:
    return node.sql(dialect, comments=False, normalize=True, unsupported_level=ErrorLevel.IGNORE)
