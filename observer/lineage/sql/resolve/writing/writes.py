"""What a statement puts into which columns of which tables."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from observer.lineage.sql.names import Name, table_name
from observer.lineage.sql.read.targets import targets_of, writing_ctes
from observer.lineage.sql.resolve.queries import query, with_ctes
from observer.lineage.sql.resolve.relation import Field, Relation, blend
from observer.lineage.sql.resolve.scope import FromItem, QueryScope
from observer.lineage.sql.resolve.selects import select
from observer.lineage.sql.resolve.sources import add_source
from observer.lineage.sql.resolve.values.expressions import evaluate
from observer.lineage.sql.resolve.writing.slots import (
    Write,
    all_slots,
    assigned,
    filling,
    listed_slots,
    slots_named,
    target_of,
)
from observer.lineage.sql.resolve.writing.updates import delete, merge, update
from observer.model.lineage import Role


def writes(tree: exp.Expr, outer: QueryScope) -> Iterator[Write]:
    for inner in writing_ctes(tree):
        yield from writes(inner, with_ctes(tree, outer))
    if isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        yield Write(target_of(tree, outer), query(tree, outer))
        return
    scope = with_ctes(tree, outer).child()
    if isinstance(tree, exp.MultitableInserts):
        yield from _multitable_insert(tree, scope)
    elif isinstance(tree, exp.Insert):
        yield _insert(tree, _inserted(tree, scope), scope)
    elif isinstance(tree, exp.Update):
        yield from update(tree, scope)
    elif isinstance(tree, exp.Delete):
        yield from delete(tree, scope)
    elif isinstance(tree, exp.Merge):
        yield merge(tree, scope)
    elif isinstance(tree, exp.Copy):
        yield _copy(tree, scope)
    else:
        yield Write(target_of(tree, scope), _created(tree, scope))


def _created(tree: exp.Expr, scope: QueryScope) -> Relation:
    slots = listed_slots(tree, scope)
    if clone := tree.args.get("clone"):
        return query(clone.this, scope)
    if tree.expression:
        relation = query(tree.expression, scope)
        rest = relation.fields[len(slots) :] if not relation.stars else ()
        named = relation.fields[: len(relation.fields) - len(rest)]
        if scope.context.rules.name == "mysql" and tree.args.get("kind") == "TABLE":
            return relation  # its column list is matched by name
        return relation.having([*filling(slots, named, scope), *rest])
    if like := tree.find(exp.LikeProperty):  # the columns come across, the rows do not
        model = query(like.this, scope).marked(optional=True)
        return model.having([Field(field.name, key=field.key) for field in model.fields] + slots)
    partitioning = tree.find(exp.PartitionedByProperty)
    extra = list(partitioning.find_all(exp.ColumnDef)) if partitioning else []
    return Relation(tuple(slots + slots_named(extra, scope)))


def _inserted(tree: exp.Expr, scope: QueryScope) -> Relation:
    source = tree.expression or tree.args.get("source")
    return query(source, scope) if source else Relation()


def _insert(tree: exp.Expr, relation: Relation, scope: QueryScope) -> Write:
    table = target_of(tree, scope)
    if not tree.args.get("by_name"):
        relation = relation.having(
            filling(_insert_slots(tree, table, scope), relation.fields, scope)
        )
    if (conflict := tree.args.get("conflict")) and conflict.expressions:
        relation = _on_conflict(tree, conflict, relation, scope)
    return Write(table, relation)


def _insert_slots(tree: exp.Expr, table: Name, scope: QueryScope) -> list[Field]:
    """A partition with a fixed value takes no column of the query; the others take the last."""
    slots = listed_slots(tree, scope) or all_slots(table, scope)
    holders = (tree, *targets_of(tree))
    partition = next(filter(None, (node.args.get("partition") for node in holders)), None)
    if not partition or not slots:
        return slots
    keys = partition.expressions
    names = {(key.this if isinstance(key, exp.EQ) else key).name.lower() for key in keys}
    return [slot for slot in slots if slot.name.lower() not in names] + slots_named(keys, scope)


def _on_conflict(tree: exp.Expr, conflict: exp.Expr, new: Relation, outer: QueryScope) -> Relation:
    scope = outer.child()
    for table in targets_of(tree):
        scope.joined = outer.context.table(table_name(table, outer.context.rules))
        scope.sources.append(FromItem((table.alias_or_name.lower(),), scope.joined))
    scope.sources += [FromItem((name,), new) for name in ("excluded", "new")]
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
        fields += [blend([f, *filter(None, proposed)]) for f in assigned(item, scope)]
    if where := conflict.args.get("where"):
        new = new.decided_by(evaluate(where.this, scope), Role.FILTER)
    return new.having([*new.fields, *fields])


def _multitable_insert(tree: exp.Expr, outer: QueryScope) -> Iterator[Write]:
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


def _copy(tree: exp.Copy, scope: QueryScope) -> Write:
    table = target_of(tree, scope)
    files = tree.args.get("files") or ()
    if not tree.args.get("kind"):  # COPY ... TO
        source = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
        return Write((), query(source, scope))
    relation = next(
        (query(file, scope) for file in files if isinstance(file, exp.Query)), Relation()
    )
    slots = listed_slots(tree, scope) or all_slots(table, scope)
    return Write(table, relation.having(filling(slots, relation.fields, scope)))
