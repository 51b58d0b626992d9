"""What a statement puts into which columns of which tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from observer.lineage.sql.names import Name, table_name, undotted
from observer.lineage.sql.read.targets import changed_table, from_items, targets_of, writing_ctes
from observer.lineage.sql.resolve.conditions import restricted
from observer.lineage.sql.resolve.expressions import evaluate
from observer.lineage.sql.resolve.queries import query, with_ctes
from observer.lineage.sql.resolve.relation import STAR, Field, Relation, blend
from observer.lineage.sql.resolve.scope import Scope, Source
from observer.lineage.sql.resolve.selects import select
from observer.lineage.sql.resolve.sets import lined_up
from observer.lineage.sql.resolve.sources import add_source
from observer.model.lineage import Role


class Write(NamedTuple):
    table: Name  # empty for rows that go to the client or to a file
    relation: Relation  # its fields bear the names of the columns that they fill
    amends: bool = False  # it changes or removes rows, and adds none


def writes(tree: exp.Expr, outer: Scope) -> Iterator[Write]:
    for inner in writing_ctes(tree):
        yield from writes(inner, with_ctes(tree, outer))
    if isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        yield Write(_target(tree, outer), query(tree, outer))
        return
    scope = with_ctes(tree, outer).child()
    if isinstance(tree, exp.MultitableInserts):
        yield from _multitable_insert(tree, scope)
    elif isinstance(tree, exp.Insert):
        yield _insert(tree, _inserted(tree, scope), scope)
    elif isinstance(tree, exp.Update):
        yield _update(tree, scope)
    elif isinstance(tree, exp.Delete):
        yield _delete(tree, scope)
    elif isinstance(tree, exp.Merge):
        yield _merge(tree, scope)
    elif isinstance(tree, exp.Copy):
        yield _copy(tree, scope)
    else:
        yield Write(_target(tree, scope), _created(tree, scope))


def _target(tree: exp.Expr, scope: Scope) -> Name:
    tables = targets_of(tree)
    return table_name(tables[0], scope.context.rules) if tables else ()


def _slots(names: Sequence[exp.Expr], scope: Scope) -> list[Field]:
    nodes = (n.this if isinstance(n, exp.ColumnDef | exp.Column) else n for n in names)
    return [scope.context.renamed(Field(), n) for n in nodes if isinstance(n, exp.Identifier)]


def _listed(tree: exp.Expr, scope: Scope) -> list[Field]:
    """The column list that follows the target's name."""
    target = tree.this
    if isinstance(target, exp.Schema):
        return _slots(target.expressions, scope)
    alias = target.args.get("alias") if target else None
    return _slots(alias.columns, scope) if alias else []


def _columns_of(table: Name, scope: Scope) -> list[Field]:
    """All the columns of a target, or none if they are not known."""
    relation = scope.context.table(table) if table else Relation()
    return [] if relation.stars else list(relation.fields)


def _filling(slots: Sequence[Field], fields: Sequence[Field], scope: Scope) -> list[Field]:
    """Names the fields after the target columns that they fill by position."""
    if not slots:
        return list(fields)
    if not any(field.name == STAR for field in fields):
        if len(fields) > len(slots):
            scope.context.doubts.append(f"it writes {len(fields)} values to {len(slots)} columns")
        slots = slots[: len(fields)]
    pairs = zip(lined_up(fields, slots), slots, strict=True)
    return [field.called(slot.name, slot.key) for field, slot in pairs]


def _created(tree: exp.Expr, scope: Scope) -> Relation:
    slots = _listed(tree, scope)
    if clone := tree.args.get("clone"):
        return query(clone.this, scope)
    if tree.expression:
        relation = query(tree.expression, scope)
        rest = relation.fields[len(slots) :] if not relation.stars else ()
        named = relation.fields[: len(relation.fields) - len(rest)]
        if scope.context.rules.name == "mysql" and tree.args.get("kind") == "TABLE":
            return relation  # its column list is matched by name
        return relation.having([*_filling(slots, named, scope), *rest])
    if like := tree.find(exp.LikeProperty):  # the columns come across, the rows do not
        model = query(like.this, scope).marked(optional=True)
        return model.having([Field(field.name, key=field.key) for field in model.fields] + slots)
    partitioning = tree.find(exp.PartitionedByProperty)
    extra = list(partitioning.find_all(exp.ColumnDef)) if partitioning else []
    return Relation(tuple(slots + _slots(extra, scope)))


