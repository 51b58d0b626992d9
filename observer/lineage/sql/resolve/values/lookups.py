"""ClickHouse's ways to name a table inside an expression: dictionaries, Join tables and sets."""

from sqlglot import exp

from observer.lineage.sql.names import Name, undotted
from observer.lineage.sql.resolve.relation import Field, Relation, blend
from observer.lineage.sql.resolve.scope import Gap, QueryScope

_LOOKUPS = ("dictget", "dicthas", "dictisin", "joinget")
_WITHOUT_ATTRIBUTE = ("dicthas", "dictisin", "dictgethierarchy", "dictgetchildren", "dictgetdesc")


def is_lookup(call: exp.Expr, scope: QueryScope) -> bool:
    is_named_so = scope.context.rules.name == "clickhouse" and call.name.lower().startswith(
        _LOOKUPS
    )
    return is_named_so and len(call.expressions) > 1


def looked_up(call: exp.Expr, scope: QueryScope) -> tuple[Field, list[exp.Expr]]:
    """What `dictGet('d', 'a', key)` takes from its table, and its other arguments."""
    table, *rest = call.expressions
    if not (name := named_table(table)):
        scope.context.gaps.append(Gap(f"the table of {call.name} is only known when it runs"))
        return Field(), rest
    relation = scope.table(name)
    if call.name.lower().startswith(_WITHOUT_ATTRIBUTE):
        return relation.as_condition(), rest
    wanted = (exp.to_identifier(each.name) for each in rest[0].find_all(exp.Literal))
    columns = filter(None, (scope.within(relation, column) for column in wanted))
    return blend([relation.as_condition(), *columns]), rest[1:]


def set_table(test: exp.In, scope: QueryScope) -> Relation | None:
    """The t of `x IN t`, unless that is a column which holds an array."""
    listed = test.expressions
    is_bracketed = len(listed) == 1 and scope.context.rules.name == "clickhouse"
    operand = test.args.get("field") or (listed[0] if is_bracketed else None)
    if scope.context.rules.name not in ("clickhouse", "sqlite") or not isinstance(
        operand, exp.Column
    ):
        return None
    name, lower = named_table(operand), operand.name.lower()
    if not operand.table and (cte := scope.cte(scope.context.rules.key_of(operand.this))):
        return cte
    if operand.table:
        return None if scope.source(operand.parts[:-1]) else scope.table(name)
    scopes = list(scope.outwards())
    if any(lower in {*s.joined.by_name, *s.terms, *s.aliases, *s.later_aliases} for s in scopes):
        return None
    is_sure = not listed or not scope.joined.stars
    return scope.table(name) if is_sure else None


def named_table(node: exp.Expr) -> Name:
    """Of an argument that is `'db.t'` or `db.t`."""
    if isinstance(node, exp.Column):
        return tuple(part.name for part in node.parts)
    return undotted(node.name) if node.is_string else ()
