"""Dotted table names, from a syntax tree or from text."""

import re
from collections.abc import Iterable

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules

Name = tuple[str, ...]

_PART = re.compile(r'"((?:[^"]|"")*)"(?=\.|$)|\[([^\]]*)\](?=\.|$)|([^.]+)')


def dotted(parts: Iterable[str]) -> str:
    return ".".join(
        '"' + part.replace('"', '""') + '"' if "." in part or part.startswith('"') else part
        for part in parts
    )


def undotted(text: str) -> Name:
    return tuple(
        quoted.replace('""', '"') or bracketed or bare
        for quoted, bracketed, bare in _PART.findall(text)
    )


def folded(name: Name) -> Name:
    return tuple(part.lower() for part in name)


def table_name(table: exp.Expr, rules: DialectRules) -> Name:
    """Empty for what only stands in a table's place: a function, a stage, a directory."""
    this = table.this
    if isinstance(this, exp.DynamicIdentifier):
        this = this.this
    elif isinstance(this, exp.Anonymous) and this.name.upper() == "IDENTIFIER":
        this = next(iter(this.expressions), None)
    if isinstance(this, exp.Literal):  # IDENTIFIER('s.t') and TABLE('s.t'), but not a stage
        return () if "/" in this.name or this.name.startswith("@") else undotted(this.name)
    if isinstance(this, exp.Parameter) and rules.transact:
        return ("@" + this.name,)
    if not isinstance(table, exp.Table) or not isinstance(this, exp.Identifier | exp.Dot):
        return ()
    parts = [rules.spelling_of(part) for part in table.parts]
    if this.args.get("temporary") or this.args.get("global_"):
        return ("#" * (2 if this.args.get("global_") else 1) + parts[-1],)
    if table.args.get("catalog") and not table.db:  # catalog..table
        parts.insert(1, "dbo" if rules.transact else "public")
    return tuple(parts) if all(parts) else ()