def _inserted(tree: exp.Expr, scope: Scope) -> Relation:
    source = tree.expression or tree.args.get("source")
    return query(source, scope) if source else Relation()


def _insert(tree: exp.Expr, relation: Relation, scope: Scope) -> Write:
    table = _target(tree, scope)
    if not tree.args.get("by_name"):
        relation = relation.having(
            _filling(_insert_slots(tree, table, scope), relation.fields, scope)
        )
    if (conflict := tree.args.get("conflict")) and conflict.expressions:
        relation = _on_conflict(tree, conflict, relation, scope)
    return Write(table, relation)


def _insert_slots(tree: exp.Expr, table: Name, scope: Scope) -> list[Field]:
    """A partition with a fixed value takes no column of the query; the others take the last."""
    slots = _listed(tree, scope) or _columns_of(table, scope)
    holders = (tree, *targets_of(tree))
    partition = next(filter(None, (node.args.get("partition") for node in holders)), None)
    if not partition or not slots:
        return slots
    keys = partition.expressions
    names = {(key.this if isinstance(key, exp.EQ) else key).name.lower() for key in keys}
    return [slot for slot in slots if slot.name.lower() not in names] + _slots(keys, scope)


def _on_conflict(tree: exp.Expr, conflict: exp.Expr, new: Relation, outer: Scope) -> Relation:
    scope = outer.child()
    for table in targets_of(tree):
        scope.joined = outer.context.table(table_name(table, outer.context.rules))
        scope.sources.append(Source((table.alias_or_name.lower(),), scope.joined))
    scope.sources += [Source((name,), new) for name in ("excluded", "new")]
    if conflict.args.get("duplicate"):  # MySQL's assignments also see the tables of the query
        for table in tree.expression.find_all(exp.Table) if tree.expression else ():
            if table.parent_select is tree.expression:
                before = scope.joined
                add_source(table, scope)
                scope.joined = before
    fields = []
    for item in conflict.expressions:
        calls = [c for c in item.find_all(exp.Anonymous) if c.name.upper() == "VALUES"]
        proposed = [scope.within(new, call.expressions[0]) for call in calls if call.expressions]
        fields += [blend([f, *filter(None, proposed)]) for f in _assigned(item, scope)]
    if where := conflict.args.get("where"):
        new = new.decided_by(evaluate(where.this, scope), Role.FILTER)
    return new.having([*new.fields, *fields])


def _multitable_insert(tree: exp.Expr, outer: Scope) -> Iterator[Write]:
    base = outer.child()
    source = tree.args["source"]
    if isinstance(source, exp.Query) and not isinstance(source, exp.Subquery):
        base.joined = query(source, outer)
    else:
        add_source(source, base)
    earlier: list[Field] = []
    condition = Field()
    for branch in tree.expressions:
        insert = branch.this if isinstance(branch, exp.ConditionalInsert) else branch
        scope = replace(base, sources=list(base.sources), aliases={})
        if isinstance(insert.expression, exp.Select):  # Hive: FROM source INSERT ... SELECT ...
            relation = select(insert.expression, scope)
        elif insert.expression:
            relation = scope.joined.having(query(insert.expression, scope).fields)
        else:
            relation = scope.joined
        if branch is not insert and branch.expression:
            earlier.append(evaluate(branch.expression, scope))
            condition = blend(earlier) if tree.args.get("kind") == "FIRST" else earlier[-1]
        elif branch.args.get("else_"):
            condition = blend(earlier)
        if earlier:
            relation = relation.marked(filtered=True).decided_by(condition, Role.FILTER)
        yield _insert(insert, relation, scope)


def _assigned(item: exp.Expr, scope: Scope) -> list[Field]:
    """The columns that `a = x` or `(a, b) = (x, y)` sets."""
    if not isinstance(item, exp.EQ):
        return []
    left, right = item.this, item.expression
    if not isinstance(left, exp.Tuple):
        column = left.find(exp.Column)
        slots = _slots([column], scope) if column else []
        return _filling(slots, [evaluate(right, scope)], scope) if slots else []
    if isinstance(right, exp.Query):
        relation = query(right, scope)
        values = [blend([field, relation.as_condition()]) for field in relation.fields]
    else:
        values = [evaluate(value, scope) for value in right.expressions]
    return _filling(_slots(left.expressions, scope), values, scope)


