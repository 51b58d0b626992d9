"""How two versions of some SQL differ: in words, and in what that can do to the result."""

from functools import lru_cache
from typing import NamedTuple

from observer.lineage.sql.diff.effects import effects_of
from observer.lineage.sql.diff.wording import changes_in_words


class SqlDiff(NamedTuple):
    changes: tuple[str, ...]  # such as `INNER JOIN → LEFT JOIN`; none if only formatting differs
    rows: bool  # other rows may be selected
    columns: frozenset[str]  # case-folded names of those that are computed anew


@lru_cache(maxsize=256)
def sql_diff(old: str, new: str, dialect: str | None = None, *, literals: bool = True) -> SqlDiff:
    """Without `literals` no value is shown, though a change of one is still reported."""
    return SqlDiff(changes_in_words(old, new, dialect, literals), *effects_of(old, new, dialect))
