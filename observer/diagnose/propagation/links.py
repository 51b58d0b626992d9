"""One hop: what an effect on a table becomes in a table that reads it.

Explanation and the blast radius both go through `Link.carry`, so they cannot disagree.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from observer.diagnose.propagation.effects import (
    BROKEN,
    FAILING,
    FEWER,
    HELD,
    LOADED,
    MORE,
    REPEATED,
    STALE,
    Effect,
    Gain,
    Harm,
    Step,
    folded,
)
from observer.diagnose.propagation.readers import Reader, names, outer_keys
from observer.diagnose.propagation.strengths import (
    ALMOST_CERTAIN,
    ASSUMED,
    CERTAIN,
    DOUBTFUL,
    EVEN,
    LIKELY,
    NEVER,
    PLAUSIBLE,
    UNLIKELY,
    VERY_LIKELY,
)
from observer.lineage.graph import Graph
from observer.metadata.snapshot import Metadata
from observer.model.catalog import Catalog
from observer.model.lineage import Input, Role

# What a column becomes along a value edge: (harm, role) -> (harm, weight, gain).
_CARRIED: dict[tuple[Harm, Role], tuple[tuple[Harm, float, Gain], ...]] = {
    (Harm.NULLS, Role.VALUE): ((Harm.NULLS, CERTAIN, Gain.NONE),),
    (Harm.NULLS, Role.AGGREGATE): (
        (Harm.SHIFTED, VERY_LIKELY, Gain.SOME),
        (Harm.NULLS, LIKELY, Gain.SOME),
    ),
    (Harm.VALUES, Role.VALUE): ((Harm.VALUES, CERTAIN, Gain.NONE),),
    (Harm.VALUES, Role.AGGREGATE): ((Harm.VALUES, VERY_LIKELY, Gain.ANY),),
    (Harm.SHIFTED, Role.VALUE): ((Harm.SHIFTED, CERTAIN, Gain.NONE),),
    (Harm.SHIFTED, Role.AGGREGATE): ((Harm.SHIFTED, CERTAIN, Gain.SOME),),
}
# What a column does to another that it only steers, as a window key or a condition does.
_STEERED = ((Harm.VALUES, PLAUSIBLE, Gain.ANY), (Harm.NULLS, PLAUSIBLE, Gain.SOME))

# What a column does to the rows that it selects: role -> (belief in fewer, in more, gain).
_NULL_KEYS = {
    Role.JOIN: (ALMOST_CERTAIN, NEVER, Gain.SOME),
    Role.FILTER: (VERY_LIKELY, EVEN, Gain.SOME),
    Role.GROUP: (LIKELY, LIKELY, Gain.ANY),
    Role.ORDER: (EVEN, EVEN, Gain.SOME),
}
_WRONG_KEYS = {
    Role.JOIN: (VERY_LIKELY, ASSUMED, Gain.ANY),
    Role.FILTER: (VERY_LIKELY, LIKELY, Gain.ANY),
    Role.GROUP: (LIKELY, LIKELY, Gain.ANY),
    Role.ORDER: (EVEN, EVEN, Gain.ANY),
}


class Link:
    """How one table reads another."""

    def __init__(self, read: Input, reader: Reader) -> None:
        self.read = read
        self.reader = reader
        self.is_unresolved = read.partial and not reader.is_exposure
        self._carried: dict[Effect, tuple[Step, ...]] = {}

    def carry(self, effect: Effect) -> tuple[Step, ...]:
        if effect not in self._carried:
            self._carried[effect] = tuple(self._steps(effect))
        return self._carried[effect]

    @cached_property
    def uses(self) -> Mapping[str, list[tuple[str | None, Role]]]:
        """What each column of the source does here."""
        uses = defaultdict(list)
        for source, target, role in sorted(self.read.columns, key=lambda e: (e[1] or "", e[2])):
            uses[source.casefold()].append((folded(target), role))
        return dict(uses)

    @cached_property
    def _fields(self) -> Mapping[tuple[str, str | None, Role], list[str]]:
        """For the uses that read nothing else of their column."""
        fields = defaultdict(list)
        for (source, target, role), path in self.read.fields:
            fields[source.casefold(), folded(target), role].append(path)
        return dict(fields)

    def _steps(self, effect: Effect) -> Iterable[Step]:
        if self.reader.is_exposure:
            return self._exposed(effect)
        if self.read.source == self.reader.asset and not effect.in_column:
            return ()  # an incremental table's own rows are already counted
        if effect.harm in (Harm.GONE, Harm.RETYPED):
            return self._schema(effect)
        if effect.in_column:
            return self._column(effect)
        if effect == BROKEN:
            return self._breaks()
        if effect == HELD:
            return (Step(HELD),)
        return () if effect in (FAILING, LOADED) else self._rows(effect)

    def _exposed(self, effect: Effect) -> Iterator[Step]:
        whole = self.read.partial or not self.uses
        if effect.changes_data and (whole or effect.column is None or effect.column in self.uses):
            yield Step(Effect(effect.harm))

    def _breaks(self, weight: float = CERTAIN, certain: bool = True) -> list[Step]:
        """The SQL no longer runs. A view fails its readers in turn; a table just stops."""
        effects = (BROKEN, STALE, FEWER) if self.reader.is_view else (FAILING, STALE, FEWER, HELD)
        return [Step(effect, weight, Gain.ANY, certain) for effect in effects]

    def _schema(self, effect: Effect) -> Iterator[Step]:
        column = effect.column
        if column is None or self.read.partial:
            yield Step(effect, VERY_LIKELY)
            yield from self._breaks(LIKELY)
            return
        is_read = column in self.uses or column in names(self.read.named)
        if effect.harm is Harm.RETYPED:
            # Most changes of type break nothing, and only change what is computed from the column.
            yield from self._column(Effect(Harm.VALUES, column))
            yield from self._column(Effect(Harm.NULLS, column))
            for target, role in self.uses.get(column, ()):
                if role.carries_value:
                    yield Step(Effect(Harm.RETYPED, target))
            if is_read:
                yield from self._breaks(VERY_LIKELY, certain=False)
            return
        starred = self.reader.has_star
        if is_read and (not starred or self.reader.mentions(column)):
            yield from self._breaks()
            yield from (
                Step(Effect(Harm.GONE, t), LIKELY) for t, _ in self.uses.get(column, ()) if t
            )
        else:
            # `SELECT *` passes the change on, and its edge vanishes with the column.
            yield Step(effect, VERY_LIKELY, certain=is_read or (starred and self._copies_columns))
            if starred or is_read:
                # An INSERT or a UNION may not fit.
                yield from self._breaks(PLAUSIBLE, certain=False)

    @property
    def _copies_columns(self) -> bool:
        """Whether columns arrive here under their own names without the SQL naming them."""
        return any(
            (name, Role.VALUE) in uses and not self.reader.mentions(name)
            for name, uses in self.uses.items()
        )

    def _column(self, effect: Effect) -> Iterator[Step]:
        if self.read.partial:
            yield Step(effect, VERY_LIKELY, Gain.SOME)
            yield Step(Effect(effect.harm), ASSUMED, Gain.SOME)
            for rows in (FEWER, MORE):
                yield from _scaled(self._rows(rows), ASSUMED * LIKELY, Gain.SOME)
        for column in self.uses if effect.column is None else (effect.column,):
            for target, role in self.uses.get(column, ()):
                fields = self._fields.get((column, target, role))
                if (
                    effect.field
                    and fields
                    and not any(_overlap(effect.field, each) for each in fields)
                ):
                    continue
                if target is not None:
                    yield from self._into(
                        effect.harm, target, role, None if fields else effect.field
                    )
                elif role is Role.OUTER_JOIN:
                    yield from self._unmatched(effect.harm, column)
                elif not role.carries_value:
                    yield from self._selects(effect.harm, role)

    def _into(self, harm: Harm, target: str, role: Role, field: str | None) -> Iterator[Step]:
        gain = Gain.NONE
        if self.read.grouped:
            gain = Gain.ANY  # one bad row is enough to make a group
        elif self.read.filtered or self.read.optional or target in self.reader.blended:
            gain = Gain.SOME
        verbatim = role is Role.VALUE and not self.read.grouped and target in self.reader.copies
        for becomes, weight, own_gain in _CARRIED.get((harm, role), _STEERED):
            effect = Effect(becomes, target, field if verbatim else None)
            yield Step(effect, weight, gain.then(own_gain), verbatim=verbatim)
        if harm is Harm.SHIFTED and role is Role.VALUE:
            yield from self._compounded(target, CERTAIN)

    def _compounded(self, column: str, weight: float) -> Iterator[Step]:
        """A difference or a ratio can come out as anything, when one of its terms is off."""
        is_branch = self.read.unioned and not self.read.optional  # a full join is both
        if column in self.reader.blended and not is_branch:
            yield Step(Effect(Harm.VALUES, column), PLAUSIBLE * weight, Gain.ANY, certain=False)

    def _unmatched(self, harm: Harm, key: str) -> Iterator[Step]:
        """A bad key of an outer join leaves nulls in all that comes from behind the join."""
        gain = Gain.SOME if harm is Harm.NULLS else Gain.ANY
        yield from self._nulled(self.reader.joined_on(self.read, key), VERY_LIKELY, gain)
        if self.reader.filters_outer_join and not self.read.optional:
            yield from self._selects(harm, Role.FILTER)
        elif harm is not Harm.NULLS:
            yield Step(MORE, DOUBTFUL, Gain.ANY, certain=False)

    def _selects(self, harm: Harm, role: Role) -> Iterator[Step]:
        if role is Role.ORDER and not self.read.filtered:
            return  # a plain sort
        fewer, more, gain = (_NULL_KEYS if harm is Harm.NULLS else _WRONG_KEYS)[role]
        if role is Role.GROUP and not self.reader.sums_first(self.read):
            yield from (Step(FEWER, fewer, gain), Step(MORE, more, gain))
            yield from self._shifted(VERY_LIKELY, gain)
            return
        yield from _scaled(self._rows(FEWER), fewer, gain)
        if more:
            steps = _scaled(self._rows(MORE), more, gain)
            yield from (s._replace(certain=s.certain and not self.read.optional) for s in steps)

    def _rows(self, effect: Effect) -> Iterator[Step]:
        read = self.read
        lost = effect in (STALE, FEWER)
        if not lost:
            yield Step(LOADED)
        if read.negated:
            yield Step(MORE if lost else FEWER, VERY_LIKELY, Gain.ANY)
            yield from self._shifted(VERY_LIKELY, Gain.ANY)
        if read.optional:
            yield from self._optional_rows(effect)
            return
        # An input that is negated may be read plainly as well.
        weight = DOUBTFUL if read.negated else CERTAIN
        gain = Gain.LESS if read.unioned else Gain.NONE
        gain = Gain.SOME if read.filtered or read.partial else gain
        if effect == STALE:
            yield Step(STALE, weight * (PLAUSIBLE if read.unioned else CERTAIN))
        elif not read.grouped:
            yield Step(effect, weight, gain)
        elif effect != REPEATED:  # copies add to the sums and make no new groups
            yield Step(effect, weight * (VERY_LIKELY if lost else ASSUMED), Gain.MUCH)
        yield from self._shifted(weight, Gain.SOME)
        if read.unioned:  # one branch may hold few of the rows, and all of the large values
            for column in sorted(self.reader.fed_by(self.reader.inputs.values())):
                yield Step(
                    Effect(Harm.SHIFTED, column), PLAUSIBLE * weight, Gain.MUCH, certain=False
                )

    def _optional_rows(self, effect: Effect) -> Iterator[Step]:
        """Behind an outer join, lost rows become nulls and extra rows multiply their partners."""
        read, reader = self.read, self.reader
        full_join = all(each.optional for each in reader.inputs.values())
        # An aggregated or a scalar subquery gives one row for each, however many it reads.
        summed = reader.sums_first(read) or not (outer_keys(read) or read.partial)
        if effect in (STALE, FEWER):
            yield from self._nulled(reader.joined_on(read), ALMOST_CERTAIN, Gain.SOME)
            # Rows are lost too if one had several partners, which lineage cannot tell.
            if full_join or not summed:
                yield Step(
                    effect, VERY_LIKELY if full_join else DOUBTFUL, Gain.SOME, certain=full_join
                )
        elif summed:
            yield Step(MORE, VERY_LIKELY if full_join else UNLIKELY, Gain.SOME, certain=full_join)
        else:
            yield Step(
                effect,
                DOUBTFUL if reader.regrouped else ALMOST_CERTAIN,
                Gain.SOME,
                not reader.regrouped,
            )
            yield from self._shifted(VERY_LIKELY, Gain.SOME)
        if summed:
            columns = sorted(reader.fed_by([read]))
            yield from (
                Step(Effect(Harm.SHIFTED, name), ALMOST_CERTAIN, Gain.SOME) for name in columns
            )

    def _nulled(self, behind: list[Input], weight: float, gain: Gain) -> Iterator[Step]:
        if any(read.partial for read in behind):
            yield Step(Effect(Harm.NULLS), ASSUMED, gain)
        for column in sorted(self.reader.fed_by(behind)):
            yield Step(Effect(Harm.NULLS, column), weight, gain)
            yield from self._compounded(column, weight)
        summed_later = [read for read in behind if not self.reader.sums_first(read)]
        if self.reader.regrouped and summed_later:
            yield from self._shifted(LIKELY * weight, gain)
            if any(edge.role is Role.GROUP for read in summed_later for edge in read.columns):
                yield from (Step(rows, PLAUSIBLE * weight, Gain.ANY) for rows in (FEWER, MORE))

    def _shifted(self, weight: float, gain: Gain) -> Iterator[Step]:
        for column in sorted(self.reader.aggregates):
            yield Step(Effect(Harm.SHIFTED, column), weight, gain)
        if self.read.partial:
            yield Step(Effect(Harm.SHIFTED), weight * ASSUMED, gain)


class Links:
    """The links of a graph, made as they are needed and then kept."""

    def __init__(self, graph: Graph, catalog: Catalog) -> None:
        self._graph = graph
        self._catalog = catalog
        self._readers: dict[str, Reader] = {}
        self._incoming: dict[str, dict[str, Link]] = {}
        self._outgoing: dict[str, dict[str, Link]] = {}

    def reader(self, asset: str) -> Reader:
        if asset not in self._readers:
            self._readers[asset] = Reader(asset, self._graph, self._catalog)
        return self._readers[asset]

    def leaving(self, source: str) -> Mapping[str, Link]:
        if source not in self._outgoing:
            readers = sorted(self._graph.readers(source))
            self._outgoing[source] = {name: self.entering(name)[source] for name in readers}
        return self._outgoing[source]

    def entering(self, target: str) -> Mapping[str, Link]:
        if target not in self._incoming:
            reader = self.reader(target)
            self._incoming[target] = {
                s: Link(reader.inputs[s], reader) for s in sorted(reader.inputs)
            }
        return self._incoming[target]


def _overlap(path: str, other: str) -> bool:
    """Whether one field is the other, or lies within it."""
    pairs = zip(path.casefold().split("."), other.casefold().split("."), strict=False)
    return all(ours == theirs for ours, theirs in pairs)


def _scaled(steps: Iterable[Step], weight: float, gain: Gain) -> Iterator[Step]:
    for step in steps:
        yield step._replace(weight=step.weight * weight, gain=step.gain.then(gain))


@lru_cache(maxsize=1)  # they remember what they work out, for as long as the lineage stays the same
def links_of(metadata: Metadata) -> Links:
    return Links(metadata.graph, metadata.catalog)