def _matching(tree: exp.Update | exp.Delete, scope: Scope) -> tuple[Name, Relation]:
    """The table that is changed, and the rows that its FROM and WHERE select."""
    changed = changed_table(tree)
    for item in from_items(tree):
        if (
            item is not tree.this
            or item is changed
            or item.args.get("joins")
            or tree.args.get("tables")
        ):
            add_source(item, scope)
    relation = scope.joined
    if where := tree.args.get("where"):
        relation = restricted(relation, where.this, scope, Role.FILTER)
    table = table_name(changed, scope.context.rules)
    if len(table) == 1 and (cte := scope.cte(scope.context.rules.key_of(changed.this))):
        table = next((undotted(read.table) for read in sorted(cte.reads)), ())
    return table, relation


def _update(tree: exp.Update, scope: Scope) -> Write:
    table, relation = _matching(tree, scope)
    for item in tree.expressions:  # what it sets are the target's, whatever else is in scope
        if table and isinstance(item.this, exp.Column):
            scope.within(scope.context.table(table), item.this.this)
    relation = relation.optional()  # a row without a match stays, and keeps its old values
    chosen = Field(refs=relation.rows)
    fields = [blend([f, chosen]) for item in tree.expressions for f in _assigned(item, scope)]
    return Write(table, Relation(tuple(fields), reads=relation.reads), amends=True)


def _delete(tree: exp.Delete, scope: Scope) -> Write:
    table, relation = _matching(tree, scope)
    removed = relation.as_condition(negated=True)
    return Write(table, Relation(rows=removed.refs, reads=removed.reads), amends=True)


def _merge(tree: exp.Merge, scope: Scope) -> Write:
    table = _target(tree, scope)
    add_source(tree.this, scope)
    existing = scope.joined
    arriving = scope.child()
    add_source(tree.args["using"], arriving)
    scope.sources += arriving.sources
    scope.joined = existing.beside(arriving.joined)
    relation = arriving.joined
    if on := tree.args.get("on"):
        relation = relation.decided_by(evaluate(on, scope), Role.JOIN)
    for key in tree.args.get("using_cond") or ():
        name = key.this if isinstance(key, exp.Column) else key
        sides = (scope.within(side, name) for side in (existing, arriving.joined))
        relation = relation.decided_by(blend(list(filter(None, sides))), Role.JOIN)
    fields: list[Field] = []
    for when in tree.args["whens"].expressions:
        action = when.args["then"]
        seen = arriving if isinstance(action, exp.Insert) else scope
        for condition in filter(None, (when.args.get("condition"), action.args.get("where"))):
            relation = relation.decided_by(evaluate(condition, seen), Role.FILTER)
            relation = relation.marked(filtered=True)
        if isinstance(action, exp.Insert | exp.Update):
            fields += _merged_fields(action, table, arriving, seen)
    if not any(
        isinstance(when.args["then"], exp.Insert) for when in tree.args["whens"].expressions
    ):
        relation = relation.optional()
    return Write(table, relation.having(fields))


def _merged_fields(action: exp.Expr, table: Name, arriving: Scope, scope: Scope) -> list[Field]:
    columns, source = _columns_of(table, scope), arriving.joined
    if isinstance(action.this, exp.Star) or any(e.is_star for e in action.expressions):
        names = (exp.to_identifier(column.name, quoted=True) for column in columns)
        found = [scope.listed(source, name) for name in names]
        return list(filter(None, found)) if columns and not source.stars else list(source.fields)
    if isinstance(action, exp.Update) and action.expressions:
        return [field for item in action.expressions for field in _assigned(item, scope)]
    listed = _slots(action.this.expressions, scope) if isinstance(action.this, exp.Tuple) else []
    if not isinstance(action.expression, exp.Tuple):  # INSERT ROW
        return _filling(listed or columns, source.fields, scope)
    values = [evaluate(value, scope) for value in action.expression.expressions]
    return _filling(listed or columns, values, scope)


def _copy(tree: exp.Copy, scope: Scope) -> Write:
    table = _target(tree, scope)
    files = tree.args.get("files") or ()
    if not tree.args.get("kind"):  # COPY ... TO
        source = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
        return Write((), query(source, scope))
    relation = next(
        (query(file, scope) for file in files if isinstance(file, exp.Query)), Relation()
    )
    slots = _listed(tree, scope) or _columns_of(table, scope)
    return Write(table, relation.having(_filling(slots, relation.fields, scope)))
