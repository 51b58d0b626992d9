"""The source columns behind one expression."""

from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from observer.lineage.sql.names import dotted, undotted
from observer.lineage.sql.resolve.relation import Field, Read, Ref, Relation, blend
from observer.lineage.sql.resolve.scope import Gap, QueryScope, member_of
from observer.lineage.sql.resolve.values.keywords import (
    DATED,
    column_as_unit,
    is_keyword,
    lower_name,
)
from observer.lineage.sql.resolve.values.lookups import is_lookup, looked_up, set_table
from observer.lineage.sql.resolve.values.methods import name_parts, named_receiver, with_columns
from observer.lineage.sql.resolve.values.paths import ACCESSORS, Access, access_of
from observer.lineage.sql.resolve.values.routines import function_name, is_users, returned
from observer.lineage.sql.resolve.values.structs import (
    MAY_HAVE_MEMBERS,
    declared_members,
    members_of,
)
from observer.model.lineage import Role

Roles = tuple[Role, ...]

# They fetch a value from another row, and leave it as it is.
_NAVIGATION = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_ROW_FUNCTIONS = {
    "array_agg", "json_agg", "jsonb_agg", "row_to_json", "to_json", "to_json_string", "to_jsonb",
    "json_format", "j_s_o_n_array_agg", "hstore",
}  # fmt: skip


def evaluate(node: exp.Expr, scope: QueryScope) -> Field:
    """The expression as a column. It has a name only if it is a column or a member of one."""
    node = unwrapped(node)
    if isinstance(node, exp.Column) and not node.is_star:
        return _column(node, scope)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return member_of(
            evaluate(node.this, scope), [scope.context.rules.spelling_of(node.expression)]
        )
    if isinstance(node, ACCESSORS) and (access := access_of(node)):
        return _accessed(node, access, scope)
    if isinstance(node, exp.Struct):
        members = [_struct_member(item, scope) for item in node.expressions]
        return blend(members).as_struct_of(members)
    value = _Walk(scope).run(node)
    if isinstance(node, MAY_HAVE_MEMBERS) and not value.members:
        return value.as_struct_of(members_of(node, scope, evaluate))
    return value


def arguments_of(call: exp.Expr, scope: QueryScope) -> list[tuple[str, Field]]:
    return [
        (each.this.name, evaluate(each.expression, scope))
        if isinstance(each, exp.Kwarg | exp.PropertyEQ)
        else ("", evaluate(each, scope))
        for each in call.expressions
    ]


def _accessed(node: exp.Expr, access: Access, scope: QueryScope) -> Field:
    value = member_of(evaluate(access.holder, scope), access.path).called("")._replace(bare=False)
    others = [] if isinstance(node, exp.Cast) else list(node.iter_expressions())
    keys = [_Walk(scope).run(other) for other in others if other is not access.holder]
    if any(key.refs or key.reads for key in keys):
        return blend([value, *keys])
    if members := declared_members(node, value, scope):
        return value.as_struct_of(members)
    return value if access.is_exact else value.computed()


def unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Ordered | exp.Alias):
        node = node.this
    return node


def _struct_member(item: exp.Expr, scope: QueryScope) -> Field:
    if isinstance(item, exp.PropertyEQ):
        return evaluate(item.expression, scope).called(item.name)
    value = evaluate(item, scope)
    return value.called(item.alias or value.name)


def _column(node: exp.Column, scope: QueryScope) -> Field:
    this, parent = node.this, node.parent
    while isinstance(parent, exp.Order | exp.Limit) and node.arg_key == "this":
        parent = parent.parent
    if isinstance(this, exp.Parameter):  # t.$1
        source = scope.source(node.parts[:-1])
        return nth(source.relation if source else scope.joined, this.name)
    if isinstance(this, exp.Literal) and node.table:  # ClickHouse's tuple.1
        return member_of(scope.column(node.parts[:-1]).computed(), [this.name]).called("")
    if not isinstance(this, exp.Identifier):
        return Field()
    function = lower_name(parent) if isinstance(parent, exp.Func) else ""
    if not node.args.get("table") and is_keyword(node, function, scope):
        return scope.listed(scope.joined, this) or Field()
    return scope.column(node.parts, row_expected=function in _ROW_FUNCTIONS)


def nth(relation: Relation, position: str) -> Field:
    """The column at a position that counts from one."""
    index = int(position) - 1 if position.isdecimal() and len(position) < 9 else -1
    if relation.stars and any(field in relation.stars for field in relation.fields[: index + 1]):
        return blend(relation.stars).called("")
    return relation.fields[index] if 0 <= index < len(relation.fields) else Field()


