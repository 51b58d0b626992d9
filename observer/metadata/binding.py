"""From the settings of a rule or a business metric to SQL for one table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from observer.config.entries import Entries
from observer.config.monitors import ANY_TABLE
from observer.config.rules import MetricSettings, RuleKind, RuleSettings
from observer.config.settings import Settings
from observer.metadata.stated import BusinessMetric, Original, Rule, Stated, failure
from observer.model.catalog import Catalog, did_you_mean
from observer.model.errors import InputError
from observer.model.findings import METRIC, RULE
from observer.model.names import Pattern, join_name, split_connection, split_name
from observer.model.scans import Dimension, ForeignKey, Metric, Stat
from observer.model.states import StatedResult
from observer.model.tables import Column, Table
from observer.warehouse.conditions import all_of, check_where, is_volatile
from observer.warehouse.engines.registry import engine_for
from observer.warehouse.sql.rules import breaks_column_rule
from observer.warehouse.sql.source import relation
from observer.warehouse.user_sql import UserSql, read_sql

_TOTALS = (exp.Sum, exp.Count, exp.CountIf)


class Binder:
    """It asks the warehouse nothing. What cannot be used raises InputError."""

    def __init__(
        self, settings: Settings, entries: Entries, catalog: Catalog, table: Table
    ) -> None:
        self._settings, self._entries = settings, entries
        self._catalog, self._table = catalog, table
        self._entry = entries.table(table.name) or ANY_TABLE
        self._engine = engine_for(settings.connections[table.name.connection])

    def stated(self) -> Stated:
        rules, metrics, mistakes = [], [], []
        # A column that must exist and does not breaks that rule, which says all there is to say.
        absent = {n for r in self._entry.rules for n in r.types if not self._table.column(n)}
        listed: list[RuleSettings | MetricSettings] = [*self._entry.rules, *self._entry.metrics]
        for each in listed:
            try:
                if isinstance(each, MetricSettings):
                    metrics.append(self.metric(each))
                elif absent.isdisjoint((*each.column, *each.unique)):
                    rules.append(self.rule(each))
            except InputError as error:
                check = METRIC if isinstance(each, MetricSettings) else RULE
                message = failure(check, each, str(error))
                mistakes.append(StatedResult(check, each.name, error=message))
        return Stated(tuple(rules), tuple(metrics), tuple(mistakes))

    def rule(self, stated: RuleSettings) -> Rule:
        own = self._read(stated.where, "where", "condition")
        columns = self._names(stated.unique or stated.column)
        identity = repr(
            (stated.references, stated.unique, stated.matches, stated.sums, stated.where)
        )
        rule = Rule(stated, self._table, columns, identity, self._where(own), self._reads(own))
        match stated.kind:
            case RuleKind.COLUMN:
                column, zone = self._column(columns[0]), self._settings.timezone
                bad = breaks_column_rule(self._engine, column, stated, zone)
                return replace(rule, sql=str(all_of(own and own.text, bad)))
            case RuleKind.CONDITION | RuleKind.QUERY:
                return self._with_own_sql(rule, own)
            case RuleKind.REFERENCES:
                key = self._foreign_key(columns, stated.references)
                return replace(rule, key=key, reads=_with(rule.reads, key.parent))
            case RuleKind.MATCHES:
                original = self._original(stated)
                reads, sums = _with(rule.reads, original.table), self._sums(stated.sums)
                columns = self._names(stated.sums)
                return replace(rule, columns=columns, reads=reads, original=original, sums=sums)
            case RuleKind.TYPES:
                return replace(rule, sql=repr(stated.types))
        return rule

    def renamed(self, rule: Rule, names: Mapping[str, str]) -> Rule:
        """Another table's rule, on this one. `names` has our columns by theirs, case-folded."""
        theirs = self._catalog.defaults[rule.table.name.connection].dialect

        def rename(node: exp.Expr) -> exp.Expr:
            name = names.get(node.name.casefold()) if isinstance(node, exp.Column) else None
            return exp.column(self._column(name).name, quoted=True) if name else node

        stated, changes = rule.settings, dict[str, object]()
        for key in ("condition", "where"):
            if text := getattr(stated, key):
                tree = read_sql(text, theirs, key, "condition").tree
                changes[key] = tree.transform(rename).sql(self._engine.dialect)
        for key in ("column", "unique"):
            changes[key] = tuple(names[name.casefold()] for name in getattr(stated, key))
        return self.rule(stated.model_copy(update=changes))

    def columns_of(self, stated: RuleSettings) -> tuple[str, ...]:
        """Those that its `where` names."""
        own = self._read(stated.where, "where", "condition")
        return self._named_in(own) if own else ()

    def metric(self, stated: MetricSettings) -> BusinessMetric:
        own = self._read(stated.where, "where", "condition")
        sql = read_sql(stated.sql, self._engine.dialect, "sql", "aggregate")
        aggregates = list(sql.tree.find_all(exp.AggFunc))
        divides = any(each.right.find(exp.AggFunc) for each in sql.tree.find_all(exp.Div))
        return BusinessMetric(
            stated,
            self._table,
            self._named_in(sql),
            sql.text,
            self._where(own),
            by=Dimension(self._column(stated.by).name) if stated.by else None,
            is_total=bool(
                aggregates and not divides and all(type(a) in _TOTALS for a in aggregates)
            ),
            reads=self._reads(own, sql),
        )

    def _with_own_sql(self, rule: Rule, where: UserSql | None) -> Rule:
        kind, dialect = rule.settings.kind, self._engine.dialect
        text = getattr(rule.settings, kind)
        if kind is RuleKind.CONDITION:
            sql = read_sql(text, dialect, kind, kind)
            whole = str(all_of(where and where.text, f"NOT ({sql.text})"))
        else:
            text = text.replace("{table}", relation(self._engine, self._table, None))
            text = text.replace("{column}", self._engine.quote(*rule.columns[:1]) or "{column}")
            sql = read_sql(text, dialect, kind, kind)
            whole = (
                f"SELECT * FROM (\n{sql.text}\n) stated WHERE {where.text}" if where else sql.text
            )
        columns = tuple(dict.fromkeys((*rule.columns, *self._named_in(sql))))
        return replace(rule, columns=columns, sql=whole, reads=self._reads(where, sql))

    def _foreign_key(self, columns: tuple[str, ...], references: Iterable[str]) -> ForeignKey:
        found = []
        for text in references:
            connection, dotted = split_connection(text)
            *table, column = split_name(dotted)
            if not table:
                raise InputError(f"write {text} with its table, as in raw.customers.id")
            parent = self._table_called(join_name(*table), connection)
            found.append((parent, self._other(parent)._column(column).name))
        parent = found[0][0]
        if any(each is not parent for each, _ in found):
            raise InputError("the columns of `references` must be of one table")
        if parent.name.connection != self._table.name.connection:
            raise InputError("`references` cannot join a table of another connection")
        return ForeignKey(columns, parent, tuple(column for _, column in found))

    def _original(self, stated: RuleSettings) -> Original:
        connection, name = split_connection(stated.matches or "")
        table = self._table_called(name, connection)
        if table.id == self._table.id:
            raise InputError(
                f"{name} is this very table; put its connection first, as in app:{name}"
            )
        other = self._other(table)
        return Original(
            table,
            stated.matches or "",
            other._where(other._read(stated.where, "where", "condition")),
            other._sums(stated.sums),
            other._entry.timestamp or None,
            other._entry.timestamp_format,
        )

    def _sums(self, names: Iterable[str]) -> tuple[Metric, ...]:
        engine, columns = self._engine, map(self._column, names)
        return tuple(
            Metric(Stat.AGGREGATE, (each.name,), detail=f"SUM({summed})", name=each.name)
            for each in columns
            # Some engines would add floats of four bytes in four bytes.
            for summed in [
                (engine.as_float if each.is_float else "{0}").format(engine.number(each))
            ]
        )

    def _table_called(self, name: str, connection: str | None) -> Table:
        """Our own connection is tried first, and in it our own schema."""
        ours, tables = self._table.name, self._catalog.tables
        nearby = (f"{join_name(ours.schema)}.{name}", name)
        for text in nearby if connection in (None, ours.connection) else ():
            found = self._catalog.matching(Pattern(ours.connection, split_name(text)))
            if len(found) == 1 and found[0] in tables:
                return tables[found[0]]
        asset, column = self._catalog.resolve(name, connection)
        if column or asset not in tables:
            raise InputError(f"the warehouse has no table {name}")
        return tables[asset]

    def _other(self, table: Table) -> "Binder":
        return Binder(self._settings, self._entries, self._catalog, table)

    def _column(self, name: str) -> Column:
        if column := self._table.column(name):
            return column
        hint = did_you_mean(name, (each.name for each in self._table.columns))
        raise InputError(f"{self._catalog.display(self._table.id)} has no column {name}{hint}")

    def _names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._column(name).name for name in names)

    def _named_in(self, sql: UserSql) -> tuple[str, ...]:
        parts = (part for c in sql.tree.find_all(exp.Column, bfs=False) for part in c.parts)
        found = (self._table.column(part.name) for part in parts)
        return tuple(dict.fromkeys(column.name for column in found if column))

    def _read(self, text: str | None, key: str, form: str) -> UserSql | None:
        return read_sql(text, self._engine.dialect, key, form) if text else None

    def _where(self, own: UserSql | None) -> str | None:
        stated = self._entry.where
        return all_of(stated and check_where(stated, self._engine.dialect), own and own.text)

    def _reads(self, *pieces: UserSql | None) -> frozenset[str] | None:
        assets: set[str] = set()
        for sql in filter(None, pieces):
            if is_volatile(sql.text) or sql.tree.find(exp.Anonymous):
                return None
            steps = {each.alias for each in sql.tree.find_all(exp.CTE)}
            for table in sql.tree.find_all(exp.Table):
                pattern = Pattern(self._table.name.connection, tuple(p.name for p in table.parts))
                found = self._catalog.matching(pattern) if table.name else []
                if not found and table.name not in steps:
                    return None
                assets.update(found)
        return frozenset(assets)


def _with(reads: frozenset[str] | None, table: Table) -> frozenset[str] | None:
    return None if reads is None else reads | {table.id}
