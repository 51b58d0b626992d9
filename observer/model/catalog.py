"""Every asset that is known by name: how each is shown, and what a typed name refers to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from observer.model.errors import InputError
from observer.model.findings import Anomaly, Notice
from observer.model.names import (
    Pattern,
    TableName,
    glob_matches,
    join_name,
    split_name,
    table_name,
)
from observer.model.tables import Defaults, Table
from observer.model.wording import and_more

EXPOSURE_PREFIX = "exposure:"
_MOST_NAMED = 10


class Reference(NamedTuple):
    asset: str
    column: str | None = None


class Headline(NamedTuple):
    subject: str  # a table, a column or a job
    verdict: str  # what is said of it


class Catalog:
    """`others` are assets known from lineage alone, with their columns as far as known."""

    def __init__(
        self,
        tables: Iterable[Table],
        defaults: Mapping[str, Defaults],
        others: Mapping[str, tuple[str, ...]] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self._labels = labels or {}  # of exposures
        self.tables = {table.id: table for table in tables}
        self.defaults = defaults
        self.others = {k: v for k, v in (others or {}).items() if k not in self.tables}
        self._by_table: dict[str, list[TableName]] = defaultdict(list)
        self._outside: dict[str, str] = {}
        for asset in (*self.tables, *self.others):
            if name := self._table_name(asset):
                self._by_table[name.table.casefold()].append(name)
            else:
                self._outside.setdefault(self.display(asset).casefold(), asset)
                self._outside[asset.removeprefix(EXPOSURE_PREFIX).casefold()] = asset

    def including(
        self, others: Mapping[str, tuple[str, ...]], labels: Mapping[str, str] | None = None
    ) -> "Catalog":
        return Catalog(
            self.tables.values(), self.defaults, {**self.others, **others}, labels or self._labels
        )

    def columns(self, asset: str) -> tuple[str, ...]:
        if table := self.tables.get(asset):
            return tuple(column.name for column in table.columns)
        return self.others.get(asset, ())

    def display(self, asset: str, column: str | None = None) -> str:
        shown = self._labels.get(asset) or asset.removeprefix(EXPOSURE_PREFIX)
        if name := self._table_name(asset):
            at_home = name.catalog.casefold() == self.defaults[name.connection].catalog.casefold()
            shown = join_name(*name[2:] if at_home else name[1:])
        return shown if column is None else f"{shown}.{join_name(column)}"

    def headline(self, finding: Anomaly | Notice) -> Headline:
        """A job's summary begins with its name, which is the subject unless it has a table."""
        if finding.asset is None:
            job = finding.job or ""
            return Headline(job, finding.summary.removeprefix(f"{job} "))
        column = finding.column if isinstance(finding, Anomaly) else None
        return Headline(self.display(finding.asset, column), finding.summary)

    def telling_connection(self, asset: str) -> str | None:
        """Its connection, if a table on another is shown by the same name, as a replica may be."""
        if not (name := self._table_name(asset)):
            return None
        shown = self.display(asset).casefold()
        others = (
            n
            for n in self._by_table.get(name.table.casefold(), ())
            if n.connection != name.connection
        )
        return (
            name.connection if any(self.display(n.id).casefold() == shown for n in others) else None
        )

    def matching(self, pattern: Pattern) -> list[str]:
        """All that a glob matches. Of the matches of a plain name, the closest."""
        if pattern.is_glob:
            return [n.id for names in self._by_table.values() for n in names if pattern.matches(n)]
        names = list(filter(pattern.matches, self._by_table.get(pattern.parts[-1].casefold(), ())))
        names = _prefer(names, lambda name: name.catalog == self.defaults[name.connection].catalog)
        if len({name.id.casefold() for name in names}) == 1:  # they differ in letter case alone
            names = _prefer(names, lambda name: name[-len(pattern.parts) :] == pattern.parts)
        return [name.id for name in names]

    def resolve(self, text: str, connection: str | None = None) -> Reference:
        """The one asset or column that `text` names, in any letter case or shorter form."""
        pattern = Pattern.parse(text, connection)
        outside = self._outside.get(text.removeprefix(EXPOSURE_PREFIX).casefold())
        if outside and not self.matching(pattern):  # a dashboard may be named after its table
            return Reference(outside)
        if pattern.connection and not any(
            glob_matches(pattern.connection, c) for c in self.defaults
        ):
            pattern = Pattern(connection, split_name(text))  # the colon is part of a name
        found = [Reference(asset) for asset in self.matching(pattern)] or self._columns(pattern)
        if len(found) == 1:
            return found[0]
        if found:
            candidates = sorted(a if c is None else f"{a}.{join_name(c)}" for a, c in found)
            listed = ", ".join(candidates[:_MOST_NAMED]) + and_more(len(candidates) - _MOST_NAMED)
            raise InputError(f"{text} is ambiguous; it could be {listed}")
        raise InputError(f"there is no table or column {text}{self._suggestion(pattern)}")

    def expand(self, text: str) -> list[Reference]:
        """The tables that a glob matches, or what a plain name resolves to."""
        pattern = Pattern.parse(text)
        if not pattern.is_glob:
            return [self.resolve(text)]
        if not (matched := self.matching(pattern)):
            raise InputError(f"no table matches {text}")
        return [Reference(asset) for asset in matched]

    def tables_named(self, text: str) -> list[str]:
        """As `expand`, where a column or an exposure would be a mistake."""
        named = self.expand(text)
        asset, column = named[0]
        if column:
            raise InputError(f"{text} is a column; name its table, {self.display(asset)}")
        if asset.startswith(EXPOSURE_PREFIX):
            raise InputError(f"{text} is an exposure; name the tables that it reads")
        return sorted(each.asset for each in named)

    def _columns(self, pattern: Pattern) -> list[Reference]:
        *table, wanted = pattern.parts
        return [
            Reference(asset, column)
            for asset in (self.matching(Pattern(pattern.connection, tuple(table))) if table else ())
            for column in self._columns_called(asset, wanted)
        ]

    def _columns_called(self, asset: str, wanted: str) -> list[str]:
        alike = [name for name in self.columns(asset) if name.casefold() == wanted.casefold()]
        # Lineage knows only the columns that some SQL names, so it cannot rule one out.
        return [wanted] if wanted in alike or not (alike or asset in self.tables) else alike

    def _suggestion(self, pattern: Pattern) -> str:
        """Where all but the last part is right, only that is compared, or all would be close."""
        *outer, last = pattern.parts
        nearby = sorted(self._within(Pattern(pattern.connection, tuple(outer))), key=len)
        if not nearby:
            everything = map(self.display, (*self.tables, *self.others))
            return did_you_mean(join_name(*pattern.parts), everything)
        by_last_part = {split_name(name)[-1]: name for name in reversed(nearby)}  # shortest wins
        close = _closest(last, by_last_part)
        return f"; did you mean {by_last_part[close]}?" if close else ""

    def _within(self, outer: Pattern) -> Iterator[str]:
        """The tables of a schema and the columns of a table, as shown. No parts: all assets."""
        yield from map(self.display, self.matching(Pattern(outer.connection, (*outer.parts, "*"))))
        if outer.parts:
            yield from (self.display(a, c) for a in self.matching(outer) for c in self.columns(a))
        else:
            yield from map(self.display, self._outside.values())

    def _table_name(self, asset: str) -> TableName | None:
        name = table_name(asset)
        return name if name and name.connection in self.defaults else None


def did_you_mean(typed: str, choices: Iterable[str]) -> str:
    """A suggestion to append to an error, or nothing."""
    close = _closest(typed, choices)
    return f"; did you mean {close}?" if close else ""


def _closest(typed: str, choices: Iterable[str]) -> str | None:
    spellings = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed.casefold(), spellings, n=1)
    return spellings[close[0]] if close else None


def _prefer(names: list[TableName], better: Callable[[TableName], bool]) -> list[TableName]:
    return list(filter(better, names)) or names