def _aggregated(roles: Roles) -> Roles:
    return tuple(Role.AGGREGATE if role is Role.VALUE else role for role in roles)


def _is_negated(node: exp.Expr) -> bool:
    negated = isinstance(node.parent, exp.All) and isinstance(node.parent.parent, exp.NEQ)
    above = node.parent
    while above and not isinstance(above, exp.Select):
        negated ^= isinstance(above, exp.Not)
        above = above.parent
    return negated


class _Walk:
    """Visits an expression without recursion, since a chain of ORs can be thousands long."""

    def __init__(self, scope: QueryScope) -> None:
        self.scope = scope
        self.refs: set[Ref] = set()
        self.reads: set[Read] = set()
        self.tally = False
        self.members: dict[int, tuple[Field, ...]] = {}  # of subqueries and calls, by their nodes
        self.pending: list[tuple[exp.Expr, Roles]] = []

    def run(self, root: exp.Expr) -> Field:
        self.pending.append((root, (Role.VALUE,)))
        while self.pending:
            node, roles = self.pending.pop()
            _visitor(type(node))(self, node, roles)
        held = [root.expression, *root.expressions] if isinstance(root, exp.Array | exp.Dot) else []
        found = (self.members.get(id(node)) for node in (root, *held)) if self.members else ()
        members = next(filter(None, found), ())
        return Field("", frozenset(self.refs), frozenset(self.reads), self.tally, members=members)

    def add(self, field: Field, roles: Roles) -> None:
        self.tally |= field.tally and roles[0].carries_value
        self.reads |= field.reads
        if roles == (Role.VALUE,):
            self.refs |= field.refs
            return
        for role in roles:
            self.refs |= field.refs if role is Role.VALUE else field.serving_as(role)

    def push(self, nodes: Iterable[exp.Expr | None], roles: Roles) -> None:
        self.pending.extend((node, roles) for node in nodes if node)

    def children(self, node: exp.Expr, roles: Roles) -> None:
        self.push(node.iter_expressions(), roles)

    def nothing(self, node: exp.Expr, roles: Roles) -> None:
        pass

    def column(self, node: exp.Column, roles: Roles) -> None:
        if node.is_star:
            self.star(node, roles)
        else:
            self.add(_column(node, self.scope), roles)

    def star(self, node: exp.Expr, roles: Roles) -> None:
        if not isinstance(node.parent, exp.Count):
            qualifier = node.parts[:-1] if isinstance(node, exp.Column) else []
            source = self.scope.source(qualifier) if qualifier else None
            fields = (source.relation if source else self.scope.joined).fields
            left_out = {item.name.lower() for item in node.args.get("except_") or ()}
            self.add(blend([f for f in fields if f.name.lower() not in left_out]), roles)

    def dot(self, node: exp.Dot, roles: Roles) -> None:
        if isinstance(node.expression, exp.Identifier):
            self.add(evaluate(node, self.scope), roles)
            return
        if parts := name_parts(node.this):
            self.add(named_receiver(node, parts, self.scope), roles)
        else:
            self.push([node.this if node.expression.is_star else with_columns(node.this)], roles)
        self.push([None if node.expression.is_star else node.expression], roles)

    def accessor(self, node: exp.Expr, roles: Roles) -> None:
        if access := access_of(node):
            self.add(_accessed(node, access, self.scope), roles)
        elif isinstance(node, exp.Anonymous):
            self.call(node, roles)
        else:
            self.children(node, roles)

    def call(self, node: exp.Anonymous, roles: Roles) -> None:
        """Of a function that the parser does not know."""
        context, name = self.scope.context, function_name(node)
        arguments = node.expressions
        if is_lookup(node, self.scope):
            value, arguments = looked_up(node, self.scope)
            self.add(value, roles)
        elif functions := context.functions(name):
            values = arguments_of(node, self.scope)
            result = returned(functions, values, self.scope, is_table=False)
            self.rows(node, result, roles, members=result.fields[1:] and result.fields)
            self.add(blend([value for _, value in values]), roles)
            return
        elif is_users(name, self.scope):
            context.gaps.append(Gap(f"the function {dotted(name)} is not known", hides_rows=False))
        self.push(arguments, roles)

    def membership(self, node: exp.In, roles: Roles) -> None:
        if relation := set_table(node, self.scope):
            self.rows(node, relation, roles)
            self.push([node.this], roles)
        else:
            self.children(node, roles)

    def rows(
        self, node: exp.Expr, relation: Relation, roles: Roles, members: tuple[Field, ...] = ()
    ) -> None:
        """Adds a relation that stands for a value."""
        condition = relation.as_condition(_is_negated(node))
        self.add(condition, roles)
        if not isinstance(node.parent, exp.Exists):
            self.add(blend(relation.fields), roles)
        if members := members or blend(relation.fields).members:
            self.members[id(node)] = tuple(blend([member, condition]) for member in members)

    def positional(self, node: exp.Expr, roles: Roles) -> None:
        if value := self.scope.context.arguments.get(node.name.lower()):
            self.add(value, roles)
        elif isinstance(node, exp.Placeholder):
            return
        elif isinstance(node, exp.PositionalColumn) or self.scope.context.rules.name == "snowflake":
            self.add(nth(self.scope.joined, node.name), roles)

    def columns(self, node: exp.Columns, roles: Roles) -> None:
        self.add(self.scope.each or blend(self.scope.joined.fields), roles)

    def aggregate(self, node: exp.Expr, roles: Roles) -> None:
        self.tally = True
        self.children(node, roles if isinstance(node, _NAVIGATION) else _aggregated(roles))

    def filtered_aggregate(self, node: exp.Filter, roles: Roles) -> None:
        self.tally = True
        self.push([node.this], _aggregated(roles))
        self.push([node.expression], (*_aggregated(roles), Role.FILTER))

    def order(self, node: exp.Order, roles: Roles) -> None:
        self.push([node.this], roles)
        self.push(node.expressions, (*roles, Role.ORDER))

    def window(self, node: exp.Expr, roles: Roles) -> None:
        self.tally = True
        self.push([node.this], roles)
        seen = set()
        window: exp.Expr | None = node
        while window and id(window) not in seen:  # a named window may build on another
            seen.add(id(window))
            self.push(window.args.get("partition_by") or (), (*roles, Role.ORDER))
            self.push([window.args.get("order"), window.args.get("spec")], roles)
            window = self.scope.windows.get(window.alias.lower())

    def subquery(self, node: exp.Expr, roles: Roles) -> None:
        self.rows(node, self.scope.context.query(node, self.scope), roles)

    def comprehension(self, node: exp.Comprehension, roles: Roles) -> None:
        items = evaluate(node.args["iterator"], self.scope)
        names = (node.args.get(key) for key in ("expression", "position"))
        inner = self.scope.child(Relation(tuple(items.called(n.name) for n in names if n)))
        self.add(items, roles)
        for part in filter(None, (node.this, node.args.get("condition"))):
            self.add(evaluate(part, inner), roles)

    def dated(self, node: exp.Expr, roles: Roles) -> None:
        if name := column_as_unit(node):
            self.add(self.scope.column([exp.to_identifier(name)]), roles)
        self.children(node, roles)

    def quoted_name(self, node: exp.Expr, roles: Roles) -> None:
        """IDENTIFIER('column')."""
        if isinstance(node.this, exp.Literal) and (parts := undotted(node.name)):
            self.add(self.scope.column([exp.to_identifier(part) for part in parts]), roles)

    def named_argument(self, node: exp.Expr, roles: Roles) -> None:
        self.push([node.expression], roles)


