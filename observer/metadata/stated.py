"""A table's rules and business metrics, with their names looked up and their SQL written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from observer.config.rules import MetricSettings, RuleKind, RuleSettings
from observer.model.findings import METRIC, RULE
from observer.model.scans import Dimension, ForeignKey, Metric, Stat, TimestampFormat
from observer.model.states import StatedResult
from observer.model.tables import Table


@dataclass(frozen=True, slots=True)
class Original:
    """The table that another is a copy of."""

    table: Table
    shown: str
    where: str | None
    sums: tuple[Metric, ...]
    timestamp: str | None  # if its entry states one
    timestamp_format: TimestampFormat | None


@dataclass(frozen=True, slots=True)
class Rule:
    settings: RuleSettings
    table: Table
    columns: tuple[str, ...]
    sql: str  # the condition of a bad row, or the query. For other kinds, what identifies the rule
    where: str | None  # its own and the table's
    reads: frozenset[str] | None = frozenset()  # other assets. None: unknown, or the clock
    key: ForeignKey | None = None
    original: Original | None = None
    sums: tuple[Metric, ...] = ()

    check: ClassVar[str] = RULE

    @property
    def series(self) -> Metric:
        return Metric(Stat.VIOLATIONS, self.columns, detail=self.sql, name=self.settings.name)

    @property
    def is_of_rows(self) -> bool:
        """Whether one row is enough to tell."""
        return self.settings.kind in (RuleKind.COLUMN, RuleKind.CONDITION)

    def has_buckets(self, timestamp: str | None) -> bool:
        """If not, it looks at the whole table: a timestamp that is wrong may be in no bucket."""
        return bool(timestamp and (self.rides_in_scan(timestamp) or self.key or self.original))

    def rides_in_scan(self, timestamp: str | None) -> bool:
        return self.is_of_rows and self.columns != (timestamp,)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """For a scan: its bad rows and, if a share of only some is tolerated, those rows."""
        if self.settings.where and self.settings.tolerate.share:
            return self.series, self.series._replace(detail=self.where)
        return (self.series,)


@dataclass(frozen=True, slots=True)
class BusinessMetric:
    settings: MetricSettings
    table: Table
    columns: tuple[str, ...]
    sql: str
    where: str | None
    by: Dimension | None
    is_total: bool  # a sum or a count, which is zero where there are no rows
    reads: frozenset[str] | None = frozenset()

    check: ClassVar[str] = METRIC

    @property
    def series(self) -> Metric:
        # The name carries its filter, so that other rows start another history.
        name = " where ".join(filter(None, (self.settings.name, self.settings.where)))
        return Metric(Stat.AGGREGATE, self.columns, detail=self.sql, name=name)


@dataclass(frozen=True, slots=True)
class Stated:
    rules: tuple[Rule, ...] = ()
    metrics: tuple[BusinessMetric, ...] = ()
    mistakes: tuple[StatedResult, ...] = ()  # of those that cannot even be tried

    def __iter__(self) -> Iterator[Rule | BusinessMetric]:
        return iter((*self.rules, *self.metrics))

    def __bool__(self) -> bool:
        return bool(self.rules or self.metrics or self.mistakes)

    @property
    def rule_called(self) -> Mapping[str, Rule]:
        return {rule.settings.name: rule for rule in self.rules}

    @property
    def metric_groups(self) -> list[list[BusinessMetric]]:
        """Those that one query can measure."""
        groups: dict[object, list[BusinessMetric]] = {}
        for each in self.metrics:
            groups.setdefault((each.by, each.where), []).append(each)
        return list(groups.values())

    @property
    def depends_on_bucket(self) -> bool:
        """Whether its figures would mean something else in a bucket of another length."""
        return bool(self.metrics) or any(any(rule.settings.tolerate) for rule in self.rules)


NOTHING = Stated()


def failure(check: str, settings: RuleSettings | MetricSettings, reason: str) -> str:
    place = f"{settings.source}: " if settings.source else ""
    return f"{place}the {check} {settings.name} cannot run: {reason}"
