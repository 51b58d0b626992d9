"""From one claim to its facts: names become asset ids, and SQL becomes column edges."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from observer.lineage.parts import is_address
from observer.lineage.readers.statements import RESULT, Statements, read_statements
from observer.lineage.resolve.naming import AssetNames
from observer.lineage.resolve.scope import ClaimScope
from observer.model.catalog import EXPOSURE_PREFIX
from observer.model.claims import Build, Claim, Facts, Owner, Unresolved
from observer.model.lineage import Annotation, ColumnEdge, Derivation, FieldEdge, Input, Join, Role
from observer.model.tables import Family

ColumnsOf = Callable[[str], Sequence[str] | None]
DefinitionsOf = Callable[[str], Sequence[str]]


def facts_of(scope: ClaimScope, columns_of: ColumnsOf, definitions_of: DefinitionsOf) -> Facts:
    claim, names = scope.claim, scope.names
    named: dict[str, str] = {}

    def asset_of(name: str) -> str:
        if name not in named:
            named[name] = (name == RESULT and scope.target()) or scope.in_sql(name)
        return named[name]

    lookups: set[str] = set()

    def definitions(name: str) -> Sequence[str]:
        lookups.add(name)
        return definitions_of(name)

    def tables_like(wildcard: str) -> Sequence[str]:
        return names.tables_like(asset_of(wildcard))

    found = Statements()
    if claim.script:
        found = read_statements(
            claim.script.text,
            scope.dialects(),
            lambda name: columns_of(asset_of(name)),
            has_target=scope.target() is not None,
            definitions_of=definitions,
            tables_like=tables_like,
        )
    read = _from_sql(found, scope, asset_of)
    stated = [_from_build(build, scope) for build in claim.builds]
    derivations = [_spelt(each, claim, names) for each in _combined(read, stated)]
    outputs = tuple(sorted({derivation.target for derivation in derivations}))
    job_owners = _owners(claim.job_owners, names)
    subject = outputs[0] if len(outputs) == 1 else None
    outputs += tuple(sorted({scope.assets[place] for place in claim.outputs}))
    return Facts(
        derivations=tuple(derivations),
        exposures=(claim.exposure,) if claim.exposure else (),
        annotations=tuple(_annotations(scope)),
        layouts=tuple(_layouts(scope)),
        job_outputs=((claim.job, outputs),) if claim.job else (),
        job_owners=((claim.job, job_owners),) if claim.job and job_owners else (),
        problems=tuple(
            Unresolved(claim.location, line, reason, subject, hides)
            for line, reason, hides in found.problems
        ),
        notices=claim.notices,
        named_by_file=named.get(RESULT) if claim.origin == "sql" and read else None,
        definitions=(*claim.definitions, *found.definitions),
        lookups=tuple(sorted(lookups)),
        names=tuple(name for name in named if name != RESULT),
    )


def inputs_from(links: Iterable[tuple[str, ColumnEdge | None]]) -> tuple[Input, ...]:
    """An edge of None stands for the whole table, read in a way that nobody has told."""
    edges: dict[str, set[ColumnEdge | None]] = defaultdict(set)
    for source, edge in links:
        edges[source].add(edge)
    inputs = []
    for source, found in sorted(edges.items()):
        columns = frozenset(filter(None, found))
        roles = {edge.role for edge in columns}
        filtered, grouped = bool(roles & {Role.JOIN, Role.FILTER}), Role.GROUP in roles
        inputs.append(
            Input(source, columns, filtered=filtered, grouped=grouped, partial=None in found)
        )
    return tuple(inputs)


def _from_sql(
    found: Statements, scope: ClaimScope, asset_of: Callable[[str], str]
) -> list[Derivation]:
    derivations = list(found.derivations)
    if scope.claim.origin == "query_log":
        # A log holds each statement of a session apart, so a temporary table may lead somewhere.
        listed = scope.names.catalog.tables
        derivations += [each for each in found.temporary if asset_of(each.target) not in listed]
    is_view = scope.claim.origin == "view"  # its definition may still bear a former name
    return [
        replace(
            each,
            target=asset_of(RESULT if is_view else each.target),
            inputs=tuple(_with_assets(read, asset_of) for read in each.inputs),
        )
        for each in derivations
    ]


def _with_assets(read: Input, asset_of: Callable[[str], str]) -> Input:
    source = asset_of(read.source)
    joins = (join._replace(other=asset_of(join.other)) for join in read.joins)
    return replace(read, source=source, joins=frozenset(j for j in joins if j.other != source))


def _from_build(build: Build, scope: ClaimScope) -> Derivation:
    told = {link.source for link in build.links if link.edge}
    links = [(scope.assets[s], edge) for s, edge in build.links if edge or s not in told]
    inputs = inputs_from(links)
    target = scope.assets[build.target] if build.target else scope.target()
    assert target
    grouped = any(read.grouped for read in inputs)
    return Derivation(target, inputs, build.columns, grouped=grouped, unresolved=build.unresolved)


def _combined(read: Sequence[Derivation], stated: Sequence[Derivation]) -> list[Derivation]:
    """SQL tells more than any facet, so what is stated only fills in what it leaves unresolved."""
    found = list(read)
    in_sql = {each.source for derivation in read for each in derivation.inputs}
    for build in stated:
        writers = [n for n, each in enumerate(read) if each.target == build.target]
        if not writers:
            found.append(_explained(build))
            continue
        told = {each.source: each for each in build.inputs if not each.partial}
        for n in writers:
            found[n] = _completed(found[n], told)
        unseen = [each for each in build.inputs if each.source not in in_sql]
        last = found[writers[-1]]
        if unseen and len(told) == len(build.inputs) and len(writers) == 1:
            # The SQL reads views of its own session, and the facet sees the tables behind them.
            found[writers[-1]] = replace(build, sql=last.sql, line=last.line)
            continue
        found[writers[-1]] = _explained(replace(last, inputs=(*last.inputs, *unseen)))
    return found


def _completed(derivation: Derivation, told: dict[str, Input]) -> Derivation:
    if not any(read.partial and read.source in told for read in derivation.inputs):
        return derivation
    inputs = tuple(
        replace(read, columns=read.columns | told[read.source].columns, partial=False)
        if read.partial and read.source in told
        else read
        for read in derivation.inputs
    )
    still_unresolved = any(read.partial for read in inputs)
    return replace(
        derivation, inputs=inputs, unresolved=derivation.unresolved if still_unresolved else None
    )


def _explained(derivation: Derivation) -> Derivation:
    partial = [read.source for read in derivation.inputs if read.partial]
    whole = bool(partial) and not (derivation.sql and all(map(is_address, partial)))
    if derivation.unresolved or not whole or derivation.target.startswith(EXPOSURE_PREFIX):
        return derivation
    if derivation.sql:
        return replace(derivation, unresolved="it depends on a table that its SQL does not name")
    return replace(derivation, unresolved="its events name tables but no columns")


def _spelt(derivation: Derivation, claim: Claim, names: AssetNames) -> Derivation:
    target = derivation.target

    def written(column: str | None) -> str | None:
        return None if column is None or claim.exposure else names.column(target, column)

    def spelt(source: str, edge: ColumnEdge) -> ColumnEdge:
        return ColumnEdge(names.column(source, edge.source), written(edge.target), edge.role)

    inputs = tuple(
        replace(
            read,
            columns=frozenset(spelt(read.source, edge) for edge in read.columns),
            fields=frozenset(FieldEdge(spelt(read.source, e), field) for e, field in read.fields),
            joins=frozenset(_joins(read, names)),
            named=frozenset(names.column(read.source, column) for column in read.named),
        )
        for read in derivation.inputs
    )
    return replace(
        derivation,
        inputs=inputs,
        columns=tuple(filter(None, map(written, derivation.columns))),
        tallies=frozenset(filter(None, map(written, derivation.tallies))),
        copies=frozenset(filter(None, map(written, derivation.copies))),
        origin=claim.origin,
        location=claim.location,
    )


def _joins(read: Input, names: AssetNames) -> Iterable[Join]:
    """Text and any other type are equal only through a cast, so neither is a plain copy."""
    for column, other, other_column in read.joins:
        join = Join(names.column(read.source, column), other, names.column(other, other_column))
        families = {names.family(read.source, join.column), names.family(other, join.other_column)}
        if Family.TEXT not in families or families <= {Family.TEXT, None}:
            yield join


def _layouts(scope: ClaimScope) -> Iterable[tuple[str, tuple[str, ...]]]:
    for note in scope.claim.notes:
        if note.place and note.columns:
            asset = scope.assets[note.place]
            yield asset, tuple(scope.names.column(asset, column) for column in note.columns)


def _annotations(scope: ClaimScope) -> Iterable[Annotation]:
    for note in scope.claim.notes:
        asset = scope.assets[note.place] if note.place else scope.target()
        assert asset
        annotation = Annotation(
            asset,
            _owners(note.owners, scope.names),
            frozenset((scope.names.column(asset, column), tag) for column, tag in note.tags),
            note.timestamp and scope.names.column(asset, note.timestamp),
            note.max_age_seconds,
            tuple(tuple(scope.names.column(asset, column) for column in key) for key in note.keys),
            note.loaded_at,
            tuple(
                t._replace(column=t.column and scope.names.column(asset, t.column))
                for t in note.tests
            ),
            note.abandoned,
            scope.assets[note.successor] if note.successor else None,
        )
        if annotation != Annotation(asset):
            yield annotation


def _owners(owners: Iterable[Owner], names: AssetNames) -> tuple[str, ...]:
    """Each under the name that the configuration knows it by, if there is one."""
    chosen = []
    for known_as in owners:
        configured = (names.owners.get(name.casefold()) for name in known_as)
        chosen.append(next(filter(None, configured), known_as[0]))
    return tuple(dict.fromkeys(chosen))