Visitor = Callable[[_Walk, Any, Roles], None]

_VISITORS: tuple[tuple[type | tuple[type, ...], Visitor], ...] = (
    (exp.Column, _Walk.column),
    ((exp.Literal, exp.Identifier, exp.DataType, exp.Table, exp.NextValueFor), _Walk.nothing),
    (exp.In, _Walk.membership),
    (exp.Star, _Walk.star),
    (exp.Dot, _Walk.dot),
    (ACCESSORS, _Walk.accessor),
    ((exp.PositionalColumn, exp.Parameter, exp.Placeholder), _Walk.positional),
    (exp.Columns, _Walk.columns),
    ((exp.AggFunc, exp.WithinGroup), _Walk.aggregate),
    (exp.Filter, _Walk.filtered_aggregate),
    (exp.Order, _Walk.order),
    (exp.Window, _Walk.window),
    (exp.Query, _Walk.subquery),
    (DATED, _Walk.dated),
    (exp.DynamicIdentifier, _Walk.quoted_name),
    (exp.Comprehension, _Walk.comprehension),
    ((exp.Kwarg, exp.PropertyEQ), _Walk.named_argument),
)
_by_type: dict[type, Visitor] = {}


def _visitor(kind: type) -> Visitor:
    if kind not in _by_type:
        matches = (visit for kinds, visit in _VISITORS if issubclass(kind, kinds))
        _by_type[kind] = next(matches, _Walk.children)
    return _by_type[kind]
