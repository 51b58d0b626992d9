"""The one place where sources meet the SQL extractor.

It is imported only on use: loading sqlglot takes longer than a refresh with nothing to parse.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from observer.lineage.readers.namespaces import engine_of
from observer.model.errors import InputError
from observer.model.lineage import Derivation

MAX_SQL_BYTES = 8 * 2**20
RESULT = "\0result"  # stands for the table that a bare SELECT builds

# What a scheduler fills into a template anew for every run: dates, times and run ids.
_OF_THE_RUN = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?:[T _]?\d\d(?::?\d\d){0,2}(?:\.\d+)?)?(?!\d)"
)


@dataclass(frozen=True, slots=True)
class Statements:
    derivations: tuple[Derivation, ...] = ()
    temporary: tuple[Derivation, ...] = ()  # of tables that are left for a later statement
    problems: tuple[tuple[int, str, bool], ...] = ()  # besides those of derivations
    definitions: tuple[tuple[str, str], ...] = ()


def read_statements(
    sql: str,
    dialects: Iterable[str | None],
    columns_of: Callable[[str], Sequence[str] | None],
    has_target: bool,
    definitions_of: Callable[[str], Sequence[str]],
    tables_like: Callable[[str], Sequence[str]],
) -> Statements:
    from observer.lineage.sql import derive, parse_script

    script = parse_script(sql, _first_known(dialects))
    # A SELECT among statements that write is somebody's check, not a model.
    target = RESULT if has_target and not script.writes else None
    found = derive(
        script,
        columns_of=columns_of,
        target=target,
        definitions_of=definitions_of,
        tables_like=tables_like,
    )
    told = {(each.line, each.unresolved, False) for each in found.derivations}
    checks = {each.line for each in script.statements if each.is_query and not each.error}
    checks -= {each.line for each in found.derivations}
    problems = tuple(p for p in found.problems if p not in told and p.line not in checks)
    return Statements(found.derivations, found.temporary, problems, script.definitions)


def same_wording(old: str, new: str, dialects: Iterable[str | None], rendered: bool) -> bool:
    from observer.lineage.sql import same_sql

    if rendered:
        old, new = _OF_THE_RUN.sub("0", old), _OF_THE_RUN.sub("0", new)
    return same_sql(old, new, _first_known(dialects))


def without_literals(sql: str, dialect: str | None) -> str | None:
    """`dialect` may be a namespace. None if nothing is left."""
    from observer.lineage.sql import strip_literals

    return strip_literals(sql, _first_known([dialect and engine_of(dialect)])) or None


def check_dialect(dialect: str) -> None:
    from observer.lineage.sql import parse_script

    parse_script("", dialect)


def _first_known(dialects: Iterable[str | None]) -> str | None:
    """Events and artifacts name engines that sqlglot has never heard of."""
    return next((dialect for dialect in dialects if dialect and _is_known(dialect)), None)


@lru_cache(maxsize=256)
def _is_known(dialect: str) -> bool:
    with suppress(InputError):
        check_dialect(dialect)
        return True
    return False
