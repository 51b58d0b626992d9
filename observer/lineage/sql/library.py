"""Finds the functions, procedures and aliases that a script uses: its own, or those of others."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from observer.lineage.sql.names import Name, folded
from observer.lineage.sql.read.forms.aliases import Alias
from observer.lineage.sql.read.forms.functions import Function, function_of
from observer.lineage.sql.read.routines import Routine
from observer.lineage.sql.read.script import ParsedScript, parse_script
from observer.lineage.sql.read.statements import Statement

T = TypeVar("T")
DefinitionsOf = Callable[[str], Sequence[str]]  # by the last part of a name, in lower case

_parsed = lru_cache(maxsize=256)(parse_script)


class Library:
    def __init__(self, script: ParsedScript, definitions_of: DefinitionsOf) -> None:
        self._script = script
        self._own = {name for name, _ in script.definitions}
        self._definitions_of = definitions_of

    def functions(self, name: Name) -> list[Function]:
        found = (routine for routine, _ in self.routines(name) if routine.kind == "FUNCTION")
        return [function_of(routine, self._script.rules) for routine in found]

    def routines(self, name: Name) -> list[tuple[Routine, list[Statement]]]:
        found = self._find(name, lambda s: ((each.name, (each, s)) for each in s.routines))
        return [(r, [each for each in s.statements if each.routine is r]) for r, s in found]

    def alias(self, name: Name, is_stage: bool = False) -> Alias | None:
        def aliases(script: ParsedScript) -> Iterable[tuple[Name, Alias]]:
            stated = (each.alias for each in script.statements if each.alias)
            return ((each.name, each) for each in stated if each.is_stage == is_stage)

        return next(iter(self._find(name, aliases)), None)

    def _find(
        self, name: Name, listed: Callable[[ParsedScript], Iterable[tuple[Name, T]]]
    ) -> list[T]:
        """Names agree as far as both go. The script's own definitions hide all others."""
        wanted = folded(name)

        def matching(scripts: Iterable[ParsedScript]) -> list[T]:
            pairs = ((folded(other), each) for script in scripts for other, each in listed(script))
            return [each for n, each in pairs if n[-len(wanted) :] == wanted[-len(n) :]]

        if not name:
            return []
        own = matching([self._script]) if wanted[-1] in self._own else []
        texts = () if own else self._definitions_of(wanted[-1])
        return own or matching(_parsed(text, self._script.rules.name) for text in texts)
