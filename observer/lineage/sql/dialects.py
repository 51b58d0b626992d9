"""What differs between dialects, beyond what sqlglot's parser takes care of."""

from dataclasses import dataclass
from functools import cache

from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from observer.model.errors import InputError

_OTHER_NAMES = {
    "ansi": "",
    "awsathena": "athena",
    "generic": "",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlserver": "tsql",
}
_TRANSACT = {"tsql", "fabric"}
_MYSQL = {"mysql", "doris", "starrocks", "singlestore"}
_POSTGRES = {"postgres", "materialize", "risingwave"}
_LATERAL_ALIASES = {
    "clickhouse", "databricks", "duckdb", "exasol", "redshift", "snowflake", "spark", "teradata",
}  # fmt: skip
_IMPLICIT_RECURSION = {"", "oracle", "snowflake", "sqlite", *_TRANSACT}
_USE_NAMES_CATALOG = {"snowflake", *_TRANSACT}


@dataclass(frozen=True, eq=False)
class DialectRules:
    name: str  # empty when the dialect is not known
    sqlglot: Dialect
    transact: bool  # semicolons are optional, and #name is a temporary table
    folds_lower: bool  # an unquoted name means its lower case
    folds_upper: bool
    exact_names: bool  # letter case tells any two names apart
    exact_tables: bool  # letter case tells two tables apart
    lateral_aliases: bool  # a select list may use its own earlier aliases
    implicit_recursion: bool  # a CTE may read itself without the word RECURSIVE
    structs: bool  # `a.b` may be a member of the column `a`
    use_names_catalog: bool

    def key(self, name: str, quoted: bool = False) -> str:
        """Equal for two names that this dialect holds to be the same."""
        if self.exact_names or (quoted and (self.folds_lower or self.folds_upper)):
            return name
        return name.upper() if self.folds_upper else name.lower()

    def key_of(self, identifier: exp.Expr) -> str:
        return self.key(identifier.name, bool(identifier.args.get("quoted")))

    def spell(self, name: str, quoted: bool = False) -> str:
        """How to report a name that no catalog spells for us."""
        return name.lower() if self.folds_lower and not quoted else name

    def spelling_of(self, identifier: exp.Expr) -> str:
        return self.spell(identifier.name, bool(identifier.args.get("quoted")))


@cache
def rules_for(dialect: str | None) -> DialectRules:
    name = (dialect or "").strip().lower()
    name = _OTHER_NAMES.get(name, name)
    if name and name not in DIALECT_MODULE_NAMES:
        known = ", ".join(sorted(DIALECT_MODULE_NAMES))
        raise InputError(f"unknown SQL dialect {dialect!r}; choose one of {known}")
    sqlglot = Dialect.get_or_raise(name)
    return DialectRules(
        name=name,
        sqlglot=sqlglot,
        transact=name in _TRANSACT,
        folds_lower=name in _POSTGRES,
        folds_upper=sqlglot.normalization_strategy is NormalizationStrategy.UPPERCASE,
        exact_names=name == "clickhouse",
        exact_tables=name in {"bigquery", "clickhouse", *_MYSQL},
        lateral_aliases=name in _LATERAL_ALIASES,
        implicit_recursion=name in _IMPLICIT_RECURSION,
        structs=name not in {"sqlite", *_TRANSACT, *_POSTGRES, *(_MYSQL - {"starrocks", "doris"})},
        use_names_catalog=name in _USE_NAMES_CATALOG,
    )
