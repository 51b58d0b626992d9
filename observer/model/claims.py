"""What a source of lineage says, and what that comes to once its names are asset ids.

A claim needs no warehouse, so it can be stored as it arrives. Its facts are worked out again
whenever it changes, or the columns of a table that it names do.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from observer.model.findings import Notice
from observer.model.lineage import Annotation, ColumnEdge, DataTest, Derivation, Exposure, LoadedAt

TYPED = "observer"  # the namespace of names as a user would type them
DBT = "dbt:"  # followed by an adapter: the namespace of artifacts that name no connection
ANY_SCHEMA = "*"  # as a home: the one schema that has such a table

Owner = tuple[str, ...]  # the names that one owner goes by, the usual one first


class Place(NamedTuple):
    """A table as its source names it, in a connection or else in a namespace."""

    name: str
    connection: str | None = None
    namespace: str = ""


class Dependency(NamedTuple):
    source: Place
    edge: ColumnEdge | None = None  # None: the table is read, with no word on how


@dataclass(frozen=True, slots=True)
class Build:
    """Lineage that is stated outright."""

    target: Place | None  # None: the claim's exposure
    links: tuple[Dependency, ...] = ()
    columns: tuple[str, ...] = ()
    unresolved: str | None = None  # why it has no column lineage, if it should have had some


@dataclass(frozen=True, slots=True)
class Script:
    """Lineage that has to be read from SQL."""

    text: str
    homes: tuple[Place, ...]  # `[catalog.]schema` or "", tried in turn to complete a short name
    dialect: str | None = None  # None: that of the connection
    target: Place | None = None  # what a bare SELECT builds, unless the claim has an exposure
    rendered: bool = False  # from a template, so a new date in it is no change
    other_targets: tuple[Place, ...] = ()  # the first that the catalog has is meant instead


@dataclass(frozen=True, slots=True)
class Note:
    """What is said about an asset besides its edges."""

    place: Place | None  # None: the claim's exposure
    owners: tuple[Owner, ...] = ()
    tags: tuple[tuple[str, str], ...] = ()  # (column, tag)
    timestamp: str | None = None
    max_age_seconds: float | None = None
    columns: tuple[str, ...] = ()  # all that it has
    aliases: tuple[Place, ...] = ()  # of a storage path: the table that is kept there
    keys: tuple[tuple[str, ...], ...] = ()  # sets of columns that are stated to be unique
    loaded_at: LoadedAt | None = None
    tests: tuple[DataTest, ...] = ()
    abandoned: bool = False
    successor: Place | None = None  # of an abandoned table: the one built in its place


@dataclass(frozen=True, slots=True)
class Claim:
    """One file, view, dbt node, job or logged statement."""

    origin: str
    location: str
    script: Script | None = None
    builds: tuple[Build, ...] = ()
    exposure: Exposure | None = None
    notes: tuple[Note, ...] = ()
    job: str | None = None
    job_owners: tuple[Owner, ...] = ()
    database: str | None = None  # the one that its author worked in
    lapses: bool = False  # it holds only for as long as it is seen again and again
    edition: str | None = None  # tells its source whether the text behind it is still the same
    outputs: tuple[Place, ...] = ()  # of its job, besides those that it gives lineage for
    notices: tuple[Notice, ...] = ()
    # From a catalog. Each counts only where some SQL uses it.
    connection: str | None = None
    definitions: tuple[tuple[str, str], ...] = ()  # of routines: lower-case bare name, and SQL
    parts: tuple[tuple[Place, Place], ...] = ()  # each partition, with its whole table


@dataclass(frozen=True, slots=True)
class RunReport:
    """All that the events of one run have said about lineage."""

    run: str
    at: datetime
    complete: bool = False
    static: bool = False  # it describes a job or a dataset, and no run
    parent: str | None = None  # the id of the enclosing run
    inputs: tuple[Place, ...] = ()
    outputs: tuple[Build, ...] = ()
    closed: tuple[Place, ...] = ()  # outputs whose links are all the inputs that they have
    sql: str | None = None
    dialect: str | None = None
    notes: tuple[Note, ...] = ()
    owners: tuple[Owner, ...] = ()


@dataclass(frozen=True, slots=True)
class Unresolved:
    """Where lineage cannot see."""

    location: str
    line: int | None
    reason: str
    asset: str | None = None
    hides_rows: bool = False  # any table may be read there, besides the inputs that are known


@dataclass(frozen=True, slots=True)
class Facts:
    derivations: tuple[Derivation, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    layouts: tuple[tuple[str, tuple[str, ...]], ...] = ()  # tables with all their columns
    job_outputs: tuple[tuple[str, tuple[str, ...]], ...] = ()
    job_owners: tuple[tuple[str, tuple[str, ...]], ...] = ()
    problems: tuple[Unresolved, ...] = ()  # besides those of `derivations`
    errors: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    hidden: bool = False  # kept only so that its SQL need not be parsed again
    existed: bool = False  # of a logged statement: its table has been seen in the catalog

    named_by_file: str | None = None  # the table that its bare SELECT is taken to build
    definitions: tuple[tuple[str, str], ...] = ()  # as in a claim, with those that its SQL holds
    lookups: tuple[str, ...] = ()  # the bare names that its SQL sought among all definitions
    names: tuple[str, ...] = ()  # the tables that its SQL names
    basis: str = ""  # digest of the claim, and of the assets and columns that its names meant
    review_at: datetime | None = None  # when to work them out again even so


@dataclass(frozen=True, slots=True)
class Unit:
    """A claim as it is stored."""

    source: str
    key: str
    digest: str
    claim: Claim
    seen_at: datetime | None = None  # None: whenever its source was last read

    @property
    def id(self) -> tuple[str, str]:
        return self.source, self.key
