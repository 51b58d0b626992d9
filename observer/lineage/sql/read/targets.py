"""Which nodes of a statement's tree are the tables that it writes."""

from collections.abc import Iterator

from sqlglot import exp


def targets_of(tree: exp.Expr) -> list[exp.Expr]:
    if isinstance(tree, exp.MultitableInserts):
        return [table for insert in tree.find_all(exp.Insert) for table in targets_of(insert)]
    if isinstance(tree, exp.Query):
        into = into_of(tree)
        node = into.this if into else None
    elif isinstance(tree, exp.Delete) and len(tree.args.get("tables") or ()) > 1:
        return [changed_table(tree, named) for named in tree.args["tables"]]
    elif isinstance(tree, exp.Update | exp.Delete):
        node = changed_table(tree)
    elif isinstance(tree, exp.Create):
        routed = _property(tree, exp.ToTableProperty)  # ClickHouse: a view that feeds a table
        node = (routed or tree).this
    elif isinstance(tree, exp.Copy):
        node = tree.this if tree.args.get("kind") else None
    else:
        node = None if isinstance(tree, exp.Pivot) else tree.this
    node = node.this if isinstance(node, exp.Schema) else node
    if isinstance(tree, exp.Insert) and isinstance(node, exp.Query):  # Oracle's inline view
        node = node.find(exp.Table)
    return [node] if isinstance(node, exp.Table | exp.Directory) else []


def writing_ctes(tree: exp.Expr) -> list[exp.Expr]:
    """PostgreSQL lets a CTE write too."""
    clause = tree.args.get("with_")
    bodies = (cte.this for cte in clause.expressions) if clause else ()
    return [b for b in bodies if isinstance(b, exp.Insert | exp.Update | exp.Delete | exp.Merge)]


def into_of(query: exp.Expr) -> exp.Expr | None:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    into: exp.Expr | None = query.args.get("into")
    return into


def changed_table(statement: exp.Update | exp.Delete, one: exp.Expr | None = None) -> exp.Expr:
    """`UPDATE a ... FROM t AS a` changes t, and `UPDATE s JOIN t SET t.x = ...` changes t."""
    named: exp.Expr = one or (statement.args.get("tables") or [statement.this])[0]
    wanted = "" if named.alias else named.name.lower()
    first = statement.expressions[0].this if statement.expressions else None
    if named.args.get("joins") and isinstance(first, exp.Column) and first.table:
        wanted = first.table.lower()
    tables = (table for item in from_items(statement) for table in _joined_tables(item))
    others = (table for table in tables if table is not named)
    same = (t for t in others if t.alias_or_name.lower() == wanted)
    return next((t for t in same if named.text("db") in ("", t.text("db"))), named)


def from_items(statement: exp.Update | exp.Delete) -> list[exp.Expr]:
    from_ = statement.args.get("from_")
    items = [statement.this, from_.this if from_ else None, *(statement.args.get("using") or ())]
    return [item for item in items if item]


def _joined_tables(item: exp.Expr) -> Iterator[exp.Expr]:
    """Within parentheses too."""
    is_group = isinstance(item, exp.Subquery) and not item.alias
    yield from _joined_tables(item.this) if is_group else [item]
    for join in item.args.get("joins") or ():
        yield from _joined_tables(join.this)


def is_temporary(tree: exp.Expr) -> bool:
    if isinstance(tree, exp.Query):
        into = into_of(tree)
        return bool(into and into.args.get("temporary"))
    marks = (exp.TemporaryProperty, exp.VolatileProperty)
    return isinstance(tree, exp.Cache) or any(_property(tree, mark) for mark in marks)


def _property(tree: exp.Expr, kind: type[exp.Expr]) -> exp.Expr | None:
    properties = tree.args.get("properties")
    return (
        next((p for p in properties.expressions if isinstance(p, kind)), None)
        if properties
        else None
    )
