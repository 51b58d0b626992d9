"""Snowflake's semantic views, as the plain views that have the same lineage."""

from collections.abc import Sequence

from sqlglot import exp

from observer.lineage.sql.dialects import DialectRules
from observer.lineage.sql.read.lexer import Cursor, Token, comma_separated, joined, statement_tokens
from observer.lineage.sql.read.parse import UnparsableError, parse

_MEMBERS = ("FACTS", "DIMENSIONS", "METRICS")
_MAX_NODES = 10_000  # of one member, with all those that it builds on
Member = tuple[str, str]  # the alias of its table, and its name, in lower case


def semantic_view(tokens: Sequence[Token], rules: DialectRules) -> exp.Expr | None:
    cursor = Cursor(tokens, rules)
    cursor.skip("CREATE", "OR", "REPLACE", "ALTER")
    if not cursor.take("SEMANTIC", "VIEW"):
        return None
    cursor.skip_if_exists()
    name = _name(cursor)
    clauses: dict[str, list[Cursor]] = {}
    while cursor.seek("TABLES", "RELATIONSHIPS", *_MEMBERS):
        clause = cursor.peek(-1).word
        clauses[clause] = [Cursor(item, rules) for item in comma_separated(cursor.group()) if item]
    tables, keys = zip(*map(_table, clauses.get("TABLES") or [cursor]), strict=True)
    joins = [j for item in clauses.get("RELATIONSHIPS", ()) for j in _joins(item, dict(keys))]
    where = f" WHERE {' AND '.join(joins)}" if joins else ""
    sql = f"CREATE VIEW {name} AS SELECT 1 FROM {', '.join(tables)}{where}"
    view = parse(statement_tokens(sql, rules), rules)
    members = [_member(item) for clause in _MEMBERS for item in clauses.get(clause, ())]
    formulas = {(table.lower(), label.lower()): formula for table, label, formula in members}
    columns = [
        exp.alias_(_expanded((table.lower(), label.lower()), formulas, ()), label)
        for table, label, _ in members
    ]
    view.expression.set("expressions", columns)
    return view


def _name(cursor: Cursor) -> str:
    start = cursor.index
    cursor.name()
    return joined(cursor.tokens[start : cursor.index])


def _table(item: Cursor) -> tuple[str, tuple[str, list[str]]]:
    """`alias AS table PRIMARY KEY (a)` as an item of FROM, and its alias with its key."""
    table = _name(item)
    alias = table.rpartition(".")[2]
    if item.take("AS"):
        table = f"({joined(item.group())})" if item.peek().word == "(" else _name(item)
    key = _columns(item) if item.take("PRIMARY", "KEY") else []
    return f"{table} AS {alias}", (alias.lower(), key)


def _columns(item: Cursor) -> list[str]:
    return [column[-1].text for column in comma_separated(item.group()) if column]


def _joins(item: Cursor, keys: dict[str, list[str]]) -> list[str]:
    """`name AS a (x) REFERENCES b (y)`."""
    left = _name(item)
    left = _name(item) if item.take("AS") else left
    columns = _columns(item)
    right = _name(item) if item.take("REFERENCES") else ""
    others = _columns(item) or keys.get(right.lower(), [])
    return [f"{left}.{a} = {right}.{b}" for a, b in zip(columns, others, strict=False)]


def _member(item: Cursor) -> tuple[str, str, exp.Expr]:
    """`table.name AS expression`, before its synonyms and its comment."""
    item.skip("PUBLIC", "PRIVATE")
    *table, label = item.name() or ("",)
    if not item.seek("AS"):
        raise UnparsableError("a member of the semantic view has no expression")
    start = item.index
    item.index += 1
    end = item.index - 1 if item.seek("WITH", "COMMENT") else len(item.tokens)
    query = parse(
        statement_tokens(f"SELECT {joined(item.tokens[start:end])}", item.rules), item.rules
    )
    return "".join(table), label, query.expressions[0]


def _expanded(
    member: Member, formulas: dict[Member, exp.Expr], path: tuple[Member, ...]
) -> exp.Expr:
    """Within its own formula, a member's name means the column."""
    path = (*path, member)

    def resolved(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        named = (node.table.lower() or member[0], node.name.lower())
        if named in formulas and named not in path:
            return exp.paren(_expanded(named, formulas, path), copy=False)
        return exp.column(node.this.copy(), node.table or member[0] or None)

    formula = formulas[member].transform(resolved)
    if len(path) > 20 or sum(1 for _ in formula.walk()) > _MAX_NODES:
        raise UnparsableError("it is nested too deeply")
    return formula
