"""Dotted table names, from a syntax tree or from text."""

import re
from collections.abc import Iterable

from sqlglot import exp

from observer.lineage.parts import is_address, undecorated, whole_address
from observer.lineage.sql.dialects import DialectRules

Name = tuple[str, ...]

_FILE_FORMATS = {"avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml"}
_FILE = re.compile(r"(?i).*(?:/.*|\.(?:csv|tsv|json|jsonl|ndjson|parquet|xlsx)(?:\.\w+)?)")
_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|$)|\[([^\]]*)\](?=\.|$)|([^.]+)')


def dotted(parts: Iterable[str]) -> str:
    """An address, which is always a name of one part, is left as it is."""
    return ".".join(
        '"' + part.replace('"', '""') + '"' if _needs_quotes(part) else part for part in parts
    )


def _needs_quotes(part: str) -> bool:
    return ("." in part or part.startswith('"')) and not is_address(part)


def undotted(text: str) -> Name:
    if is_address(text):
        return (text,)
    return tuple(
        quoted.replace('""', '"') or bracketed or bare
        for quoted, bracketed, bare in _PART.findall(text)
    )


def folded(name: Name) -> Name:
    return tuple(part.lower() for part in name)


def outside(location: str) -> Name:
    """A path, a URL or a stage as the name of a table."""
    if not location.startswith("@"):
        return (whole_address(location),)
    stage, slash, path = location[1:].partition("/")
    name = ".".join(undotted(stage)[-2:]).lower()
    return (whole_address(f"stage://{name}{slash}{path}"),)


def remote(server: str, table: Name, scheme: str = "external") -> Name:
    """A table on another server. Of a connection string, only the database's name is kept."""
    if re.search("[=@ ]", server):
        database = re.search(r"(?i)(?:\b(?:dbname|database)\s*=\s*|@[^/]*/)([\w.-]+)", server)
        server = database[1] if database else "server"
    return (f"{scheme}://{server.rpartition('://')[2]}/{dotted(table)}",)


def whole_name(parts: Name, rules: DialectRules) -> Name:
    """What a name means that holds a file's path, a partition or a snapshot."""
    if len(parts) == 2 and parts[0].lower() in _FILE_FORMATS and "/" in parts[1]:
        return outside(parts[1])
    if rules.name in ("duckdb", "databricks") and len(parts) == 1 and _FILE.fullmatch(parts[0]):
        return outside(parts[0])
    if rules.name == "oracle" and parts and "@" in parts[-1][1:]:  # through a database link
        table, _, link = parts[-1].partition("@")
        return remote(link, (*parts[:-1], table))
    if rules.transact and len(parts) == 4:  # on a linked server
        return remote(parts[0], parts[1:])
    if rules.name in ("bigquery", "databricks", "spark") and parts:
        return (*parts[:-1], undecorated(parts[-1]))
    return parts


def table_name(table: exp.Expr, rules: DialectRules) -> Name:
    """Empty for a function that stands in a table's place."""
    this = table.this
    if isinstance(this, exp.DynamicIdentifier | exp.DirectoryStage):
        this = this.this
    elif isinstance(this, exp.Anonymous) and this.name.upper() == "IDENTIFIER":
        this = next(iter(this.expressions), None)
    if isinstance(this, exp.Literal | exp.Var):  # IDENTIFIER('s.t'), a path or a stage
        is_path = "/" in this.name or this.name.startswith("@") or isinstance(table, exp.Directory)
        return outside(this.name) if is_path else undotted(this.name)
    if isinstance(this, exp.Parameter) and rules.transact:
        return ("@" + this.name,)
    if not isinstance(table, exp.Table) or not isinstance(this, exp.Identifier | exp.Dot):
        return ()
    if isinstance(this, exp.Dot) and isinstance(this.expression, exp.Func):
        return ()
    parts = [rules.spelling_of(part) for part in table.parts]
    if this.args.get("temporary") or this.args.get("global_"):
        return ("#" * (2 if this.args.get("global_") else 1) + parts[-1],)
    if table.args.get("catalog") and not table.db:  # catalog..table
        parts.insert(1, "dbo" if rules.transact else "public")
    return whole_name(tuple(parts), rules) if all(parts) else ()
