"""What a WHERE or ON clause does to the rows of a relation."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from observer.lineage.sql.resolve.relation import Field, Ref, Relation
from observer.lineage.sql.resolve.scope import QueryScope
from observer.lineage.sql.resolve.values.expressions import evaluate, unwrapped
from observer.model.lineage import Role

# No row with a null operand passes these.
_STRICT = (
    exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Like, exp.ILike,
)  # fmt: skip


def restricted(relation: Relation, condition: exp.Expr, scope: QueryScope, role: Role) -> Relation:
    """The rows that meet a condition. `role` is FILTER, or JOIN for the ON of an inner join."""
    outer: set[str] = set()
    drops_rows = False
    for term in _conjuncts(condition):
        columns = _operands(term)
        operands = [evaluate(column, scope) for column in columns]
        marked = [f for c, f in zip(columns, operands, strict=True) if c.args.get("join_mark")]
        if marked:  # Oracle's (+)
            outer |= {ref.table for field in marked for ref in field.refs}
            relation = relation.decided_by(evaluate(term, scope), Role.OUTER_JOIN)
            relation = _equated(relation, term, scope, Role.OUTER_JOIN)
            continue
        drops_rows = True
        joins = role is Role.FILTER and _joins_sources(term, columns, operands, scope)
        relation = relation.decided_by(evaluate(term, scope), Role.JOIN if joins else role)
        relation = _equated(relation, term, scope, Role.JOIN if joins else role)
        relation = _after_null_test(relation, term, operands)
    if outer:
        reads = (r._replace(optional=r.optional or r.table in outer) for r in relation.reads)
        relation = replace(relation, reads=frozenset(reads))
    return relation.marked(filtered=True) if drops_rows else relation


def outer_joined(relation: Relation, condition: exp.Expr, scope: QueryScope) -> Relation:
    """The ON of an outer join, which drops no rows."""
    for term in _conjuncts(condition):
        relation = _equated(relation, term, scope, Role.OUTER_JOIN)
    return relation.decided_by(evaluate(condition, scope), Role.OUTER_JOIN)


def _equated(relation: Relation, term: exp.Expr, scope: QueryScope, role: Role) -> Relation:
    """Notes the columns of `a = b` or `(a, b) = (c, d)`."""
    if not isinstance(term, exp.EQ | exp.NullSafeEQ):
        return relation
    sides = (unwrapped(side) for side in (term.this, term.expression))
    lists = (side.expressions if isinstance(side, exp.Tuple) else [side] for side in sides)
    for pair in zip(*lists, strict=False):
        left, right = (_without_relabelling(side, scope) for side in pair)
        if isinstance(left, exp.Column) and isinstance(right, exp.Column):
            relation = relation.equating(evaluate(left, scope), evaluate(right, scope), role)
    return relation


def _without_relabelling(node: exp.Expr, scope: QueryScope) -> exp.Expr:
    """In a view's definition, PostgreSQL writes `::text` after each varchar that is compared."""
    node = unwrapped(node)
    if isinstance(node, exp.Cast) and scope.context.rules.name in ("postgres", "redshift"):
        return unwrapped(node.this) if node.is_type("text") else node
    return node


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    pending = [condition]
    while pending:
        node = unwrapped(pending.pop())
        if isinstance(node, exp.And):
            pending += (node.expression, node.this)
        else:
            yield node


def _operands(term: exp.Expr) -> list[exp.Column]:
    """The columns that a simple comparison holds, bare."""
    test = unwrapped(term.this) if isinstance(term, exp.Not) else term
    if not isinstance(test, (*_STRICT, exp.Is)):
        return []
    sides = (unwrapped(side) for side in (test.this, test.args.get("expression")) if side)
    return [side for side in sides if isinstance(side, exp.Column) and not side.is_star]


def _joins_sources(
    term: exp.Expr, columns: list[exp.Column], operands: list[Field], scope: QueryScope
) -> bool:
    """Whether this is the `a.k = b.k` of a join written with commas."""
    if not isinstance(term, exp.EQ) or len(columns) < 2 or len(scope.sources) < 2:
        return False
    if columns[0].table and columns[1].table:
        qualifiers = {column.table.lower() for column in columns}
        return len(qualifiers & {source.name[-1] for source in scope.sources if source.name}) == 2
    left, right = ({ref.table for ref in field.refs} for field in operands)
    return left != right and left | right <= {read.table for read in scope.joined.reads}


def _after_null_test(relation: Relation, term: exp.Expr, operands: list[Field]) -> Relation:
    """A test of its far side turns an outer join into an inner join, or into an anti-join."""
    refs = {ref for field in operands if field.bare for ref in field.refs}
    if not refs or not any(read.optional for read in relation.reads):
        return relation
    test = unwrapped(term.this) if isinstance(term, exp.Not) else term
    if isinstance(test, exp.Is):
        if not isinstance(test.expression, exp.Null):
            return relation
        wants_null = (test is term) != bool(test.args.get("negate"))
        if wants_null:
            return _unmatched(relation, refs)
    return _required(relation, {ref.table for ref in refs}, negate=False)


def _unmatched(relation: Relation, tested: set[Ref]) -> Relation:
    """IS NULL keeps the rows with no partner and, unless it tests a key, some that have one."""
    keyed = {ref.table for ref in tested if ref._replace(role=Role.OUTER_JOIN) in relation.rows}
    others = {ref.table for ref in tested} - keyed
    reads = (
        read._replace(negated=True) if read.optional and read.table in others else read
        for read in relation.reads
    )
    return _required(replace(relation, reads=frozenset(reads)), keyed, negate=True)


def _required(relation: Relation, tables: set[str], negate: bool) -> Relation:
    reads = (
        read._replace(optional=False, negated=read.negated != negate)
        if read.optional and read.table in tables
        else read
        for read in relation.reads
    )
    return replace(relation, reads=frozenset(reads))
